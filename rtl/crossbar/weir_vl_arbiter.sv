// Chooses an InfiniBand output's next data VL: from the high table, except that the low table may
// send one packet after every HighLimit x 4096 high bytes.
//
// The choice is combinational. `sent_choice_i` hands `choice_o` back with the packet that came of it.
module weir_vl_arbiter
  import weir_pkg::*;
(
    input logic clk_i,
    input logic rst_i,
    /* verilator lint_off UNUSEDSIGNAL */
    input scheduler_cfg_t cfg_i,
    input share_t         sent_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input logic     [4:0] sent_choice_i,

    input  logic [DataLanes-1:0] eligible_i,
    output logic                 any_o,
    output logic [          2:0] lane_o,
    output logic [          4:0] choice_o
);

  logic any_high, any_low, low_turn_q, sent_high;
  logic [3:0] high_entry, low_entry;
  logic [20:0] high_bytes_q;

  assign sent_high = sent_choice_i[4];

  weir_vl_table high (
      .clk_i,
      .rst_i,
      .table_i      (cfg_i.vl_high),
      .eligible_i,
      .any_o        (any_high),
      .entry_o      (high_entry),
      .sent_i       (sent_i.valid && sent_high),
      .sent_entry_i (sent_choice_i[3:0]),
      .sent_blocks_i(blocks_of(sent_i.length))
  );

  weir_vl_table low (
      .clk_i,
      .rst_i,
      .table_i      (cfg_i.vl_low),
      .eligible_i,
      .any_o        (any_low),
      .entry_o      (low_entry),
      .sent_i       (sent_i.valid && !sent_high),
      .sent_entry_i (sent_choice_i[3:0]),
      .sent_blocks_i(blocks_of(sent_i.length))
  );

  always_comb begin
    any_o = any_high || any_low;
    {choice_o, lane_o} = '0;
    if (any_low && (low_turn_q || !any_high)) begin
      choice_o = {1'b0, low_entry};
      lane_o   = cfg_i.vl_low[low_entry].vl;
    end else if (any_high) begin
      choice_o = {1'b1, high_entry};
      lane_o   = cfg_i.vl_high[high_entry].vl;
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_i || (sent_i.valid && !sent_high)) begin
      high_bytes_q <= '0;
      low_turn_q   <= 1'b0;
    end else if (sent_i.valid && !low_turn_q && cfg_i.high_limit != '1) begin
      automatic logic [20:0] bytes = high_bytes_q + 21'(sent_i.length);
      high_bytes_q <= bytes;
      low_turn_q   <= bytes >= 21'({cfg_i.high_limit, 12'b0});
    end
  end

endmodule
