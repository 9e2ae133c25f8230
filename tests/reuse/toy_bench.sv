// Sends IPv4 frames both ways through the toy, with a monitor on each of its four streams.
// +corrupt makes the toy change a byte, +stall never takes a beat from it, and +frames=N sends N.
module toy_bench
  import weir_pkg::*;
(
    input logic clk_i
);

  // Gives the number of failures, and prints them.
  import "DPI-C" function int weir_finish_checks(input longint cycle);

  localparam int FrameBytes = 100;

  longint cycle = 0, frames = 20;
  logic corrupt, stall, rst, tx_ready;
  beat_t rx[2], tx[2];
  logic [511:0] rx_data[2], tx_data[2];

  initial begin
    corrupt = $test$plusargs("corrupt") != 0;
    stall   = $test$plusargs("stall") != 0;
    void'($value$plusargs("frames=%d", frames));
  end

  assign rst = cycle < 4;
  assign tx_ready = !rst && !stall && cycle % 3 != 0;

  // Host h is 10.0.0.(h + 1), and the payload is the frame's number.
  function automatic logic [511:0] beat_of(int to, logic first, logic [7:0] number);
    logic [511:0] data = {64{number}};
    if (first) begin
      data[8*12+:32] = swap32(32'h0800_4500);
      data[8*16+:16] = swap16(16'(FrameBytes - 14));
      data[8*30+:32] = swap32(32'h0A00_0001 + to);
    end
    return data;
  endfunction

  for (genvar p = 0; p < 2; p++) begin : gen_port
    // Two beats in every four cycles.
    assign rx[p] = '{valid: !rst && cycle / 4 <= frames && !cycle[1], sop: !cycle[0], eop: cycle[0],
                     bytes: cycle[0] ? 9'(FrameBytes - 64) : 64, default: '0};
    assign rx_data[p] = beat_of(1 - p, rx[p].sop, 8'(cycle / 4));

    pin_monitor #(.Port(p), .Leaving(0)) entering (
        .clk_i, .cycle_i(cycle), .taken_i(rx[p].valid), .data_i(rx_data[p]), .bytes_i(rx[p].bytes),
        .last_i(rx[p].eop), .error_i(rx[p].error), .link_i(rx[p].link)
    );
    pin_monitor #(.Port(p), .Leaving(1)) leaving (
        .clk_i, .cycle_i(cycle), .taken_i(tx[p].valid && tx_ready), .data_i(tx_data[p]),
        .bytes_i(tx[p].bytes), .last_i(tx[p].eop), .error_i(tx[p].error), .link_i(tx[p].link)
    );
  end

  toy_switch dut (
      .clk_i,
      .rst_i     (rst),
      .corrupt_i (corrupt),
      .rx_i      (rx),
      .rx_data_i (rx_data),
      .tx_o      (tx),
      .tx_data_o (tx_data),
      .tx_ready_i(tx_ready)
  );

  always @(posedge clk_i) begin
    cycle <= cycle + 1;
    if (cycle == 4 * frames + 50) begin
      if (weir_finish_checks(cycle) != 0) $error("the checks failed");
      else $finish;
    end
  end

endmodule
