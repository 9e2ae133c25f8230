#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "weir/results/result.hpp"

namespace weir {

/// Exact percentiles of times that are whole cycles, in memory that grows only with their variety.
class LatencyHistogram {
 public:
  explicit LatencyHistogram(Time clock_period) : clock_period_(clock_period) {}

  struct Bin {
    Time latency{};
    std::uint64_t count = 0;
  };

  void add(Time latency, std::uint64_t count = 1) {
    counts_[latency / clock_period_] += count;
    samples_ += count;
  }
  /// Those that are not empty, in rising order.
  std::vector<Bin> bins() const;
  /// Nothing without a sample.
  std::optional<Spread> spread() const;

 private:
  Time clock_period_;
  std::unordered_map<std::int64_t, std::uint64_t> counts_;
  std::uint64_t samples_ = 0;
};

}  // namespace weir
