// The most that weir takes from its input, as docs/limits.md lists it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "weir/wire/units.hpp"

namespace weir {

/// InfiniBand has so many unicast LIDs.
inline constexpr unsigned most_hosts = 0xBFFF;
inline constexpr unsigned most_ports = 128;
inline constexpr unsigned most_listed_switches = 16'384;
/// Of one pattern, or one file of flows.
inline constexpr std::uint64_t most_workload_qps = 1 << 24;
/// Of `[[traffic]]`, and of `[[fault]]`.
inline constexpr std::size_t most_scenario_entries = 50'000;

inline constexpr Bytes max_message_size{1ULL << 31};
inline constexpr Bytes longest_line{4 << 20}, largest_scenario{16 << 20}, largest_text{256 << 20};
inline constexpr std::size_t deepest_nesting = 32;

/// Gzip data may unpack to `unpacked_freely`, or to `most_expansion` times its size.
inline constexpr Bytes unpacked_freely{128 << 20};
inline constexpr std::uint64_t most_expansion = 250;

}  // namespace weir
