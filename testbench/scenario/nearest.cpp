#include "weir/scenario/nearest.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace weir {
namespace {

/// Levenshtein's, with `typed` in any letter case.
std::size_t edit_distance(std::string_view typed, std::string_view known) {
  std::vector<std::size_t> row(known.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char c : typed) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replace = diagonal + (std::tolower(c) == known[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replace, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

std::string_view last_part(std::string_view key) { return key.substr(key.rfind('.') + 1); }

}  // namespace

std::string nearest_key(std::string_view key, const std::vector<std::string>& known) {
  constexpr std::size_t longest_compared = 200, wrong_table = 3;
  key = key.substr(0, longest_compared);
  return std::ranges::min(known, {}, [key](const std::string& candidate) {
    const std::size_t whole = edit_distance(key, candidate);
    // What is typed short is as near as one slip.
    if (edit_distance(key, std::string_view{candidate}.substr(0, key.size())) == 0) {
      return std::pair{std::min<std::size_t>(whole, 1), whole};
    }
    const std::size_t moved = wrong_table + 2 * edit_distance(last_part(key), last_part(candidate));
    return std::pair{std::min(whole, moved), whole};
  });
}

}  // namespace weir
