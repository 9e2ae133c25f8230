// Walks one VL arbitration table. An entry sends whole packets while any of its weight remains,
// and is skipped if its weight is zero or its VL has nothing to send.
//
// The choice is combinational; `sent_i` reports the entry and the cost of the packet that came of it.
module weir_vl_table
  import weir_pkg::*;
(
    input logic      clk_i,
    input logic      rst_i,
    input vl_table_t table_i,

    input  logic [DataLanes-1:0] eligible_i,
    output logic                 any_o,
    output logic [          3:0] entry_o,

    input logic          sent_i,
    input logic    [3:0] sent_entry_i,
    input blocks_t       sent_blocks_i
);

  logic [VlTableEntries-1:0] ready;
  logic [3:0] entry_q;
  logic [7:0] left_q;

  always_comb begin
    ready = '0;
    if (eligible_i != '0) begin
      for (int e = 0; e < VlTableEntries; e++) ready[e] = table_i[e].blocks != 0 && eligible_i[table_i[e].vl];
    end
  end

  // While the present entry has weight left, the search starts with it.
  weir_round_robin #(
      .N(VlTableEntries)
  ) next_entry (
      .request_i(ready),
      .last_i   (entry_q - 4'(left_q != 0)),
      .pick_o   (entry_o)
  );

  assign any_o = ready != '0;

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      entry_q <= '1;
      left_q  <= '0;
    end else if (sent_i) begin
      automatic logic [7:0] budget = sent_entry_i == entry_q && left_q != 0 ? left_q : table_i[sent_entry_i].blocks;
      entry_q <= sent_entry_i;
      left_q  <= blocks_t'(budget) > sent_blocks_i ? budget - 8'(sent_blocks_i) : '0;
    end
  end

endmodule
