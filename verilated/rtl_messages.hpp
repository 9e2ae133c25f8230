// Catches what the RTL prints, so that a failed assertion becomes part of the result.
#pragma once

#include <string>

namespace weir {

/// Stands in for printf in Verilator's runtime.
[[gnu::format(printf, 1, 2)]] int record_rtl_message(const char* format, ...);

/// The first line printed since the last call.
std::string take_rtl_message();

}  // namespace weir
