#include "weir/fabric/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "weir/fabric/collective_plan.hpp"
#include "weir/fabric/congestion_plan.hpp"
#include "weir/fabric/fault_plan.hpp"
#include "weir/fabric/host_plan.hpp"
#include "weir/fabric/node_plan.hpp"
#include "weir/fabric/switch_plan.hpp"
#include "weir/fabric/topology_plan.hpp"
#include "weir/fabric/vxlan_plan.hpp"
#include "weir/wire/flow_control.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/quantity.hpp"

namespace weir {
namespace {

void plan_ordering(const Scenario& scenario, TransportSettings& transport, const Warn& warn) {
  const PathChoice choice = scenario.fabric.paths.choice;
  const TrimSettings& trim = scenario.switches.trim;
  transport.retransmission = scenario.nic.retransmission.value_or(
      trim.enabled ? Retransmission::selective : Retransmission::go_back_n);
  const bool selective = transport.retransmission == Retransmission::selective;
  const bool reorders = choice == PathChoice::adaptive || choice == PathChoice::spray;
  transport.out_of_order = scenario.nic.out_of_order.value_or(selective || reorders);
  const auto on_uc = [](const Traffic& traffic) {
    const auto* pattern = std::get_if<PatternSettings>(&traffic);
    return pattern != nullptr && pattern->service == Service::uc;
  };
  if (reorders && !transport.out_of_order && std::ranges::any_of(scenario.traffic, on_uc)) {
    warn(
        "with nic.out_of_order false, a receiver gives up each UC message that this routing "
        "reorders; it still counts in the results, as its sender completes it");
  }
  if (selective && !transport.out_of_order) {
    throw InputError(
        "nic.out_of_order is false, but selective retransmission needs it; set "
        "nic.retransmission = go-back-n for a standard NIC");
  }
  if (trim.enabled) transport.trimmed_dscp = trim.dscp;
}

void plan_hosts(Plan& plan, const Warn& warn, unsigned programs) {
  plan.hosts = plan_host_sides(plan.scenario);
  const Scenario& scenario = plan.scenario;
  const NicSection& nic = scenario.nic;
  plan.endpoint = {.classes = scenario.switches.classes,
                   .receive_buffer = nic.receive_buffer,
                   .receive_rate = nic.receive_rate,
                   .pause_response = nic.pause_response};
  plan.transport = {.encapsulation = scenario.fabric.link == LinkType::infiniband
                                         ? Encapsulation::infiniband
                                         : nic.encapsulation.value_or(Encapsulation::roce_v2_ipv4),
                    .vlan = nic.vlan,
                    .mtu = *scenario.fabric.mtu,
                    .ack_timeout = nic.ack_timeout,
                    .retries = nic.retries,
                    .ack_every = nic.ack_every,
                    .rnr_timer = nic.rnr_timer,
                    .rnr_retries = nic.rnr_retries,
                    .outstanding_reads = nic.outstanding_reads};
  plan_ordering(scenario, plan.transport, warn);
  plan_vxlan(plan, warn, programs);
  if (const Bytes least = plan.traffic.max_frame + Bytes{credit_block_bytes};
      nic.receive_buffer < least) {
    throw InputError(
        fmt::format("nic.receive_buffer is {} bytes, too little for a frame, which takes {}",
                    nic.receive_buffer.count, least.count));
  }
}

Plan plan_without_hardware(const Scenario& scenario, const Warn& warn, unsigned programs) {
  Plan plan{.scenario = scenario};
  load_topology(plan, warn);
  plan.traffic = plan_traffic(plan.scenario, warn, programs);
  plan_topology(plan, warn);
  place_traffic(plan.traffic, plan.scenario, plan.topology);
  plan_faults(plan);
  plan_nodes(plan, warn);
  plan_hosts(plan, warn, programs);
  choose_congestion_control(plan, warn);
  plan_collectives(plan);
  const Expectations& expect = scenario.expect;
  if (expect.lossless && expect.bounds.contains("max_drops") && expect.bounds.at("max_drops") > 0) {
    warn("expect.max_drops has no effect without expect.lossless = false");
  }
  return plan;
}

}  // namespace

std::string host_name(std::size_t host) { return fmt::format("host{}", host); }

Plan make_plan(const Scenario& scenario, const Warn& warn, unsigned programs, const Warn& tell) {
  // Held back, so that a scenario that is refused gets its one message and no more.
  std::vector<std::string> warnings;
  const Warn note = [&](const std::string& text) {
    if (std::find(warnings.begin(), warnings.end(), text) == warnings.end())
      warnings.push_back(text);
  };

  Plan plan = plan_without_hardware(scenario, note, programs);
  time_local_copies(plan);
  // Last of what can be refused early, as it may take minutes.
  choose_hardware(
      plan, tell ? tell : [](const std::string&) {});
  plan_switches(plan, note);
  seat_collectives(plan, note);
  warn_of_marking(plan, note);
  for (const std::string& text : warnings) warn(text);
  return plan;
}

void check_plan(const Scenario& scenario) {
  const Warn ignore = [](const std::string&) {};
  plan_without_hardware(scenario, ignore, 0);
}

}  // namespace weir
