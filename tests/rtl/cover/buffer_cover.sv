// Cover points of an input's buffer, where the drops of the whole input are reported too.
/* verilator coverage_off */

module weir_input_buffer_cover
  import weir_pkg::*;
(
    input logic      clk_i,
    input logic      rst_i,
    input rx_beat_t  beat_i,
    input rx_event_t event_o,
    input logic      undo
);
  always_ff @(posedge clk_i) begin
    if (!rst_i) undo_of_a_long_frame : cover (undo && beat_i.length > 1024);
    if (!rst_i && event_o.valid && event_o.drop) begin
      drop_crc : cover (event_o.reason == DropCrc);
      drop_malformed : cover (event_o.reason == DropMalformed);
      drop_oversize : cover (event_o.reason == DropOversize);
      drop_no_route : cover (event_o.reason == DropNoRoute);
      drop_bad_lane : cover (event_o.reason == DropBadLane);
      drop_tail : cover (event_o.reason == DropTail);
      drop_overflow : cover (event_o.reason == DropOverflow);
    end
  end
endmodule
bind weir_input_buffer weir_input_buffer_cover cover_points (.*);

module weir_free_list_cover #(
    parameter int Cells = 16384
) (
    input logic                     clk_i,
    input logic                     rst_i,
    input logic                     undo_i,
    input logic                     give_i,
    input logic [$clog2(Cells)-1:0] in_use_o,
    input logic [$clog2(Cells)-1:0] write_q
);
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      every_cell_in_use : cover (in_use_o == '1);
      free_list_wraps : cover (give_i && write_q == '1);
      cell_freed_during_an_undo : cover (give_i && undo_i);
    end
  end
endmodule
bind weir_free_list weir_free_list_cover #(.Cells(Cells)) cover_points (.*);

module weir_voq_cover
  import weir_pkg::*;
#(
    parameter int Queues = 81
) (
    input logic                      clk_i,
    input logic                      rst_i,
    input share_t                    enqueue_i,
    input offer_t                    offer_o,
    input logic                      contested,
    input logic                      emptied,
    input logic                      refill_q,
    input logic [$clog2(Queues)-1:0] queue,
    input logic [$clog2(Queues)-1:0] match_queue,
    input logic [$clog2(Queues)-1:0] refill_queue_q
);
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      enqueue_as_the_queue_empties : cover (enqueue_i.valid && emptied && queue == match_queue);
      enqueue_as_the_head_refills : cover (enqueue_i.valid && refill_q && queue == refill_queue_q);
      multicast_contests_unicast : cover (contested);
      multicast_copy_refused : cover (offer_o.valid && offer_o.refused && offer_o.multicast);
    end
  end
endmodule
bind weir_voq weir_voq_cover #(.Queues(Queues)) cover_points (.*);

module weir_cell_reader_cover
  import weir_pkg::*;
(
    input logic   clk_i,
    input logic   rst_i,
    input share_t start_i,
    input logic   read_o,
    input logic   active_o,
    input logic   ended
);
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      reader_waits_for_the_wire : cover (active_o && !ended && !read_o);
      packet_ends_before_its_length : cover (active_o && ended);
      packets_cross_without_a_gap : cover (start_i.valid && read_o);
    end
  end
endmodule
bind weir_cell_reader weir_cell_reader_cover cover_points (.*);
