#pragma once

#include <vector>

#include "weir/trace/capture.hpp"

namespace weir {

/// Each packet once, in time order on one clock. Fills in `trace.files`
/// and what `trace.findings` says of whole files. The order and names of `captures` have no effect.
std::vector<Record> merge_captures(std::vector<Capture> captures, Trace& trace);

}  // namespace weir
