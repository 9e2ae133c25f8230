// Frames, and the files that hold them.
#include <algorithm>

#include "targets.hpp"
#include "weir/reduction/header.hpp"
#include "weir/trace/inspect.hpp"
#include "weir/trace/recording.hpp"
#include "weir/wire/flow_control.hpp"
#include "weir/wire/trimmed.hpp"

namespace weir::fuzz {
namespace {

void read_frame(std::string_view input) {
  // Its own allocation, so that a read past its end is seen.
  const Frame frame{{input.begin(), input.end()}, true};
  const ByteView bytes = frame.bytes;
  decode_credit_update(frame);
  for (const LinkType link : {LinkType::roce, LinkType::infiniband}) {
    describe(link, bytes);
    decode_reduce_frame(link, bytes);
    const auto packet = decode(link, bytes);
    decode_trimmed(link, bytes, packet ? packet->envelope.dscp : 0);
    if (!packet) continue;
    require(claims_rdma(link, bytes), "a packet claims to be RDMA");
    require(packet->payload_offset + packet->payload_size + icrc_bytes <= packet->length,
            "the payload lies within the packet");
    if (bytes.size() < packet->length) continue;
    std::vector<std::uint8_t> sealed = frame.bytes;
    seal(*packet, sealed);
    require(icrc_good(*packet, sealed), "a sealed packet has a good ICRC");
  }
}

/// Two files, if a second pcap header follows the first, so that merging is reached too.
void read_captures(std::string_view input) {
  const std::size_t split = std::min(input.find("\x4D\x3C\xB2\xA1", 1), input.size());
  std::vector<CaptureSource> sources{{file_of(input.substr(0, split))}};
  const std::vector<std::uint8_t> second{input.begin() + split, input.end()};
  if (!second.empty()) sources.push_back({"second", second});

  const Trace trace = load_trace(sources);
  require(std::ranges::is_sorted(trace.packets, {}, &TracePacket::time), "packets are in order");
  for (const TraceMessage& message : trace.messages) {
    const std::size_t landed = message.landed.value_or(message.posted);
    const std::size_t completed = message.completed.value_or(landed);
    require(message.posted <= landed && landed <= completed && completed < trace.packets.size(),
            "a message is posted, lands and completes in that order");
  }
  inspection_text(trace);
  inspection_json(trace);
  if (trace.messages.empty()) return;
  require(read_back([&] { return script_of(trace).requests(); }) == trace.messages.size(),
          "each message becomes a request");
}

}  // namespace

std::vector<Target> binary_targets() { return {{"frame", read_frame}, {"capture", read_captures}}; }

}  // namespace weir::fuzz
