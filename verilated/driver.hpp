// The switch's driver: settings in physical units to registers, and counters back.
#pragma once

#include <span>

#include "weir/link/link_settings.hpp"
#include "weir/verilated/register_bus.hpp"
#include "weir/verilated/switch_counters.hpp"
#include "weir/verilated/switch_settings.hpp"

namespace weir {

Hardware read_hardware(RegisterBus& bus);

/// Programs a switch that has just been reset. `links` has an entry for each port in use. Throws
/// InputError if the routes do not fit the forwarding table.
void program(RegisterBus& bus, const SwitchSettings& settings, std::span<const LinkSettings> links);

SwitchCounters read_counters(RegisterBus& bus, std::size_t ports);

}  // namespace weir
