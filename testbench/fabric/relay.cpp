#include "weir/fabric/relay.hpp"

#include <algorithm>

#include "weir/telemetry/link_meter.hpp"
#include "weir/telemetry/telemetry.hpp"

namespace weir {
namespace {

// The meters read a packet's headers, a tunnel's too, and know it by its last bytes.
constexpr std::size_t relayed_head = 192, relayed_tail = 8;

struct Relayed {
  enum class Kind : std::uint8_t { end, queued, forwarded, output, carried, captured };
  Kind kind = Kind::end;
  /// A switch, a way or a cable.
  std::uint32_t where = 0;
};

/// What the meters use of a `Resident`. Its head and tail follow.
struct RelayedPacket {
  std::size_t size;
  std::uint64_t number;
  Time first_beat, last_beat;
  PortId input, output;
  std::optional<Lane> in_lane;
  Lane out_lane;
  bool multicast;
};

struct RelayedDeparture {
  std::uint64_t number;
  Time first_beat, last_beat;
  PortId port;
  bool marked;
};

struct RelayedOutput {
  Time time, held_until;
  Bytes waiting;
  PortId port;
  Lane lane;
};

struct RelayedUse {
  Time from, to;
  std::optional<Lane> lane;
};

/// Its bytes follow.
struct RelayedFrame {
  Time time;
  bool link_packet, errored;
};

template <typename Id>
void put_event(Parcel& events, Relayed::Kind kind, Id where) {
  events.put(Relayed{kind, static_cast<std::uint32_t>(where)});
}

void put_packet(Parcel& events, const Resident& packet) {
  const Decision& decision = packet.decision;
  const ByteView bytes = packet.bytes;
  events.put(RelayedPacket{bytes.size(), packet.number, packet.first_beat, packet.last_beat,
                           packet.input, decision.ports.front(), decision.in_lane,
                           decision.out_lane, decision.multicast});
  events.put_list(bytes.first(std::min(bytes.size(), relayed_head)));
  events.put_list(bytes.last(std::min(bytes.size(), relayed_tail)));
}

template <typename Target>
void place_at(std::vector<Target*>& list, std::size_t place, Target& target) {
  list.resize(std::max(list.size(), place + 1));
  list[place] = &target;
}

}  // namespace

void RelaySender::Probe::queued(const Resident& packet) {
  put_event(events_, Relayed::Kind::queued, node_);
  put_packet(events_, packet);
}

void RelaySender::Probe::forwarded(const Resident& packet, const PinFrame& leaving, bool marked) {
  put_event(events_, Relayed::Kind::forwarded, node_);
  events_.put(RelayedDeparture{leaving.number, leaving.first_beat, leaving.last_beat, leaving.port,
                               marked});
  put_packet(events_, packet);
}

void RelaySender::Probe::output(PortId port, Lane lane, Time time, Bytes waiting, Time held_until) {
  put_event(events_, Relayed::Kind::output, node_);
  events_.put(RelayedOutput{time, held_until, waiting, port, lane});
}

void RelaySender::watch(Channel& channel, Way way, const ClassMap& classes) {
  channel.on_send([this, &channel, way, classes](const Flight& flight) {
    put_event(events_, Relayed::Kind::carried, way);
    events_.put(RelayedUse{flight.start, channel.free_at(),
                           metered_lane(channel.settings().type, classes, flight.frame)});
  });
}

FrameSink RelaySender::capture(CableId cable) {
  return [this, cable](Time time, const Frame& frame) {
    put_event(events_, Relayed::Kind::captured, cable);
    events_.put(RelayedFrame{time, frame.link_packet, frame.errored});
    events_.put_list(frame.bytes);
  };
}

void RelaySender::send(Parcel& parcel) {
  parcel.append(events_.bytes());
  parcel.put(Relayed{});
  events_.clear();
}

void RelayReceiver::add_switch(SwitchId node, SwitchProbe& probe) {
  place_at(probes_, index(node), probe);
}

void RelayReceiver::add_link(Way way, LinkMeter& meter) { place_at(meters_, index(way), meter); }

const Resident& RelayReceiver::take_packet(Parcel& parcel) {
  const auto seen = parcel.take<RelayedPacket>();
  packet_.bytes.resize(seen.size);
  std::ranges::copy(parcel.take_bytes(), packet_.bytes.begin());
  std::ranges::copy_backward(parcel.take_bytes(), packet_.bytes.end());
  packet_.number = seen.number;
  packet_.first_beat = seen.first_beat;
  packet_.last_beat = seen.last_beat;
  packet_.input = seen.input;
  output_ = seen.output;
  packet_.decision.ports = {&output_, 1};
  packet_.decision.in_lane = seen.in_lane;
  packet_.decision.out_lane = seen.out_lane;
  packet_.decision.multicast = seen.multicast;
  return packet_;
}

void RelayReceiver::receive(Parcel& parcel) {
  for (;;) {
    const auto [kind, where] = parcel.take<Relayed>();
    switch (kind) {
      case Relayed::Kind::end: return;
      case Relayed::Kind::queued: probes_[where]->queued(take_packet(parcel)); break;
      case Relayed::Kind::forwarded: {
        const auto seen = parcel.take<RelayedDeparture>();
        probes_[where]->forwarded(
            take_packet(parcel), {seen.port, seen.number, unread_, seen.first_beat, seen.last_beat},
            seen.marked);
        break;
      }
      case Relayed::Kind::output: {
        const auto seen = parcel.take<RelayedOutput>();
        probes_[where]->output(seen.port, seen.lane, seen.time, seen.waiting, seen.held_until);
        break;
      }
      case Relayed::Kind::carried: {
        const auto seen = parcel.take<RelayedUse>();
        meters_[where]->carried(seen.lane, seen.from, seen.to);
        break;
      }
      case Relayed::Kind::captured: {
        const auto seen = parcel.take<RelayedFrame>();
        const ByteView bytes = parcel.take_bytes();
        captures_.at(CableId{where})(
            seen.time, Frame{{bytes.begin(), bytes.end()}, seen.link_packet, seen.errored});
        break;
      }
    }
  }
}

}  // namespace weir
