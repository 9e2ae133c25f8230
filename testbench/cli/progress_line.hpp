#pragma once

#include <chrono>
#include <ostream>

#include "weir/fabric/simulate.hpp"

namespace weir {

/// Tells how far a long run has come. A terminal gets one line that is rewritten and finally
/// erased; a log gets a plain line now and then.
class ProgressLine {
 public:
  using Elapsed = std::chrono::steady_clock::duration;

  ProgressLine(std::ostream& out, bool terminal) : out_(out), terminal_(terminal) {}
  ~ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void update(const Progress& progress, Elapsed elapsed);

 private:
  static constexpr Elapsed first_due = std::chrono::seconds{2};

  std::ostream& out_;
  bool terminal_;
  Elapsed due_ = first_due;
};

}  // namespace weir
