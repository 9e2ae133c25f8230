// weir_egress_fifo gives back every word once, unchanged and in order.
//
// The solver picks one push to watch. As it may pick any, what holds for that word holds for all.
module fifo_proof #(
    parameter int Depth = 4
) (
    input logic       clk_i,
    input logic       reset_i,
    input logic       push_i,
    input logic [3:0] word_i,
    input logic       watch_i,
    input logic       pop_i
);

  localparam int Bits = $clog2(Depth);

  logic running_q = 1'b0, rst;
  always_ff @(posedge clk_i) running_q <= 1'b1;
  assign rst = !running_q || reset_i;

  logic head;
  logic [3:0] word;
  logic [Bits-1:0] cells;

  weir_egress_fifo #(
      .Width    (2),
      .InfoWidth(2),
      .Depth    (Depth)
  ) fifo (
      .clk_i,
      .rst_i  (rst),
      .push_i,
      .info_i (word_i[3:2]),
      .data_i (word_i[1:0]),
      .head_o (head),
      .info_o (word[3:2]),
      .data_o (word[1:0]),
      .pop_i,
      .cells_o(cells)
  );

  logic popped, watching_q, overdue_q;
  logic [Bits:0] stored_q, ahead_q;
  logic [3:0] watched_q;
  logic [Bits-1:0] slot_q;

  assign popped = head && pop_i;

  always_ff @(posedge clk_i) begin
    stored_q  <= stored_q + push_i - popped;
    overdue_q <= stored_q != popped;
    if (!watching_q) begin
      watching_q <= push_i && watch_i;
      watched_q <= word_i;
      slot_q <= fifo.write_q;
      ahead_q <= stored_q - popped;
    end else if (popped) begin
      watching_q <= ahead_q != 0;
      ahead_q <= ahead_q - 1;
    end
    if (rst) {stored_q, watching_q, overdue_q} <= '0;
  end

  always_comb begin
    if (running_q) begin
      pushed_only_with_room : assume (!push_i || cells != '1);

      words_are_counted : assert (stored_q == (Bits + 1)'(cells) + head);
      head_is_never_late : assert (head == overdue_q);
      lemma_pointers : assert (cells == Bits'(fifo.write_q - fifo.read_q));
      ram_never_collides : assert (!(push_i && fifo.fetch && fifo.write_q == fifo.read_q));
      if (watching_q && head && ahead_q == 0) begin
        word_leaves_in_its_turn : assert (word == watched_q);
      end else if (watching_q) begin
        lemma_place : assert (ahead_q < stored_q && slot_q == Bits'(fifo.read_q + ahead_q - head));
        lemma_word : assert ({fifo.info_ram.words[slot_q], fifo.data_ram.words[slot_q]} == watched_q);
      end

      fills : cover (cells == '1 && head);
      watched_word_leaves_after_a_wrap : cover (watching_q && popped && ahead_q == 0 && slot_q == '1);
      is_reset_while_in_use : cover (reset_i && watching_q);
    end
  end

endmodule
