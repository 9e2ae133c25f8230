#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "weir/wire/big_endian.hpp"
#include "weir/wire/frame.hpp"

namespace weir {

inline constexpr std::size_t ethertype_offset = 12, ethernet_header_bytes = 14, vlan_tag_bytes = 4;
/// Without the FCS.
inline constexpr std::size_t smallest_ethernet_frame = 60;

namespace ethertype {
inline constexpr std::uint16_t ipv4 = 0x0800, ipv6 = 0x86DD, roce_v1 = 0x8915;
inline constexpr std::uint16_t vlan = 0x8100, service_vlan = 0x88A8, mac_control = 0x8808;
}  // namespace ethertype

struct EthernetHeader {
  /// The EtherType after at most two tags.
  std::uint16_t type = 0;
  /// The outermost tag.
  std::optional<std::uint16_t> vlan_tag;
  std::size_t size = ethernet_header_bytes;
};

/// Nothing if the frame ends inside the header.
inline std::optional<EthernetHeader> decode_ethernet(ByteView frame) {
  EthernetHeader header;
  for (int tags = 0; frame.size() >= header.size; ++tags, header.size += vlan_tag_bytes) {
    if (tags == 1) header.vlan_tag = load_field<2>(frame, ethernet_header_bytes);
    header.type = load_field<2>(frame, header.size - 2);
    const bool tag = header.type == ethertype::vlan || header.type == ethertype::service_vlan;
    if (!tag || tags == 2) return header;
  }
  return std::nullopt;
}

/// DSCP and ECN from the first two bytes of an IPv4 header, an IPv6 header or a GRH.
inline std::uint8_t traffic_class(const EthernetHeader& header, ByteView frame) {
  const auto word = load_field<2>(frame, header.size);
  return static_cast<std::uint8_t>(header.type == ethertype::ipv4 ? word : word >> 4);
}

}  // namespace weir
