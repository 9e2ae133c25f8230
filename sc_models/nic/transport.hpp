// What the two halves of a queue pair have in common.
#pragma once

#include <chrono>
#include <cstdint>

#include "weir/nic/completion_queue.hpp"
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
};

/// What all the queue pairs of a NIC share.
struct TransportContext {
  TransportSettings settings;
  MemoryMap memory;
  CompletionQueue completions;
  NicCounters counters;
};

struct QpIdentity {
  Qpn number{};
  Service service = Service::rc;
  QpListener* listener = nullptr;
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

/// The READs and atomics that may be outstanding, and so the atomic results that must be saved.
inline constexpr std::uint64_t max_fetches = 4096;
inline constexpr std::uint64_t atomic_size = 8;

/// The first byte of an AETH.
namespace syndrome {

inline constexpr std::uint8_t kind_mask = 0x60, value_mask = 0x1F;
/// With no word on receive credits.
inline constexpr std::uint8_t ack = 0x1F;
inline constexpr std::uint8_t rnr = 0x20;
inline constexpr std::uint8_t sequence_error = 0x60, invalid_request = 0x61, access_error = 0x62;

constexpr bool is_ack(std::uint8_t value) { return (value & kind_mask) == 0; }
constexpr bool is_rnr(std::uint8_t value) { return (value & kind_mask) == rnr; }

/// Codes 1, 2, 3, 4, 5, 6 ... stand for 10, 20, 30, 40, 60, 80 ... us, and 0 comes after 31.
constexpr Time rnr_wait(std::uint8_t value) {
  const unsigned code = (value & value_mask) == 0 ? 32 : value & value_mask;
  return std::chrono::microseconds{10} * (code == 1 ? 1 : (2 + code % 2) << (code / 2 - 1));
}

}  // namespace syndrome

struct Incoming {
  const Transport& header;
  const OpcodeInfo& info;
  ByteView payload;
};

/// A packet whose payload is still in memory.
struct Outgoing {
  Transport header;
  Extent payload;
  Address destination;
};

}  // namespace weir
