#include "weir/checkers/pause_monitor.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "weir/wire/quantity.hpp"

namespace weir {
namespace {

constexpr std::size_t pfc_frame_size = 60;

// What the two MACs between the pins and the cable may add to a round trip.
constexpr std::uint64_t mac_beats = 4;
constexpr std::int64_t mac_cycles = 8;

}  // namespace

PauseMonitor::PauseMonitor(const CheckedSwitch& checked)
    : switch_(checked), senders_(checked.ports() * 2) {
  if (checked.infiniband()) return;
  for (std::size_t port = 0; port < checked.ports(); ++port) {
    const LinkSettings& link = checked.attachments[port].link;
    Sender& own = senders_[slot(Direction::out, PortId(port))];
    own.response = peer_response_time(link.rate);
    own.memory = 2 * link.occupancy(checked.settings.max_frame.count);

    Sender& peer = senders_[slot(Direction::in, PortId(port))];
    peer.shift = 2 * link.delay;
    peer.allowance = link.occupancy(pfc_frame_size) +
                     link.rate.time_for(checked.hardware.beat * mac_beats) +
                     checked.settings.clock_period * mac_cycles;
    peer.response = own.response;
    peer.memory = own.memory + peer.shift;
  }
}

void PauseMonitor::request(Direction direction, const PinFrame& seen, const PauseRequest& request) {
  Sender& sender = senders_[slot(opposite(direction), seen.port)];
  const Time now = seen.last_beat;
  for (std::size_t lane = 0; lane < data_lanes; ++lane) {
    if ((request.priorities >> lane & 1) == 0 || !switch_.lossless(seen.port, Lane(lane))) continue;
    std::vector<Pause>& pauses = sender.pauses[lane];
    std::erase_if(pauses, [&](const Pause& pause) { return pause.until + sender.memory < now; });

    const Time until =
        now + switch_.at(seen.port).link.rate.time_for(pause_quantum * request.quanta[lane]);
    // A refresh that may have come just too late starts a new pause, with a new time to respond.
    if (!pauses.empty() && now + sender.allowance <= pauses.back().until) {
      pauses.back().until = until;
      continue;
    }
    if (!pauses.empty()) pauses.back().until = std::min(pauses.back().until, now);
    if (until > now) pauses.push_back({now, until});
  }
}

void PauseMonitor::frame(Direction direction, const PinFrame& seen, Lane lane) const {
  const Sender& sender = senders_[slot(direction, seen.port)];
  const Time start = seen.first_beat - sender.shift;
  for (const Pause& pause : sender.pauses[index(lane)]) {
    if (start - sender.allowance <= pause.from + sender.response) continue;
    if (start + sender.allowance >= pause.until) continue;
    switch_.fail("pause", seen.first_beat, Place{seen.port, lane},
                 fmt::format("{} started {} {} after a pause from {} reached it; it has {} to stop",
                             switch_.sender(seen.port, direction),
                             switch_.describe(seen.frame.bytes), pretty(start - pause.from),
                             switch_.receiver(seen.port, direction), pretty(sender.response)));
  }
}

bool PauseMonitor::paused(Direction direction, PortId port, Lane lane, Time time) const {
  if (lane == management_lane) return false;
  const std::vector<Pause>& pauses = senders_[slot(direction, port)].pauses[index(lane)];
  return !pauses.empty() && time < pauses.back().until;
}

}  // namespace weir
