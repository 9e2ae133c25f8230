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
  waiter = post_after(flow.source, packet);
  if (!waiter) return;

  if (completes_as_posted(captured)) {
    ++steps_[*waiter].departures;
    return;
  }
  ++steps_[*waiter].completions;
  think_from(*waiter, flow.service == Service::rc ? trace_.packets[packet].time
                                                  : departure_time(trace_, captured, packet));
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
    waiter = post_after(host, packet);
    if (!waiter) return;
    ++steps_[*waiter].arrivals;
    think_from(*waiter, trace_.packets[packet].time);
  };

  first_arrival_.push_back(after_arrival_.size());
  if (flow.destination) return add(*flow.destination);
  for (std::uint32_t host = 0; host < posts_.size(); ++host) add(HostId{host});
}

std::optional<std::size_t> ReplayPlan::post_after(HostId host, std::size_t packet) const {
  const std::vector<std::size_t>& messages = posts_.at(index(host));
  const auto found = std::partition_point(messages.begin(), messages.end(), [&](std::size_t m) {
    return trace_.messages[m].posted <= packet;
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
