// What one or more captures of the same run hold, merged and ready to replay.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weir/wire/address.hpp"
#include "weir/wire/frame.hpp"
#include "weir/wire/operation.hpp"
#include "weir/wire/units.hpp"

namespace weir {

/// An RDMA packet, management datagrams included.
struct TracePacket {
  /// From the trace's first RDMA packet.
  Time time{};
  HostId source{};
  /// Nothing for multicast.
  std::optional<HostId> destination;
  /// The frame as it was on a MAC, as far as it was captured.
  std::vector<std::uint8_t> bytes;
  /// Its size on the MAC by its headers. Replay pads `bytes` with zeros to this.
  std::size_t size = 0;
};

/// The requests from one host to one queue pair, or to a multicast group.
struct TraceFlow {
  HostId source{};
  std::optional<HostId> destination;
  Service service = Service::rc;
  /// The index of its first packet, whose headers give the flow's priority.
  std::size_t first_packet = 0;
};

/// A send-queue work request. Its moments are indices into `Trace::packets`, which order them
/// even where timestamps tie.
struct TraceMessage {
  std::size_t flow = 0;
  Verb verb = Verb::write;
  /// Payload; zero for an atomic.
  Bytes size;
  /// Its first packet.
  std::size_t posted = 0;
  /// Its last request packet, if that was captured.
  std::optional<std::size_t> landed;
  /// The ACK or last response that covered it, if that was captured. UC and UD: its last packet.
  std::optional<std::size_t> completed;
};

/// What was found in the files, and what is wrong with it.
struct TraceFindings {
  /// Frames in the files that are not RDMA.
  std::uint64_t other_frames = 0;
  /// Copies of a packet that another file, or a mirror port, also holds.
  std::uint64_t duplicates = 0;
  std::uint64_t management_packets = 0;
  std::uint64_t cut_frames = 0;
  /// Whole frames only.
  std::uint64_t icrc_bad = 0;
  std::uint64_t unknown_opcodes = 0;
  std::uint64_t psn_gaps = 0;
  std::uint64_t orphan_acks = 0;
  std::uint64_t retransmissions = 0;
  /// Messages in `Trace::messages` that lacked packets, and were sized from what is there.
  std::uint64_t repaired_messages = 0;
  /// Packets that belong to no message, so that only wire mode replays them.
  std::uint64_t skipped_packets = 0;
};

struct Trace {
  LinkType link = LinkType::roce;
  /// That of most packets.
  Encapsulation encapsulation = Encapsulation::roce_v2_ipv4;
  /// The smallest legal MTU that fits the packets, if any message had several; at least 1024
  /// otherwise.
  Bytes mtu{1024};
  /// Sorted; a host's number is its place here.
  std::vector<Address> hosts;
  /// In time order.
  std::vector<TracePacket> packets;
  std::vector<TraceFlow> flows;
  /// In order of `posted`.
  std::vector<TraceMessage> messages;
  TraceFindings findings;
  /// For standard error, a line each.
  std::vector<std::string> warnings;
};

struct CaptureSource {
  /// A path, unless `contents` is given.
  std::string name;
  std::optional<ByteView> contents;
};

/// Throws InputError if a file cannot be read. A file with no RDMA in it gives an empty trace.
Trace load_trace(const std::vector<CaptureSource>& sources);

}  // namespace weir
