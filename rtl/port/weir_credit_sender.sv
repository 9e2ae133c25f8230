// The sending end of InfiniBand credits.
//
// A packet's credit is reserved when it is launched, and counted into FCTBS when it starts to leave:
// a flow-control packet that overtakes it must not count it. A VL whose next packet was refused is
// blocked until the peer speaks again. Outputs follow their inputs by a cycle.
module weir_credit_sender
  import weir_pkg::*;
(
    input logic clk_i,
    input logic rst_i,
    input logic on_i,

    /* verilator lint_off UNUSEDSIGNAL */
    input credit_update_t peer_i,
    input launch_t        launch_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input share_t         started_i,

    // FCCL less what is reserved, modulo 4096. Above 2048 the peer has stepped back: no credit.
    output blocks_t [DataLanes-1:0] balance_o,
    output logic    [DataLanes-1:0] blocked_o,
    output blocks_t [DataLanes-1:0] fctbs_o
);

  blocks_t [DataLanes-1:0] reserved_q;

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      {reserved_q, balance_o, fctbs_o} <= '0;
      blocked_o <= '0;
    end else if (on_i) begin
      automatic logic [2:0] vl = launch_i.lane[2:0];
      automatic logic launched = launch_i.valid && !launch_i.discard && launch_i.lane != ManagementLane;
      automatic blocks_t cost = launched && !launch_i.refused ? blocks_of(launch_i.length) : '0;

      if (launched) begin
        reserved_q[vl] <= reserved_q[vl] + cost;
        balance_o[vl]  <= balance_o[vl] - cost;
        // Credit may have come since the grant was made, so the refusal is checked again.
        if (launch_i.refused) blocked_o[vl] <= spendable(balance_o[vl]) < blocks_of(launch_i.length);
      end
      if (peer_i.valid) begin
        balance_o[peer_i.vl] <= peer_i.fccl - reserved_q[peer_i.vl] - (vl == peer_i.vl ? cost : '0);
        blocked_o[peer_i.vl] <= 1'b0;
      end
      if (started_i.valid && started_i.lane != ManagementLane) begin
        fctbs_o[started_i.lane[2:0]] <= fctbs_o[started_i.lane[2:0]] + blocks_of(started_i.length);
      end
    end
  end

endmodule
