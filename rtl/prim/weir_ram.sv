// The one RAM wrapper: a write port, and a read port with one cycle of latency.
//
// `rdata_o` holds its value until the next read. Contents are undefined after reset, and so is the
// result of reading an address in the cycle that writes it.
module weir_ram #(
    parameter int Width = 8,
    parameter int Depth = 16
) (
    input logic clk_i,

    input logic                     write_i,
    input logic [$clog2(Depth)-1:0] waddr_i,
    input logic [        Width-1:0] wdata_i,

    input  logic                     read_i,
    input  logic [$clog2(Depth)-1:0] raddr_i,
    output logic [        Width-1:0] rdata_o
);

  logic [Width-1:0] words[Depth];

  always_ff @(posedge clk_i) begin
    if (read_i) rdata_o <= words[raddr_i];
    if (write_i) words[waddr_i] <= wdata_i;
  end

endmodule
