// From a record of a capture file to the frame that was on the MAC.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "weir/wire/frame.hpp"

namespace weir {

struct CapturedFrame {
  LinkType link = LinkType::roce;
  /// Empty if the record holds no Ethernet or InfiniBand frame. May end in an FCS or VCRC.
  ByteView bytes;
  bool link_packet = false;
  /// Nanoseconds since 1970, where the record has a finer timestamp than the file.
  std::optional<std::int64_t> timestamp;
};

/// The result points into `record` or `scratch`.
using Unwrapper = CapturedFrame (*)(ByteView record, std::vector<std::uint8_t>& scratch);

/// Null if libpcap's `link_type` is not one that weir reads.
Unwrapper unwrapper_for(int link_type);

/// Takes off the headers of a remote mirror, and turns a tag of type 0x9100 into one of 802.1ad.
/// `frame` and the result may point into `scratch`.
CapturedFrame as_first_sent(CapturedFrame frame, std::vector<std::uint8_t>& scratch);

}  // namespace weir
