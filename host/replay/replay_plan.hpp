// What each post of a replay waits for, worked out from the trace before the run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "weir/replay/replay_settings.hpp"
#include "weir/trace/trace.hpp"

namespace weir {

/// The post of one message. It comes `think` after the host's previous post and the events counted
/// here, which are those that the host saw between the two posts in the capture.
///
/// An event always belongs to a message that was posted at an earlier packet, and a NIC needs only
/// earlier posts to complete a message, so the waits form no cycle.
struct ReplayStep {
  /// Since the previous post, and since the latest of the events, in the capture.
  Time gap{}, think{};
  /// Of the host's own messages.
  std::uint32_t completions = 0;
  /// Of SENDs and WRITEs to the host.
  std::uint32_t arrivals = 0;
  /// Completions that hold up the post but start no think time: see `completes_as_posted`.
  std::uint32_t departures = 0;
};

/// A one-packet UC or UD message. The capture has one time for its post and its completion, so the
/// think time after it includes its time on the wire, which must not be spent twice.
inline bool completes_as_posted(const TraceMessage& message) {
  return message.completed == message.posted;
}

/// Messages are named by their places in `Trace::messages`. In timed mode there are no events.
class ReplayPlan {
 public:
  ReplayPlan(const Trace& trace, ReplayMode mode, std::size_t hosts);

  /// In the order they are posted.
  const std::vector<std::size_t>& posts(HostId host) const { return posts_[index(host)]; }
  /// The replay counts a step's events down as they happen.
  ReplayStep& step(std::size_t message) { return steps_[message]; }
  const ReplayStep& step(std::size_t message) const { return steps_[message]; }

  /// The message whose post waits for this event, if any does.
  std::optional<std::size_t> after_completion(std::size_t message) const;
  std::optional<std::size_t> after_arrival(std::size_t message, HostId host) const;

 private:
  void add_completion(std::size_t message);
  void add_arrivals(std::size_t message);
  /// The first message that `host` posted after `packet`, and not before `earliest`.
  std::optional<std::size_t> post_after(HostId host, std::size_t packet, Time earliest) const;
  void think_from(std::size_t message, Time event);

  const Trace& trace_;
  std::vector<std::vector<std::size_t>> posts_;
  std::vector<ReplayStep> steps_;
  /// By host: a post that follows a packet to it by less than this is no reaction to that packet.
  std::vector<Time> blind_;
  std::vector<std::optional<std::size_t>> after_completion_;
  /// A message has one entry from `first_arrival_` on, or one a host if it is multicast.
  std::vector<std::optional<std::size_t>> after_arrival_;
  std::vector<std::size_t> first_arrival_;
};

}  // namespace weir
