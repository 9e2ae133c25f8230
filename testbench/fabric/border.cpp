#include "weir/fabric/border.hpp"

#include <cassert>

namespace weir {
namespace {

/// Its bytes follow.
struct Crossing {
  Way way = no_way;
  bool complete = false, link_packet = false, errored = false;
  Time start{};
};

}  // namespace

Border::Border(std::deque<Link>& links, const Placement& placement, Ranks& ranks)
    : links_(links), placement_(placement), ranks_(ranks), growing_(2 * links.size()) {
  for (std::uint32_t number = 0; number < growing_.size(); ++number) {
    const Way way{number};
    if (placement.sender(way) == ranks.own() && placement.receiver(way) != ranks.own()) {
      leaving_.push_back(way);
    }
  }
}

bool Border::send() {
  bool any = false;
  for (const Way way : leaving_) {
    Channel& channel = channel_of(links_, way);
    Parcel& parcel = ranks_.to(placement_.receiver(way));
    for (const Flight* flight = channel.front(); flight != nullptr; flight = channel.front()) {
      const Frame& frame = flight->frame;
      parcel.put(
          Crossing{way, flight->complete(), frame.link_packet, frame.errored, flight->start});
      parcel.put_list(frame.bytes);
      any = true;
      if (!flight->complete()) break;
      channel.pop();
    }
  }
  ranks_.put_for_all(Crossing{});
  return any;
}

void Border::receive(Parcel& parcel) {
  for (auto seen = parcel.take<Crossing>(); seen.way != no_way; seen = parcel.take<Crossing>()) {
    Channel& channel = channel_of(links_, seen.way);
    Frame*& frame = growing_[index(seen.way)];
    if (frame == nullptr) {
      assert(seen.start + channel.settings().delay >= now());
      frame = &channel.open(seen.start);
    }
    const ByteView bytes = parcel.take_bytes();
    frame->bytes.assign(bytes.begin(), bytes.end());
    frame->link_packet = seen.link_packet;
    frame->errored = seen.errored;
    if (!seen.complete) continue;
    channel.close();
    frame = nullptr;
  }
}

}  // namespace weir
