// Cover points of reset, the registers and the idle signal.
/* verilator coverage_off */

module weir_port_csr_cover
  import weir_pkg::*;
  import weir_csr_pkg::*;
(
    input logic        clk_i,
    input logic        rst_i,
    input port_t       index_i,
    input access_t     access_i,
    input logic [63:0] wdata_i
);
  always_ff @(posedge clk_i) begin
    if (!rst_i && access_i.write && access_i.port == index_i) begin
      setting_beyond_the_memories :
      cover (access_i.target == RegMaxFrameBytes && wdata_i > 64'(MaxFrameBytes));
    end
  end
endmodule
bind weir_port_csr weir_port_csr_cover cover_points (.*);

module weir_idle_detector_cover
  import weir_pkg::*;
(
    input logic    clk_i,
    input logic    rst_i,
    input cycles_t now_i,
    input logic    active_i,
    input logic    idle_o,
    input cycles_t wake_o
);
  always_ff @(posedge clk_i) begin
    reset_in_mid_traffic : cover ($rose(rst_i) && active_i);
    timer_wakes_an_idle_port : cover (!rst_i && idle_o && now_i == wake_o && now_i != Never);
  end
endmodule
bind weir_idle_detector weir_idle_detector_cover cover_points (.*);
