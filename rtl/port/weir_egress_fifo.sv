// Holds granted packets until the MAC takes them, so that the crossbar never waits for a link.
//
// A beat pushed at one edge is on `head_o` after the next. No back-pressure: the caller asks for a
// packet only while `cells_o` leaves room for all of it.
module weir_egress_fifo #(
    parameter int Width = 512,
    parameter int InfoWidth = 8,
    parameter int Depth = 128
) (
    input logic clk_i,
    input logic rst_i,

    input logic                 push_i,
    input logic [InfoWidth-1:0] info_i,
    input logic [    Width-1:0] data_i,

    output logic                 head_o,
    output logic [InfoWidth-1:0] info_o,
    output logic [    Width-1:0] data_o,
    input  logic                 pop_i,

    output logic [$clog2(Depth)-1:0] cells_o
);

  logic [$clog2(Depth)-1:0] write_q, read_q;
  logic fetch;

  assign fetch = cells_o != 0 && (!head_o || pop_i);

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      {write_q, read_q, cells_o} <= '0;
      head_o <= 1'b0;
    end else begin
      if (push_i) write_q <= write_q + 1;
      if (fetch) read_q <= read_q + 1;
      if (push_i != fetch) cells_o <= push_i ? cells_o + 1 : cells_o - 1;
      head_o <= fetch || (head_o && !pop_i);
    end
  end

  weir_ram #(
      .Width(InfoWidth),
      .Depth(Depth)
  ) info_ram (
      .clk_i,
      .write_i(push_i),
      .waddr_i(write_q),
      .wdata_i(info_i),
      .read_i (fetch),
      .raddr_i(read_q),
      .rdata_o(info_o)
  );

  weir_ram #(
      .Width(Width),
      .Depth(Depth)
  ) data_ram (
      .clk_i,
      .write_i(push_i),
      .waddr_i(write_q),
      .wdata_i(data_i),
      .read_i (fetch),
      .raddr_i(read_q),
      .rdata_o(data_o)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_i && push_i) begin
      no_overflow : assert (cells_o != '1) else $error("an egress FIFO overflowed");
    end
  end

endmodule
