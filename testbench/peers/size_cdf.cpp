// `bytes cumulative` or `bytes 1 cumulative`, with the last from 0 to 1 or to 100.
#include <fmt/core.h>

#include <cmath>

#include "weir/peers/flow_readers.hpp"

namespace weir {

SizeCdf read_size_cdf(const std::filesystem::path& path) {
  WordLines lines{path};
  SizeCdf cdf;
  unsigned last_line = 0;
  for (std::size_t columns = 0; lines.next(); last_line = lines.number()) {
    if (cdf.points.empty()) columns = lines.size() == 3 ? 3 : 2;
    if (lines.size() != columns || (columns == 3 && lines.real(lines[1], "the middle") != 1)) {
      lines.refuse("expected a size in bytes and the share of messages up to it, like 10000 0.15");
    }
    const SizeCdf::Point point{size_in_bytes(lines, lines[0]),
                               lines.real(lines[columns - 1], "the share")};
    if (!cdf.points.empty() &&
        (point.bytes < cdf.points.back().bytes || point.share < cdf.points.back().share)) {
      lines.refuse("in a cumulative distribution, neither size nor share may fall");
    }
    cdf.points.push_back(point);
  }
  if (cdf.points.empty()) lines.refuse_at(0, "it is empty");

  // Shares that were summed may miss the end by a rounding error.
  const double whole = cdf.points.back().share;
  if (std::abs(whole - 1) > 1e-6 && std::abs(whole - 100) > 1e-4) {
    lines.refuse_at(last_line, fmt::format("the last share is {}, and must be 1 or 100", whole));
  }
  for (SizeCdf::Point& point : cdf.points) point.share /= whole;
  if (cdf.mean() < 1) lines.refuse_at(0, "the mean size is below one byte");
  return cdf;
}

}  // namespace weir
