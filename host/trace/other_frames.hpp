// What the frames are that gave no RDMA packet.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "weir/trace/link_layer.hpp"

namespace weir {

/// Whether it is the PAUSE of IEEE 802.3x, which stops every priority.
bool is_link_pause(ByteView frame);

/// In words that follow a count: "to UDP port 4792".
std::string kind_of_frame(const CapturedFrame& frame);

/// How many frames there are of each kind.
using FrameKinds = std::map<std::string, std::uint64_t>;

/// The few commonest, with their counts.
std::string commonest_kinds(const FrameKinds& kinds);

}  // namespace weir
