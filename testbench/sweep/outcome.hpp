// What came of one run, as a row of a table.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir::sweep {

/// The verdict of a run that gave no result.
inline constexpr std::string_view error_verdict = "error";

struct Field {
  /// Such as "fct_ns.p99".
  std::string name, text;
  /// True is 1 and false is 0.
  std::optional<double> number;
};

struct Outcome {
  std::string verdict;
  std::vector<Field> fields;
  /// The first failure, or why there is no result.
  std::string cause;

  bool finished() const { return verdict != error_verdict; }
};

/// Nothing unless `text` is a whole result.json, of a run that was not interrupted.
std::optional<Outcome> read_outcome(const std::string& text);

}  // namespace weir::sweep
