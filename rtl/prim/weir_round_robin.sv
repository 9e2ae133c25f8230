// Picks the first request after `last_i`, wrapping round to `last_i` itself. Combinational: the
// caller keeps the pointer. With no request, `pick_o` is 0.
module weir_round_robin #(
    parameter int N = 8
) (
    input  logic [        N-1:0] request_i,
    input  logic [$clog2(N)-1:0] last_i,
    output logic [$clog2(N)-1:0] pick_o
);

  function automatic logic [$clog2(N)-1:0] lowest(logic [N-1:0] request);
    lowest = '0;
    for (int i = N - 1; i >= 0; i--) if (request[i]) lowest = $clog2(N)'(i);
  endfunction

  function automatic logic [$clog2(N)-1:0] first_after(logic [N-1:0] request, logic [$clog2(N)-1:0] last);
    logic [N-1:0] later = request & (~N'(1) << last);
    if (later != '0) first_after = lowest(later);
    else first_after = lowest(request);
  endfunction

  always_comb begin
    pick_o = '0;
    if (request_i != '0) pick_o = first_after(request_i, last_i);
  end

endmodule
