#include "weir/nic/pause_layer.hpp"

#include <algorithm>
#include <bit>

namespace weir {
namespace {

constexpr std::uint16_t longest_pause = 0xFFFF;
/// A 4096-byte payload under the longest headers, with preamble, FCS and gap.
constexpr Bytes largest_frame{4224};
constexpr Bytes pause_frame{84};

/// What can still come in above XOFF. The three frames are the one that crosses the threshold, the
/// one of ours that the PFC frame waits behind, and the last that the peer starts. A host
/// stores bytes, not cells, so it needs less than a switch's `required_headroom`.
Bytes headroom(const LinkSettings& link) {
  return link.rate.bytes_in(2 * link.delay + peer_response_time(link.rate)) + largest_frame * 3 +
         pause_frame;
}

}  // namespace

PauseLayer::PauseLayer(const LinkSettings& link, const EndpointSettings& settings)
    : rate_(link.rate),
      lossless_(settings.lossless),
      delay_(link.delay),
      response_(settings.pause_response),
      capacity_(settings.receive_buffer),
      xoff_(capacity_ - std::min(capacity_, headroom(link))),
      xon_(xoff_ - std::min(xoff_ / 2, largest_frame * 2)) {}

void PauseLayer::advance(Time time) {
  now_ = time;
  for (; !pending_.empty() && pending_.front().acts <= now_; pending_.pop_front()) {
    const auto& [acts, request] = pending_.front();
    const auto named = lossless_ & std::bitset<data_lanes>{request.priorities};
    for (std::size_t lane = 0; lane < data_lanes; ++lane) {
      if (!named[lane]) continue;
      paused_until_[lane] = acts + rate_.time_for(pause_quantum * request.quanta[lane]);
    }
  }
}

Time PauseLayer::next_timer(std::bitset<all_lanes> backlog) const {
  Time next = (announced_ & ~storm_).any() ? next_keepalive() : never;
  if (!pending_.empty()) next = std::min(next, pending_.front().acts);
  for (auto lanes = backlog.reset(data_lanes).to_ulong(); lanes != 0; lanes &= lanes - 1) {
    const Time until = paused_until_[std::countr_zero(lanes)];
    if (until > now_) next = std::min(next, until);
  }
  return next;
}

bool PauseLayer::quiet(Time time) const {
  return congested_.none() && announced_ == storm_ && pending_.empty() &&
         std::ranges::max(paused_until_) <= time;
}

bool PauseLayer::may_send(Lane lane, std::size_t /*frame_size*/) const {
  return paused_until_[index(lane)] <= now_;
}

std::string PauseLayer::obstacle(Lane lane) const {
  return "the end of a pause on priority " + std::to_string(index(lane));
}

bool PauseLayer::admit(Lane lane, std::size_t frame_size) {
  Bytes& held = held_[index(lane)];
  if (held + Bytes{frame_size} > capacity_) return false;
  held += Bytes{frame_size};
  if (held > xoff_ && lossless_[index(lane)]) congested_[index(lane)] = true;
  return true;
}

void PauseLayer::release(Lane lane, std::size_t frame_size) {
  Bytes& held = held_[index(lane)];
  held = held - Bytes{frame_size};
  if (held <= xon_) congested_[index(lane)] = false;
}

void PauseLayer::read_control(const Frame& frame) {
  if (const std::optional<PauseRequest> request = decode_pause_request(frame.bytes)) {
    pending_.push_back({now_ + response_, *request});
    advance(now_);
  }
}

LinkLayer::Owed PauseLayer::owed() const {
  return (congested_ | storm_) != announced_ || refresh_at_ <= now_ ? Owed::ahead_of_data
                                                                    : Owed::nothing;
}

// Every frame renews all running pauses, so one refresh timer serves the eight priorities.
void PauseLayer::write_control(Frame& frame) {
  const std::bitset<data_lanes> pausing = congested_ | storm_;
  PauseRequest request;
  request.priorities = static_cast<std::uint8_t>((pausing | announced_).to_ulong());
  for (std::size_t lane = 0; lane < data_lanes; ++lane) {
    request.quanta[lane] = pausing[lane] ? longest_pause : 0;
  }
  encode(request, frame);
  announced_ = pausing;
  refresh_at_ = announced_.any() ? now_ + rate_.time_for(pause_quantum * longest_pause) / 2 : never;
}

// A real link trains for longer than a pause takes to be refreshed, and so starts in step with its
// peer. Here that wait is spent only on the priorities that need it: the peer's next frame ends it.
void PauseLayer::link_came_up(const PauseRequest& missed) {
  for (std::size_t lane = 0; lane < data_lanes; ++lane) {
    if (!lossless_[lane] || missed.quanta[lane] == 0) continue;
    paused_until_[lane] = now_ + delay_ + rate_.time_for(pause_quantum * missed.quanta[lane]);
  }
  if (announced_.any()) refresh_at_ = now_;
}

}  // namespace weir
