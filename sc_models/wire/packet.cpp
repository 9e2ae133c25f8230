#include "weir/wire/packet.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "weir/wire/big_endian.hpp"
#include "weir/wire/crc.hpp"
#include "weir/wire/envelope.hpp"
#include "weir/wire/ethernet.hpp"
#include "weir/wire/flow_control.hpp"

namespace weir {
namespace {

using Span = std::span<std::uint8_t>;

constexpr std::size_t longest_extensions = 28;  // AtomicETH
constexpr std::size_t longest_envelope = 68;    // IPv4 with options, and UDP
constexpr std::size_t bth_marks_offset = 4;     // the byte with FECN and BECN

/// Calls `field(width, member)` for each field of the extension headers, in their order on the
/// wire, so that sizing, encoding and decoding share one description.
template <typename AnyTransport, typename Visitor>
void for_each_extension_field(const OpcodeInfo& info, AnyTransport& transport, Visitor field) {
  constexpr std::integral_constant<std::size_t, 1> byte;
  constexpr std::integral_constant<std::size_t, 3> three_bytes;
  constexpr std::integral_constant<std::size_t, 4> word;
  constexpr std::integral_constant<std::size_t, 8> long_word;
  if (info.deth) {
    std::uint8_t reserved = 0;
    field(word, transport.queue_key);
    field(byte, reserved);
    field(three_bytes, transport.source_qp);
  }
  if (info.reth || info.atomic_eth) {
    field(long_word, transport.address);
    field(word, transport.remote_key);
  }
  if (info.reth) field(word, transport.length);
  if (info.atomic_eth) {
    field(long_word, transport.swap_or_add);
    field(long_word, transport.compare);
  }
  if (info.aeth) {
    field(byte, transport.syndrome);
    field(three_bytes, transport.msn);
  }
  if (info.atomic_ack_eth) field(long_word, transport.original);
  if (info.immediate || info.ieth) field(word, transport.immediate);
}

/// Returns their size.
std::size_t decode_extensions(const OpcodeInfo& info, ByteView bytes, Transport& transport) {
  std::array<std::uint8_t, longest_extensions> padded{};
  if (bytes.size() < padded.size()) {
    std::ranges::copy(bytes, padded.begin());
    bytes = padded;
  }
  std::size_t offset = 0;
  for_each_extension_field(info, transport, [&]<typename Field>(auto width, Field& value) {
    value = static_cast<Field>(load_field<width>(bytes, offset));
    offset += width;
  });
  return offset;
}

std::size_t pad_count(std::size_t payload_size) { return (4 - payload_size % 4) % 4; }

Packet lay_out(const Envelope& envelope, const Transport& transport, std::size_t payload_size) {
  Packet packet{.envelope = envelope, .transport = transport, .payload_size = payload_size};
  place_envelope(packet);
  packet.payload_offset = packet.transport_offset + bth_bytes;
  if (const auto& info = describe(transport.opcode)) {
    for_each_extension_field(*info, transport,
                             [&](auto width, auto) { packet.payload_offset += width; });
  }
  packet.length = packet.payload_offset + payload_size + pad_count(payload_size) + icrc_bytes;
  return packet;
}

void encode_transport(const Transport& transport, std::size_t pad, Span bytes) {
  // Adapters set MigReq, "migrated", on a connection without an alternate path.
  const bool migrated =
      transport.opcode != Opcode::cnp && transport.opcode != Opcode::infiniband_cnp;
  bytes[0] = index(transport.opcode);
  bytes[1] = transport.solicited << 7 | migrated << 6 | pad << 4;
  store_field<2>(bytes, 2, transport.partition_key);
  bytes[bth_marks_offset] = transport.fecn << 7 | transport.becn << 6;
  store_field<3>(bytes, 5, index(transport.destination_qp));
  bytes[8] = transport.ack_request << 7;
  store_field<3>(bytes, 9, transport.psn.value());
  if (const auto& info = describe(transport.opcode)) {
    std::size_t offset = bth_bytes;
    for_each_extension_field(*info, transport, [&](auto width, auto value) {
      store_field<width>(bytes, offset, static_cast<std::uint64_t>(value));
      offset += width;
    });
  }
}

/// The ICRC's bytes as they stand on the wire.
std::array<std::uint8_t, icrc_bytes> icrc(const Packet& packet, ByteView frame) {
  // RoCE has ones in place of the LRH.
  constexpr std::size_t absent_lrh = 8;
  const std::size_t lead =
      packet.envelope.encapsulation == Encapsulation::infiniband ? 0 : absent_lrh;
  const std::size_t rest = packet.transport_offset + bth_bytes;
  const std::size_t size = rest - packet.network_offset;

  std::array<std::uint8_t, absent_lrh + longest_envelope + bth_bytes> masked;
  std::fill_n(masked.begin(), absent_lrh, 0xFF);
  const Span headers = Span{masked}.subspan(lead, size);
  std::copy_n(&frame[packet.network_offset], size, headers.begin());
  mask_envelope(packet, headers);
  headers[size - bth_bytes + bth_marks_offset] = 0xFF;

  const std::uint32_t crc = crc32(frame.subspan(rest, packet.length - icrc_bytes - rest),
                                  crc32(ByteView{masked}.first(lead + size)));
  const auto byte = [crc](int i) { return static_cast<std::uint8_t>(crc >> 8 * i); };
  return {byte(0), byte(1), byte(2), byte(3)};
}

bool decode_into(LinkType link, ByteView frame, Packet& packet) {
  if (!decode_envelope(link, frame, packet)) return false;
  const ByteView bth = frame.subspan(packet.transport_offset);
  if (bth.size() < bth_bytes) return false;

  Transport& transport = packet.transport;
  transport.opcode = Opcode{bth[0]};
  transport.solicited = (bth[1] & 0x80) != 0;
  transport.partition_key = load_field<2>(bth, 2);
  transport.fecn = (bth[bth_marks_offset] & 0x80) != 0;
  transport.becn = (bth[bth_marks_offset] & 0x40) != 0;
  transport.destination_qp = Qpn{load_field<3>(bth, 5)};
  transport.ack_request = (bth[8] & 0x80) != 0;
  transport.psn = Psn{load_field<3>(bth, 9)};

  packet.payload_offset = packet.transport_offset + bth_bytes;
  std::size_t trailer = icrc_bytes;
  if (const auto& info = describe(transport.opcode)) {
    packet.payload_offset += decode_extensions(*info, bth.subspan(bth_bytes), transport);
    trailer += bth[1] >> 4 & 3;
  }
  if (packet.length < packet.payload_offset + trailer) return false;
  packet.payload_size = packet.length - packet.payload_offset - trailer;
  return true;
}

}  // namespace

std::optional<Packet> decode(LinkType link, ByteView frame) {
  // It is large, so it is filled in where it is returned.
  std::optional<Packet> packet{std::in_place};
  if (!decode_into(link, frame, *packet)) packet.reset();
  return packet;
}

std::size_t frame_size(const Packet& packet) {
  return packet.envelope.encapsulation == Encapsulation::infiniband
             ? packet.length
             : std::max(packet.length, smallest_ethernet_frame);
}

std::size_t encoded_size(const Envelope& envelope, Opcode opcode, std::size_t payload_size) {
  return frame_size(lay_out(envelope, {.opcode = opcode}, payload_size));
}

Packet encode(const Envelope& envelope, const Transport& transport, std::size_t payload_size,
              std::vector<std::uint8_t>& frame) {
  Packet packet = lay_out(envelope, transport, payload_size);
  frame.resize(frame_size(packet));
  const Span bytes{frame};
  std::ranges::fill(bytes.first(packet.transport_offset), 0);
  std::ranges::fill(bytes.subspan(packet.payload_offset + payload_size), 0);
  encode_envelope(packet, bytes);
  encode_transport(transport, pad_count(payload_size), bytes.subspan(packet.transport_offset));
  return packet;
}

void seal(const Packet& packet, Span frame) {
  std::ranges::copy(icrc(packet, frame), &frame[packet.length - icrc_bytes]);
}

bool icrc_good(const Packet& packet, ByteView frame) {
  return std::ranges::equal(icrc(packet, frame),
                            frame.subspan(packet.length - icrc_bytes, icrc_bytes));
}

std::string describe(LinkType link, ByteView frame) {
  if (const auto packet = decode(link, frame)) {
    return fmt::format("{} {} > {} QP {} PSN {}", name(packet->transport.opcode),
                       packet->envelope.source.text(), packet->envelope.destination.text(),
                       index(packet->transport.destination_qp), packet->transport.psn.value());
  }
  if (const auto pause = link == LinkType::roce ? decode_pause_request(frame) : std::nullopt) {
    return fmt::format("PFC frame for priorities {:#04x}", pause->priorities);
  }
  return fmt::format("non-RDMA frame of {} bytes", frame.size());
}

}  // namespace weir
