#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace weir {

enum class LinkType : std::uint8_t { roce, infiniband };

using ByteView = std::span<const std::uint8_t>;

/// What crosses a MAC: the bytes without preamble, FCS, VCRC or LPCRC.
struct Frame {
  std::vector<std::uint8_t> bytes;
  /// An InfiniBand flow-control packet, which the physical layer tells apart by its delimiter.
  bool link_packet = false;
  /// Its FCS or VCRC is bad.
  bool errored = false;
};

}  // namespace weir
