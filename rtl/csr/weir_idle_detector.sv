// Says when a slice's clock may stop, and when it must run again.
//
// Every change of state follows within 14 cycles of a beat, a grant, word from the core or a timer:
// the longest chain leads from a dropped frame to the XON that it frees. So the slice is idle once
// more than that have passed without any.
module weir_idle_detector
  import weir_pkg::*;
(
    input logic    clk_i,
    input logic    rst_i,
    input cycles_t now_i,

    // Something moves inside the slice, or comes to it at this edge.
    input logic    active_i,
    input logic    attention_i,
    input cycles_t port_wake_i,
    input cycles_t scheduler_wake_i,

    output logic    idle_o,
    output cycles_t wake_o
);

  logic [3:0] linger_q;

  always_ff @(posedge clk_i) begin
    if (rst_i || active_i || attention_i || (linger_q == 0 && now_i >= wake_o)) begin
      linger_q <= '1;
    end else if (linger_q != 0) begin
      linger_q <= linger_q - 1;
      if (linger_q == 1) wake_o <= port_wake_i < scheduler_wake_i ? port_wake_i : scheduler_wake_i;
    end
  end

  assign idle_o = linger_q == 0 && !active_i;

endmodule
