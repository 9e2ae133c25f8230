#pragma once

#include <map>
#include <string>
#include <vector>

#include "weir/results/failure.hpp"

namespace weir {

/// Keeps the first few failures of each check: one fault often fails every packet after it.
class FailureLog {
 public:
  static constexpr unsigned kept_per_check = 4;

  void add(Failure failure) {
    if (++counts_[failure.check] <= kept_per_check) failures_.push_back(std::move(failure));
  }
  const std::vector<Failure>& failures() const { return failures_; }

 private:
  std::map<std::string, unsigned> counts_;
  std::vector<Failure> failures_;
};

}  // namespace weir
