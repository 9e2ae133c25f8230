// Stands for your design: two ports, and what enters one leaves by the other, through one of weir's
// FIFOs. With `corrupt_i` it changes a byte of each frame that enters port 0.
module toy_switch
  import weir_pkg::*;
(
    input logic clk_i,
    input logic rst_i,
    input logic corrupt_i,

    input  beat_t         rx_i     [2],
    input  logic  [511:0] rx_data_i[2],
    output beat_t         tx_o     [2],
    output logic  [511:0] tx_data_o[2],
    input  logic          tx_ready_i
);

  for (genvar p = 0; p < 2; p++) begin : gen_port
    beat_t head;
    logic head_valid;

    weir_egress_fifo #(
        .Width    (512),
        .InfoWidth($bits(beat_t)),
        .Depth    (16)
    ) fifo (
        .clk_i,
        .rst_i,
        .push_i (rx_i[p].valid),
        .info_i (rx_i[p]),
        .data_i (rx_data_i[p] ^ 512'(corrupt_i && p == 0 && rx_i[p].sop) << 8 * 50),
        .head_o (head_valid),
        .info_o (head),
        .data_o (tx_data_o[1-p]),
        .pop_i  (head_valid && tx_ready_i),
        .cells_o()
    );

    assign tx_o[1-p] = head_valid ? head : '0;
  end

endmodule
