// The RDMA packets of one capture file, before they are merged with others.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "weir/trace/capture_stream.hpp"
#include "weir/trace/other_frames.hpp"
#include "weir/trace/trace.hpp"
#include "weir/wire/packet.hpp"

namespace weir {

/// Nanoseconds since 1970, wide enough for whatever a file claims.
using Timestamp = __int128_t;

struct Record {
  Time time{};
  /// When a capture at its destination saw it, if that copy gave way to this one.
  std::optional<Time> arrival;
  /// Without FCS or VCRC.
  std::vector<std::uint8_t> bytes;
  Packet packet;
  /// Equal in all copies of a packet, wherever they were captured.
  std::uint64_t identity = 0;

  const Address& source() const { return packet.envelope.source; }
  const Address& destination() const { return packet.envelope.destination; }
  const Transport& transport() const { return packet.transport; }
  /// Requires a known opcode.
  OpcodeInfo info() const { return describe(transport().opcode).value_or(OpcodeInfo{}); }
  bool cut() const { return bytes.size() < packet.length; }
  /// Whether it has a RETH that was captured whole.
  bool has_length() const { return info().reth && bytes.size() >= packet.payload_offset; }
  bool response() const { return info().role != Role::request && info().role != Role::cnp; }
  bool management() const {
    return info().service == Service::ud && index(transport().destination_qp) <= 1;
  }
  /// InfiniBand's own CNP has the opcode before that of RoCEv2.
  bool cnp() const { return (index(transport().opcode) | 1) == index(Opcode::cnp); }
};

struct Capture {
  TraceFile file;
  /// The timestamp that the records' times count from.
  Timestamp epoch = 0;
  /// In the file's order.
  std::vector<Record> records;
  std::uint64_t other_frames = 0, unreadable_frames = 0, pause_frames = 0, credit_packets = 0;
  std::uint64_t link_pauses = 0;
  /// Of the frames before the first record.
  FrameKinds kinds;
};

/// Throws InputError unless `source` is a capture of a link type that can carry RDMA.
Capture read_capture(const CaptureSource& source, InputStream stream);

/// `span` as a Time. Throws InputError, which blames `subject`, if it exceeds `longest_trace`.
Time checked_span(Timestamp span, const std::string& subject);

}  // namespace weir
