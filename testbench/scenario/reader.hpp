#pragma once

#include <string>

#include "weir/scenario/document.hpp"
#include "weir/scenario/scenario.hpp"

namespace weir {

/// Gives a document's keys their meaning, and checks them against each other. Throws InputError.
Scenario scenario_of(const Document& document);

std::size_t count_traffic(const Document& document);
/// What the keys of that entry of traffic start with.
std::string traffic_prefix(std::size_t number);

}  // namespace weir
