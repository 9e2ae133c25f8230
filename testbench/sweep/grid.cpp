#include "weir/sweep/grid.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "weir/scenario/document.hpp"
#include "weir/wire/input_error.hpp"

namespace weir::sweep {
namespace {

/// Where the TOML string, array or table that starts at `at` ends; `at` for any other value.
std::size_t end_of_enclosed(std::string_view text, std::size_t at) {
  if (text.find_first_of("[{\"'", at) != at) return at;
  int depth = 0;
  for (char quote = 0; at < text.size();) {
    const char c = text[at++];
    if (quote == '"' && c == '\\') {
      ++at;
    } else if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else {
      depth += (c == '[' || c == '{') - (c == ']' || c == '}');
    }
    if (quote == 0 && depth == 0) return at;
  }
  throw InputError("a quote or a bracket is not closed");
}

Values split_values(std::string_view text) {
  Values values;
  std::set<std::string> seen;
  for (std::size_t from = 0; from <= text.size();) {
    const std::size_t first = std::min(text.find_first_not_of(" \t", from), text.size());
    const std::size_t comma = std::min(text.find(',', end_of_enclosed(text, first)), text.size());
    values.push_back(trimmed(text.substr(from, comma - from)));
    if (!seen.insert(values.back()).second) {
      throw InputError(fmt::format("the value \"{}\" comes twice", values.back()));
    }
    from = comma + 1;
  }
  return values;
}

void add_axis(Grid& grid, std::string_view option) {
  const std::size_t equals = option.find('=');
  const std::string key = plain_key(trimmed(option.substr(0, equals)));
  if (equals == std::string::npos || key.empty()) {
    throw InputError("expected KEY=A,B,..., such as fabric.rate=100Gbps,400Gbps");
  }
  if (std::ranges::count(grid.keys, key) != 0) {
    throw InputError("that key is varied twice; give all its values in one --vary");
  }
  const Values values = split_values(option.substr(equals + 1));
  if (grid.points.size() * values.size() > most_runs) {
    throw InputError(fmt::format("a sweep has at most {} runs", most_runs));
  }
  std::vector<Values> points;
  for (const Values& point : grid.points) {
    for (const std::string& value : values) points.emplace_back(point).push_back(value);
  }
  grid.keys.push_back(key);
  grid.points = std::move(points);
}

}  // namespace

std::vector<std::string> Grid::assignments(const Values& point) const {
  std::vector<std::string> all(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) all[i] = keys[i] + '=' + point[i];
  return all;
}

Grid read_grid(const std::vector<std::string>& options) {
  Grid grid{.points = std::vector<Values>(1)};
  for (const std::string& option : options) {
    try {
      add_axis(grid, option);
    } catch (const InputError& error) {
      throw InputError(fmt::format("--vary {}: {}", option, error.what()));
    }
  }
  return grid;
}

}  // namespace weir::sweep
