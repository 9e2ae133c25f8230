#include "weir/nic/routes.hpp"

#include <vector>

#include "weir/congestion/scheme.hpp"
#include "weir/wire/random.hpp"

namespace weir {
namespace {

Envelope make_envelope(const Address& source, const TransportSettings& transport,
                       const ClassMap& classes, Priority priority) {
  Envelope envelope{.encapsulation = transport.encapsulation, .source = source};
  if (transport.encapsulation == Encapsulation::infiniband) {
    envelope.sl = static_cast<std::uint8_t>(priority);
    envelope.vl = static_cast<std::uint8_t>(
        classes.lane_for(LinkType::infiniband, priority).value_or(Lane{}));
    return envelope;
  }
  envelope.dscp = classes.dscp_for(priority).value_or(0);
  envelope.ecn = Ecn::ect0;
  if (transport.vlan) {
    envelope.vlan_tag = classes.pcp_for(priority).value_or(0) << 13 | (*transport.vlan & 0xFFF);
  }
  return envelope;
}

}  // namespace

Routes::Routes(const Address& source, LinkType link, const ClassMap& classes,
               const TransportSettings& settings)
    : link_(link), classes_(classes) {
  if (settings.overlay) tunnel_end_.emplace(settings.overlay, source, settings.encapsulation);
  const Address& own = tunnel_end_ ? tunnel_end_->inner_address() : source;
  for (std::size_t number = 0; number < routes_.size(); ++number) {
    // Ethernet has half as many priorities as InfiniBand has service levels.
    const auto priority =
        static_cast<Priority>(link == LinkType::infiniband ? number : number % data_lanes);
    routes_[number] = route_of(make_envelope(own, settings, classes, priority));
  }
  if (settings.congestion && link != LinkType::infiniband) {
    Envelope envelope = routes_.at(index(settings.congestion->cnp_priority)).envelope;
    envelope.dscp = settings.congestion->cnp_dscp;
    ethernet_cnp_ = route_of(envelope);
  }
}

/// The lane is the one that the far end will find in these headers, since its pauses count.
Routes::Route Routes::route_of(const Envelope& envelope) const {
  Envelope addressed = envelope;
  addressed.destination = envelope.source;
  std::vector<std::uint8_t> frame;
  encode(addressed, {.opcode = Opcode::acknowledge}, 0, frame);
  return {classes_.lane_of(link_, frame).value_or(Lane{}), envelope};
}

Departure Routes::packet(const Route& route, Qpn from, const QpAddress& to) const {
  // Braces would clear all of it first.
  Departure departure;
  departure.envelope = route.envelope;
  departure.lane = route.lane;
  departure.qp = from;
  departure.envelope.destination = to.address;
  departure.envelope.udp_source = 0xC000 | (hash_of(from, to.qp) & 0x3FFF);
  if (tunnel_end_) departure.envelope.tunnel = tunnel_end_->tunnel_for(departure.envelope);
  return departure;
}

Departure Routes::packet(Priority priority, Qpn from, const QpAddress& to) const {
  return packet(routes_.at(index(priority)), from, to);
}

Departure Routes::cnp(Priority priority, Qpn from, const QpAddress& to) const {
  const bool infiniband = link_ == LinkType::infiniband;
  Departure departure = infiniband ? packet(priority, from, to) : packet(ethernet_cnp_, from, to);
  departure.header = {.opcode = infiniband ? Opcode::infiniband_cnp : Opcode::cnp,
                      .becn = true,
                      .destination_qp = to.qp};
  departure.payload = Gather{std::vector<std::uint8_t>(cnp_payload_bytes)};
  return departure;
}

bool Routes::admits(const Envelope& envelope) const {
  return envelope.tunnel ? tunnel_end_ && tunnel_end_->admits(*envelope.tunnel) : !tunnel_end_;
}

Priority Routes::priority_of(const Envelope& envelope, ByteView frame) const {
  if (link_ == LinkType::infiniband) return Priority{envelope.sl};
  return static_cast<Priority>(classes_.lane_of(link_, frame).value_or(Lane{}));
}

}  // namespace weir
