// Head-of-queue lifetime, for each VL of one output.
//
// A lane that has had packets waiting for a lifetime without sending one is `expired_o` until its
// next packet, which is discarded, has been launched. Seven discards in a row stall the lane: it then
// stays expired for eight lifetimes, which flushes it.
module weir_lifetime
  import weir_pkg::*;
(
    input logic           clk_i,
    input logic           rst_i,
    input cycles_t        now_i,
    // Zero turns it off.
    input logic    [36:0] cycles_i,

    input logic [DataLanes-1:0] queued_i,
    input logic                 launched_i,
    input logic [          2:0] lane_i,
    input logic                 discard_i,

    output logic    [DataLanes-1:0] expired_o,
    output cycles_t                 wake_o
);

  localparam logic [2:0] StallDiscards = 7;

  logic [DataLanes-1:0][2:0] discards_q;
  logic [DataLanes-1:0] timed, timed_q, stalled_q, running, ran_out;
  logic [39:0] cycles_q;

  // A timer restarts when its lane goes untimed for a cycle, as a launch makes it do.
  assign timed = cycles_i == 0 ? '0 : (queued_i & ~(DataLanes'(launched_i) << lane_i)) | stalled_q;
  assign ran_out = timed_q & ~running;
  assign expired_o = ran_out | stalled_q;

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      {discards_q, timed_q, stalled_q} <= '0;
    end else if ((timed | timed_q) != '0 || launched_i) begin
      automatic logic [DataLanes-1:0] recovered = stalled_q & ran_out;
      timed_q   <= timed & ~recovered;
      stalled_q <= stalled_q & ~recovered;
      cycles_q  <= stalled_q[now_i[2:0]] ? {cycles_i, 3'b0} : 40'(cycles_i);
      if (launched_i && !stalled_q[lane_i]) begin
        automatic logic stalls = discard_i && discards_q[lane_i] == StallDiscards - 1;
        discards_q[lane_i] <= discard_i && !stalls ? discards_q[lane_i] + 1 : '0;
        stalled_q[lane_i]  <= stalls;
      end
    end
  end

  weir_lane_timers timers (
      .clk_i,
      .rst_i,
      .now_i,
      .start_i  (timed & ~timed_q),
      .stop_i   (~timed),
      .cycles_i (cycles_q),
      .running_o(running),
      .wake_o
  );

endmodule
