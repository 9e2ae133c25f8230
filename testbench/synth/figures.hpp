// Area and depth, from what Yosys prints.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "weir/synth/synth.hpp"

namespace weir {

/// By the name of an UltraScale+ primitive.
using CellCounts = std::map<std::string, std::uint64_t>;

Area area_of(const CellCounts& cells);

struct LongestPath {
  unsigned length = 0;
  std::string from, to;
};

/// By module, from the last `ltp` of a log: "Longest topological path in MODULE (length=N):", and
/// then lines like "0: \SIGNAL [BIT]". Throws InputError for a log of another form.
std::map<std::string, LongestPath> longest_paths(const std::string& log);

}  // namespace weir
