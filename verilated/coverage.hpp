#pragma once

class VerilatedContext;

namespace weir {

/// Writes the counts of `context`'s models, which must still exist, to a new file in the folder
/// $WEIR_COVERAGE_DIR. It needs a build with WEIR_COVERAGE.
void save_coverage(VerilatedContext& context);

}  // namespace weir
