#include "weir/trace/other_frames.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "weir/wire/ethernet.hpp"
#include "weir/wire/packet.hpp"

namespace weir {
namespace {

std::string cut_before_bth(ByteView frame) {
  return fmt::format("cut to {} bytes (raise the snap length)", frame.size());
}

std::string kind_of_ip(ByteView frame, const EthernetHeader& ethernet) {
  constexpr std::size_t ipv4_bytes = 20, ipv6_bytes = 40;
  constexpr unsigned tcp = 6, udp = 17, gre = 47, gre_key = 0x20, fragment_bits = 0x3FFF;
  const ByteView ip = frame.subspan(ethernet.size);
  if (ip.size() < ipv4_bytes) return cut_before_bth(frame);
  const bool v4 = ethernet.type == ethertype::ipv4;
  const unsigned protocol = ip[v4 ? 9 : 6];
  if (protocol == tcp) return "of TCP";
  if (protocol != udp && protocol != gre) return fmt::format("of IP protocol {}", protocol);
  if (v4 && (load_field<2>(ip, 6) & fragment_bits) != 0) return "of fragmented IP";

  const std::size_t start = v4 ? 4 * (ip[0] & 0xFU) : ipv6_bytes;
  if (ip.size() < start + 4) return cut_before_bth(frame);
  const unsigned port_or_type = load_field<2>(ip, start + 2);
  if (protocol == udp) return fmt::format("to UDP port {}", port_or_type);
  return fmt::format("of GRE type 0x{:04X}{}", port_or_type,
                     (ip[start] & gre_key) != 0 ? " with a key" : "");
}

/// Whether more of the frame would have made it a packet.
bool ends_too_soon(const CapturedFrame& frame) {
  constexpr std::size_t longer_than_any_headers = 256;
  std::vector<std::uint8_t> longer(frame.bytes.begin(), frame.bytes.end());
  longer.resize(longer.size() + longer_than_any_headers);
  return !decode(frame.link, frame.bytes) && decode(frame.link, longer);
}

}  // namespace

bool is_link_pause(ByteView frame) {
  constexpr unsigned pause_opcode = 1;
  return frame.size() >= ethernet_header_bytes + 2 &&
         load_field<2>(frame, ethertype_offset) == ethertype::mac_control &&
         load_field<2>(frame, ethernet_header_bytes) == pause_opcode;
}

std::string kind_of_frame(const CapturedFrame& frame) {
  constexpr unsigned longest_length_field = 1500;
  if (frame.link_packet) return "of InfiniBand flow control";
  if (frame.bytes.empty()) return "of neither Ethernet nor InfiniBand";
  if (claims_rdma(frame.link, frame.bytes)) {
    return ends_too_soon(frame) ? cut_before_bth(frame.bytes) : "of RDMA with unusable headers";
  }
  if (frame.link == LinkType::infiniband) return "of raw InfiniBand";
  const auto ethernet = decode_ethernet(frame.bytes);
  if (!ethernet) return cut_before_bth(frame.bytes);
  switch (ethernet->type) {
    case ethertype::ipv4:
    case ethertype::ipv6: return kind_of_ip(frame.bytes, *ethernet);
    case ethertype::vlan:
    case ethertype::service_vlan: return "under more than two VLAN tags";
    case ethertype::mac_control: return "of Ethernet flow control";
    default: break;
  }
  if (ethernet->type <= longest_length_field) return "of 802.2 LLC";
  return fmt::format("of EtherType 0x{:04X}", ethernet->type);
}

std::string commonest_kinds(const FrameKinds& kinds) {
  constexpr std::size_t most = 3;
  using Kind = std::pair<std::string, std::uint64_t>;
  std::vector<Kind> sorted(kinds.begin(), kinds.end());
  std::ranges::stable_sort(sorted, std::greater{}, &Kind::second);
  std::string text;
  for (std::size_t i = 0; i < std::min(sorted.size(), most); ++i) {
    text += fmt::format("{}{} {}", i > 0 ? ", " : "", sorted[i].second, sorted[i].first);
  }
  return sorted.size() > most ? text + ", and others" : text;
}

}  // namespace weir
