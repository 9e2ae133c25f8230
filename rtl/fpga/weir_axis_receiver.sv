// Turns any AXI4-Stream without `tready` into the beats that a port takes.
//
// A beat waits here for the next, since an empty last beat may yet end its frame; a last beat takes
// one cycle. Beats and frames without a byte are left out. Bytes are never moved, so a frame with a
// hole in `tkeep` ahead of any byte goes on as errored.
module weir_axis_receiver
  import weir_pkg::*;
#(
    parameter int Width = 512
) (
    input logic clk_i,
    input logic rst_i,

    input logic               tvalid_i,
    input logic [  Width-1:0] tdata_i,
    input logic [Width/8-1:0] tkeep_i,
    input logic               tlast_i,
    // Counts with `tlast_i`.
    input logic               error_i,
    // Counts with a frame's first byte.
    input logic               link_i,

    output beat_t             beat_o,
    output logic  [Width-1:0] data_o
);

  localparam logic [8:0] FullBeat = 9'(Width / 8);

  beat_t held_q;
  logic arriving, in_frame, hole;

  assign arriving = tvalid_i && tkeep_i != '0;
  assign in_frame = held_q.valid && !held_q.eop;
  assign hole = ((tkeep_i >> 1) & ~tkeep_i) != '0 || (in_frame && held_q.bytes != FullBeat);

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      held_q.valid <= 1'b0;
    end else if (arriving) begin
      held_q <= '{valid: 1'b1, sop: !in_frame, eop: tlast_i, link: link_i, bytes: 9'($countones(tkeep_i)),
                  error: hole || (in_frame && held_q.error) || (tlast_i && error_i)};
      data_o <= tdata_i;
    end else if (!in_frame) begin
      held_q.valid <= 1'b0;
    end else if (tvalid_i && tlast_i) begin
      held_q.eop   <= 1'b1;
      held_q.error <= held_q.error || error_i;
    end
  end

  always_comb begin
    beat_o = held_q;
    if (in_frame) begin
      beat_o.valid = arriving;
      beat_o.bytes = FullBeat;
    end
  end

endmodule
