#include "weir/checkers/forwarding.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "weir/wire/big_endian.hpp"
#include "weir/wire/class_map.hpp"
#include "weir/wire/ethernet.hpp"
#include "weir/wire/random.hpp"

namespace weir {
namespace {

constexpr std::size_t lrh_size = 8;
constexpr std::size_t smallest_transport_packet = 24;  // LRH, BTH and ICRC
constexpr std::size_t grh_next_header_offset = 6, bth_fecn_offset = 4;
constexpr std::uint8_t next_header_bth = 0x1B, fecn_bit = 0x80;

constexpr std::size_t ipv4_size = 20, ipv4_checksum_offset = 10, ipv4_destination_offset = 16;
// A GRH has the layout of an IPv6 header.
constexpr std::size_t ipv6_size = 40, ipv6_destination_offset = 24, ipv6_length_offset = 4;
constexpr std::size_t untagged_size = 14, ipv4_protocol_offset = 9, word_modulus = 0xFFFF;
constexpr std::uint8_t protocol_udp = 17;

void add_fault(Decision& decision, DropReason fault) { decision.faults.set(index(fault)); }

/// The ECN bits within the second byte of the header.
std::uint8_t ecn_mask(const EcnField& field) { return field.ipv4 ? 0x03 : 0x30; }

Address ip_destination(ByteView header, bool ipv4) {
  if (ipv4) return Address::ipv4(load_field<4>(header, ipv4_destination_offset));
  Address address;
  std::ranges::copy(header.subspan(ipv6_destination_offset, address.bytes.size()),
                    address.bytes.begin());
  return address;
}

std::size_t ip_length(ByteView header, bool ipv4) {
  return ipv4 ? load_field<2>(header, 2) : ipv6_size + load_field<2>(header, ipv6_length_offset);
}

/// Whether the header at `start` has the right version, and a length that the frame bears out.
bool ip_header_fits(ByteView frame, std::size_t start, bool ipv4) {
  const ByteView header = frame.subspan(start);
  const std::size_t header_size = ipv4 ? (header[0] & 0x0F) * 4 : ipv6_size;
  const std::size_t length = ip_length(header, ipv4);
  return header[0] >> 4 == (ipv4 ? 4 : 6) && header_size >= ipv4_size && length >= header_size &&
         frame.size() == std::max(start + length, smallest_ethernet_frame);
}

/// Where an InfiniBand packet has its FECN bit; nothing if it has no BTH.
std::optional<std::uint8_t> find_fecn(ByteView packet) {
  const unsigned next_header = packet[1] & 3;
  const std::size_t offset = lrh_size + (next_header == 3 ? ipv6_size : 0) + bth_fecn_offset;
  if (next_header < 2 || offset >= packet.size()) return std::nullopt;
  if (next_header == 3 && packet[lrh_size + grh_next_header_offset] != next_header_bth) {
    return std::nullopt;
  }
  return static_cast<std::uint8_t>(offset);
}

bool equal_between(ByteView a, ByteView b, std::size_t from, std::size_t to) {
  return std::equal(a.data() + from, a.data() + to, b.data() + from);
}

bool is_marked_copy(ByteView in, const EcnField& field, ByteView out) {
  const std::size_t ecn = field.header + 1;
  if (out[ecn] != (in[ecn] | ecn_mask(field)) || !equal_between(in, out, 0, ecn)) return false;
  if (!field.ipv4) return equal_between(in, out, ecn + 1, in.size());

  // The header's one's-complement sum must stay what it was, even if it was wrong.
  const std::size_t checksum = field.header + ipv4_checksum_offset;
  const auto sum = [&](ByteView frame) {
    return (frame[ecn] + load_field<2>(frame, checksum)) % 0xFFFF;
  };
  return sum(in) == sum(out) && equal_between(in, out, ecn + 1, checksum) &&
         equal_between(in, out, checksum + 2, in.size());
}

}  // namespace

std::size_t stated_size(ByteView packet) {
  return packet.size() < 6 ? 0 : (load_field<2>(packet, 4) & 0x7FF) * 4;
}

std::size_t Forwarding::AddressHash::operator()(const Address& address) const {
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(address.bytes);
  return mix(halves[0] * golden_step + halves[1]);
}

Forwarding::Forwarding(const CheckedSwitch& checked)
    : switch_(checked), barred_(checked.ports() * checked.ports()) {
  const SwitchSettings& settings = checked.settings;
  for (const Route& route : settings.routes) {
    routes_[route.destination] = {{{Time::min(), route.ports}}, route.ports.size() <= 1};
  }
  for (const Reroute& reroute : settings.reroutes) {
    for (const Route& route : reroute.routes) {
      if (const auto entry = routes_.find(route.destination); entry != routes_.end())
        entry->second.fixed = false;
    }
  }
  for (std::size_t port = 0; port < checked.ports(); ++port) {
    all_ports_.push_back(PortId(port));
    if (settings.ports[port].floods) flooding_ports_.push_back(PortId(port));
    for (const PortId output : settings.ports[port].barred) {
      if (index(output) < checked.ports()) barred_[port * checked.ports() + index(output)] = true;
    }
  }
}

Decision Forwarding::decide(PortId input, const Frame& frame) const {
  const SwitchSettings& settings = switch_.settings;
  Decision decision;
  decision.in_lane = settings.classes.lane_of(settings.link, frame.bytes);
  if (switch_.infiniband()) {
    read_infiniband(input, frame.bytes, decision);
  } else {
    read_ethernet(input, frame.bytes, decision);
  }

  const auto is_output = [&](PortId port) { return !decision.multicast || port != input; };
  if (!decision.open && !decision.consumed && std::ranges::none_of(decision.ports, is_output))
    add_fault(decision, DropReason::no_route);
  if (frame.errored) add_fault(decision, DropReason::crc);
  if (frame.bytes.size() > settings.max_frame.count) add_fault(decision, DropReason::oversize);
  return decision;
}

void Forwarding::close(PortId input, ByteView frame, std::optional<PortId> output,
                       Decision& decision) const {
  decision.open = false;
  if (!output) return add_fault(decision, DropReason::no_route);
  decision.ports = {&all_ports_[index(*output)], 1};
  if (switch_.infiniband() && decision.in_lane != management_lane)
    map_vl(input, *output, frame, decision);
}

void Forwarding::trim(std::vector<std::uint8_t>& frame, Decision& decision) const {
  const TrimSettings& trim = switch_.settings.trim;
  frame.resize(trim.size.count);
  decision.out_lane = trim_lane();
  const std::span header = std::span(frame).subspan(decision.trimmable->header);
  const auto put = [&](std::size_t at, std::size_t word) {
    header[at] = static_cast<std::uint8_t>(word >> 8);
    header[at + 1] = static_cast<std::uint8_t>(word);
  };
  const auto word = [&](std::size_t at) -> std::size_t { return load_field<2>(header, at); };
  if (!decision.trimmable->ipv4) {
    put(0, (word(0) & 0xF03F) | std::size_t{trim.dscp} << 6);
    return put(ipv6_length_offset, header.size() - ipv6_size);
  }
  // The header's one's-complement sum stays what it was, even if it was wrong.
  const std::size_t before = word(0) + word(2) + word(ipv4_checksum_offset);
  put(0, (word(0) & 0xFF03) | std::size_t{trim.dscp} << 2);
  put(2, header.size());
  put(ipv4_checksum_offset, (before + 2 * word_modulus - word(0) - word(2)) % word_modulus);
}

void Forwarding::map_vl(PortId input, PortId output, ByteView frame, Decision& decision) const {
  const auto& special = switch_.settings.ports[index(input)].sl_to_vl;
  const auto row = special.find(output);
  const std::uint8_t vl =
      (row == special.end() ? switch_.settings.classes.sl_to_vl : row->second)[frame[1] >> 4];
  if (vl >= data_lanes) return add_fault(decision, DropReason::bad_lane);
  decision.out_lane = Lane{vl};
}

void Forwarding::read_infiniband(PortId input, ByteView frame, Decision& decision) const {
  if (frame.size() < lrh_size || stated_size(frame) != frame.size()) {
    return add_fault(decision, DropReason::malformed);
  }
  const bool has_grh = (frame[1] & 3) == 3;
  const unsigned version = frame[0] & 0x0F;
  decision.irregular =
      version != 0 || frame.size() < smallest_transport_packet + (has_grh ? ipv6_size : 0);
  look_up(input, Address::lid(load_field<2>(frame, 2)), decision);

  if (decision.in_lane == management_lane) {
    decision.out_lane = management_lane;
  } else if (decision.in_lane && switch_.lossless(input, *decision.in_lane)) {
    const bool own_row = decision.multicast || decision.ports.empty();
    if (!decision.open && !decision.consumed)
      map_vl(input, own_row ? input : decision.ports.front(), frame, decision);
    if (switch_.settings.ecn.enabled && frame.size() >= switch_.settings.fecn.min_packet.count) {
      decision.fecn_offset = find_fecn(frame);
    }
  } else {
    add_fault(decision, DropReason::bad_lane);
  }
}

void Forwarding::read_ethernet(PortId input, ByteView frame, Decision& decision) const {
  const std::optional<EthernetHeader> ethernet = decode_ethernet(frame);
  if (!ethernet) return add_fault(decision, DropReason::malformed);
  const bool ipv4 = ethernet->type == ethertype::ipv4;
  const bool ip = ipv4 || ethernet->type == ethertype::ipv6 || ethernet->type == ethertype::roce_v1;
  const std::size_t start = ethernet->size;
  const std::size_t header_size = ipv4 ? ipv4_size : ipv6_size;
  if (!decision.in_lane || frame.size() < start + (ip ? header_size : 0)) {
    return add_fault(decision, DropReason::malformed);
  }
  decision.out_lane = *decision.in_lane;
  decision.irregular = frame.size() < smallest_ethernet_frame;

  if (!ip) {
    decision.multicast = (frame[0] & 1) != 0;
    if (decision.multicast) decision.ports = flooding_ports_;
    return;
  }
  const ByteView header = frame.subspan(start);
  look_up(input, ip_destination(header, ipv4), decision);
  decision.irregular |= !ip_header_fits(frame, start, ipv4);

  const EcnField field{.header = start, .ipv4 = ipv4};
  const bool ect = std::has_single_bit(static_cast<unsigned>(header[1] & ecn_mask(field)));
  if (ect && switch_.settings.ecn.enabled) decision.markable = field;

  const SwitchSettings& settings = switch_.settings;
  if (!settings.trim.enabled || decision.routes == nullptr ||
      switch_.lossless(input, decision.out_lane))
    return;
  const bool udp = ethernet->type != ethertype::roce_v1 &&
                   header[ipv4 ? ipv4_protocol_offset : grh_next_header_offset] == protocol_udp;
  const bool by_pcp = settings.classes.trust == Trust::pcp && start > untagged_size;
  if (!udp || by_pcp || start + ip_length(header, ipv4) <= settings.trim.size.count) return;
  decision.trimmable = field;
  decision.open = true;
  decision.ports = {};
}

void Forwarding::look_up(PortId input, const Address& destination, Decision& decision) const {
  decision.multicast = destination.multicast();
  const ReductionSettings& own = switch_.settings.reduction;
  decision.consumed = !own.groups.empty() && destination == own.address;
  if (decision.consumed) return;
  const auto found = routes_.find(destination);
  if (found == routes_.end()) {
    if (decision.multicast) decision.ports = flooding_ports_;
    return;
  }
  const Entry& entry = found->second;
  const std::vector<PortId>& ports = entry.history.back().ports;
  if (!decision.multicast) {
    decision.routes = &entry.history;
    decision.open = !entry.fixed;
    if (decision.open || ports.empty() || barred(input, ports.front())) return;
  }
  decision.ports = ports;
}

Likeness Forwarding::compare(ByteView in, const Decision& decision, ByteView out) const {
  if (in.size() != out.size() || in.empty()) return Likeness::different;
  if (switch_.infiniband()) {
    const auto vl = decision.out_lane == management_lane
                        ? management_vl
                        : static_cast<std::uint8_t>(decision.out_lane);
    // A packet with a fault has no right VL, and must be recognised on any.
    if ((out[0] >> 4 != vl && decision.faults.none()) || (out[0] & 0x0F) != (in[0] & 0x0F)) {
      return Likeness::different;
    }
    if (equal_between(in, out, 1, in.size())) return Likeness::same;
    const std::optional<std::uint8_t> at = decision.fecn_offset;
    const bool marked = at && out[*at] == (in[*at] | fecn_bit) && equal_between(in, out, 1, *at) &&
                        equal_between(in, out, *at + 1, in.size());
    return marked ? Likeness::marked : Likeness::different;
  }
  if (equal_between(in, out, 0, in.size())) return Likeness::same;
  const bool marked = decision.markable && is_marked_copy(in, *decision.markable, out);
  return marked ? Likeness::marked : Likeness::different;
}

}  // namespace weir
