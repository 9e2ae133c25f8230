// The constructs that gating must take care with. Its ports carry the names of the hints, so some of it
// never sleeps, and some is expected to stay still though the test moves it.
module gating_specimen #(
    // With a second clock edge it cannot be gated.
    parameter bit BothEdges = 1'b0
) (
    input logic         clk_i,
    input logic         rst_i,
    input logic [  7:0] rx_i,
    input logic [  7:0] access_i,
    input logic [  3:0] strobes_i,
    input logic [  7:0] lanes_i[4],
    input logic [199:0] wide_i,
    input logic         break_i,

    output logic [255:0] registers_o,
    output logic [199:0] wide_o,
    output logic [  7:0] answer_o
);

  logic [7:0] left_q, right_q, pulse_q, countdown_q, free_q, late_q, chain_q[3], mixed[2], sum, read_q, total_q;
  logic [7:0] words[16];
  logic [39:0][4:0] fields_q;
  logic [199:0] shifted_q;

  // Each needs the other's old value.
  always_ff @(posedge clk_i) left_q <= rst_i ? 8'd1 : strobes_i[0] ? right_q : left_q;
  always_ff @(posedge clk_i) begin
    if (rst_i) right_q <= 8'd2;
    else if (strobes_i[0]) right_q <= left_q + access_i;
  end

  // These go on after their inputs have come to rest.
  always_ff @(posedge clk_i) begin
    pulse_q <= '0;
    if (strobes_i[1]) countdown_q <= 8'(access_i[3:0]);
    else if (countdown_q != 0) countdown_q <= countdown_q - 1;
    if (countdown_q == 1 && !strobes_i[1]) pulse_q <= left_q;
    if (!strobes_i[2]) free_q <= free_q + 3;
    chain_q[0] <= pulse_q;
    for (int i = 1; i < 3; i++) chain_q[i] <= chain_q[i-1];
  end

  // A read finds the old word, and the later of two writes wins.
  always_ff @(posedge clk_i) begin
    if (rx_i[0]) words[rx_i[7:4]] <= sum;
    if (strobes_i[3] && access_i[0]) words[access_i[7:4]] <= right_q;
    if (strobes_i[2]) read_q <= words[rx_i[7:4]];
  end

  // Too long to be unrolled, and left early.
  function automatic logic [7:0] first_field_above(logic [4:0] level);
    for (int i = 0; i < 40; i++) if (fields_q[i] > level) return 8'(i);
    return '1;
  endfunction

  always_comb begin
    sum = '0;
    for (int i = 0; i < 4; i++) if (lanes_i[i][0]) sum += lanes_i[i];
    if (pulse_q != 0) sum ^= first_field_above(access_i[4:0]);
  end

  always_ff @(posedge clk_i) begin
    if (strobes_i[1]) begin
      fields_q[6'(access_i[4:0])] <= fields_q[0] + sum[4:0];
      shifted_q <= fields_q;
    end else if (rx_i[1]) begin
      shifted_q <= strobes_i[0] ? wide_i : shifted_q ^ wide_i;
    end
    total_q <= rst_i ? '0 : total_q + (rx_i[0] ? mixed[1] : chain_q[2]);
  end

  assign mixed[0] = rx_i ^ read_q;
  assign mixed[1] = lanes_i[left_q[1:0]];

  // The words of a wide register end their non-blocking assignment at different places.
  logic [95:0] span_q;
  logic [31:0] step_q;
  always_ff @(posedge clk_i) begin
    if (rst_i) span_q <= '0;
    else if (strobes_i[0]) span_q <= {span_q[63:0], step_q + 32'(access_i)};
  end
  always_ff @(posedge clk_i) step_q <= span_q[31:0] + 1;

  logic [7:0] past_q;
  always_ff @(posedge clk_i) past_q <= $past(access_i) + $past(sum, 2);

  // Only reset reads these, and waves do not show so long an array.
  logic [7:0] saved[64], latched, boot_q;
  always_latch if (strobes_i[3]) latched = rx_i;
  always_ff @(posedge clk_i) begin
    if (strobes_i[0]) saved[access_i[5:0]] <= rx_i;
    if (rst_i) boot_q <= saved[access_i[5:0]] + latched;
  end

  logic [3:0] hot_q;
  always_ff @(posedge clk_i) hot_q <= rst_i ? 4'd1 : {hot_q[2:0], hot_q[3]};
  always_comb if (!rst_i) assert (hot_q != 0);

  // A path that assigns no result gives zero.
  function automatic logic [7:0] decoded(logic [7:0] code);
    logic [7:0] parts[2];
    parts[code[0]] = code;
    if (code[1]) decoded = parts[0] + 8'd1;
  endfunction
  logic [7:0] decoded_q;
  always_ff @(posedge clk_i) decoded_q <= decoded(access_i);

  if (BothEdges) begin : gen_falling
    always_ff @(negedge clk_i) late_q <= total_q;
  end else begin : gen_rising
    always_ff @(posedge clk_i) late_q <= mixed[0];
  end

  assign registers_o = 256'({left_q, right_q, pulse_q, free_q, late_q, chain_q[2], read_q, total_q, words[3],
                             span_q, past_q, boot_q, decoded_q});
  assign wide_o = shifted_q | fields_q;
  assign answer_o = sum + left_q;

  always_ff @(posedge clk_i) unbroken : assert (!break_i) else $error("broken on purpose");

endmodule
