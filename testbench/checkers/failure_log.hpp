#pragma once

#include <cstring>
#include <vector>

#include "weir/results/failure.hpp"

namespace weir {

/// Keeps the first few failures of each check: one fault often fails every packet after it.
class FailureLog {
 public:
  static constexpr unsigned kept_per_check = 4;

  /// By time and then by switch or host, since those run ahead of each other and report in no fixed
  /// order.
  static bool before(const Failure& a, const Failure& b) {
    const auto part = [](const Failure& of) { return of.where.substr(0, of.where.find(' ')); };
    return a.time != b.time ? a.time < b.time : strverscmp(part(a).c_str(), part(b).c_str()) < 0;
  }

  void add(Failure failure) {
    failures_.push_back(std::move(failure));
    auto last = failures_.end();
    unsigned count = 0;
    for (auto each = failures_.begin(); each != failures_.end(); ++each) {
      if (each->check != failures_.back().check) continue;
      if (count++ == 0 || !before(*each, *last)) last = each;
    }
    if (count > kept_per_check) failures_.erase(last);
  }
  /// In the order in which they were added.
  const std::vector<Failure>& failures() const { return failures_; }

 private:
  std::vector<Failure> failures_;
};

}  // namespace weir
