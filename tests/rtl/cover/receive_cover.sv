// Cover points of a port's receive path: header formats, sizes and thresholds.
/* verilator coverage_off */

module weir_parser_cover
  import weir_pkg::*;
  import weir_ethernet_pkg::*;
(
    input logic         clk_i,
    input link_cfg_t    cfg_i,
    input logic         first_i,
    input logic         link_i,
    input logic [511:0] data_i
);
  logic [1:0] tags;
  logic [15:0] ether_type;
  assign tags = count_tags(data_i[8*12+:16], data_i[8*16+:16]);
  assign ether_type = swap16(data_i[8*(12+4*tags)+:16]);

  always_ff @(posedge clk_i) begin
    if (first_i && cfg_i.infiniband) begin
      infiniband_with_a_grh : cover (!link_i && data_i[9:8] == 3);
    end else if (first_i) begin
      ipv6_under_two_tags : cover (ether_type == TypeIpv6 && tags == 2);
      ipv4_with_options : cover (ether_type == TypeIpv4 && data_i[8*(14+4*tags)+:4] > 5);
      roce_v1_under_a_tag : cover (ether_type == TypeRoceV1 && tags == 1);
    end
  end
endmodule
bind weir_parser weir_parser_cover cover_points (.*);

module weir_admission_cover
  import weir_pkg::*;
#(
    parameter int BeatBytes = 64
) (
    input logic      clk_i,
    input logic      rst_i,
    input link_cfg_t cfg_i,
    input share_t    sent_i,
    input share_t    discarded_i,
    input rx_beat_t  beat_o,
    input cells_t    total_o,
    input logic      swallowing_q
);
  logic taken;
  assign taken = beat_o.valid && beat_o.eop && !beat_o.drop;

  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      frame_fills_its_last_cell : cover (taken && beat_o.bytes == 9'(BeatBytes));
      frame_spills_one_byte : cover (taken && beat_o.bytes == 1);
      frame_of_the_longest_size : cover (taken && beat_o.length == cfg_i.max_frame_bytes);
      frame_outgrows_its_length : cover (swallowing_q);
      buffer_exactly_full : cover (total_o != 0 && total_o == cfg_i.buffer_cells);
      arrival_and_release_on_one_lane : cover (taken && sent_i.valid && sent_i.lane == beat_o.lane);
      release_and_discard_together : cover (sent_i.valid && discarded_i.valid);
    end
  end
endmodule
bind weir_admission weir_admission_cover #(.BeatBytes(BeatBytes)) cover_points (.*);

module weir_thresholds_cover
  import weir_pkg::*;
(
    input logic                   clk_i,
    input logic                   rst_i,
    input link_cfg_t              cfg_i,
    input cells_t [    Lanes-1:0] held_i,
    input cells_t [    Lanes-1:0] ceiling_o,
    input logic   [DataLanes-1:0] xoff_o
);
  logic [DataLanes-1:0] deep, dynamic;
  for (genvar l = 0; l < DataLanes; l++) begin : gen_lane
    assign deep[l] = held_i[l] + cfg_i.headroom_cells[l] / 2 > ceiling_o[l];
    assign dynamic[l] = cfg_i.alpha[l] != 0 && held_i[l] < cfg_i.limit_cells[l];
  end

  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      half_the_headroom_in_use : cover ((xoff_o & deep) != '0);
      xoff_by_a_dynamic_threshold : cover ((xoff_o & ~$past(xoff_o) & dynamic) != '0);
    end
  end
endmodule
bind weir_thresholds weir_thresholds_cover cover_points (.*);
