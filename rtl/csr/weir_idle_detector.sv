// Says when the switch's clock may stop.
//
// Every change of state follows within 14 cycles of a beat, a grant, a register access or a timer:
// the longest chain leads from a dropped frame to the XON that it frees. So the switch is idle once
// more than that have passed without any.
// `settling_o` is the cycle in which to sample wake times.
module weir_idle_detector
  import weir_pkg::*;
#(
    parameter int Ports = 8
) (
    input logic    clk_i,
    input logic    rst_i,
    input cycles_t now_i,

    input logic    active_i,
    input cycles_t wake_i  [Ports],

    output logic settling_o,
    output logic idle_o
);

  logic [3:0] linger_q;

  always_ff @(posedge clk_i) begin
    if (rst_i || active_i) begin
      linger_q <= '1;
    end else if (linger_q != 0) begin
      linger_q <= linger_q - 1;
    end else begin
      for (int p = 0; p < Ports; p++) if (now_i >= wake_i[p]) linger_q <= '1;
    end
  end

  assign settling_o = linger_q == 1;
  assign idle_o = linger_q == 0 && !active_i;

endmodule
