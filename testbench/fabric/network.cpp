#include "weir/fabric/network.hpp"

#include <algorithm>

#include "weir/fabric/deadlock.hpp"
#include "weir/fabric/fault_injector.hpp"
#include "weir/results/watchdog_notes.hpp"

namespace weir {
namespace {

/// From rank 0 to all ranks.
struct Order {
  enum class Kind : std::uint8_t { run, rest, tell_waits, finish, abandon };
  Kind kind{};
  Time time{};
};

void give(Ranks& ranks, Order order) {
  ranks.put_for_all(order);
  ranks.exchange();
}

struct SwitchFigures {
  std::uint64_t cycles, drops, link_losses, trims, pause_frames, ecn_marks;
  std::array<std::uint64_t, drop_reasons> cable_drops;
};

// Each of these is one rank's part in an order. It leaves all ranks' answers with rank 0.

void run_section(NetworkSection& section, Ranks& ranks, Kernel& kernel, Time time) {
  section.run_until(kernel, time);
  NetworkState state;
  for (const auto& [id, checker, device] : section.nodes()) {
    state.halted |= device->halted();
    state.holds_packets |= !checker->empty() || checker->may_resend(now());
    state.credits_home &= checker->credits_home();
    state.last_movement = std::max(state.last_movement, checker->last_movement());
  }
  state.cables_carry_packets = std::ranges::any_of(section.links(), [](const Link& link) {
    return link.up.carries_frames() || link.down.carries_frames();
  });
  ranks.to(0).put(state);
  ranks.exchange();
}

void rest_section(const NetworkSection& section, Time time) {
  for (const NetworkSection::Node& node : section.nodes()) node.device->rest_until(time);
}

void tell_waits(const NetworkSection& section, Ranks& ranks) {
  for (const NetworkSection::Node& node : section.nodes()) {
    const std::vector<std::string> lines = node.checker->waiting_for(now());
    ranks.to(0).put(lines.size());
    for (const std::string& line : lines) ranks.to(0).put_list(line);
  }
  ranks.exchange();
}

/// The caller adds to the answer, and sends it.
void finish_section(const NetworkSection& section, Parcel& answer, Order order) {
  for (const auto& [id, checker, device] : section.nodes()) {
    const SwitchCounters counters = device->finish();
    const bool complete = order.kind == Order::Kind::finish;
    if (complete) checker->finish(order.time, counters);
    answer.put_list(counters);
    answer.put(SwitchFigures{device->cycles(), checker->drops(), checker->link_losses(),
                             checker->trims(), checker->pause_frames(), checker->ecn_marks(),
                             checker->cable_drops()});
    answer.put_list(checker->latencies().bins());
    const std::vector<Backlog> backlogs =
        complete ? std::vector<Backlog>{} : checker->backlogs(now());
    answer.put(backlogs.size());
    for (const Backlog& backlog : backlogs) {
      answer.put(backlog.output);
      answer.put(backlog.lane);
      answer.put(backlog.blocked);
      answer.put_list(backlog.sources);
    }
  }
}

}  // namespace

Network::Network(Plan& plan, const RunOptions& options, FailureLog& log, FaultInjector& faults,
                 Telemetry& telemetry)
    : plan_(plan),
      log_(log),
      ranks_(options.ranks != nullptr ? *options.ranks : alone_),
      section_(plan, options, ranks_, log, faults, &telemetry) {
  const std::optional<std::string>& warning = section_.placement().warning();
  if (warning && options.warn) options.warn(*warning);
}

void Network::run_until(Kernel& kernel, Time time) {
  give(ranks_, {Order::Kind::run, time});
  run_section(section_, ranks_, kernel, time);
  state_ = {};
  for (unsigned rank = 0; rank < ranks_.count(); ++rank) {
    const auto part = ranks_.from(rank).take<NetworkState>();
    state_.halted |= part.halted;
    state_.holds_packets |= part.holds_packets;
    state_.cables_carry_packets |= part.cables_carry_packets;
    state_.credits_home &= part.credits_home;
    state_.last_movement = std::max(state_.last_movement, part.last_movement);
  }
}

void Network::rest_until(Time time) {
  give(ranks_, {Order::Kind::rest, time});
  rest_section(section_, time);
}

// Every cable that can lose a frame is rank 0's.
std::uint64_t Network::link_losses() const {
  std::uint64_t losses = 0;
  for (const Link& link : section_.links()) losses += link.up.losses() + link.down.losses();
  return losses;
}

Parcel& Network::answer_of(std::size_t node) {
  return ranks_.from(section_.placement().rank_of(static_cast<SwitchId>(node)));
}

std::vector<std::string> Network::waiting_for() {
  give(ranks_, {Order::Kind::tell_waits});
  tell_waits(section_, ranks_);
  const std::vector<SwitchNode>& switches = plan_.topology.switches;
  std::vector<std::string> lines;
  for (std::size_t node = 0; node < switches.size(); ++node) {
    const std::string prefix = switches.size() > 1 ? switches[node].name + " " : "";
    for (auto left = answer_of(node).take<std::size_t>(); left != 0; --left) {
      lines.push_back(prefix + answer_of(node).take_text());
    }
  }
  return lines;
}

std::vector<Note> Network::deadlock_cycle() const {
  return cycle_notes(plan_.topology, find_stuck_cycle(plan_.topology, backlogs_));
}

void Network::add_switch_report(std::size_t node, LatencyHistogram& latencies, Result& result) {
  Parcel& answer = answer_of(node);
  const SwitchPlan& own = plan_.switches[node];
  SwitchReport& report = result.switches.emplace_back(
      SwitchReport{plan_.topology.switches[node].name, own.hardware, own.switch_settings,
                   answer.take_list<PortCounters>()});
  for (std::size_t port = 0; port < own.links.size(); ++port) {
    report.peers.push_back(plan_.topology.peer_of({SwitchId(node), PortId(port)}));
  }
  report.links = own.links;
  for (const PortCounters& port : report.counters) {
    for (const LaneCounters& lane : port.lanes) {
      result.peak_queue = std::max(result.peak_queue, lane.peak_queued);
    }
  }
  std::ranges::move(watchdog_notes(report.name, report.counters), std::back_inserter(result.notes));

  const auto figures = answer.take<SwitchFigures>();
  result.rtl_cycles += figures.cycles;
  result.drops += figures.drops;
  result.link_losses += figures.link_losses;
  result.trims += figures.trims;
  result.pause_frames += figures.pause_frames;
  result.ecn_marks += figures.ecn_marks;
  for (std::size_t reason = 0; reason < drop_reasons; ++reason) {
    result.cable_drops[reason] += figures.cable_drops[reason];
  }
  for (const auto& [latency, count] : answer.take_list<LatencyHistogram::Bin>()) {
    latencies.add(latency, count);
  }
  std::vector<Backlog>& backlogs = backlogs_.emplace_back(answer.take<std::size_t>());
  for (Backlog& backlog : backlogs) {
    backlog = {answer.take<PortId>(), answer.take<Lane>(), answer.take<bool>(),
               answer.take_list<Backlog::Source>()};
  }
}

void Network::finish(bool complete, Result& result) {
  const Order order{complete ? Order::Kind::finish : Order::Kind::abandon, result.sim_time};
  give(ranks_, order);
  finish_section(section_, ranks_.to(0), order);
  ranks_.exchange();

  LatencyHistogram latencies{plan_.common.clock_period};
  result.link_losses = link_losses();
  for (std::size_t node = 0; node < plan_.switches.size(); ++node) {
    add_switch_report(node, latencies, result);
  }
  result.switch_latency = latencies.spread();
  for (const RerouteReport& reroute : plan_.reroutes) {
    if (reroute.at <= result.sim_time) result.reroutes.push_back(reroute);
  }
  result.ranks = ranks_.count();
  for (unsigned rank = 1; rank < ranks_.count(); ++rank) {
    Parcel& answer = ranks_.from(rank);
    for (auto left = answer.take<std::size_t>(); left != 0; --left) {
      log_.add({answer.take_text(), answer.take<Time>(), answer.take_text(), answer.take_text()});
    }
    result.cpu_seconds += answer.take<double>();
  }
}

void serve_network(Plan plan, const RunOptions& options, std::clock_t start) {
  Ranks& ranks = *options.ranks;
  Kernel kernel;
  FailureLog log;
  FaultInjector faults{plan};
  NetworkSection section{plan, options, ranks, log, faults, nullptr};
  section.train({});

  const auto next_order = [&ranks] {
    ranks.exchange();
    return ranks.from(0).take<Order>();
  };
  Order order = next_order();
  for (; order.kind < Order::Kind::finish; order = next_order()) {
    if (order.kind == Order::Kind::run) run_section(section, ranks, kernel, order.time);
    if (order.kind == Order::Kind::rest) rest_section(section, order.time);
    if (order.kind == Order::Kind::tell_waits) tell_waits(section, ranks);
  }

  Parcel& answer = ranks.to(0);
  finish_section(section, answer, order);
  answer.put(log.failures().size());
  for (const Failure& failure : log.failures()) {
    answer.put_list(failure.check);
    answer.put(failure.time);
    answer.put_list(failure.where);
    answer.put_list(failure.message);
  }
  answer.put(static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  ranks.exchange();
}

}  // namespace weir
