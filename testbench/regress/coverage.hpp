// Verilator's coverage files: reading, summing and writing.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

/// A place in the source that is counted, whatever the instance and its parameters.
struct CoverPoint {
  /// From the RTL's folder.
  std::string file;
  unsigned line = 0, column = 0;
  /// "v_line", "v_branch", "v_toggle" or "v_user".
  std::string kind;
  /// The arm of a branch, a signal's bit, or the label of a cover statement.
  std::string name;
  std::string module;
  /// The lines that run with it, as in "12,14-16".
  std::string span;

  bool is_toggle() const { return kind == "v_toggle"; }
  bool is_functional() const { return kind == "v_user"; }
  /// Its own line, and those of `span`, as far as `last`.
  std::vector<unsigned> lines(unsigned last) const;

  auto operator<=>(const CoverPoint&) const = default;
};

using Coverage = std::map<CoverPoint, std::uint64_t>;

/// Adds the counts of a file's `text`. Throws an InputError that starts with `name`.
void add_coverage(Coverage& sum, std::string_view text, const std::string& name);

std::string coverage_text(const Coverage& coverage);

}  // namespace weir
