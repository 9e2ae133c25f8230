// The cells that wait for one output on each lane, summed over the inputs.
//
// A packet counts whole from the cycle after it is enqueued until the cycle after it is launched.
module weir_queue_depth
  import weir_pkg::*;
#(
    parameter int Ports = 8,
    parameter int BeatBytes = 64
) (
    input logic clk_i,
    input logic rst_i,

    input logic   [Ports-1:0] arriving_i,
    input share_t             enqueued_i[Ports],
    input share_t             launched_i,

    output depth_t [Lanes-1:0] depth_o,
    output logic   [Lanes-1:0] queued_o,
    output logic               grew_o
);

  always_ff @(posedge clk_i) begin
    grew_o <= arriving_i != '0;
    if (rst_i) begin
      {depth_o, queued_o} <= '0;
    end else if (arriving_i != '0 || launched_i.valid) begin
      automatic logic [Lanes-1:0] touched = Lanes'(launched_i.valid) << launched_i.lane;
      for (int p = 0; p < Ports; p++) touched |= Lanes'(arriving_i[p]) << enqueued_i[p].lane;

      for (int l = 0; l < Lanes; l++) begin
        if (touched[l]) begin
          automatic depth_t depth = depth_o[l];
          depth -= launched_i.valid && launched_i.lane == lane_t'(l) ?
              depth_t'(cells_of(launched_i.length, BeatBytes)) : '0;
          for (int p = 0; p < Ports; p++) begin
            depth += arriving_i[p] && enqueued_i[p].lane == lane_t'(l) ?
                depth_t'(cells_of(enqueued_i[p].length, BeatBytes)) : '0;
          end
          depth_o[l]  <= depth;
          queued_o[l] <= depth != 0;
        end
      end
    end
  end

endmodule
