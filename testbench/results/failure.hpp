#pragma once

#include <string>

#include "weir/wire/units.hpp"

namespace weir {

struct Failure {
  /// "scoreboard", "credit", "pause", "underrun", "assertion", "end_to_end", "completion",
  /// "end_of_run", "progress", "time_limit", or an expectation's key, such as "expect.lossless".
  std::string check;
  Time time{};
  /// As far as they are known: "switch0 port 3 class 3", "host2".
  std::string where;
  std::string message;
};

}  // namespace weir
