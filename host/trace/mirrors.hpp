// What a switch wraps round the frames that it mirrors to a sniffer elsewhere.
#pragma once

#include <optional>

#include "weir/wire/frame.hpp"

namespace weir {

struct Mirrored {
  /// As far as they were captured.
  ByteView bytes;
  /// They begin at the IP header, and not at the Ethernet header.
  bool bare_ip = false;
};

/// Nothing unless the Ethernet `frame` is ERSPAN of type I, II or III, or plain Ethernet in GRE.
/// Of a fragmented one, the first fragment counts as a frame that was cut.
std::optional<Mirrored> find_mirrored(ByteView frame);

}  // namespace weir
