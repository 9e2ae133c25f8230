// Quantities as people write and read them.
#pragma once

#include <string>
#include <string_view>

#include "weir/wire/units.hpp"

namespace weir {

// Each parser throws an InputError that quotes the text and shows a form that works.
Time parse_time(std::string_view text);   ///< "1us", "2.5 ms"
Time parse_delay(std::string_view text);  ///< A time, or a length of cable: "50m"
Rate parse_rate(std::string_view text);   ///< "100Gbps", "NDR"
Bytes parse_size(std::string_view text);  ///< "1MB" (10^6), "256KiB", "4096"

// Text that parses back to the same value.
std::string exact(Time time);
std::string exact(Rate rate);
std::string exact(Bytes size);

// Rounded for reading: "608.9 us", "100 Gb/s", "7 MB".
std::string pretty(Time time);
std::string pretty(Rate rate);
std::string pretty(Bytes size);

/// "1 packet", "2 packets".
std::string counted(std::uint64_t count, std::string_view noun);

}  // namespace weir
