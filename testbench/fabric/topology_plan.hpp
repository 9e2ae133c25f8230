// The fabric's switches and cables.
#pragma once

#include <optional>
#include <string>

#include "weir/fabric/plan.hpp"

namespace weir {

/// Reads a topology file, if there is one, and fills in the hosts and link type that it gives.
void load_topology(Plan& plan, const Warn& warn);
/// Builds any other topology for the scenario's hosts, and gives each cable its settings.
void plan_topology(Plan& plan, const Warn& warn);

/// Its two ends may be named in either order. Throws an InputError that says what links there are.
CableId cable_named(const Topology& topology, const std::string& name);

}  // namespace weir
