#include "weir/checkers/latency_histogram.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace weir {

std::optional<Spread> LatencyHistogram::spread() const {
  if (samples_ == 0) return std::nullopt;
  std::vector<std::pair<std::int64_t, std::uint64_t>> bins(counts_.begin(), counts_.end());
  std::ranges::sort(bins);

  const auto at_rank = [&](std::uint64_t rank) {
    auto bin = bins.begin();
    for (; rank > bin->second; ++bin) rank -= bin->second;
    return clock_period_ * bin->first;
  };
  return Spread{.min = at_rank(1),
                .p50 = at_rank(divide_up(samples_ * 50, 100)),
                .p99 = at_rank(divide_up(samples_ * 99, 100)),
                .max = at_rank(samples_)};
}

}  // namespace weir
