#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weir/wire/units.hpp"

namespace weir {

enum class ReplayMode : std::uint8_t {
  causal,  ///< Each message after the completions and the think time that preceded it
  timed,   ///< Each message at its recorded time
  wire,    ///< The captured frames themselves, at their recorded times as flow control allows
};

struct ReplaySettings {
  /// Paths, or names of built-in captures.
  std::vector<std::string> files;
  ReplayMode mode = ReplayMode::causal;
  Time start{};
  /// Causal mode: how long a post may be overdue for a message that does not arrive.
  Time patience = std::chrono::seconds{1};
};

}  // namespace weir
