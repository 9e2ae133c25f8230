// Head-of-queue lifetime: a lane that has had packets waiting for that long without sending one is
// `expired_o` until its next packet, which is discarded, has been launched.
module weir_lifetime
  import weir_pkg::*;
(
    input logic           clk_i,
    input logic           rst_i,
    input cycles_t        now_i,
    // Zero turns it off.
    input logic    [39:0] cycles_i,

    input logic [DataLanes-1:0] queued_i,
    input logic [DataLanes-1:0] launched_i,

    output logic    [DataLanes-1:0] expired_o,
    output cycles_t                 wake_o
);

  logic [DataLanes-1:0] waiting, timed_q, running;

  assign waiting = cycles_i != 0 ? queued_i & ~launched_i : '0;

  always_ff @(posedge clk_i) timed_q <= rst_i ? '0 : waiting;

  weir_lane_timers timers (
      .clk_i,
      .rst_i,
      .now_i,
      .start_i  (waiting & ~timed_q),
      .stop_i   (~waiting),
      .cycles_i,
      .running_o(running),
      .wake_o
  );

  assign expired_o = timed_q & ~running;

endmodule
