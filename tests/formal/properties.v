// A Yosys techmap that puts each question to ABC as assertions, which are all that it checks.
//
// ASSERTIONS  Do the assertions hold from reset?
// STEP        From any state, if they all hold in one cycle, do they hold in the next?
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
  (* init = 1'b0 *) wire second;
  wire first, assumed, asserted;
  \$_FF_ delay (.D(1'b1), .Q(second));
  \$_NOT_ invert (.A(second), .Y(first));
  \$_AND_ in_first (.A(EN), .B(first), .Y(assumed));
  \$_AND_ in_second (.A(EN), .B(second), .Y(asserted));
  \$assume hypothesis (.A(A), .EN(assumed));
  \$assert _TECHMAP_REPLACE_ (.A(A), .EN(asserted));
`endif
endmodule
