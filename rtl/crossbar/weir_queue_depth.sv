// The cells that wait for one output on each lane, summed over the inputs.
//
// A packet counts whole from when it is first requested until the cycle after it is launched.
module weir_queue_depth
  import weir_pkg::*;
#(
    parameter int BeatBytes = 64
) (
    input logic clk_i,
    input logic rst_i,

    input arrivals_t arrivals_i,
    input share_t    launched_i,

    output depth_t [    Lanes-1:0] depth_o,
    output logic   [DataLanes-1:0] queued_o,
    output logic                   grew_o
);

  always_ff @(posedge clk_i) begin
    grew_o <= arrivals_i.lanes != '0;
    if (rst_i) begin
      {depth_o, queued_o} <= '0;
    end else if (arrivals_i.lanes != '0 || launched_i.valid) begin
      automatic logic [Lanes-1:0] leaving = Lanes'(launched_i.valid) << launched_i.lane;
      automatic depth_t launched = depth_t'(cells_of(launched_i.length, BeatBytes));
      for (int l = 0; l < Lanes; l++) begin
        if (arrivals_i.lanes[l] || leaving[l]) begin
          automatic depth_t depth = depth_o[l] - (leaving[l] ? launched : '0) +
              (arrivals_i.lanes[l] ? depth_t'(arrivals_i.cells[l]) : '0);
          depth_o[l] <= depth;
          if (l < DataLanes) queued_o[l%DataLanes] <= depth != 0;
        end
      end
    end
  end

endmodule
