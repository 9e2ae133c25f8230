// The regression: builds the RTL's tests with coverage, runs them by a plan, and judges the whole.
#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

namespace weir {

/// The command line, as it was typed.
struct RegressOptions {
  std::string seeds = "1", first_seed = "1", shard = "1/1", out = "weir-out";
  std::optional<std::string> plan, build, waves, jobs;
  std::vector<std::string> overrides, features, tests, merge;

  bool operator==(const RegressOptions&) const = default;
};

struct RegressOutcome {
  bool passed = false;
  std::string summary;
};

/// Throws InputError for bad input, and if the tests cannot be built.
RegressOutcome regress(const RegressOptions& options, std::ostream& progress);

}  // namespace weir
