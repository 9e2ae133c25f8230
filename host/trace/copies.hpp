// Recognising one packet in several records.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "weir/trace/capture.hpp"

namespace weir {

/// Sets every record's `identity`. Returns how many bytes beyond the BTH that can rest on.
std::size_t identify_records(std::span<Capture> captures);

/// Removes the records that show a packet again, as a mirror of both directions does.
/// Retransmissions stay. `depth` is what `identify_records` returned.
void drop_mirror_copies(Capture& capture, std::size_t depth);

/// How many numbered packets come again, number and all; zero if chance can explain them.
std::uint64_t count_recurring_packets(const Capture& capture);

/// The records of one capture that have the same identity: more than one if it was sent again.
struct Sighting {
  std::size_t capture = 0;
  std::vector<std::size_t> records;
};

/// For each identity that several captures hold, its sightings in order of capture.
using SharedPackets = std::vector<std::vector<Sighting>>;
SharedPackets find_shared_packets(std::span<const Capture> captures);

}  // namespace weir
