// Faults in words, for the summary, warnings and failures.
#pragma once

#include <string>

#include "weir/results/result.hpp"

namespace weir {

/// "link-down on host0 from 10 us until 50 us".
std::string fault_text(const FaultEntry& fault);
/// "lost 120 packets and 2 flow-control frames".
std::string effect_text(const FaultReport& report);

}  // namespace weir
