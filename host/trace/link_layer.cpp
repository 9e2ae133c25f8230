#include "weir/trace/link_layer.hpp"

#include <pcap/dlt.h>

#include <ratio>

#include "weir/trace/erf.hpp"
#include "weir/trace/mirrors.hpp"
#include "weir/wire/ethernet.hpp"

namespace weir {
namespace {

using Scratch = std::vector<std::uint8_t>;

template <LinkType Link>
CapturedFrame from_plain(ByteView record, Scratch& /*scratch*/) {
  return {.link = Link, .bytes = record};
}

/// Nothing forwards by MAC address, so any two unicast addresses will do.
CapturedFrame with_ethernet_header(std::uint16_t type, ByteView payload, Scratch& scratch) {
  scratch.resize(ethernet_header_bytes);
  store_field<6>(scratch, 0, 0x0200'0000'0002);
  store_field<6>(scratch, 6, 0x0200'0000'0001);
  store_field<2>(scratch, ethertype_offset, type);
  scratch.insert(scratch.end(), payload.begin(), payload.end());
  return {.bytes = scratch};
}

template <std::size_t HeaderBytes, std::size_t TypeOffset>
CapturedFrame from_cooked(ByteView record, Scratch& scratch) {
  if (record.size() < HeaderBytes) return {};
  return with_ethernet_header(load_field<2>(record, TypeOffset), record.subspan(HeaderBytes),
                              scratch);
}

CapturedFrame from_ip(ByteView record, Scratch& scratch) {
  if (record.empty()) return {};
  return with_ethernet_header(record[0] >> 4 == 6 ? ethertype::ipv6 : ethertype::ipv4, record,
                              scratch);
}

std::optional<std::int64_t> erf_timestamp(ByteView record) {
  std::uint64_t stamp = 0;
  for (std::size_t i = 0; i < erf::timestamp_bytes; ++i) stamp |= std::uint64_t{record[i]} << 8 * i;
  if (stamp == 0) return std::nullopt;
  return static_cast<std::int64_t>((__uint128_t{stamp} * std::nano::den + (1U << 31)) >> 32);
}

CapturedFrame from_erf(ByteView record, Scratch& /*scratch*/) {
  if (record.size() < erf::header_bytes) return {};
  std::size_t start = erf::header_bytes;
  for (std::uint8_t flag = record[erf::type_offset]; (flag & erf::more_headers) != 0;
       start += erf::extension_bytes) {
    if (start >= record.size()) return {};
    flag = record[start];
  }
  const std::uint8_t type = record[erf::type_offset] & ~erf::more_headers;
  const bool ethernet = erf::is_ethernet(type);
  if (!ethernet && type != erf::infiniband && type != erf::infiniband_link) return {};
  if (ethernet) start += erf::ethernet_pad_bytes;
  if (start > record.size()) return {};
  return {.link = ethernet ? LinkType::roce : LinkType::infiniband,
          .bytes = record.subspan(start),
          .link_packet = type == erf::infiniband_link,
          .timestamp = erf_timestamp(record)};
}

/// Switches older than 802.1ad mark a service tag with 0x9100.
ByteView with_standard_tags(ByteView frame, Scratch& scratch) {
  constexpr std::uint16_t old_service_vlan = 0x9100;
  // The header ends at such a tag, so each turn finds the next.
  for (auto header = decode_ethernet(frame); header && header->type == old_service_vlan;
       header = decode_ethernet(frame)) {
    scratch = Scratch{frame.begin(), frame.end()};
    store_field<2>(scratch, header->size - 2, ethertype::service_vlan);
    frame = scratch;
  }
  return frame;
}

}  // namespace

Unwrapper unwrapper_for(int link_type) {
  switch (link_type) {
    case DLT_EN10MB: return from_plain<LinkType::roce>;
    case DLT_INFINIBAND: return from_plain<LinkType::infiniband>;
    case DLT_ERF: return from_erf;
    case DLT_LINUX_SLL: return from_cooked<16, 14>;
    case DLT_LINUX_SLL2: return from_cooked<20, 0>;
    case DLT_RAW:
    case DLT_IPV4:
    case DLT_IPV6: return from_ip;
    default: return nullptr;
  }
}

CapturedFrame as_first_sent(CapturedFrame frame, Scratch& scratch) {
  if (frame.link != LinkType::roce) return frame;
  frame.bytes = with_standard_tags(frame.bytes, scratch);
  const auto mirrored = find_mirrored(frame.bytes);
  if (!mirrored) return frame;
  frame.bytes = mirrored->bytes;
  if (mirrored->bare_ip) {
    frame.bytes = from_ip(Scratch{frame.bytes.begin(), frame.bytes.end()}, scratch).bytes;
  }
  frame.bytes = with_standard_tags(frame.bytes, scratch);
  return frame;
}

}  // namespace weir
