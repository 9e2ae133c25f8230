#pragma once

#include <cstdint>

#include "weir/wire/operation.hpp"
#include "weir/wire/units.hpp"

namespace weir {

enum class Pattern : std::uint8_t {
  flow,         ///< `source` to `destination`
  incast,       ///< All others to `destination`
  permutation,  ///< Host i to i + `shift`
  uniform,      ///< Every message to a random other host
  all_to_all,   ///< Every host to every other, `count` messages a pair
};

struct PatternSettings {
  Pattern pattern = Pattern::flow;
  HostId source{0}, destination{1};
  unsigned shift = 1;
  Service service = Service::rc;
  Verb verb = Verb::write;
  /// Ignored for atomics.
  Bytes size;
  /// Messages a sender, and how many of them may be outstanding.
  std::uint64_t count = 1, depth = 128;
  Time start{};
  Priority priority{3};
};

}  // namespace weir
