// What the two halves of a queue pair have in common.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>

#include "weir/nic/host_port.hpp"
#include "weir/nic/memory_map.hpp"
#include "weir/nic/settings.hpp"
#include "weir/wire/packet.hpp"

namespace weir {

struct NicCounters {
  /// Packets sent more than once.
  std::uint64_t retransmits = 0;
  std::uint64_t timeouts = 0;
  std::uint64_t naks_sent = 0;
  /// Arrivals that did not decode or had a bad ICRC, though their link CRC was good.
  std::uint64_t malformed = 0;
  /// Sound packets that were for no queue pair here.
  std::uint64_t unclaimed = 0;
  /// Arrivals that a switch had cut short.
  std::uint64_t trimmed = 0;
  /// Arrivals that had to wait for an earlier packet, and the most payload that waited at once.
  std::uint64_t reordered = 0, reorder_peak_bytes = 0;
};

/// What all the queue pairs of a NIC share.
struct TransportContext {
  HostPort& host;
  MemoryMap memory;
  NicCounters counters;
  Rate link_rate;
  Time link_delay{};
  /// The payload in all its reorder buffers.
  std::uint64_t held_bytes = 0;
};

struct QpContext {
  TransportContext& nic;
  Qpn number{};
  std::uint32_t epoch = 0;
  QpSettings settings;
  /// With the NIC's in place of none.
  TransportSettings transport;
  /// RC and UC, once it may receive.
  std::optional<QpAddress> peer;

  bool reliable() const { return settings.service == Service::rc; }
  bool selective() const {
    return reliable() && transport.retransmission == Retransmission::selective;
  }
  /// Whether a packet that comes early waits for its turn. Datagrams have no order to keep.
  bool reorders() const {
    return settings.service != Service::ud &&
           (transport.out_of_order || transport.retransmission == Retransmission::selective);
  }
  void tell(Notice notice) const {
    notice.completion.qp = number;
    notice.epoch = epoch;
    nic.host.notify(notice);
  }
  void tell(QpEvent event) const { tell({.kind = Notice::Kind::qp_event, .event = event}); }
  /// Has `bytes` written from `offset` of `buffer`.
  void write(const Gather& buffer, std::uint64_t offset, ByteView bytes) const {
    for (const Extent& extent : buffer.extents()) {
      const std::uint64_t skipped = std::min(offset, extent.size);
      offset -= skipped;
      const Extent part = extent.part(skipped, bytes.size());
      if (part.size != 0) nic.host.write(part, bytes.first(part.size));
      bytes = bytes.subspan(part.size);
    }
  }
};

/// A PSN that never wraps, counted from the connection's first.
using Sequence = std::int64_t;

/// The sequence number nearest to `near` that has this `psn`.
constexpr Sequence unwrap(Psn psn, Psn first, Sequence near) {
  return near + (psn - (first + near));
}

/// The PSNs that a message takes.
constexpr Sequence packets_for(std::uint64_t size, Bytes mtu) {
  return size <= mtu.count ? 1 : static_cast<Sequence>(divide_up(size, mtu.count));
}

/// Whether the answer carries data, so that no ACK can stand in for it.
constexpr bool is_fetch(Verb verb) { return verb == Verb::read || is_atomic(verb); }

inline constexpr std::uint64_t atomic_size = 8;

/// The first byte of an AETH.
namespace syndrome {

inline constexpr std::uint8_t kind_mask = 0x60, value_mask = 0x1F;
/// With no word on receive credits.
inline constexpr std::uint8_t ack = 0x1F;
inline constexpr std::uint8_t rnr = 0x20;
inline constexpr std::uint8_t sequence_error = 0x60, invalid_request = 0x61, access_error = 0x62,
                              operation_error = 0x63;
/// A NAK code that InfiniBand reserves: this one packet came trimmed. It acknowledges nothing.
inline constexpr std::uint8_t trimmed = 0x7F;

constexpr bool is_ack(std::uint8_t value) { return (value & kind_mask) == 0; }
constexpr bool is_rnr(std::uint8_t value) { return (value & kind_mask) == rnr; }

/// Codes 1, 2, 3, 4, 5, 6 ... stand for 10, 20, 30, 40, 60, 80 ... us, and 0 comes after 31.
constexpr Time rnr_wait(std::uint8_t value) {
  const unsigned code = (value & value_mask) == 0 ? 32 : value & value_mask;
  return std::chrono::microseconds{10} * (code == 1 ? 1 : (2 + code % 2) << (code / 2 - 1));
}

}  // namespace syndrome

struct Incoming {
  const Envelope& envelope;
  const Transport& header;
  const OpcodeInfo& info;
  ByteView payload;
  /// The GRH or IP header, if it has one.
  ByteView network_header;
  Priority priority{};
};

/// A packet whose payload is still in memory.
struct Outgoing {
  Transport header;
  Gather payload;
  Address destination;
};

}  // namespace weir
