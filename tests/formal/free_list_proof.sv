// weir_free_list hands out no cell that is in use and loses none, whatever is undone.
//
// That none is lost is the RTL's own `never_runs_dry`: the caller may take all cells but the spare.
module free_list_proof #(
    parameter int Cells = 4
) (
    input logic                     clk_i,
    input logic                     take_i,
    input logic                     commit_i,
    input logic                     undo_i,
    input logic                     give_i,
    input logic [$clog2(Cells)-1:0] given_i
);

  logic running_q = 1'b0;
  always_ff @(posedge clk_i) running_q <= 1'b1;

  logic [$clog2(Cells)-1:0] spare, next, first, in_use, first_q;

  weir_free_list #(
      .Cells(Cells)
  ) list (
      .clk_i,
      .rst_i   (!running_q),
      .spare_o (spare),
      .next_o  (next),
      .first_o (first),
      .take_i,
      .commit_i,
      .undo_i,
      .give_i,
      .given_i,
      .in_use_o(in_use)
  );

  // The cells in use, and those of them that were taken since the last commit.
  logic [Cells-1:0] used_q, open_q, taken, given;
  // A cut-through frame gives cells back before its commit, and then cannot be undone.
  logic leaving, leaving_q, gave_q, undid_q;

  assign taken   = Cells'(take_i) << spare;
  assign given   = Cells'(give_i) << given_i;
  assign leaving = leaving_q || (given & open_q) != '0;

  always_ff @(posedge clk_i) begin
    used_q <= (used_q | taken) & ~given & ~(undo_i ? open_q : '0);
    open_q <= (open_q | taken) & ~given;
    leaving_q <= leaving;
    gave_q <= give_i;
    undid_q <= undo_i && $countones(open_q) > 1;
    if (undo_i || (take_i && commit_i)) {open_q, leaving_q} <= '0;
    if (take_i && commit_i) first_q <= next;
    if (!running_q) {used_q, open_q, leaving_q, gave_q, undid_q, first_q} <= '0;
  end

  typedef logic [$clog2(Cells)-1:0] cell_t;

  function automatic logic is_one(logic [Cells+1:0] places);
    return places != '0 && (places & (places - 1)) == '0;
  endfunction

  // Whether each place of the ring is free, or was taken from since the commit.
  cell_t free_cells, retaken_cells;
  logic [Cells-1:0] free_place, retaken_place;

  assign free_cells = list.write_q - list.read_q;
  assign retaken_cells = list.read_q - list.committed_read_q;

  for (genvar c = 0; c < Cells; c++) begin : gen_cell
    logic [Cells-1:0] place;
    logic [Cells+1:0] now, undone;

    assign free_place[c] = cell_t'(c - list.read_q) < free_cells;
    assign retaken_place[c] = cell_t'(c - list.committed_read_q) < retaken_cells;
    for (genvar p = 0; p < Cells; p++) assign place[p] = list.ram.words[p] == c;
    assign now = {place & free_place, used_q[c], spare == c};
    assign undone = {place & retaken_place, c > list.committed_fresh_q && c <= list.fresh_q, first == c};

    always_comb begin
      if (running_q) begin
        cell_is_in_one_place : assert (c <= list.fresh_q ? is_one(now) : now == '0);
        if (!leaving_q) lemma_undo_restores_it : assert (open_q[c] || spare == c ? is_one(undone) : undone == '0);
      end
    end
  end

  always_comb begin
    if (running_q) begin
      takes_only_with_room : assume (!take_i || $countones(used_q) + gave_q < Cells - 1);
      gives_only_what_it_has : assume ((given & ~used_q) == '0);
      undoes_only_a_whole_frame : assume (!undo_i || (!take_i && !leaving));

      spare_is_free : assert (!used_q[spare]);
      next_is_free : assert (!take_i || (!used_q[next] && next != spare));
      first_is_the_spare_at_the_commit : assert (first == first_q);
      in_use_is_true : assert (in_use == $countones(used_q));
      ram_never_collides : assert (!(give_i && list.ram.read_i && list.ram.waddr_i == list.ram.raddr_i));
      lemma_open : assert ((open_q & ~used_q) == '0 && list.committed_fresh_q <= list.fresh_q);
      lemma_counts :
      assert (free_cells <= list.fresh_q && (leaving_q || (
          32'(free_cells) + retaken_cells <= list.committed_fresh_q &&
          $countones(open_q) == retaken_cells + list.fresh_q - list.committed_fresh_q)));
      lemma_recycled :
      assert (list.have_recycled_q ? free_cells > gave_q && next == list.ram.words[list.read_q] : free_cells == gave_q);

      fills : cover (in_use == Cells - 1);
      takes_a_cell_that_was_given_back : cover (take_i && list.have_recycled_q);
      takes_after_an_undo : cover (take_i && undid_q && list.have_recycled_q);
      gives_before_the_commit : cover (leaving_q && take_i && commit_i);
    end
  end

endmodule
