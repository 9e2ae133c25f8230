#pragma once

#include "weir/fabric/plan.hpp"

namespace weir {

/// Checks the scenario's faults against `plan.links`, and fills in `plan.faults` and the links'
/// slowdowns. Throws an InputError that says where the fault was written.
void plan_faults(Plan& plan);

}  // namespace weir
