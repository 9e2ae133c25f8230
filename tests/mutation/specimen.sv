// Has every kind of fault site, in the places where a width or a sign is most easily upset.
module specimen (
    input logic clk_i,
    input logic [7:0] a_i,
    input logic [7:0] b_i,
    output logic [63:0] state_o
);

  localparam logic [3:0] Narrow = 4'd9;
  localparam int Negative = -3;

  typedef enum logic [1:0] {
    Red,
    Green,
    Blue
  } colour_e;
  typedef struct packed {
    logic [8:0] sum;
    colour_e colour;
    logic flag;
  } result_t;

  result_t result;
  logic [39:0] wide_q;
  logic [7:0] mask;
  logic [3:0] count_q;

  function automatic logic [8:0] mean(logic [7:0] a, logic [7:0] b);
    logic [8:0] sum = 9'(a) + 9'(b);
    sum ^= 9'(a);
    return sum >> 1;
  endfunction

  assign result = '{sum: mean(a_i, ~b_i), colour: a_i[1] ? Red : Blue, flag: a_i[3:0] < b_i[3:0]};

  always_comb begin
    mask = a_i;
    if (int'($signed(a_i[2:0])) <= Negative && !b_i[7] && b_i[0]) mask = {Narrow, 4'(b_i * 3)};
    else if (a_i[1:0] != '1) mask[2*b_i[0]+:2] = -a_i[5:4];
  end

  always_ff @(posedge clk_i) begin
    wide_q <= &a_i[1:0] ? '1 : {wide_q[31:0], a_i | b_i};
    case (b_i[1:0])
      2'd0: count_q <= '0;
      default: if (a_i[6] || b_i[6]) count_q <= count_q - 1;
    endcase
  end

  assign state_o = {result, wide_q, mask, count_q};

endmodule
