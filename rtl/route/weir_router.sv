// Finds each frame's outputs and outgoing lane, and whether it may be cut through.
//
// Three cycles of latency and a beat a cycle; valid only. `route_o` and `ports_o` come with a
// frame's first beat and hold until the next frame's.
module weir_router
  import weir_pkg::*;
#(
    parameter int Ports = 8,
    parameter int Width = 512,
    parameter int Sets  = 512
) (
    input logic                     clk_i,
    input logic                     rst_i,
    input logic [$clog2(Ports)-1:0] index_i,

    input logic                        infiniband_i,
    input logic [Ports-1:0]            enabled_i,
    input logic [Ports-1:0]            cut_through_i,
    input logic [Ports-1:0][15:0][3:0] sl_to_vl_i,

    input logic [   RouteWays-1:0] store_ways_i,
    input logic [$clog2(Sets)-1:0] store_set_i,
    input key_t                    store_key_i,
    input logic [       Ports-1:0] store_ports_i,

    input rx_beat_t             beat_i,
    input logic     [Width-1:0] data_i,
    input key_t                 key_i,

    output rx_beat_t             beat_o,
    output logic     [Width-1:0] data_o,
    output route_t               route_o,
    output logic     [Ports-1:0] ports_o
);

  localparam int PortBits = $clog2(Ports);

  rx_beat_t read_q, compared_q;
  logic [Width-1:0] read_data_q, compared_data_q;
  logic [Ports-1:0] found;

  weir_route_table #(
      .Ports(Ports),
      .Sets (Sets)
  ) route_table (
      .clk_i,
      .store_ways_i,
      .store_set_i,
      .store_key_i,
      .store_ports_i,
      .look_up_i(beat_i.valid && beat_i.sop),
      .key_i,
      .ports_o  (found)
  );

  always_ff @(posedge clk_i) begin
    if (compared_q.valid) data_o <= compared_data_q;
    if (read_q.valid) compared_data_q <= read_data_q;
    if (beat_i.valid) read_data_q <= data_i;
    beat_o <= rst_i ? '0 : compared_q;
    compared_q <= rst_i ? '0 : read_q;
    read_q <= rst_i ? '0 : beat_i;
  end

  always_ff @(posedge clk_i) begin
    if (compared_q.valid && compared_q.sop) begin
      automatic logic [Ports-1:0] listed = compared_q.keyed ? found : '0;
      automatic logic [Ports-1:0] ports = listed & enabled_i;
      automatic logic [PortBits-1:0] port = index_i;
      automatic lane_t lane = compared_q.lane;
      automatic logic bad_lane = 1'b0;

      if (compared_q.multicast) begin
        if (listed == '0) ports = enabled_i;
        ports[port] = 1'b0;
      end else begin
        for (int p = Ports - 1; p >= 0; p--) if (ports[p]) port = PortBits'(p);
        ports &= -ports;
      end
      if (infiniband_i && lane != ManagementLane) begin
        lane = sl_to_vl_i[port][compared_q.sl];
        bad_lane = lane[3];
      end

      ports_o <= ports;
      route_o <= '{
          port: port_t'(port),
          lane: lane,
          // Credit is reserved by the headers' length, and multicast reads a packet several times.
          cut_through: cut_through_i[port] && compared_q.sized && !compared_q.multicast,
          drop: ports == '0 || bad_lane,
          reason: ports == '0 ? DropNoRoute : DropBadLane
      };
    end
  end

endmodule
