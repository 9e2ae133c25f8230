// The claim that both weighted arbiters share: while one of N contenders waits, each other has at
// most one turn, which overshoots its weight by less than one packet.
module turn_monitor #(
    parameter int N = 8,
    parameter int Bits = 22,
    parameter int Longest = 4352
) (
    input logic clk_i,
    input logic rst_i,

    input logic [$clog2(N)-1:0] watched_i,
    input logic                 waiting_i,
    input logic                 sent_i,
    input logic [$clog2(N)-1:0] sender_i,
    input logic [     Bits-1:0] amount_i,

    // From inside the arbiter: whose turn it is, the weight of that turn, and what is left of it.
    input logic [$clog2(N)-1:0] turn_i,
    input logic [     Bits-1:0] weight_i,
    input logic [     Bits-1:0] left_i
);

  typedef logic [$clog2(N)-1:0] index_t;

  logic [N-1:0] served_q, passed;
  logic [Bits-1:0] spent_q;
  index_t last_q;

  always_ff @(posedge clk_i) begin
    if (rst_i || !waiting_i || (sent_i && sender_i == watched_i)) begin
      served_q <= '0;
    end else if (sent_i) begin
      served_q[sender_i] <= 1'b1;
      spent_q <= (served_q[sender_i] ? spent_q : '0) + amount_i;
      last_q <= sender_i;
    end
  end

  for (genvar i = 0; i < N; i++) begin : gen_passed
    assign passed[i] = i != watched_i && index_t'(i - watched_i) <= index_t'(turn_i - watched_i);
  end

  always_comb begin
    if (!rst_i) begin
      if (waiting_i && sent_i) others_have_one_turn : assert (!served_q[sender_i] || sender_i == last_q);
      lemma_left : assert (left_i <= weight_i);
      if (served_q != '0) begin
        turn_is_bounded : assert (spent_q < weight_i + Longest);
        lemma_turn : assert (last_q == turn_i && served_q[last_q] && (served_q & ~passed) == '0);
        lemma_spent : assert (left_i == 0 || 32'(spent_q) + left_i <= weight_i);
      end

      several_go_first : cover ($countones(served_q) == 3 && waiting_i && sent_i && sender_i == watched_i);
      turn_overshoots : cover (served_q != '0 && spent_q > weight_i);
    end
  end

endmodule
