// weir_ets_arbiter serves the highest strict priority, and otherwise keeps no lane waiting for more
// than one turn of each other. The solver picks the strict lanes, the quanta and the lane to watch.
module ets_proof
  import weir_pkg::*;
#(
    parameter int MaxBytes = MaxFrameBytes,
    parameter int QuantumBits = 21
) (
    input logic                                      clk_i,
    input logic    [DataLanes-1:0]                   strict_i,
    input logic    [DataLanes-1:0][QuantumBits-1:0] quanta_i,
    input logic    [          2:0]                   watch_i,
    input logic    [DataLanes-1:0]                   eligible_i,
    input logic                                      send_i,
    input length_t                                   length_i
);

  logic running_q = 1'b0;
  scheduler_cfg_t cfg_q;
  logic [2:0] watched_q, lane;
  logic [DataLanes-1:0] urgent;
  share_t sent;

  always_ff @(posedge clk_i) begin
    running_q <= 1'b1;
    if (!running_q) {cfg_q.strict, watched_q} <= {strict_i, watch_i};
    for (int l = 0; l < DataLanes; l++) begin
      cfg_q.quantum_bytes[l] <= 21'(running_q ? QuantumBits'(cfg_q.quantum_bytes[l]) : quanta_i[l]);
    end
  end

  assign urgent = eligible_i & cfg_q.strict;
  assign sent = '{valid: send_i && eligible_i != '0, lane: lane_t'(lane), length: length_i};

  weir_ets_arbiter arbiter (
      .clk_i,
      .rst_i (!running_q),
      .cfg_i (cfg_q),
      .sent_i(sent),
      .eligible_i,
      .lane_o(lane)
  );

  turn_monitor #(
      .N      (DataLanes),
      .Bits   (22),
      .Longest(MaxBytes)
  ) turns (
      .clk_i,
      .rst_i    (!running_q),
      .watched_i(watched_q),
      .waiting_i(eligible_i[watched_q] && !cfg_q.strict[watched_q]),
      .sent_i   (sent.valid && urgent == '0),
      .sender_i (lane),
      .amount_i (22'(length_i)),
      .turn_i   (arbiter.turn_q),
      .weight_i (22'(cfg_q.quantum_bytes[arbiter.turn_q])),
      .left_i   (22'(arbiter.left_q))
  );

  for (genvar l = 0; l < DataLanes; l++) begin : gen_lane
    always_comb begin
      quantum_is_at_least_a_frame : assume (quanta_i[l] >= MaxBytes);
      if (running_q) begin
        lemma_quantum :
        assert (arbiter.overshoot_q[l] < MaxBytes && cfg_q.quantum_bytes[l] >= MaxBytes &&
                cfg_q.quantum_bytes[l] < 2 ** QuantumBits);
      end
    end
  end

  always_comb begin
    length_is_legal : assume (length_i != 0 && length_i <= MaxBytes);
    if (running_q && eligible_i != '0) begin
      picks_an_eligible_lane : assert (eligible_i[lane]);
      highest_strict_lane_wins : assert (urgent == '0 || urgent >> lane == 1);

      strict_lane_interrupts_a_turn : cover (sent.valid && urgent != '0 && arbiter.left_q != 0);
      longest_frame_is_sent : cover (sent.valid && length_i == MaxBytes);
    end
  end

endmodule
