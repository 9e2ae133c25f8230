#include "weir/checkers/latency_histogram.hpp"

#include <algorithm>

namespace weir {

std::vector<LatencyHistogram::Bin> LatencyHistogram::bins() const {
  std::vector<Bin> all;
  all.reserve(counts_.size());
  for (const auto& [cycles, count] : counts_) all.push_back({clock_period_ * cycles, count});
  std::ranges::sort(all, {}, &Bin::latency);
  return all;
}

std::optional<Spread> LatencyHistogram::spread() const {
  if (samples_ == 0) return std::nullopt;
  const std::vector<Bin> all = bins();
  const auto at_rank = [&](std::uint64_t rank) {
    auto bin = all.begin();
    for (; rank > bin->count; ++bin) rank -= bin->count;
    return bin->latency;
  };
  return Spread{.min = at_rank(1),
                .p50 = at_rank(divide_up(samples_ * 50, 100)),
                .p99 = at_rank(divide_up(samples_ * 99, 100)),
                .max = at_rank(samples_)};
}

}  // namespace weir
