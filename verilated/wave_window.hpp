#pragma once

#include <filesystem>

#include "weir/wire/units.hpp"

namespace weir {

/// Which span of a run to record as an FST file.
struct WaveWindow {
  std::filesystem::path file;
  Time from{}, to{};
};

}  // namespace weir
