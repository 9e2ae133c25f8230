#include "weir/fabric/clocking.hpp"

#include <algorithm>
#include <bit>

namespace weir {
namespace {

// Each VL must be heard of every 65,536 symbol times. A 4x link carries four bytes a symbol time,
// and a keep-alive may have to wait for a packet and for those of the other VLs.
constexpr Bytes keepalive_deadline{65'536 * 4 - 8192};

}  // namespace

Time set_clock(std::span<LinkSettings> links, Bytes beat, double speedup) {
  Rate fastest;
  for (const LinkSettings& link : links) fastest = std::max(fastest, link.rate);
  // Rounded down, so that the core is never slower than asked.
  const Time period{
      static_cast<std::int64_t>(8e12 * static_cast<double>(beat.count) /
                                (speedup * static_cast<double>(fastest.bits_per_second)))};

  for (LinkSettings& link : links) {
    link.beat = beat;
    link.beat_time = period;
    if (link.type != LinkType::infiniband) continue;
    // A power of two, so that the RTL finds the grid with a mask and all links share its points.
    const auto cycles = static_cast<std::uint64_t>(link.rate.time_for(keepalive_deadline) / period);
    link.keepalive = period * static_cast<std::int64_t>(std::bit_floor(cycles));
  }
  return period;
}

}  // namespace weir
