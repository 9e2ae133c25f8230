// What one or more captures of the same run hold, merged and ready to replay.
#pragma once

#include <chrono>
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
  /// How much later a capture at its destination saw it; zero without one.
  Time flight{};

  Time arrival() const { return time + flight; }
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
  /// Runs of PSNs that were never captured and that no NAK asked for: the sniffer's loss.
  std::uint64_t psn_gaps = 0;
  /// ACKs and other responses to requests that were not captured.
  std::uint64_t orphan_acks = 0;
  /// Request packets that were sent again.
  std::uint64_t retransmissions = 0;
  /// Messages in `Trace::messages` that lacked packets, and were sized from what is there.
  std::uint64_t repaired_messages = 0;
  /// Packets that belong to no message, so that only wire mode replays them.
  std::uint64_t skipped_packets = 0;
  /// Frames that announce a BTH but end before its end, or whose headers contradict each other.
  std::uint64_t unreadable_frames = 0;
  /// The PSNs in `psn_gaps`.
  std::uint64_t missing_packets = 0;
  /// PSN sequence errors, which show the fabric's loss; receiver-not-ready and fatal NAKs.
  std::uint64_t sequence_naks = 0, other_naks = 0;
  /// Request packets first seen after a higher PSN.
  std::uint64_t out_of_order = 0;
  /// Requests that were stamped later than their responses, and were moved before them.
  std::uint64_t moved_requests = 0;
  /// Times that a file's clock went backwards.
  std::uint64_t backward_steps = 0;
  std::uint64_t cnps = 0;
  /// Pause frames and InfiniBand flow-control packets, which are among `other_frames`.
  std::uint64_t pause_frames = 0, credit_packets = 0;
  /// The `pause_frames` that are of 802.3x, and not PFC.
  std::uint64_t link_pauses = 0;
  /// The `backward_steps` at which the clock was set back, and the largest of them all.
  std::uint64_t clock_resets = 0;
  Time largest_backward_step{};
  /// Packets that a file holds again much later, as if it were merged from several sniffers.
  std::uint64_t recurring_packets = 0;
};

/// Clocks may be years apart, which is more than a `Time` holds.
using ClockOffset = std::chrono::duration<double, std::nano>;

struct TraceFile {
  std::string name;
  /// As libpcap describes its link type.
  std::string link_type;
  std::uint64_t frames = 0;
  /// Where it was taken, if other files were given and that could be told.
  std::optional<Address> host;
  /// The file whose clock this one was set by; itself if it kept its own.
  std::size_t reference = 0;
  /// How far its clock was ahead of that file's.
  ClockOffset clock_offset{};
  /// Why it could not be read to its end; empty if it could.
  std::string damage;
};

/// The most that a trace may last.
inline constexpr std::chrono::hours longest_trace{24};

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
  /// In an order that follows from their contents.
  std::vector<TraceFile> files;
  TraceFindings findings;
  /// For standard error, a line each.
  std::vector<std::string> warnings;
  /// If there are frames but no packets, the commonest kinds of frame, in words.
  std::string frame_kinds;
};

struct CaptureSource {
  /// A path, unless `contents` is given.
  std::string name;
  std::optional<ByteView> contents;
};

/// Throws InputError if a file cannot be read. A file with no RDMA in it gives an empty trace.
Trace load_trace(const std::vector<CaptureSource>& sources);

}  // namespace weir
