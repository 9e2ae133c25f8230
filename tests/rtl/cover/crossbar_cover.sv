// Cover points of matching, the lane arbiters and lifetime.
/* verilator coverage_off */

module weir_allocator_cover
  import weir_pkg::*;
#(
    parameter int Ports = 8
) (
    input logic             clk_i,
    input logic             rst_i,
    input grant_t           grants_i     [Ports],
    input logic [Ports-1:0] accepting_o,
    input logic [Ports-1:0] accepted_o,
    input logic [Ports-1:0] output_busy_o
);
  logic [Ports-1:0] passed_over;
  for (genvar o = 0; o < Ports; o++) begin : gen_output
    assign passed_over[o] = grants_i[o].valid && !output_busy_o[o] &&
        accepting_o[$clog2(Ports)'(grants_i[o].port)];
  end

  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      every_output_matched : cover (output_busy_o == '1);
      two_matches_in_one_cycle : cover ($countones(accepted_o) > 1);
      input_chooses_among_grants : cover (passed_over != '0);
    end
  end
endmodule
bind weir_allocator weir_allocator_cover #(.Ports(Ports)) cover_points (.*);

module weir_output_scheduler_cover
  import weir_pkg::*;
#(
    parameter int Ports = 8
) (
    input logic                 clk_i,
    input logic                 rst_i,
    input grant_t               grant_o,
    input logic [DataLanes-1:0] blocked_i,
    input logic [    Lanes-1:0] requested_q,
    input logic [    Lanes-1:0] insist_q,
    input logic [    Ports-1:0] input_busy_q,
    input logic                 busy_q
);
  always_ff @(posedge clk_i) begin
    if (!rst_i && grant_o.valid && !busy_q) begin
      output_waits_for_a_busy_input :
      cover (insist_q[grant_o.lane] && input_busy_q[$clog2(Ports)'(grant_o.port)]);
      vl15_passes_data : cover (grant_o.lane == ManagementLane && requested_q[DataLanes-1:0] != '0);
      lane_passes_a_blocked_one :
      cover ((requested_q[DataLanes-1:0] & blocked_i & ~(DataLanes'(1) << grant_o.lane)) != '0);
    end
  end
endmodule
bind weir_output_scheduler weir_output_scheduler_cover #(.Ports(Ports)) cover_points (.*);

module weir_ets_arbiter_cover
  import weir_pkg::*;
(
    input logic                    clk_i,
    input logic                    rst_i,
    input scheduler_cfg_t          cfg_i,
    input share_t                  sent_i,
    input logic    [         20:0] left_q,
    input length_t [DataLanes-1:0] overshoot_q
);
  always_ff @(posedge clk_i) begin
    if (!rst_i && sent_i.valid) begin
      strict_priority_interrupts_a_turn : cover (cfg_i.strict[sent_i.lane[2:0]] && left_q != 0);
      overshoot_carried_to_the_next_turn : cover (overshoot_q[sent_i.lane[2:0]] != 0);
    end
  end
endmodule
bind weir_ets_arbiter weir_ets_arbiter_cover cover_points (.*);

module weir_vl_arbiter_cover (
    input logic clk_i,
    input logic rst_i,
    input logic any_high,
    input logic any_low,
    input logic low_turn_q
);
  always_ff @(posedge clk_i) begin
    low_table_passes_the_high : cover (!rst_i && any_high && any_low && low_turn_q);
  end
endmodule
bind weir_vl_arbiter weir_vl_arbiter_cover cover_points (.*);

module weir_lifetime_cover
  import weir_pkg::*;
(
    input logic                 clk_i,
    input logic                 rst_i,
    input logic [DataLanes-1:0] stalled_q
);
  always_ff @(posedge clk_i) begin
    if (!rst_i && !$past(rst_i)) begin
      vl_stalls : cover ((stalled_q & ~$past(stalled_q)) != '0);
      stalled_vl_recovers : cover ((~stalled_q & $past(stalled_q)) != '0);
    end
  end
endmodule
bind weir_lifetime weir_lifetime_cover cover_points (.*);
