// The switch's driver: settings in physical units to registers, and counters back.
#pragma once

#include <span>

#include "weir/link/link_settings.hpp"
#include "weir/verilated/register_bus.hpp"
#include "weir/verilated/switch_counters.hpp"
#include "weir/verilated/switch_settings.hpp"

namespace weir {

/// Resets a model and asks it what it is.
Hardware probe(Model& model);

/// Programs a switch that has just been reset. `links` has an entry for each port in use. Throws
/// InputError if a setting does not fit its register, or the routes the forwarding table.
void program(RegisterBus& bus, const SwitchSettings& settings, std::span<const LinkSettings> links);

SwitchCounters read_counters(RegisterBus& bus, std::size_t ports);

}  // namespace weir
