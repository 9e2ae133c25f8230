// A Yosys techmap that puts each question to ABC as assertions, which are all that it checks.
//
// ASSERTIONS  Do the assertions hold from reset?
// STEP        From any state, if they all hold for DEPTH cycles, do they hold in the next?
// COVERS      Can each cover be reached? It becomes the assertion that it cannot.

module \$cover (input A, EN);
`ifdef COVERS
  wire missed;
  \$_NOT_ invert (.A(A), .Y(missed));
  \$assert _TECHMAP_REPLACE_ (.A(missed), .EN(EN));
`endif
endmodule

module \$assert (input A, EN);
`ifdef ASSERTIONS
  wire _TECHMAP_FAIL_ = 1'b1;
`elsif STEP
  genvar i;
  (* init = {`DEPTH{1'b0}} *) wire [`DEPTH:1] past;
  wire [`DEPTH:0] age = {past, 1'b1};
  wire early, assumed, asserted;
  for (i = 0; i < `DEPTH; i = i + 1) \$_FF_ delay (.D(age[i]), .Q(past[i+1]));
  \$_NOT_ invert (.A(past[`DEPTH]), .Y(early));
  \$_AND_ when_early (.A(EN), .B(early), .Y(assumed));
  \$_AND_ when_late (.A(EN), .B(past[`DEPTH]), .Y(asserted));
  \$assume hypothesis (.A(A), .EN(assumed));
  \$assert _TECHMAP_REPLACE_ (.A(A), .EN(asserted));
`endif
endmodule
