#include "weir/trace/mirrors.hpp"

#include <algorithm>
#include <bit>

#include "weir/wire/ethernet.hpp"

namespace weir {
namespace {

/// The GRE header and what follows, up to where the IP header says that it ends. Empty if there is
/// none.
ByteView gre_packet(ByteView frame) {
  constexpr std::size_t ipv4_bytes = 20, ipv6_bytes = 40;
  constexpr std::uint8_t next_is_gre = 47;
  constexpr std::uint16_t fragment_offset = 0x1FFF;
  const auto ethernet = decode_ethernet(frame);
  const ByteView ip = frame.subspan(ethernet ? ethernet->size : frame.size());
  if (!ethernet || ip.size() < ipv4_bytes) return {};
  std::size_t start = 0, end = 0;
  if (ethernet->type == ethertype::ipv4 && ip[9] == next_is_gre &&
      (load_field<2>(ip, 6) & fragment_offset) == 0) {
    start = 4 * (ip[0] & 0xFU);
    end = load_field<2>(ip, 2);
  } else if (ethernet->type == ethertype::ipv6 && ip[6] == next_is_gre) {
    start = ipv6_bytes;
    end = start + load_field<2>(ip, 4);
  }
  end = std::min(end, ip.size());
  return start < ipv4_bytes || start > end ? ByteView{} : ip.subspan(start, end - start);
}

}  // namespace

std::optional<Mirrored> find_mirrored(ByteView frame) {
  // RFC 2890, and draft-foschiano-erspan.
  constexpr unsigned has_checksum = 0x80, has_key = 0x20, has_sequence = 0x10;
  constexpr std::uint16_t bridged_ethernet = 0x6558, erspan_1_or_2 = 0x88BE, erspan_3 = 0x22EB;
  constexpr std::size_t word = 4, erspan_2_bytes = 8, erspan_3_bytes = 12, platform_bytes = 8;
  constexpr unsigned holds_ethernet = 0, holds_ip = 2;

  const ByteView gre = gre_packet(frame);
  if (gre.size() < word) return std::nullopt;
  const unsigned flags = gre[0], protocol = load_field<2>(gre, 2);
  std::size_t start = word * (1 + std::popcount(flags & (has_checksum | has_key | has_sequence)));
  unsigned holds = holds_ethernet;
  if (protocol == erspan_1_or_2) {
    // Type I has neither a sequence number nor a header of its own.
    if ((flags & has_sequence) != 0) start += erspan_2_bytes;
  } else if (protocol == erspan_3 && gre.size() >= start + erspan_3_bytes) {
    const unsigned last = load_field<2>(gre, start + erspan_3_bytes - 2);
    holds = last >> 10 & 0x1F;
    start += erspan_3_bytes + ((last & 1) != 0 ? platform_bytes : 0);
  } else if (protocol != bridged_ethernet || (flags & has_key) != 0) {
    // With a key it is NVGRE, whose tenants may share addresses.
    return std::nullopt;
  }
  if (start > gre.size() || (holds != holds_ethernet && holds != holds_ip)) return std::nullopt;
  return Mirrored{gre.subspan(start), holds == holds_ip};
}

}  // namespace weir
