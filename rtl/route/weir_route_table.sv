// One input's copy of the forwarding table: an exact match from address to a set of ports.
//
// Set-associative, with two cycles of latency and a look-up a cycle. A miss gives no port.
module weir_route_table
  import weir_pkg::*;
#(
    parameter int Ports = 8,
    parameter int Sets  = 512
) (
    input logic clk_i,

    input logic [   RouteWays-1:0] store_ways_i,
    input logic [$clog2(Sets)-1:0] store_set_i,
    input key_t                    store_key_i,
    input logic [       Ports-1:0] store_ports_i,

    input  logic             look_up_i,
    input  key_t             key_i,
    output logic [Ports-1:0] ports_o
);

  logic [$clog2(Sets)-1:0] set;
  logic comparing_q;
  key_t key_q;
  logic [Ports-1:0] hits[RouteWays];

  always_comb begin
    set = '0;
    if (look_up_i) set = $clog2(Sets)'(route_hash(key_i, $clog2(Sets)));
  end

  for (genvar w = 0; w < RouteWays; w++) begin : gen_way
    logic [Ports+127:0] entry;

    weir_ram #(
        .Width(Ports + 128),
        .Depth(Sets)
    ) ram (
        .clk_i,
        .write_i(store_ways_i[w]),
        .waddr_i(store_set_i),
        .wdata_i({store_ports_i, store_key_i}),
        .read_i (look_up_i),
        .raddr_i(set),
        .rdata_o(entry)
    );

    assign hits[w] = comparing_q && entry[127:0] == key_q ? entry[128+:Ports] : '0;
  end

  always_ff @(posedge clk_i) begin
    comparing_q <= look_up_i;
    if (look_up_i) key_q <= key_i;
    if (comparing_q) begin
      automatic logic [Ports-1:0] found = '0;
      for (int w = 0; w < RouteWays; w++) found |= hits[w];
      ports_o <= found;
    end
  end

endmodule
