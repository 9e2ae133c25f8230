// A timer for each data lane, all served by one adder and one comparator.
//
// Lane k has its turn when now_i mod 8 = k, so a timer runs out up to 16 cycles late and never
// early. In the cycle after a lane's turn, `cycles_i` must hold that lane's duration. Starting a
// running timer restarts it. `wake_o` is the soonest deadline, or zero while that is being found.
module weir_lane_timers
  import weir_pkg::*;
(
    input logic    clk_i,
    input logic    rst_i,
    input cycles_t now_i,

    input logic [DataLanes-1:0] start_i,
    input logic [DataLanes-1:0] stop_i,
    input logic [         39:0] cycles_i,

    output logic    [DataLanes-1:0] running_o,
    output cycles_t                 wake_o
);

  cycles_t deadline_q[DataLanes];
  cycles_t soonest_q;
  logic [DataLanes-1:0] pending_q;
  logic loading_q;
  logic [2:0] loading_lane_q;
  logic [3:0] searching_q;

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      running_o <= '0;
      pending_q <= '0;
      loading_q <= 1'b0;
      soonest_q <= '0;
      searching_q <= '0;
    end else if ((running_o | start_i) != '0 || loading_q) begin
      automatic logic [2:0] lane = now_i[2:0];
      automatic logic [DataLanes-1:0] turn = DataLanes'(1) << lane;
      automatic logic counting = running_o[lane] && !pending_q[lane];
      automatic logic expired = counting && now_i >= deadline_q[lane];

      running_o <= (running_o & ~stop_i & ~(expired ? turn : '0)) | start_i;
      pending_q <= (pending_q & ~turn) | start_i;
      loading_q <= pending_q[lane];
      loading_lane_q <= lane;
      // Rounded up to the lane's turn, so that a switch woken at the deadline sees it expire.
      if (loading_q) begin
        deadline_q[loading_lane_q] <= (now_i - 1) + ((cycles_t'(cycles_i) + 7) & ~cycles_t'(7));
      end
      if (loading_q || soonest_q <= now_i) searching_q <= 4'(DataLanes);
      else if (searching_q != 0) searching_q <= searching_q - 1;
      if (counting && !expired && (soonest_q <= now_i || deadline_q[lane] < soonest_q)) begin
        soonest_q <= deadline_q[lane];
      end
    end
  end

  always_comb begin
    wake_o = Never;
    if (running_o != '0) wake_o = pending_q != '0 || loading_q || searching_q != 0 ? '0 : soonest_q;
  end

endmodule
