#pragma once

#include <span>

#include "weir/link/link_settings.hpp"

namespace weir {

/// Works out the core clock, `speedup` x the fastest link's rate / `beat`, and gives each link its
/// beats and, on InfiniBand, its keep-alive period. Returns the clock's period.
Time set_clock(std::span<LinkSettings> links, Bytes beat, double speedup);

}  // namespace weir
