// Chooses an Ethernet output's next priority: the highest strict one, or else by deficit round
// robin. A lane sends while it has bytes left in its turn, and carries its overshoot to the next.
//
// The choice is combinational; `sent_i` reports the packet that came of it. Quanta are at least a
// frame, so every turn sends.
module weir_ets_arbiter
  import weir_pkg::*;
(
    input logic clk_i,
    input logic rst_i,
    /* verilator lint_off UNUSEDSIGNAL */
    input scheduler_cfg_t cfg_i,
    input share_t         sent_i,
    /* verilator lint_on UNUSEDSIGNAL */

    input  logic [DataLanes-1:0] eligible_i,
    output logic [          2:0] lane_o
);

  logic [2:0] turn_q, next;
  logic [20:0] left_q;
  length_t [DataLanes-1:0] overshoot_q;

  weir_round_robin #(
      .N(DataLanes)
  ) next_turn (
      .request_i(eligible_i),
      .last_i   (turn_q),
      .pick_o   (next)
  );

  always_comb begin
    lane_o = next;
    if ((eligible_i & cfg_i.strict) != '0) begin
      for (int l = 0; l < DataLanes; l++) if (eligible_i[l] && cfg_i.strict[l]) lane_o = 3'(l);
    end else if (eligible_i[turn_q] && left_q != 0) begin
      lane_o = turn_q;
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      {turn_q, left_q, overshoot_q} <= '0;
    end else if (sent_i.valid && !cfg_i.strict[sent_i.lane[2:0]]) begin
      automatic logic [2:0] lane = sent_i.lane[2:0];
      automatic logic [21:0] budget = lane == turn_q && left_q != 0 ? 22'(left_q) :
          22'(cfg_i.quantum_bytes[lane]) - 22'(overshoot_q[lane]);
      automatic logic [21:0] left = budget - 22'(sent_i.length);
      turn_q <= lane;
      left_q <= left[21] ? '0 : left[20:0];
      overshoot_q[lane] <= left[21] ? length_t'(-left) : '0;
    end
  end

endmodule
