// A trace's findings in words, for the warnings and for `weir inspect`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "weir/trace/trace.hpp"
#include "weir/wire/quantity.hpp"

namespace weir {

/// A line for each kind of defect that the trace has.
std::vector<std::string> describe_defects(const Trace& trace);

/// A line if the files hold pause frames or CNPs, which a replay makes for itself.
std::vector<std::string> describe_congestion(const Trace& trace);

/// A line for each file of a trace that has several: where it was taken, and how its clock stood.
std::vector<std::string> describe_clocks(const Trace& trace);

}  // namespace weir
