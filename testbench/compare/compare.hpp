// `weir compare`: two folders of results side by side.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "weir/compare/divergence.hpp"

namespace weir::compare {

struct Options {
  /// The baseline, A, and then B.
  std::array<std::filesystem::path, 2> folders;
  /// A fraction. Without one, nothing gates.
  std::optional<double> tolerance;
  /// The figures that gate, in place of the usual ones.
  std::vector<std::string> gates;
  RerunLimits reruns;
};

/// Gives whether B is within the tolerance. The figures reach `out` before any rerun starts; `news`
/// gets progress and warnings. Throws InputError.
bool compare_folders(const Options& options, std::ostream& out, std::ostream& news);

}  // namespace weir::compare
