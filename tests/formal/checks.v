// A Yosys techmap that checks each property in the cycle whose values it reads. Yosys's own lowering
// delays a clocked one to the next cycle, which makes every induction a cycle deeper.
module \$check (A, EN, TRG, ARGS);
  parameter FLAVOR = "", FORMAT = "", PRIORITY = 0;
  parameter ARGS_WIDTH = 0, TRG_ENABLE = 0, TRG_WIDTH = 0, TRG_POLARITY = 0;

  input A, EN;
  input [TRG_WIDTH-1:0] TRG;
  input [ARGS_WIDTH-1:0] ARGS;

  if (FLAVOR == "assert") \$assert _TECHMAP_REPLACE_ (.A(A), .EN(EN));
  else if (FLAVOR == "assume") \$assume _TECHMAP_REPLACE_ (.A(A), .EN(EN));
  else if (FLAVOR == "cover") \$cover _TECHMAP_REPLACE_ (.A(A), .EN(EN));
  else wire _TECHMAP_FAIL_ = 1'b1;
endmodule
