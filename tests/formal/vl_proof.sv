// weir_vl_arbiter keeps no entry of a table waiting for more than one turn of each other entry, the
// high table for more than one low packet, or the low table for more than HighLimit allows. The
// solver picks both tables, the limit and the entry to watch.
module vl_proof
  import weir_pkg::*;
#(
    // The table of the watched entry.
    parameter bit High = 1
) (
    input logic                           clk_i,
    input scheduler_cfg_t                 cfg_i,
    input logic           [          3:0] watch_i,
    input logic           [DataLanes-1:0] eligible_i,
    input logic                           send_i,
    input length_t                        length_i
);

  logic running_q = 1'b0;
  scheduler_cfg_t cfg_q;
  logic [3:0] watched_q;

  always_ff @(posedge clk_i) begin
    running_q <= 1'b1;
    if (!running_q) {cfg_q, watched_q} <= {cfg_i, watch_i};
  end

  logic any, sent, from_high;
  logic [2:0] lane;
  logic [3:0] entry;

  assign sent = send_i && any;

  weir_vl_arbiter arbiter (
      .clk_i,
      .rst_i        (!running_q),
      .cfg_i        (cfg_q),
      .sent_i       ('{valid: sent, lane: lane_t'(lane), length: length_i}),
      .sent_choice_i({from_high, entry}),
      .eligible_i,
      .any_o        (any),
      .lane_o       (lane),
      .choice_o     ({from_high, entry})
  );

  logic [VlTableEntries-1:0] high_ready, low_ready;
  vl_table_t watched_table;
  logic [3:0] turn;

  for (genvar e = 0; e < VlTableEntries; e++) begin : gen_entry
    assign high_ready[e] = cfg_q.vl_high[e].blocks != 0 && eligible_i[cfg_q.vl_high[e].vl];
    assign low_ready[e]  = cfg_q.vl_low[e].blocks != 0 && eligible_i[cfg_q.vl_low[e].vl];
  end

  assign watched_table = High ? cfg_q.vl_high : cfg_q.vl_low;
  assign turn = High ? arbiter.high.entry_q : arbiter.low.entry_q;

  turn_monitor #(
      .N      (VlTableEntries),
      .Bits   (9),
      .Longest(int'(blocks_of(length_t'(MaxFrameBytes))))
  ) turns (
      .clk_i,
      .rst_i    (!running_q),
      .watched_i(watched_q),
      .waiting_i(High ? high_ready[watched_q] : low_ready[watched_q]),
      .sent_i   (sent && from_high == High),
      .sender_i (entry),
      .amount_i (9'(blocks_of(length_i))),
      .turn_i   (turn),
      .weight_i (9'(watched_table[turn].blocks)),
      .left_i   (9'(High ? arbiter.high.left_q : arbiter.low.left_q))
  );

  // What one table has sent while the other waited. A limit of 255 means none.
  logic [20:0] high_bytes_q, limit_bytes;
  logic low_went_q;

  assign limit_bytes = 21'({cfg_q.high_limit, 12'b0});

  always_ff @(posedge clk_i) begin
    if (sent) high_bytes_q <= from_high ? high_bytes_q + 21'(length_i) : '0;
    if (sent) low_went_q <= !from_high;
    if (!running_q || low_ready == '0 || cfg_q.high_limit == '1) high_bytes_q <= '0;
    if (!running_q) low_went_q <= 1'b0;
  end

  always_comb begin
    length_is_legal : assume (length_i != 0 && length_i <= MaxFrameBytes);
    if (running_q) begin
      never_idles : assert (any == ((high_ready | low_ready) != '0));
      if (any) begin
        picks_a_ready_entry :
        assert (from_high ? high_ready[entry] && lane == cfg_q.vl_high[entry].vl :
                low_ready[entry] && lane == cfg_q.vl_low[entry].vl);
      end
      high_waits_for_one_packet : assert (!(low_went_q && high_ready != '0) || from_high);
      low_waits_for_the_limit : assert (high_bytes_q <= limit_bytes + MaxFrameBytes);
      lemma_limit :
      assert (arbiter.low_turn_q ? !low_went_q :
              high_bytes_q <= arbiter.high_bytes_q && arbiter.high_bytes_q <= limit_bytes);

      low_interrupts_high : cover (sent && !from_high && high_ready != '0 && high_bytes_q > MaxFrameBytes);
      longest_frame_is_sent : cover (sent && length_i == MaxFrameBytes);
    end
  end

endmodule
