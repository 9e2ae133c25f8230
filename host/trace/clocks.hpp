// Where each capture was taken, and how the clocks of those places differ.
#pragma once

#include <span>

#include "weir/trace/capture.hpp"
#include "weir/trace/copies.hpp"

namespace weir {

/// Fills in each file's `host`, `reference` and `clock_offset`, and corrects its `epoch` by that
/// offset.
void align_clocks(std::span<Capture> captures, const SharedPackets& shared);

}  // namespace weir
