#include "weir/replay/replay_plan.hpp"

#include <algorithm>

namespace weir {
namespace {

/// When the last bit of a UC message left. The capture has the start of its last packet, which is
/// taken to have gone at the pace of the ones before.
Time departure_time(const Trace& trace, const TraceMessage& message, std::size_t last_packet) {
  const Time last = trace.packets[last_packet].time;
  if (message.size <= trace.mtu) return last;
  const std::uint64_t before = (message.size.count - 1) / trace.mtu.count * trace.mtu.count;
  const Time span = last - trace.packets[message.posted].time;
  return last + Time{static_cast<std::int64_t>(__int128_t{span.count()} *
                                               (message.size.count - before) / before)};
}

/// When a message's last request reached its destination: before the answer left, whatever a
/// sniffer that stamps late may say.
Time landing_time(const Trace& trace, const TraceMessage& message, std::size_t last_packet) {
  const TracePacket& last = trace.packets[last_packet];
  if (trace.flows[message.flow].service != Service::rc || !message.completed) return last.arrival();
  return std::max(last.time, std::min(last.arrival(), trace.packets[*message.completed].time));
}

/// For each host, a time in which it cannot react to a packet, as seen from the capture point. Its
/// NIC's fastest acknowledgement shows the way there and back, and software is no faster than that.
/// Half of it is taken, since the NIC may have been slow every time.
std::vector<Time> blind_times(const Trace& trace, std::size_t hosts) {
  constexpr std::size_t fewest_to_judge = 4;
  std::vector<Time> fastest(hosts, Time::max());
  std::vector<std::size_t> samples(hosts);
  for (const TraceMessage& message : trace.messages) {
    const TraceFlow& flow = trace.flows[message.flow];
    if (flow.service != Service::rc || !flow.destination || !message.landed || !message.completed) {
      continue;
    }
    // A long READ is answered long before it completes.
    if (message.verb == Verb::read && message.size > trace.mtu) continue;
    const std::size_t host = index(*flow.destination);
    fastest.at(host) =
        std::min(fastest.at(host), trace.packets[*message.completed].time -
                                       landing_time(trace, message, *message.landed));
    ++samples[host];
  }
  for (std::size_t host = 0; host < hosts; ++host) {
    fastest[host] = samples[host] < fewest_to_judge ? Time::zero() : fastest[host] / 2;
  }
  return fastest;
}

}  // namespace

ReplayPlan::ReplayPlan(const Trace& trace, ReplayMode mode, std::size_t hosts)
    : trace_(trace), posts_(hosts), steps_(trace.messages.size()) {
  std::vector<Time> previous(hosts);
  for (std::size_t message = 0; message < steps_.size(); ++message) {
    const std::size_t host = index(trace.flows[trace.messages[message].flow].source);
    const Time time = trace.packets[trace.messages[message].posted].time;
    steps_[message].gap = steps_[message].think = time - previous.at(host);
    previous[host] = time;
    posts_[host].push_back(message);
  }
  if (mode != ReplayMode::causal) return;

  blind_ = blind_times(trace, hosts);
  for (std::size_t message = 0; message < steps_.size(); ++message) {
    add_completion(message);
    add_arrivals(message);
  }
}

void ReplayPlan::add_completion(std::size_t message) {
  const TraceMessage& captured = trace_.messages[message];
  const TraceFlow& flow = trace_.flows[captured.flow];
  std::optional<std::size_t>& waiter = after_completion_.emplace_back();
  if (!captured.completed) return;
  const std::size_t packet = std::max(*captured.completed, captured.posted);
  const bool acknowledged = flow.service == Service::rc;
  const TracePacket& event = trace_.packets[packet];
  waiter = post_after(flow.source, packet,
                      acknowledged ? event.arrival() + blind_[index(flow.source)] : event.time);
  if (!waiter) return;

  if (completes_as_posted(captured)) {
    ++steps_[*waiter].departures;
    return;
  }
  ++steps_[*waiter].completions;
  think_from(*waiter, acknowledged ? event.arrival() : departure_time(trace_, captured, packet));
}

void ReplayPlan::add_arrivals(std::size_t message) {
  const TraceMessage& captured = trace_.messages[message];
  const TraceFlow& flow = trace_.flows[captured.flow];
  const auto add = [&](HostId host) {
    std::optional<std::size_t>& waiter = after_arrival_.emplace_back();
    // A host's software sees nothing of a READ or an atomic that it serves.
    if (!captured.landed || !(is_send(captured.verb) || is_write(captured.verb))) return;
    if (!flow.destination && host == flow.source) return;
    const std::size_t packet = std::max(*captured.landed, captured.posted);
    const Time landed = landing_time(trace_, captured, packet);
    waiter = post_after(host, packet, landed + blind_[index(host)]);
    if (!waiter) return;
    ++steps_[*waiter].arrivals;
    think_from(*waiter, landed);
  };

  first_arrival_.push_back(after_arrival_.size());
  if (flow.destination) return add(*flow.destination);
  for (std::uint32_t host = 0; host < posts_.size(); ++host) add(HostId{host});
}

std::optional<std::size_t> ReplayPlan::post_after(HostId host, std::size_t packet,
                                                  Time earliest) const {
  const std::vector<std::size_t>& messages = posts_.at(index(host));
  const auto found = std::partition_point(messages.begin(), messages.end(), [&](std::size_t m) {
    const std::size_t posted = trace_.messages[m].posted;
    return posted <= packet || trace_.packets[posted].time < earliest;
  });
  if (found == messages.end()) return std::nullopt;
  return *found;
}

void ReplayPlan::think_from(std::size_t message, Time event) {
  const Time posted = trace_.packets[trace_.messages[message].posted].time;
  steps_[message].think = std::clamp(posted - event, Time::zero(), steps_[message].think);
}

std::optional<std::size_t> ReplayPlan::after_completion(std::size_t message) const {
  return after_completion_.empty() ? std::nullopt : after_completion_[message];
}

std::optional<std::size_t> ReplayPlan::after_arrival(std::size_t message, HostId host) const {
  if (after_arrival_.empty()) return std::nullopt;
  const bool multicast = !trace_.flows[trace_.messages[message].flow].destination;
  return after_arrival_[first_arrival_[message] + (multicast ? index(host) : 0)];
}

}  // namespace weir
