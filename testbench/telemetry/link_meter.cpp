#include "weir/telemetry/link_meter.hpp"

#include <algorithm>

namespace weir {
namespace {

double in_gbps(Rate rate) { return static_cast<double>(rate.bits_per_second) / 1e9; }

}  // namespace

void LinkMeter::carried(std::optional<Lane> lane, Time from, Time to) {
  free_at_ = to;
  if (!lane) return;
  LaneMeter& meter = lanes_[index(*lane)];
  meter.tracks.use.add(from, to);
  totals_.busy += to - from;
  while (from < to) {
    if (from >= meter.window_start + LinkTracks::window) {
      end_window(meter);
      meter.window_start = from - from % LinkTracks::window;
    }
    const Time next = std::min(to, meter.window_start + LinkTracks::window);
    meter.window_use += next - from;
    from = next;
  }
}

void LinkMeter::end_window(LaneMeter& lane) {
  if (lane.window_use == Time::zero()) return;
  lane.tracks.use.raise_peak(lane.window_start,
                             nanoseconds(lane.window_use) / nanoseconds(LinkTracks::window));
  lane.window_use = {};
}

void LinkMeter::queue(Lane lane, Time time, Bytes depth) {
  LaneMeter& meter = lanes_[index(lane)];
  if (depth == meter.depth) return;
  meter.tracks.queue.hold(meter.depth_since, time, static_cast<double>(meter.depth.count));
  meter.depth = depth;
  meter.depth_since = time;
}

void LinkMeter::stall(Lane lane, Time time, Time until) {
  LaneMeter& meter = lanes_[index(lane)];
  if (until <= time && !meter.stall.runs_at(time)) return;
  if (until > time && meter.stall.runs_at(time)) return meter.stall.extend(until);
  if (until > time) meter.first_stall = std::min(meter.first_stall, time);
  restart_stall(meter, time, until);
}

void LinkMeter::moved(Lane lane, Time time) { restart_stall(lanes_[index(lane)], time, time); }

void LinkMeter::restart_stall(LaneMeter& lane, Time time, Time until) {
  const auto [from, to] = lane.stall.restart(time, until);
  lane.tracks.stall.add(from, to);
  totals_.longest_stall = std::max(totals_.longest_stall, to - from);
}

void LinkMeter::waited(Time from, Time to) {
  if (to <= std::max(from, backlogged_until_)) return;
  totals_.backlogged += to - std::max(from, backlogged_until_);
  backlogged_until_ = to;
}

Time LinkMeter::latest() const {
  Time latest{};
  for (const LaneMeter& lane : lanes_) latest = std::max(latest, lane.tracks.use.end());
  return latest;
}

void LinkMeter::finish(Time end, Timeline& timeline) {
  for (std::size_t number = 0; number < all_lanes; ++number) {
    LaneMeter& lane = lanes_[number];
    end_window(lane);
    queue(Lane(number), end, {});
    restart_stall(lane, end, end);
    totals_.stalled = std::max(totals_.stalled, lane.stall.read(end));

    LinkTracks& tracks = lane.tracks;
    const Time last =
        std::max({tracks.use.end(), tracks.stall.end(), tracks.queue.end(), tracks.marks.end()});
    if (last == Time::zero()) continue;
    tracks.from = from_;
    tracks.to = to_;
    tracks.lane = Lane(number);
    timeline.end = std::max(timeline.end, last);
    timeline.links.push_back(std::move(tracks));
  }
}

RateMeter::RateMeter(std::string host, std::optional<Qpn> qp, Rate line_rate)
    : tracks_{std::move(host), qp, in_gbps(line_rate)} {}

void RateMeter::sent(Time from, Time to, Rate rate) { tracks_.sent.add(from, to, in_gbps(rate)); }

void RateMeter::limit(Time time, std::optional<Rate> before, std::optional<Rate> after) {
  if (!limits_.empty()) {
    tracks_.cut.hold(since_, time, std::max(0.0, tracks_.line_rate - in_gbps(*limits_.begin())));
  }
  since_ = time;
  if (before) limits_.erase(limits_.find(*before));
  if (after) limits_.insert(*after);
}

void RateMeter::finish(Time end, Timeline& timeline) {
  limit(end, std::nullopt, std::nullopt);
  timeline.end = std::max({timeline.end, tracks_.sent.end(), tracks_.cut.end()});
  timeline.senders.push_back(std::move(tracks_));
}

}  // namespace weir
