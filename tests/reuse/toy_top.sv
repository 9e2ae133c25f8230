// The top for a simulator that makes its own clock.
module toy_top;
  logic clk = 1'b0;
  always #2 clk <= !clk;
  toy_bench bench (.clk_i(clk));
endmodule
