#pragma once

#include "weir/fabric/fabric.hpp"

namespace weir {

/// Runs a fabric to its end and judges it.
///
/// Time passes in windows. Only at their boundaries is the fabric looked at as a whole: whether it
/// is finished, stuck, or so quiet that time can jump.
Result supervise(Fabric& fabric, const RunOptions& options);

}  // namespace weir
