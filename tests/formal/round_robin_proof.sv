// With its pointer at the last pick served, weir_round_robin serves a standing request after at
// most N - 1 others. The solver picks the requester to watch, and where the pointer starts.
module round_robin_proof #(
    parameter int N = 4
) (
    input logic                 clk_i,
    input logic [        N-1:0] request_i,
    input logic                 serve_i,
    input logic [$clog2(N)-1:0] watch_i,
    input logic [$clog2(N)-1:0] start_i
);

  logic running_q = 1'b0;
  logic [$clog2(N)-1:0] last_q, pick, watched_q;
  logic [$clog2(N):0] passed_q, before_it;

  weir_round_robin #(
      .N(N)
  ) arbiter (
      .request_i,
      .last_i(last_q),
      .pick_o(pick)
  );

  always_ff @(posedge clk_i) begin
    running_q <= 1'b1;
    if (serve_i && request_i != '0) last_q <= pick;
    if (!request_i[watched_q]) passed_q <= '0;
    else if (serve_i) passed_q <= pick == watched_q ? '0 : passed_q + 1;
    if (!running_q) {last_q, watched_q, passed_q} <= {start_i, watch_i, ($clog2(N) + 1)'(0)};
  end

  assign before_it = watched_q - last_q - 1 + (watched_q > last_q ? 0 : N);

  always_comb begin
    both_exist : assume (watch_i < N && start_i < N);
    if (running_q) begin
      picks_a_request : assert (request_i == '0 ? pick == 0 : pick < N && request_i[pick]);
      wait_is_bounded : assert (passed_q < N);
      lemma_pointer_closes_in : assert (last_q < N && watched_q < N && passed_q + before_it < N);

      bound_is_met : cover (passed_q == N - 1);
      last_requester_is_watched : cover (watched_q == N - 1 && pick == watched_q);
    end
  end

endmodule
