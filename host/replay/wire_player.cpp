#include "weir/replay/wire_player.hpp"

#include <optional>

#include "weir/wire/class_map.hpp"

namespace weir {
namespace {

// The LRH has the VL in the high half of its first byte, and the SL in that of its second.

void set_vl(Frame& frame, Lane lane) {
  const std::size_t vl = vl_of(lane);
  frame.bytes[0] = static_cast<std::uint8_t>(vl << 4 | (frame.bytes[0] & 0x0FU));
}

}  // namespace

Lane wire_lane(LinkType link, const TracePacket& packet, const ClassMap& classes) {
  if (link == LinkType::roce) return classes.lane_of(link, packet.bytes).value_or(Lane{0});
  if (packet.bytes[0] >> 4 == management_vl) return management_lane;
  const std::uint8_t vl = classes.sl_to_vl[packet.bytes[1] >> 4];
  return vl < data_lanes ? Lane{vl} : Lane{0};
}

WirePlayer::WirePlayer(const sc_core::sc_module_name& name, Link& link,
                       const EndpointSettings& settings, const Trace& trace, HostId host,
                       Time start)
    : Endpoint(name, link, settings), trace_(trace), classes_(settings.classes), start_(start) {
  for (const TracePacket& packet : trace.packets) {
    if (packet.source == host) packets_.push_back(&packet);
  }
  arm();
}

std::uint64_t WirePlayer::unsent() const { return packets_.size() - sent_; }

void WirePlayer::arm() {
  if (released_ == packets_.size()) return;
  call_at(start_ + packets_[released_]->time, [this] { release(); });
}

void WirePlayer::release() {
  for (; released_ < packets_.size() && start_ + packets_[released_]->time <= now(); ++released_) {
    due_[index(wire_lane(trace_.link, *packets_[released_], classes_))].push_back(released_);
  }
  arm();
  wake();
}

void WirePlayer::receive(const Frame& /*frame*/) {}

void WirePlayer::transmit() {
  // Of the frames that may go, the one that was captured first.
  std::optional<Lane> chosen;
  for (std::uint8_t lane = 0; lane < all_lanes; ++lane) {
    const auto& queue = due_[lane];
    if (queue.empty() || (chosen && due_[index(*chosen)].front() < queue.front())) continue;
    if (may_send(Lane{lane}, packets_[queue.front()]->size)) chosen = Lane{lane};
  }
  if (!chosen) return;

  const TracePacket& packet = *packets_[due_[index(*chosen)].front()];
  due_[index(*chosen)].pop_front();
  ++sent_;
  Frame& frame = open();
  frame.bytes = packet.bytes;
  frame.bytes.resize(packet.size);
  if (trace_.link == LinkType::infiniband) set_vl(frame, *chosen);
  close(*chosen);
}

std::bitset<all_lanes> WirePlayer::backlog() const {
  std::bitset<all_lanes> lanes;
  for (std::size_t lane = 0; lane < all_lanes; ++lane) lanes[lane] = !due_[lane].empty();
  return lanes;
}

}  // namespace weir
