// The inputs' half of iSLIP: each free input accepts one of its grants, round robin.
//
// A match keeps both sides busy until the input is done. The input then sits out one more cycle,
// the one in which outputs that saw it free make their grants. All outputs are for the coming edge,
// and are registered by those who use them.
module weir_allocator
  import weir_pkg::*;
#(
    parameter int Ports = 8
) (
    input logic clk_i,
    input logic rst_i,

    input grant_t grants_i[Ports],
    input logic   done_i  [Ports],

    // The inputs that accept, the outputs that they accept, and which is whose.
    output logic [        Ports-1:0] accepting_o,
    output logic [        Ports-1:0] accepted_o,
    output logic [$clog2(Ports)-1:0] picks_o      [Ports],
    output logic [        Ports-1:0] input_busy_o,
    output logic [        Ports-1:0] output_busy_o
);

  logic [Ports-1:0] live, done, freed, resting_q, input_busy_q, output_busy_q;
  logic [$clog2(Ports)-1:0] last[Ports];

  always_comb begin
    {live, done, freed, accepting_o} = '0;
    for (int p = 0; p < Ports; p++) begin
      if (grants_i[p].valid && !output_busy_q[p]) begin
        live[p] = 1'b1;
        accepting_o |= Ports'(1) << grants_i[p].port;
      end
      if (done_i[p]) begin
        done[p] = 1'b1;
        freed |= Ports'(1) << last[p];
      end
    end
    accepting_o &= ~input_busy_q & ~resting_q;
  end

  for (genvar i = 0; i < Ports; i++) begin : gen_input
    logic [Ports-1:0] granting;
    // The last match is the pointer.
    logic [$clog2(Ports)-1:0] last_q;
    assign last[i] = last_q;

    always_comb begin
      granting = '0;
      if (accepting_o[i]) begin
        for (int o = 0; o < Ports; o++) granting[o] = live[o] && grants_i[o].port == port_t'(i);
      end
    end

    weir_round_robin #(
        .N(Ports)
    ) next_output (
        .request_i(granting),
        .last_i   (last_q),
        .pick_o   (picks_o[i])
    );

    always_ff @(posedge clk_i) begin
      if (rst_i) last_q <= '0;
      else if (accepting_o[i]) last_q <= picks_o[i];
    end
  end

  always_comb begin
    accepted_o = '0;
    if (accepting_o != '0) begin
      for (int i = 0; i < Ports; i++) accepted_o |= Ports'(accepting_o[i]) << picks_o[i];
    end
  end

  assign input_busy_o  = rst_i ? '0 : (input_busy_q & ~done) | accepting_o;
  assign output_busy_o = rst_i ? '0 : (output_busy_q & ~freed) | accepted_o;

  always_ff @(posedge clk_i) begin
    resting_q <= done;
    input_busy_q <= input_busy_o;
    output_busy_q <= output_busy_o;
  end

  always_ff @(posedge clk_i) begin
    if (!rst_i && accepting_o != '0) begin
      matching_is_legal :
      assert ($countones(accepted_o) == $countones(accepting_o) && (accepted_o & output_busy_q) == '0)
      else $error("two inputs were matched to one output");
    end
  end

endmodule
