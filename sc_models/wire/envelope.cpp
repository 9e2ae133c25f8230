#include "weir/wire/envelope.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "weir/wire/big_endian.hpp"
#include "weir/wire/ethernet.hpp"

namespace weir {
namespace {

using Span = std::span<std::uint8_t>;

// A GRH has the layout of an IPv6 header.
constexpr std::size_t lrh_bytes = 8, grh_bytes = 40, ipv4_bytes = 20, udp_bytes = 8;
constexpr unsigned lnh_local = 2, lnh_global = 3;
constexpr std::uint8_t next_is_udp = 17, next_is_bth = 0x1B, hop_limit = 64;
constexpr std::uint16_t roce_port = 4791, dont_fragment = 0x4000, fragment_bits = 0x3FFF;
constexpr std::size_t vxlan_bytes = 8;
constexpr std::uint16_t vxlan_port = 4789;
constexpr std::uint8_t vni_is_valid = 0x08;

struct Layout {
  Encapsulation encapsulation;
  std::size_t network_offset, transport_offset;
  std::optional<EthernetHeader> ethernet;
  std::size_t inner_offset = 0;
};

/// Where the payload of a UDP datagram to `port` starts, once the frame has shown that port.
std::optional<std::size_t> udp_payload(const EthernetHeader& ethernet, ByteView frame,
                                       std::uint16_t port) {
  const ByteView ip = frame.subspan(ethernet.size);
  if (ip.size() < ipv4_bytes) return std::nullopt;
  const bool v4 = ethernet.type == ethertype::ipv4;
  const std::size_t ip_bytes = v4 ? 4 * (ip[0] & 0xFU) : grh_bytes;
  const bool udp = v4 ? ip[0] >> 4 == 4 && ip_bytes >= ipv4_bytes && ip[9] == next_is_udp &&
                            (load_field<2>(ip, 6) & fragment_bits) == 0
                      : ethernet.type == ethertype::ipv6 && ip[0] >> 4 == 6 && ip[6] == next_is_udp;
  if (!udp || ip.size() < ip_bytes + 4 || load_field<2>(ip, ip_bytes + 2) != port) {
    return std::nullopt;
  }
  return ethernet.size + ip_bytes + udp_bytes;
}

/// Of the Ethernet frame that begins at `start`.
std::optional<Layout> find_roce(ByteView frame, std::size_t start) {
  const auto ethernet = decode_ethernet(frame.subspan(start));
  if (!ethernet) return std::nullopt;
  const std::size_t network = start + ethernet->size;
  if (ethernet->type == ethertype::roce_v1) {
    return Layout{Encapsulation::roce_v1, network, network + grh_bytes, ethernet, start};
  }
  const auto bth = udp_payload(*ethernet, frame.subspan(start), roce_port);
  if (!bth) return std::nullopt;
  const bool v4 = ethernet->type == ethertype::ipv4;
  return Layout{v4 ? Encapsulation::roce_v2_ipv4 : Encapsulation::roce_v2_ipv6, network,
                start + *bth, ethernet, start};
}

/// Untagged RoCEv2 over IPv4 without options, as nearly every Ethernet frame is.
bool is_plain_roce(ByteView frame) {
  constexpr std::size_t ip = ethernet_header_bytes, udp = ip + ipv4_bytes;
  return frame.size() >= udp + 4 && load_field<2>(frame, ethertype_offset) == ethertype::ipv4 &&
         frame[ip] == 0x45 && frame[ip + 9] == next_is_udp &&
         (load_field<2>(frame, ip + 6) & fragment_bits) == 0 &&
         load_field<2>(frame, udp + 2) == roce_port;
}

/// Where the BTH would be, as soon as the frame has shown that it is RDMA.
std::optional<Layout> find_layout(LinkType link, ByteView frame) {
  if (link == LinkType::infiniband) {
    if (frame.size() < 2 || (frame[1] & 3U) < lnh_local) return std::nullopt;
    const bool global = (frame[1] & 3U) == lnh_global;
    return Layout{Encapsulation::infiniband, 0, lrh_bytes + (global ? grh_bytes : 0)};
  }
  if (is_plain_roce(frame)) {
    return Layout{Encapsulation::roce_v2_ipv4, ethernet_header_bytes,
                  ethernet_header_bytes + ipv4_bytes + udp_bytes,
                  EthernetHeader{.type = ethertype::ipv4}};
  }
  if (auto direct = find_roce(frame, 0)) return direct;
  const auto outer = decode_ethernet(frame);
  const auto vxlan = outer ? udp_payload(*outer, frame, vxlan_port) : std::nullopt;
  if (!vxlan || frame.size() < *vxlan + vxlan_bytes || (frame[*vxlan] & vni_is_valid) == 0) {
    return std::nullopt;
  }
  return find_roce(frame, *vxlan + vxlan_bytes);
}

Address load_gid(ByteView bytes, std::size_t offset) {
  Address address;
  std::copy_n(&bytes[offset], address.bytes.size(), address.bytes.begin());
  return address;
}

/// From an IPv4 header, or one with the layout of IPv6.
std::pair<Address, Address> load_addresses(ByteView header, bool v4) {
  if (!v4) return {load_gid(header, 8), load_gid(header, 24)};
  return {Address::ipv4(load_field<4>(header, 12)), Address::ipv4(load_field<4>(header, 16))};
}

/// Adds the outer headers to a packet whose inner ones are decoded.
void decode_tunnel(ByteView frame, Packet& packet) {
  const EthernetHeader outer = decode_ethernet(frame).value_or(EthernetHeader{});
  const std::size_t vxlan = packet.inner_offset - vxlan_bytes;
  const auto [source, destination] =
      load_addresses(frame.subspan(outer.size), outer.type == ethertype::ipv4);
  const std::uint8_t marks = traffic_class(outer, frame);
  const auto ecn = static_cast<Ecn>(marks & 3);
  Envelope& envelope = packet.envelope;
  envelope.tunnel = {
      .source = source,
      .destination = destination,
      .vni = load_field<3>(frame, vxlan + 4),
      .udp_source = static_cast<std::uint16_t>(load_field<2>(frame, vxlan - udp_bytes)),
      .mark_lost = ecn == Ecn::ce && envelope.ecn == Ecn::not_ect};
  envelope.vlan_tag = outer.vlan_tag;
  envelope.dscp = marks >> 2;
  const bool open_to_marks = envelope.ecn == Ecn::ect0 || envelope.ecn == Ecn::ect1;
  if (open_to_marks && (ecn == Ecn::ce || ecn == Ecn::ect1)) envelope.ecn = ecn;
}

/// The GID that goes with a LID: link-local for a port, of link scope for a group.
Address gid_of(const Address& lid) {
  Address gid{.bytes = lid.bytes};
  store_field<2>(gid.bytes, 0, lid.multicast() ? 0xFF12 : 0xFE80);
  return gid;
}

unsigned traffic_class(const Envelope& envelope) {
  return (envelope.dscp & 0x3FU) << 2 | index(envelope.ecn);
}

/// `header` runs through the ICRC, as it does for the other encoders.
void encode_grh(const Envelope& envelope, std::uint8_t next_header, Span header) {
  store_field<2>(header, 0, 0x6000 | traffic_class(envelope) << 4);
  store_field<2>(header, 4, header.size() - grh_bytes);
  header[6] = next_header;
  header[7] = hop_limit;
  const auto store = [&](const Address& address, std::size_t offset) {
    std::ranges::copy(address.is_lid ? gid_of(address).bytes : address.bytes, &header[offset]);
  };
  store(envelope.source, 8);
  store(envelope.destination, 24);
}

void encode_lrh(const Envelope& envelope, bool global, Span header) {
  header[0] = envelope.vl << 4;
  header[1] = envelope.sl << 4 | (global ? lnh_global : lnh_local);
  store_field<2>(header, 2, envelope.destination.low_word());
  store_field<2>(header, 4, header.size() / 4);
  store_field<2>(header, 6, envelope.source.low_word());
  if (global) encode_grh(envelope, next_is_bth, header.subspan(lrh_bytes));
}

void encode_ipv4(const Envelope& envelope, Span header) {
  header[0] = 0x45;
  header[1] = traffic_class(envelope);
  store_field<2>(header, 2, header.size());
  store_field<2>(header, 6, dont_fragment);
  header[8] = hop_limit;
  header[9] = next_is_udp;
  store_field<4>(header, 12, envelope.source.low_word());
  store_field<4>(header, 16, envelope.destination.low_word());
  std::uint64_t sum = 0;
#pragma GCC unroll 5
  for (std::size_t i = 0; i < ipv4_bytes; i += 4) sum += load_field<4>(header, i);
  while (sum > 0xFFFF) sum = (sum & 0xFFFF) + (sum >> 16);
  store_field<2>(header, 10, ~sum);
}

void encode_ethernet(const Envelope& envelope, std::uint16_t type, Span header) {
  store_field<6>(header, 0, mac_of(envelope.destination));
  store_field<6>(header, 6, mac_of(envelope.source));
  if (header.size() > ethernet_header_bytes) {
    store_field<2>(header, ethertype_offset, ethertype::vlan);
    store_field<2>(header, ethernet_header_bytes, envelope.vlan_tag.value_or(0));
  }
  store_field<2>(header, header.size() - 2, type);
}

/// Ethernet, IP and UDP, at the start of `frame`, which runs through the ICRC.
void encode_udp(const Envelope& envelope, std::size_t ethernet_bytes, std::uint16_t port,
                Span frame) {
  const bool v4 = envelope.encapsulation == Encapsulation::roce_v2_ipv4;
  encode_ethernet(envelope, v4 ? ethertype::ipv4 : ethertype::ipv6, frame.first(ethernet_bytes));
  const Span ip = frame.subspan(ethernet_bytes);
  if (v4) {
    encode_ipv4(envelope, ip);
  } else {
    encode_grh(envelope, next_is_udp, ip);
  }
  const Span udp = ip.subspan(v4 ? ipv4_bytes : grh_bytes);
  store_field<2>(udp, 0, envelope.udp_source);
  store_field<2>(udp, 2, port);
  store_field<2>(udp, 4, udp.size());
}

std::size_t outermost_ethernet_bytes(const Envelope& envelope) {
  return ethernet_header_bytes + (envelope.vlan_tag ? vlan_tag_bytes : 0);
}

void encode_tunnel(const Packet& packet, const Tunnel& tunnel, Span frame) {
  Envelope outer = packet.envelope;
  outer.encapsulation =
      tunnel.source.is_ipv4() ? Encapsulation::roce_v2_ipv4 : Encapsulation::roce_v2_ipv6;
  outer.source = tunnel.source;
  outer.destination = tunnel.destination;
  outer.udp_source = tunnel.udp_source;
  encode_udp(outer, outermost_ethernet_bytes(outer), vxlan_port, frame);
  const Span vxlan = frame.subspan(packet.inner_offset - vxlan_bytes);
  vxlan[0] = vni_is_valid;
  store_field<3>(vxlan, 4, tunnel.vni);
}

/// Traffic class, flow label and hop limit.
void mask_grh(Span header) {
  header[0] |= 0x0F;
  store_field<3>(header, 1, 0xFF'FFFF);
  header[7] = 0xFF;
}

}  // namespace

std::uint64_t mac_of(const Address& address) {
  const std::uint32_t low = address.low_word();
  if (!address.multicast()) return 0x0200'0000'0000 | low;  // locally administered
  if (!address.is_ipv4()) return 0x3333'0000'0000 | low;
  return low == 0xFFFF'FFFF ? 0xFFFF'FFFF'FFFF : 0x0100'5E00'0000 | (low & 0x7F'FFFF);
}

bool claims_rdma(LinkType link, ByteView frame) { return find_layout(link, frame).has_value(); }

bool decode_envelope(LinkType link, ByteView frame, Packet& packet) {
  const auto layout = find_layout(link, frame);
  if (!layout || frame.size() < layout->transport_offset) return false;
  Envelope& envelope = packet.envelope;
  envelope.encapsulation = layout->encapsulation;
  packet.inner_offset = layout->inner_offset;
  packet.network_offset = layout->network_offset;
  packet.transport_offset = layout->transport_offset;
  const ByteView header = frame.subspan(packet.network_offset);

  const auto& ethernet = layout->ethernet;
  if (!ethernet) {
    envelope.vl = header[0] >> 4;
    envelope.sl = header[1] >> 4;
    envelope.destination = Address::lid(load_field<2>(header, 2));
    envelope.source = Address::lid(load_field<2>(header, 6));
    packet.length = 4 * std::size_t{load_field<2>(header, 4) & 0x7FF};
    return true;
  }

  envelope.vlan_tag = ethernet->vlan_tag;
  const std::uint8_t marks = traffic_class(*ethernet, frame.subspan(packet.inner_offset));
  envelope.dscp = marks >> 2;
  envelope.ecn = static_cast<Ecn>(marks & 3);
  const bool v4 = envelope.encapsulation == Encapsulation::roce_v2_ipv4;
  std::tie(envelope.source, envelope.destination) = load_addresses(header, v4);
  packet.length = packet.network_offset +
                  (v4 ? load_field<2>(header, 2) : grh_bytes + load_field<2>(header, 4));
  if (envelope.encapsulation != Encapsulation::roce_v1) {
    envelope.udp_source = load_field<2>(frame, packet.transport_offset - udp_bytes);
  }
  if (packet.inner_offset != 0) decode_tunnel(frame, packet);
  return true;
}

void place_envelope(Packet& packet) {
  const Envelope& envelope = packet.envelope;
  std::size_t start = outermost_ethernet_bytes(envelope);
  if (envelope.tunnel) {
    const std::size_t ip_bytes = envelope.tunnel->source.is_ipv4() ? ipv4_bytes : grh_bytes;
    packet.inner_offset = start + ip_bytes + udp_bytes + vxlan_bytes;
    start = packet.inner_offset + ethernet_header_bytes;
  }
  std::size_t size = grh_bytes;
  switch (envelope.encapsulation) {
    case Encapsulation::infiniband:
      start = 0;
      size = lrh_bytes + (envelope.destination.multicast() ? grh_bytes : 0);
      break;
    case Encapsulation::roce_v1: break;
    case Encapsulation::roce_v2_ipv4: size = ipv4_bytes + udp_bytes; break;
    case Encapsulation::roce_v2_ipv6: size += udp_bytes; break;
  }
  packet.network_offset = start;
  packet.transport_offset = start + size;
}

void encode_envelope(const Packet& packet, Span frame) {
  const Envelope& envelope = packet.envelope;
  if (envelope.tunnel) encode_tunnel(packet, *envelope.tunnel, frame.first(packet.length));
  const Span inner = frame.first(packet.length).subspan(packet.inner_offset);
  const std::size_t ethernet_bytes = packet.network_offset - packet.inner_offset;
  if (envelope.encapsulation == Encapsulation::infiniband) {
    encode_lrh(envelope, packet.transport_offset > lrh_bytes, inner);
  } else if (envelope.encapsulation == Encapsulation::roce_v1) {
    encode_ethernet(envelope, ethertype::roce_v1, inner.first(ethernet_bytes));
    encode_grh(envelope, next_is_bth, inner.subspan(ethernet_bytes));
  } else {
    encode_udp(envelope, ethernet_bytes, roce_port, inner);
  }
}

void mask_envelope(const Packet& packet, Span headers) {
  const std::size_t size = packet.transport_offset - packet.network_offset;
  switch (packet.envelope.encapsulation) {
    case Encapsulation::infiniband:
      headers[0] |= 0xF0;  // VL
      if (size > lrh_bytes) {
        std::fill_n(headers.begin(), lrh_bytes, 0xFF);  // a router replaces the whole LRH
        mask_grh(headers.subspan(lrh_bytes));
      }
      return;
    case Encapsulation::roce_v1: mask_grh(headers); return;
    case Encapsulation::roce_v2_ipv4:
      headers[1] = headers[8] = headers[10] = headers[11] = 0xFF;  // TOS, TTL, checksum
      break;
    case Encapsulation::roce_v2_ipv6: mask_grh(headers); break;
  }
  headers[size - 2] = headers[size - 1] = 0xFF;  // UDP checksum
}

}  // namespace weir
