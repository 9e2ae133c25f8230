// The measurements of a link, and of a sender's rate.
#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>

#include "weir/link/link_settings.hpp"
#include "weir/results/timeline.hpp"

namespace weir {

/// A state that lasts until a given time, unless that is changed first.
class Stopwatch {
 public:
  struct Span {
    Time from{}, to{};
  };

  /// How long it has run in all.
  Time read(Time now) const { return total_ + (running(now).to - since_); }
  bool runs_at(Time time) const { return time < until_; }
  /// Moves the end of the present span, which must be running.
  void extend(Time until) { until_ = until; }
  /// Ends the present span, which it returns, no later than `now`, and starts another.
  Span restart(Time now, Time until) {
    const Span ended = running(now);
    total_ += ended.to - ended.from;
    since_ = now;
    until_ = until;
    return ended;
  }

 private:
  Span running(Time now) const { return {since_, std::max(since_, std::min(now, until_))}; }

  Time total_{}, since_{}, until_{};
};

/// One direction of a link, with the queues that wait for it.
class LinkMeter {
 public:
  struct Totals {
    Time busy{};
    /// Of the lane that flow control held the longest.
    Time stalled{}, longest_stall{};
    /// How long the receiver had packets of this link waiting.
    Time backlogged{};
  };

  LinkMeter(std::string from, std::string to, LinkSettings settings)
      : from_(std::move(from)), to_(std::move(to)), settings_(std::move(settings)) {}

  const std::string& from() const { return from_; }
  const std::string& to() const { return to_; }
  const LinkSettings& settings() const { return settings_; }

  /// The earliest start of the next frame, and when one of `size` that starts then has arrived.
  Time free_at() const { return free_at_; }
  Time arrival(Time start, std::size_t size) const {
    return start + settings_.rate_at(start).time_for(settings_.framed(size)) + settings_.delay;
  }

  /// A frame in no lane is not counted.
  void carried(std::optional<Lane> lane, Time from, Time to);
  void marked(Lane lane, Time time) { lanes_[index(lane)].tracks.marks.count(time); }
  void queue(Lane lane, Time time, Bytes depth);
  /// From `time`, flow control holds a packet back until `until`.
  void stall(Lane lane, Time time, Time until);
  /// A packet began to leave at `time`, so whatever was said since, the lane was not stalled.
  void moved(Lane lane, Time time);
  Time stalled(Lane lane, Time now) const { return lanes_[index(lane)].stall.read(now); }
  /// As far as its receiver can know at `time`. The sender may have been simulated further, or not.
  bool has_stalled(Lane lane, Time time) const {
    return lanes_[index(lane)].first_stall < time - settings_.delay;
  }
  /// A packet lay at the receiver for that long.
  void waited(Time from, Time to);

  /// The end of the last packet.
  Time latest() const;
  /// Ends what is still going on, and adds the lanes that were in use.
  void finish(Time end, Timeline& timeline);
  const Totals& totals() const { return totals_; }

 private:
  struct LaneMeter {
    LinkTracks tracks;
    Stopwatch stall;
    Time first_stall = never;
    Bytes depth;
    Time depth_since{};
    Time window_start{}, window_use{};
  };

  void restart_stall(LaneMeter& lane, Time time, Time until);
  static void end_window(LaneMeter& lane);

  std::string from_, to_;
  LinkSettings settings_;
  std::array<LaneMeter, all_lanes> lanes_;
  Totals totals_;
  Time free_at_{}, backlogged_until_{};
};

/// The rates of one queue pair, or of many together. Its limit is that of the slowest.
class RateMeter {
 public:
  RateMeter(std::string host, std::optional<Qpn> qp, Rate line_rate);

  void sent(Time from, Time to, Rate rate);
  /// One queue pair's limit changes; nothing stands for none.
  void limit(Time time, std::optional<Rate> before, std::optional<Rate> after);
  Time latest() const { return since_; }
  void finish(Time end, Timeline& timeline);

 private:
  SenderTracks tracks_;
  std::multiset<Rate> limits_;
  Time since_{};
};

}  // namespace weir
