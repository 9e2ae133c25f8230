#include "weir/fabric/switch_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "weir/fabric/buffer_plan.hpp"
#include "weir/fabric/clocking.hpp"
#include "weir/fabric/congestion_plan.hpp"
#include "weir/fabric/route_plan.hpp"
#include "weir/link/headroom.hpp"
#include "weir/scenario/named_rtl.hpp"
#include "weir/verilated/driver.hpp"
#include "weir/verilated/hardware.hpp"
#include "weir/wire/flow_control.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/quantity.hpp"
#include "weir/wire/random.hpp"

namespace weir {
namespace {

constexpr Bytes most_management_buffer{64 * 1024};
constexpr std::uint8_t dropping_vl = 15;

/// Switches that no preset fits all get the same hardware, so that it is built once.
HardwareRequest request_for(const Plan& plan, const SwitchNode& node, const SourceFiles& own_rtl) {
  const SwitchSection& section = plan.scenario.switches;
  const auto own = static_cast<unsigned>(node.cables.size());
  if (section.hardware_ports.value_or(own) < own) {
    throw InputError(fmt::format(
        "switch.hardware.ports is {}, too few for {}", *section.hardware_ports,
        plan.topology.switches.size() == 1 ? counted(own, "host")
                                           : fmt::format("the {} links of {}", own, node.name)));
  }
  HardwareRequest request{.ports = section.hardware_ports.value_or(own),
                          .exact_ports = section.hardware_ports.has_value(),
                          .width_bits = section.hardware.width_bits,
                          .routes = plan.topology.hosts,
                          .queueing = section.hardware.queueing,
                          .iterations = section.hardware.iterations,
                          .own_rtl = own_rtl};
  if (!request.exact_ports && !preset_for(request))
    request.ports = static_cast<unsigned>(plan.topology.radix());
  return request;
}

BufferDemand plan_demand(const Plan& plan) {
  const SwitchSettings& settings = plan.common;
  const PfcSection& pfc = plan.scenario.switches.pfc;
  const std::bitset<data_lanes> used(plan.traffic.lanes.to_ulong());
  BufferDemand demand{settings.buffer - settings.management_buffer, settings.max_frame, used, used};
  if (settings.link == LinkType::roce) {
    demand.lossless = pfc.enabled ? pfc.priorities.value_or(used) : std::bitset<data_lanes>{};
    demand.lanes |= demand.lossless;
  }
  return demand;
}

void warn_of_infiniband(const Plan& plan, const Warn& warn) {
  const SwitchSection& section = plan.scenario.switches;
  if (section.ecn.pmax != EcnSettings{}.pmax) {
    warn("switch.ecn.pmax has no effect on InfiniBand, where switch.fecn.gap thins the marks");
  }
  if (section.hardware.queueing == Queueing::shared) {
    warn(
        "credit is a promise to one input, so on InfiniBand a shared buffer is divided statically");
  } else if (section.alpha_log2) {
    warn("switch.alpha has no effect on InfiniBand");
  }
  const PfcSection& pfc = section.pfc;
  if (!pfc.enabled || pfc.priorities || pfc.xoff || pfc.xon || pfc.headroom ||
      pfc.watchdog.enabled) {
    warn("switch.pfc has no effect on InfiniBand");
  }
  std::bitset<all_lanes> unserved = plan.traffic.lanes;
  for (const auto* table : {&section.vl_arbitration.high, &section.vl_arbitration.low}) {
    for (const VlWeight& entry : *table) {
      if (entry.blocks != 0) unserved.reset(entry.vl);
    }
  }
  for (std::size_t vl = 0; vl < data_lanes; ++vl) {
    if (!unserved[vl]) continue;
    warn(fmt::format("VL {} has traffic but no weight in switch.vl_arbitration: it will not move",
                     vl));
  }
}

void warn_of_features_that_are_off(const SwitchSection& section, const Warn& warn) {
  const auto note = [&](const char* table, bool enabled, bool changed) {
    if (enabled || !changed) return;
    warn(fmt::format("the keys of switch.{0} have no effect without switch.{0}.enabled = true",
                     table));
  };
  const SwitchSection usual;
  const auto& [ecn, pfc, trim] = std::tie(section.ecn, section.pfc, section.trim);
  note("ecn", ecn.enabled,
       ecn.kmin != usual.ecn.kmin || ecn.kmax != usual.ecn.kmax || ecn.pmax != usual.ecn.pmax);
  note("pfc", pfc.enabled, pfc.xoff || pfc.xon || pfc.headroom);
  note("pfc.watchdog", pfc.watchdog.enabled,
       pfc.watchdog.detect != usual.pfc.watchdog.detect ||
           pfc.watchdog.restore != usual.pfc.watchdog.restore);
  note("trim", trim.enabled,
       trim.threshold != usual.trim.threshold || trim.size != usual.trim.size ||
           trim.dscp != usual.trim.dscp);
}

void warn_of_ethernet(const Plan& plan, const BufferDemand& demand, const Warn& warn) {
  warn_of_features_that_are_off(plan.scenario.switches, warn);
  const PfcSection& pfc = plan.scenario.switches.pfc;
  for (std::size_t priority = 0; priority < data_lanes; ++priority) {
    if (pfc.enabled && plan.traffic.lanes[priority] && !demand.lossless[priority]) {
      warn(fmt::format("priority {} has traffic but is not in switch.pfc.priorities: it is lossy",
                       priority));
    }
  }
  for (const LinkSettings& link : std::span{plan.links}.first(plan.topology.hosts)) {
    const Bytes needed = required_headroom(link, demand.max_frame);
    if (demand.lossless.any() && (plan.endpoint.receive_rate || !plan.hosts.empty()) &&
        plan.endpoint.receive_buffer < needed) {
      warn(fmt::format(
          "nic.receive_buffer is below the {} of headroom that PFC needs: packets may drop",
          pretty(needed)));
    }
  }
  const FecnSection& fecn = plan.scenario.switches.fecn;
  if (fecn.threshold || fecn.min_packet != Bytes{} || fecn.gap != 0 || fecn.victim_mask) {
    warn("switch.fecn has no effect on RoCE");
  }
  // A refresh is sent after half the time, and may have to wait for a frame.
  if (demand.lossless.any() && pause_quantum * pfc.quanta / 2 < demand.max_frame * 2) {
    warn(
        fmt::format("a pause of switch.pfc.quanta = {} can run out before it is refreshed: "
                    "packets may drop",
                    pfc.quanta));
  }
}

void set_victim_mask(const Plan& plan, SwitchId node, SwitchSettings& settings) {
  const std::optional<std::vector<PortId>>& listed = plan.scenario.switches.fecn.victim_mask;
  for (std::size_t number = 0; number < settings.ports.size(); ++number) {
    const auto port = static_cast<PortId>(number);
    settings.ports[number].in_victim_mask =
        listed ? std::ranges::count(*listed, port) != 0
               : !plan.topology[plan.topology.cable_at({node, port})].lower;
  }
}

void plan_infiniband(Plan& plan, const BufferDemand& demand, const PortSettings& first) {
  const SwitchSection& section = plan.scenario.switches;
  const FecnSection& fecn = section.fecn;
  // Marks should begin before a lone sender runs out of credit.
  const Bytes share = std::ranges::max(first.lanes, {}, &LaneBuffer::limit).limit;
  plan.common.fecn = {.threshold = fecn.threshold.value_or(std::min(section.ecn.kmin, share / 2)),
                      .min_packet = fecn.min_packet,
                      .gap = fecn.gap};
  for (const PortId port : fecn.victim_mask.value_or(std::vector<PortId>{})) {
    if (index(port) < plan.topology.radix()) continue;
    throw InputError(fmt::format("switch.fecn.victim_mask has port {}; those in use are 0 to {}",
                                 index(port), plan.topology.radix() - 1));
  }
  // A packet whose SL was corrupted must not be cut through to a VL that never gets credit.
  for (std::uint8_t& vl : plan.common.classes.sl_to_vl) {
    if (vl < data_lanes && !demand.lossless[vl]) vl = dropping_vl;
  }
}

/// Headers need little room, and must pass the data that filled the queue.
void make_room_for_trims(Plan& plan, BufferDemand& demand, const Warn& warn) {
  SwitchSettings& settings = plan.common;
  if (!settings.trim.enabled) return;
  if (settings.link != LinkType::roce) {
    throw InputError("switch.trim.enabled needs fabric.link = roce: InfiniBand is never lossy");
  }
  if ((demand.lanes & ~demand.lossless).none()) {
    warn(
        "switch.trim.enabled has no effect on lossless priorities; set switch.pfc.enabled = false");
  }
  const std::size_t lane = settings.classes.dscp_to_priority[settings.trim.dscp];
  if (plan.traffic.lanes[lane]) {
    throw InputError(fmt::format("switch.trim.dscp is {}, whose priority {} also has traffic",
                                 settings.trim.dscp, lane));
  }
  if (plan.scenario.switches.ets.weights == EtsSettings{}.weights) settings.ets.strict[lane] = true;
  if (demand.lanes[lane]) return;
  const Bytes cell = plan.hardware().beat, room = cell * (demand.buffer.count / 8 / cell.count);
  demand.set_aside[lane] += room;
  demand.buffer = demand.buffer - room;
}

/// Waiting for busy inputs costs a saturated crossbar about one packet in `patience`, which only a
/// speedup can make up for.
std::uint8_t affordable_patience(double speedup) { return speedup < 1.1 ? 128 : 16; }

void plan_common(Plan& plan) {
  const SwitchSection& section = plan.scenario.switches;
  const Hardware& hardware = plan.hardware();
  // One cell is always spare, so that a cell and its link can be written together.
  const Bytes buffer =
      std::min(section.buffer.value_or(hardware.buffer), hardware.buffer - hardware.beat);
  const bool manages = plan.traffic.lanes[index(management_lane)];
  plan.common = {
      .link = *plan.scenario.fabric.link,
      .clock_period = set_clock(plan.links, hardware.beat, section.speedup),
      .cut_through = section.cut_through,
      .buffer = buffer,
      .max_frame = plan.traffic.max_frame,
      .management_buffer = manages ? std::min(buffer / 8, most_management_buffer) : Bytes{},
      .classes = section.classes,
      .ecn = section.ecn,
      .watchdog = section.pfc.watchdog,
      .paths = plan.scenario.fabric.paths,
      .trim = section.trim,
      .ets = section.ets,
      .patience = section.patience.value_or(affordable_patience(section.speedup)),
      .vl_arbitration = section.vl_arbitration,
      .lifetime = section.lifetime,
      .pause_quanta = section.pfc.quanta};
}

}  // namespace

void choose_hardware(Plan& plan, const Warn& tell) {
  const SourceFiles own_rtl = own_rtl_of(plan.scenario.switches.hardware);
  for (const SwitchNode& node : plan.topology.switches) {
    SwitchPlan& own = plan.switches.emplace_back();
    own.make = find_hardware(request_for(plan, node, own_rtl), tell);
    const SwitchPlan& first = *std::ranges::find(plan.switches, own.make, &SwitchPlan::make);
    if (&first == &own) own.model = own.make();
    own.hardware = own.model ? probe(*own.model) : first.hardware;
  }
  SwitchSection& section = plan.scenario.switches;
  const Hardware& hardware = plan.hardware();
  if (plan.switches.size() == 1) section.hardware_ports = hardware.ports;
  if (section.buffer > hardware.buffer) {
    throw InputError(fmt::format("switch.buffer is {}, and the hardware has {} a port",
                                 exact(*section.buffer), exact(hardware.buffer)));
  }
  if (plan.traffic.max_frame > hardware.max_frame) {
    throw InputError(fmt::format("the trace has a frame of {} bytes, and the switch takes {}",
                                 plan.traffic.max_frame.count, hardware.max_frame.count));
  }
}

void plan_switches(Plan& plan, const Warn& warn) {
  plan_common(plan);
  const Variant& variant = plan.scenario.switches.hardware;
  if (variant.queueing == Queueing::shared && variant.iterations != 1) {
    warn("switch.hardware.iterations has no effect on a shared buffer, which needs no matching");
  }
  const SecondLanes second = choose_second_lanes(plan);
  BufferDemand demand = plan_demand(plan);
  if (variant.queueing == Queueing::shared) demand.pooled_ports = plan.topology.radix();
  demand.lanes |= second.taken;
  demand.lossless |= second.taken;
  make_room_for_cnps(plan, demand);
  make_room_for_trims(plan, demand, warn);
  plan.endpoint.lossless = demand.lossless;

  std::vector<PortSettings> by_cable;
  for (const LinkSettings& link : plan.links) {
    by_cable.push_back(plan_buffer(plan.scenario.switches, demand, link, warn));
  }
  if (plan.common.link == LinkType::infiniband) {
    plan_infiniband(plan, demand, by_cable.front());
    warn_of_infiniband(plan, warn);
  } else {
    warn_of_ethernet(plan, demand, warn);
  }

  for (std::uint32_t number = 0; number < plan.switches.size(); ++number) {
    SwitchPlan& own = plan.switches[number];
    SwitchSettings& settings = own.switch_settings = plan.common;
    settings.seed = number == 0 ? plan.scenario.seed : hash_of(plan.scenario.seed, number, 0);
    for (const CableId cable : plan.topology.switches[number].cables) {
      own.links.push_back(plan.links[index(cable)]);
      settings.ports.push_back(by_cable[index(cable)]);
    }
    if (own.hardware.queueing == Queueing::shared) pool_buffers(settings, own.hardware.beat, warn);
    set_victim_mask(plan, SwitchId{number}, settings);
  }
  plan_routes(plan, second, warn);
}

}  // namespace weir
