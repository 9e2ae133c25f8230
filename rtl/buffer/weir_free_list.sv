// The free cells of one input.
//
// `spare_o` is the cell that the next beat will be written to, and `next_o` the one after it, so
// that a cell and its link are written together. Taking cells can be undone back to the last
// commit, which discards a bad frame in one cycle. A cell given back can be taken two cycles later.
// Cells that have never been used come from a counter, so reset clears no RAM.
module weir_free_list #(
    parameter int Cells = 16384
) (
    input logic clk_i,
    input logic rst_i,

    output logic [$clog2(Cells)-1:0] spare_o,
    output logic [$clog2(Cells)-1:0] next_o,
    // The spare at the last commit: the first cell of the frame being written.
    output logic [$clog2(Cells)-1:0] first_o,
    input  logic                     take_i,
    input  logic                     commit_i,
    input  logic                     undo_i,

    input logic                     give_i,
    input logic [$clog2(Cells)-1:0] given_i,

    output logic [$clog2(Cells)-1:0] in_use_o
);

  if (2 ** $clog2(Cells) != Cells) begin : gen_bad_cells
    $error("Cells must be a power of two");
  end

  typedef logic [$clog2(Cells)-1:0] cell_t;

  cell_t write_q, read_q, read_d, committed_read_q;
  // The last cell that came from the counter.
  cell_t fresh_q, committed_fresh_q;
  cell_t recycled;
  logic have_recycled_q;

  assign next_o = have_recycled_q ? recycled : fresh_q + 1;
  assign read_d = undo_i ? committed_read_q : read_q + cell_t'(take_i && have_recycled_q);
  assign in_use_o = fresh_q - (write_q - read_q);

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      {write_q, read_q, committed_read_q, fresh_q, committed_fresh_q, spare_o, first_o} <= '0;
      have_recycled_q <= 1'b0;
    end else begin
      have_recycled_q <= read_d != write_q;
      read_q <= read_d;
      if (give_i) write_q <= write_q + 1;
      if (take_i) begin
        automatic cell_t fresh = have_recycled_q ? fresh_q : next_o;
        spare_o <= next_o;
        fresh_q <= fresh;
        if (commit_i) begin
          first_o <= next_o;
          committed_fresh_q <= fresh;
          committed_read_q <= read_d;
        end
      end else if (undo_i) begin
        spare_o <= first_o;
        fresh_q <= committed_fresh_q;
      end
    end
  end

  weir_ram #(
      .Width($clog2(Cells)),
      .Depth(Cells)
  ) ram (
      .clk_i,
      .write_i(give_i),
      .waddr_i(write_q),
      .wdata_i(given_i),
      .read_i (read_d != write_q),
      .raddr_i(read_d),
      .rdata_o(recycled)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_i && take_i) begin
      never_runs_dry : assert (have_recycled_q || fresh_q != '1) else $error("no cell is free");
    end
  end

endmodule
