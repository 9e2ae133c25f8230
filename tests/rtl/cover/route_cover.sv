// Cover points of the look-up.
/* verilator coverage_off */

module weir_route_table_cover
  import weir_pkg::*;
#(
    parameter int Ports = 8
) (
    input logic             clk_i,
    input logic             look_up_i,
    input logic             comparing_q,
    input logic [Ports-1:0] hits       [RouteWays]
);
  always_ff @(posedge clk_i) begin
    hit_in_the_last_way : cover (hits[RouteWays-1] != '0);
    look_ups_back_to_back : cover (look_up_i && comparing_q);
  end
endmodule
bind weir_route_table weir_route_table_cover #(.Ports(Ports)) cover_points (.*);

module weir_router_cover
  import weir_pkg::*;
#(
    parameter int Ports = 8
) (
    input logic                     clk_i,
    input logic                     rst_i,
    input logic [$clog2(Ports)-1:0] index_i,
    input rx_beat_t                 beat_o,
    input route_t                   route_o,
    input logic [        Ports-1:0] ports_o
);
  always_ff @(posedge clk_i) begin
    if (!rst_i && beat_o.valid && beat_o.sop && beat_o.admitted) begin
      unicast_back_to_its_input : cover (!route_o.drop && ports_o[index_i]);
      flood_of_a_frame_that_is_not_ip : cover (!route_o.drop && !beat_o.keyed);
      service_level_maps_to_no_vl : cover (route_o.drop && route_o.reason == DropBadLane);
    end
  end
endmodule
bind weir_router weir_router_cover #(.Ports(Ports)) cover_points (.*);
