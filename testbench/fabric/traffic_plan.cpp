#include "weir/fabric/traffic_plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "weir/fabric/open_loop_plan.hpp"
#include "weir/replay/wire_player.hpp"
#include "weir/scenario/scenario_file.hpp"
#include "weir/trace/recording.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/limits.hpp"

namespace weir {
namespace {

constexpr unsigned default_hosts = 8;
constexpr Bytes default_mtu{1024};
// Ethernet 14, VLAN 4, IPv6 40, UDP 8, BTH 12, RETH 16, immediate 4, ICRC 4.
constexpr Bytes longest_headers{102};

void plan_frames(Trace trace, const ReplaySettings& replay, PlannedTrace& planned) {
  ReplayReport& report = planned.report;
  std::vector<HostId> own;
  for (const Address& host : trace.hosts) {
    own.push_back(static_cast<HostId>(own.size()));
    report.hosts.push_back(host.text());
  }
  report.map = place_hosts(own, replay);
  report.repaired = trace.findings.cut_frames;
  report.skipped = 0;
  fit_frames(trace, replay, report.map);
  planned.frames = std::move(trace);
}

void plan_messages(Script script, const ReplaySettings& replay, PlannedTrace& planned) {
  if (script.streams.empty()) throw InputError("there is no request, so nothing to replay");
  if (replay.mode == ReplayMode::wire) {
    throw InputError("a verbs trace has no frames for wire mode; use causal or timed mode");
  }
  planned.link = script.link;
  planned.encapsulation = script.encapsulation;
  planned.mtu = script.mtu;
  ReplayReport& report = planned.report;
  report.trace_messages = script.requests();
  for (const ScriptHost& host : script.hosts) report.hosts.push_back(host.name);
  const ReplayPlan& plan = planned.messages.emplace(std::move(script), replay);
  report.map = plan.map();
  if (plan.script().dated) report.recorded_span = plan.recorded_span();
}

PlannedTrace plan_captures(Trace trace, const ReplaySettings& replay) {
  if (trace.packets.empty()) {
    throw InputError(fmt::format("no RDMA packet among {} frames, so there is nothing to replay{}",
                                 trace.findings.other_frames + trace.findings.unreadable_frames,
                                 trace.frame_kinds.empty() ? "" : ": " + trace.frame_kinds));
  }
  if (trace.messages.empty() && replay.mode != ReplayMode::wire) {
    throw InputError(
        fmt::format("none of its {} RDMA packets is part of a message that weir understands; "
                    "--mode wire replays the packets themselves",
                    trace.packets.size()));
  }
  PlannedTrace planned{.link = trace.link,
                       .mtu = trace.mtu,
                       .report = {.trace_packets = trace.packets.size(),
                                  .trace_messages = trace.messages.size(),
                                  .repaired = trace.findings.repaired_messages,
                                  .skipped = trace.findings.skipped_packets,
                                  .findings = trace.findings}};
  if (trace.link == LinkType::roce) planned.encapsulation = trace.encapsulation;
  if (replay.mode == ReplayMode::wire) {
    plan_frames(std::move(trace), replay, planned);
  } else {
    plan_messages(script_of(trace), replay, planned);
  }
  return planned;
}

PlannedTrace load(const ReplaySettings& replay, const Warn& warn) {
  Recording recording = load_recording(capture_sources(replay.files));
  std::visit([&](const auto& each) { std::ranges::for_each(each.warnings, warn); }, recording);
  PlannedTrace planned;
  try {
    if (auto* trace = std::get_if<Trace>(&recording)) {
      planned = plan_captures(std::move(*trace), replay);
    } else {
      plan_messages(std::get<Script>(std::move(recording)), replay, planned);
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", fmt::join(replay.files, ", "), error.what()));
  }
  planned.report.mode = replay.mode;
  return planned;
}

void load_files(const Scenario& scenario, TrafficPlan& plan, const Warn& warn) {
  for (std::size_t entry = 0; entry < scenario.traffic.size(); ++entry) {
    const Traffic& traffic = scenario.traffic[entry];
    if (const auto* replay = std::get_if<ReplaySettings>(&traffic)) {
      plan.traces.emplace(entry, load(*replay, warn));
    } else if (const auto* listed = std::get_if<FlowFileSettings>(&traffic)) {
      plan.flow_files[entry] = read_flow_file(*listed);
      std::ranges::for_each(plan.flow_files[entry].warnings, warn);
    } else if (const auto* poisson = std::get_if<PoissonSettings>(&traffic)) {
      plan.sizes[entry] = poisson->cdf.empty()
                              ? SizeCdf{{{static_cast<double>(poisson->size.count), 1}}}
                              : read_size_cdf(poisson->cdf);
    }
  }
}

void fill_in(Scenario& scenario, const TrafficPlan& plan, unsigned programs) {
  FabricSection& fabric = scenario.fabric;
  const bool has_patterns = plan.traces.size() + plan.flow_files.size() < scenario.traffic.size();
  std::size_t traced_hosts = 0;
  std::optional<Bytes> mtu;
  for (const auto& [entry, trace] : plan.traces) {
    if (!fabric.link) fabric.link = trace.link;
    if (!scenario.nic.encapsulation) scenario.nic.encapsulation = trace.encapsulation;
    traced_hosts = std::max(traced_hosts, index(std::ranges::max(trace.report.map)) + 1);
    mtu = std::max(mtu, trace.mtu);
  }
  std::size_t listed_hosts = 0;
  for (const auto& [entry, file] : plan.flow_files) {
    listed_hosts = std::max<std::size_t>(listed_hosts, file.nodes);
  }
  // Where the hosts are given, a node beyond them is refused by its line, once flows are placed.
  if (!fabric.hosts && listed_hosts > most_hosts) {
    throw InputError(
        fmt::format("the file of flows has a node {}, and a fabric has at most {} hosts, from 0",
                    listed_hosts - 1, most_hosts));
  }
  listed_hosts = std::min<std::size_t>(listed_hosts, most_hosts);
  fabric.link = fabric.link.value_or(LinkType::roce);
  fabric.mtu = fabric.mtu.value_or(mtu.value_or(default_mtu));
  fabric.hosts = fabric.hosts.value_or(std::max<std::size_t>(
      {traced_hosts, listed_hosts, programs, has_patterns ? default_hosts : 2}));
  if (*fabric.hosts < programs) {
    throw InputError(
        fmt::format("fabric.hosts is {}, but there are {} commands, and each needs a host",
                    *fabric.hosts, programs));
  }
  if (*fabric.hosts < traced_hosts) {
    throw InputError(fmt::format("fabric.hosts is {}, but the trace needs {} hosts", *fabric.hosts,
                                 traced_hosts));
  }
}

// Checks one entry of the traffic, and notes the lanes that it uses. Live programs count as one
// past the last.
class EntryCheck {
 public:
  EntryCheck(const Scenario& scenario, std::size_t entry, TrafficPlan& plan)
      : scenario_(scenario), entry_(entry), plan_(plan) {}

  void operator()(const PatternSettings& pattern) {
    ends(pattern);
    queue_pairs(pattern);
    if (pattern.service == Service::ud) datagram(pattern.size);
    use(pattern.priority);
  }

  void operator()(const ReplaySettings& /*replay*/) {
    const PlannedTrace& trace = plan_.traces.at(entry_);
    if (!trace.messages) return frames(trace.frames);
    for (const ScriptStream& stream : trace.messages->script().streams) {
      for (const ScriptFlow& flow : stream.flows) {
        use(flow.priority_under(classes()));
        if (flow.service == Service::ud) datagram(flow.largest);
      }
    }
  }

  void operator()(const FlowFileSettings& /*listed*/) {
    for (const ListedFlow& flow : plan_.flow_files.at(entry_).list.flows) use(flow.priority);
  }

  void operator()(const PoissonSettings& given) {
    const PoissonSettings poisson = fitted_to(scenario_.window, given);
    if (poisson.pattern) ends(*poisson.pattern);
    if (!poisson.pattern && *scenario_.fabric.hosts < 2) refuse("poisson needs two hosts");
    const double offered =
        poisson.load * static_cast<double>(
                           scenario_.fabric.rate.bytes_in(poisson.duration.value_or(Time{})).count);
    if (const double messages = offered / plan_.sizes.at(entry_).mean();
        !poisson.count && messages > 1e9) {
      refuse(fmt::format("that duration makes {:.2g} messages a host, and the most is 10^9",
                         messages));
    }
    use(poisson.priority);
  }

  void operator()(const NodeCopySettings& copy) { host("host", copy.host); }

  void operator()(const RemoteGpuSettings& remote) {
    host("src", remote.source);
    host("dst", remote.destination);
    use(remote.priority);
  }

  void operator()(const CollectiveSettings& job) { use(job.priority); }

  void programs() {
    for (std::uint8_t priority = 0; priority < data_lanes; ++priority) {
      if (scenario_.program_priorities[priority]) use(Priority{priority});
    }
  }

 private:
  const ClassMap& classes() const { return scenario_.switches.classes; }
  LinkType link() const { return *scenario_.fabric.link; }
  [[noreturn]] void refuse(const std::string& why) const {
    if (entry_ == scenario_.traffic.size()) throw InputError("run.program_priorities: " + why);
    throw InputError(fmt::format("traffic.{}: {}", entry_, why));
  }

  void host(std::string_view key, HostId id) const {
    if (index(id) < *scenario_.fabric.hosts) return;
    refuse(fmt::format("{} is {}, but the hosts are 0 to {}", key, index(id),
                       *scenario_.fabric.hosts - 1));
  }

  void ends(const PatternSettings& pattern) const {
    if (pattern.has_source()) host("src", pattern.source);
    if (pattern.has_destination()) host("dst", pattern.destination);
    if (!pattern.has_source() && *scenario_.fabric.hosts < 2) refuse("the pattern needs two hosts");
  }

  void queue_pairs(const PatternSettings& pattern) const {
    const std::uint64_t hosts = *scenario_.fabric.hosts;
    const bool mesh = pattern.pattern == Pattern::uniform || pattern.pattern == Pattern::all_to_all;
    const std::uint64_t pairs = pattern.has_source() ? 1 : mesh ? hosts * (hosts - 1) : hosts;
    if (pairs * pattern.queue_pairs <= most_workload_qps) return;
    refuse(fmt::format("that makes {} queue pairs, and the most is {}; lower qps or fabric.hosts",
                       pairs * pattern.queue_pairs, most_workload_qps));
  }

  void datagram(Bytes size) const {
    if (size <= *scenario_.fabric.mtu) return;
    refuse(fmt::format("a UD message of {} bytes does not fit fabric.mtu, which is {}", size.count,
                       scenario_.fabric.mtu->count));
  }

  void use(Priority priority) {
    const std::size_t number = index(priority);
    if (link() == LinkType::infiniband) {
      if (classes().sl_to_vl[number] >= data_lanes) {
        refuse(fmt::format("switch.sl_to_vl gives service level {} no data VL", number));
      }
    } else if (number >= data_lanes) {
      refuse(fmt::format("priority is {}, but Ethernet has 0 to 7", number));
    } else if (scenario_.nic.vlan && classes().trust == Trust::pcp) {
      if (!classes().pcp_for(priority)) {
        refuse(fmt::format("switch.pcp_map sends no PCP to priority {}", number));
      }
    } else if (!classes().dscp_for(priority)) {
      refuse(fmt::format("switch.dscp_map sends no DSCP to priority {}", number));
    }
    plan_.lanes.set(link() == LinkType::infiniband ? classes().sl_to_vl[number] : number);
  }

  void frames(const Trace& trace) {
    if (scenario_.traffic.size() > 1) {
      refuse(
          "wire mode puts the captured frames in place of the NICs, so no other traffic can "
          "run beside it; use causal or timed mode");
    }
    if (trace.link != link()) {
      refuse(
          "wire mode cannot put captured frames on another link type; leave fabric.link out, or "
          "use causal or timed mode");
    }
    plan_.wire = true;
    for (const TracePacket& packet : trace.packets) {
      plan_.lanes.set(index(wire_lane(link(), packet, classes())));
      plan_.max_frame = std::max(plan_.max_frame, Bytes{packet.size});
    }
  }

  const Scenario& scenario_;
  std::size_t entry_;
  TrafficPlan& plan_;
};

}  // namespace

TrafficPlan plan_traffic(Scenario& scenario, const Warn& warn, unsigned programs) {
  if (scenario.traffic.empty() && programs == 0) {
    throw InputError(
        "the scenario has no traffic: add a [[traffic]] entry, or for instance "
        "--set traffic.0.pattern=flow --set traffic.0.size=1MB");
  }
  TrafficPlan plan;
  std::ranges::for_each(scenario.import_warnings, warn);
  load_files(scenario, plan, warn);
  fill_in(scenario, plan, programs);
  plan.max_frame = *scenario.fabric.mtu + longest_headers;
  for (std::size_t entry = 0; entry < scenario.traffic.size(); ++entry) {
    std::visit(EntryCheck(scenario, entry, plan), scenario.traffic[entry]);
  }
  if (programs == 0) return plan;
  if (plan.wire) {
    throw InputError("wire mode leaves no NIC for a program to use; use causal or timed mode");
  }
  EntryCheck(scenario, scenario.traffic.size(), plan).programs();
  return plan;
}

void place_traffic(TrafficPlan& plan, const Scenario& scenario, const Topology& topology) {
  for (auto& [entry, file] : plan.flow_files) {
    place_flows(file, std::get<FlowFileSettings>(scenario.traffic[entry]).file, topology.hosts,
                topology.file_numbers);
  }
}

}  // namespace weir
