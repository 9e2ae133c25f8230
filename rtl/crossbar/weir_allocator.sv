// The inputs' half of iSLIP: each free input accepts one of its grants, round robin.
//
// A match follows its grant by a cycle, and keeps both sides busy until the input is done. The
// input then sits out one more cycle, the one in which outputs that saw it free make their grants.
module weir_allocator
  import weir_pkg::*;
#(
    parameter int Ports = 8
) (
    input logic clk_i,
    input logic rst_i,

    input  grant_t             grants_i [Ports],
    output grant_t             matches_o[Ports],
    input  logic   [Ports-1:0] done_i,

    output logic [Ports-1:0] input_busy_o,
    output logic [Ports-1:0] output_busy_o,
    output logic             active_o
);

  localparam int PortBits = $clog2(Ports);

  logic [Ports-1:0] live, accepting, resting_q;
  logic [PortBits-1:0] picks[Ports], last[Ports];

  always_comb begin
    for (int o = 0; o < Ports; o++) live[o] = grants_i[o].valid;
    live &= ~output_busy_o;
    accepting = '0;
    if (live != '0) begin
      for (int o = 0; o < Ports; o++) accepting |= Ports'(live[o]) << grants_i[o].port;
      accepting &= ~input_busy_o & ~resting_q;
    end
  end
  assign active_o = live != '0;

  for (genvar i = 0; i < Ports; i++) begin : gen_input
    logic [Ports-1:0] granting;
    grant_t match_q;

    always_comb begin
      granting = '0;
      if (accepting[i]) begin
        for (int o = 0; o < Ports; o++) granting[o] = live[o] && grants_i[o].port == port_t'(i);
      end
    end

    // The last match is the pointer.
    assign last[i] = PortBits'(match_q.port);
    assign matches_o[i] = match_q;

    weir_round_robin #(
        .N(Ports)
    ) next_output (
        .request_i(granting),
        .last_i   (last[i]),
        .pick_o   (picks[i])
    );

    always_ff @(posedge clk_i) begin
      match_q.valid <= 1'b0;
      if (rst_i) begin
        match_q <= '0;
      end else if (accepting[i]) begin
        match_q <= '{valid: 1'b1, port: port_t'(picks[i]), lane: grants_i[picks[i]].lane,
                     credit: grants_i[picks[i]].credit};
      end
    end
  end

  always_ff @(posedge clk_i) begin
    resting_q <= done_i;
    if (rst_i) begin
      {input_busy_o, output_busy_o} <= '0;
    end else if ((accepting | done_i) != '0) begin
      automatic logic [Ports-1:0] taken = '0, freed = '0;
      for (int i = 0; i < Ports; i++) begin
        taken |= Ports'(accepting[i]) << picks[i];
        freed |= Ports'(done_i[i]) << last[i];
      end
      input_busy_o  <= (input_busy_o & ~done_i) | accepting;
      output_busy_o <= (output_busy_o & ~freed) | taken;

      matching_is_legal :
      assert ($countones(taken) == $countones(accepting) && (taken & output_busy_o) == '0)
      else $error("two inputs were matched to one output");
    end
  end

endmodule
