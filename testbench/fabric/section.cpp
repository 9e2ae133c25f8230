#include "weir/fabric/section.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "weir/fabric/fault_injector.hpp"
#include "weir/telemetry/telemetry.hpp"
#include "weir/wire/flow_control.hpp"
#include "weir/wire/input_error.hpp"

namespace weir {
namespace {

std::optional<SwitchId> traced_switch(const Topology& topology, const RunOptions& options) {
  const std::string name = options.waves_of.value_or(topology.switches.front().name);
  const auto found = std::ranges::find(topology.switches, name, &SwitchNode::name);
  if (found == topology.switches.end()) {
    throw InputError(fmt::format("--waves-of {}: there is no such switch; the first is {}", name,
                                 topology.switches.front().name));
  }
  if (!options.waves) return std::nullopt;
  return static_cast<SwitchId>(found - topology.switches.begin());
}

std::deque<Link> make_links(const Plan& plan) {
  std::deque<Link> links;
  for (const Cable& cable : plan.topology.cables) {
    links.emplace_back(cable.name, plan.links[links.size()]);
  }
  return links;
}

Time next_event() {
  if (!sc_core::sc_pending_activity()) return never;
  return now() + Time{static_cast<std::int64_t>(sc_core::sc_time_to_pending_activity().value())};
}

}  // namespace

NetworkSection::NetworkSection(Plan& plan, const RunOptions& options, Ranks& ranks, FailureLog& log,
                               FaultInjector& faults, Telemetry* telemetry)
    : plan_(plan),
      topology_(plan.topology),
      ranks_(ranks),
      faults_(faults),
      telemetry_(telemetry),
      placement_(plan, ranks.count(), traced_switch(topology_, options)),
      links_(make_links(plan)),
      border_(links_, placement_, ranks) {
  for (std::uint32_t number = 0; number < links_.size(); ++number) add_link(CableId{number});
  const std::optional<SwitchId> traced = traced_switch(topology_, options);
  for (std::uint32_t number = 0; number < topology_.switches.size(); ++number) {
    const SwitchId node{number};
    add_switch(node, {options.skip_idle, node == traced ? options.waves : std::nullopt}, log);
  }

  std::vector<SwitchChecker*> checkers(topology_.switches.size());
  for (const Node& node : nodes_) checkers[index(node.id)] = node.checker.get();
  const auto end = [&](SwitchPort at) {
    return FaultInjector::End{checkers[index(at.node)], at.port};
  };
  for (std::uint32_t number = 0; number < links_.size(); ++number) {
    const CableId id{number};
    const Cable& cable = topology_[id];
    faults.attach(id, links_[number], end(cable.upper),
                  cable.lower ? end(*cable.lower) : FaultInjector::End{});
    if (options.pcap_folder && telemetry == nullptr && sends(way_up(id))) {
      capture(id, to_rank_0_.capture(id));
    }
  }
}

Way NetworkSection::way_out(SwitchPort at) const {
  const CableId cable = topology_.cable_at(at);
  return topology_[cable].upper == at ? way_down(cable) : way_up(cable);
}

void NetworkSection::add_link(CableId cable) {
  const Cable& ends = topology_[cable];
  const std::string &lower = topology_.peer_of(ends.upper),
                    &upper = topology_[ends.upper.node].name;
  // Parallel cables must not share a name in the timelines.
  const std::string suffix = ends.lower ? ends.name.substr(lower.size() + 1 + upper.size()) : "";
  meter(way_up(cable), lower, upper + suffix);
  meter(way_down(cable), upper, lower + suffix);
}

void NetworkSection::meter(Way way, const std::string& from, const std::string& to) {
  Channel& channel = channel_of(links_, way);
  if (telemetry_ == nullptr) {
    if (sends(way)) to_rank_0_.watch(channel, way, plan_.common.classes);
  } else if (sends(way)) {
    telemetry_->watch(channel, from, to, plan_.common.classes);
  } else {
    from_others_.add_link(way, telemetry_->add_link(channel, from, to));
  }
}

void NetworkSection::add_switch(SwitchId node, const ClockOptions& clock, FailureLog& log) {
  std::vector<Socket> sockets;
  std::vector<Attachment> attachments;
  for (const CableId cable : topology_[node].cables) {
    const SwitchPort at{node, static_cast<PortId>(sockets.size())};
    Link& link = links_[index(cable)];
    sockets.push_back(topology_[cable].upper == at ? link.upper() : link.lower());
    attachments.push_back({topology_.peer_of(at), link.settings(), peer_buffer(at),
                           [this, cable] { return faults_.history(cable, {}); },
                           topology_[cable].lower.has_value()});
  }
  SwitchPlan& own = plan_.switches[index(node)];
  std::unique_ptr<Model> model = std::move(own.model);
  SwitchProbe& probe = telemetry_ != nullptr ? telemetry_->add_switch(own.switch_settings, sockets)
                                             : to_rank_0_.add_switch(node);
  if (placement_.rank_of(node) != ranks_.own()) return from_others_.add_switch(node, probe);

  const std::string& name = topology_[node].name;
  auto checker =
      std::make_unique<SwitchChecker>(name, own.hardware, own.switch_settings,
                                      std::move(attachments), plan_.scenario.expect.lossless, log);
  checker->observe(probe);
  auto device = std::make_unique<Switch>(name.c_str(), model ? std::move(model) : own.make(),
                                         own.switch_settings, sockets, *checker, clock);
  nodes_.push_back({node, std::move(checker), std::move(device)});
}

/// A switch offers a block of credit for each cell, however wide.
Bytes NetworkSection::peer_buffer(SwitchPort at) const {
  const Cable& cable = topology_[topology_.cable_at(at)];
  if (!cable.lower) return plan_.endpoint.receive_buffer;
  const SwitchPort far = cable.far_end(at.node);
  const PortSettings& port = plan_.switches[index(far.node)].switch_settings.ports[index(far.port)];
  const Bytes share = std::ranges::max(port.lanes, {}, &LaneBuffer::limit).limit;
  return Bytes{credit_block_bytes} * (share.count / block_in_cells(plan_.hardware().beat).count);
}

void NetworkSection::capture(CableId cable, FrameSink sink) {
  if (!sends(way_up(cable))) return from_others_.capture(cable, std::move(sink));
  Link& link = links_[index(cable)];
  link.up.on_send([sink](const Flight& flight) { sink(flight.start, flight.frame); });
  link.down.on_delivery([sink](const Flight& flight) {
    if (!flight.frame.errored) sink(flight.arrival, flight.frame);
  });
}

// Each round hands over what the switches said to each other in the one before.
std::vector<std::vector<Frame>> NetworkSection::train(
    const std::vector<std::vector<Frame>>& from_hosts) {
  for (std::uint32_t host = 0; host < from_hosts.size(); ++host) {
    post_training(way_up(CableId{host}), from_hosts[host]);
  }
  std::vector<std::vector<Frame>> mail(2 * links_.size());
  for (bool more = true; trade_training(std::exchange(more, false), mail);) {
    for (const Node& node : nodes_) {
      const auto out = [&](std::size_t port) { return way_out({node.id, PortId(port)}); };
      std::vector<std::vector<Frame>> heard(topology_[node.id].cables.size());
      for (std::size_t port = 0; port < heard.size(); ++port) {
        heard[port].swap(mail[index(reverse(out(port)))]);
      }
      const auto said = node.device->train(heard);
      for (std::size_t port = 0; port < said.size(); ++port) {
        post_training(out(port), said[port]);
        more = more || (!said[port].empty() && topology_[cable_of(out(port))].lower);
      }
    }
  }
  std::vector<std::vector<Frame>> to_hosts(from_hosts.size());
  for (std::uint32_t host = 0; host < to_hosts.size(); ++host) {
    to_hosts[host].swap(mail[index(way_down(CableId{host}))]);
  }
  return to_hosts;
}

void NetworkSection::post_training(Way way, const std::vector<Frame>& frames) {
  const CableId cable = cable_of(way);
  faults_.trained(cable, way == way_up(cable) ? FaultDirection::to_switch : FaultDirection::to_host,
                  frames);
  Parcel& parcel = ranks_.to(placement_.receiver(way));
  for (const Frame& frame : frames) {
    parcel.put(way);
    parcel.put_list(frame.bytes);
    parcel.put(frame.link_packet);
  }
}

/// Adds to `mail`, which is by way, and says whether any rank has `more`.
bool NetworkSection::trade_training(bool more, std::vector<std::vector<Frame>>& mail) {
  ranks_.put_for_all(no_way);
  ranks_.put_for_all(more);
  ranks_.exchange();
  for (unsigned rank = 0; rank < ranks_.count(); ++rank) {
    Parcel& parcel = ranks_.from(rank);
    for (auto way = parcel.take<Way>(); way != no_way; way = parcel.take<Way>()) {
      mail[index(way)].push_back({parcel.take_list<std::uint8_t>(), parcel.take<bool>()});
    }
    more = parcel.take<bool>() || more;
  }
  return more;
}

// No rank sends anything before `next`, so none can hear of another within a look-ahead of that.
void NetworkSection::run_until(Kernel& kernel, Time time) {
  const Time look_ahead = placement_.look_ahead();
  for (Time next = now(); now() < time;) {
    const Time end = time - next > look_ahead ? next + look_ahead : time;
    for (const Node& node : nodes_) node.device->stop_before(end);
    kernel.run_until(end);
    if (ranks_.count() > 1) next = trade_frames();
  }
}

/// Gives a time before which nothing happens on any rank.
Time NetworkSection::trade_frames() {
  ranks_.put_for_all(border_.send() ? now() : next_event());
  to_rank_0_.send(ranks_.to(0));
  ranks_.exchange();
  Time next = never;
  for (unsigned rank = 0; rank < ranks_.count(); ++rank) {
    Parcel& parcel = ranks_.from(rank);
    border_.receive(parcel);
    next = std::min(next, parcel.take<Time>());
    if (ranks_.own() == 0) from_others_.receive(parcel);
  }
  return next;
}

}  // namespace weir
