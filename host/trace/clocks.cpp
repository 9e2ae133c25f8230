#include "weir/trace/clocks.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace weir {
namespace {

/// Source and destination.
using Direction = std::pair<Address, Address>;

/// How much later a second capture stamped the packets of one direction than a first did; sorted.
/// That is the offset of their clocks plus the delay of the path, or minus it for packets that
/// passed the second capture first.
struct Lags {
  std::vector<Time> values;

  // The extremes belong to the packets that met no queue.
  Time low() const { return values.front(); }
  Time high() const { return values.back(); }
  Time median() const { return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2; }
};

/// Two captures that share packets.
struct Overlap {
  std::size_t first = 0, second = 0;
  std::map<Direction, Lags> lags;
  /// Of the busiest exchange seen both ways, the direction that passes `first` first.
  std::optional<Direction> onward;
  std::size_t packets = 0;
};

Direction reversed(const Direction& direction) { return {direction.second, direction.first}; }

std::optional<Direction> find_onward(const std::map<Direction, Lags>& lags) {
  std::optional<Direction> onward;
  std::size_t most = 0;
  for (const auto& [direction, there] : lags) {
    const auto back = lags.find(reversed(direction));
    if (back == lags.end() || there.median() <= back->second.median()) continue;
    const std::size_t packets = std::min(there.values.size(), back->second.values.size());
    if (packets > most) onward = direction;
    most = std::max(most, packets);
  }
  return onward;
}

std::vector<Overlap> find_overlaps(std::span<const Capture> captures, const SharedPackets& shared) {
  std::map<std::pair<std::size_t, std::size_t>, Overlap> by_pair;
  const auto compare = [&](const Sighting& a, const Sighting& b) {
    // Where one capture saw a packet more often than the other, its copies cannot be paired.
    if (a.records.size() != b.records.size()) return;
    for (std::size_t i = 0; i < a.records.size(); ++i) {
      const Record& record = captures[a.capture].records[a.records[i]];
      if (record.cnp()) return;  // the CNPs of a flow are all alike
      Overlap& overlap =
          by_pair.try_emplace({a.capture, b.capture}, Overlap{a.capture, b.capture}).first->second;
      overlap.lags[{record.source(), record.destination()}].values.push_back(
          captures[b.capture].records[b.records[i]].time - record.time);
      ++overlap.packets;
    }
  };
  for (const auto& sightings : shared) {
    for (auto a = sightings.begin(); a != sightings.end(); ++a) {
      for (auto b = a + 1; b != sightings.end(); ++b) compare(*a, *b);
    }
  }

  std::vector<Overlap> overlaps;
  for (auto& [pair, overlap] : by_pair) {
    for (auto& [direction, lags] : overlap.lags) std::ranges::sort(lags.values);
    overlap.onward = find_onward(overlap.lags);
    overlaps.push_back(std::move(overlap));
  }
  // The best evidence first.
  std::ranges::stable_sort(overlaps, std::greater{}, [](const Overlap& overlap) {
    return std::pair{overlap.onward.has_value(), overlap.packets};
  });
  return overlaps;
}

/// The hosts that take part in the most packets, if that is nearly all: two for a dialogue.
std::set<Address> possible_hosts(const Capture& capture) {
  std::map<Address, std::size_t> parts;
  std::size_t unicast = 0, most = 0;
  for (const Record& record : capture.records) {
    if (record.destination().multicast()) continue;
    ++unicast;
    most = std::max(most, ++parts[record.source()]);
    if (record.destination() != record.source()) {
      most = std::max(most, ++parts[record.destination()]);
    }
  }
  std::set<Address> hosts;
  for (const auto& [host, count] : parts) {
    if (count == most && 10 * count >= 9 * unicast) hosts.insert(host);
  }
  return hosts;
}

void locate_captures(std::span<Capture> captures, std::span<const Overlap> overlaps) {
  std::vector<std::set<Address>> possible;
  for (const Capture& capture : captures) possible.push_back(possible_hosts(capture));
  const auto rule_out = [&](std::size_t capture, const Address& host) {
    if (possible[capture].size() > 1) possible[capture].erase(host);
  };
  for (const Overlap& overlap : overlaps) {
    auto &first = possible[overlap.first], &second = possible[overlap.second];
    if (overlap.onward) {
      rule_out(overlap.first, overlap.onward->second);
      rule_out(overlap.second, overlap.onward->first);
    } else if (first.size() == 1) {
      rule_out(overlap.second, *first.begin());
    } else if (second.size() == 1) {
      rule_out(overlap.first, *second.begin());
    }
  }
  for (std::size_t i = 0; i < captures.size(); ++i) {
    if (possible[i].size() == 1) captures[i].file.host = *possible[i].begin();
  }
}

/// What the second capture's time reads when the first's reads zero.
Time estimate_offset(std::span<const Capture> captures, const Overlap& overlap) {
  if (const auto& onward = overlap.onward) {
    return (overlap.lags.at(*onward).low() + overlap.lags.at(reversed(*onward)).high()) / 2;
  }
  // One direction cannot tell delay from offset, so the fastest packet is taken to need no time.
  const auto& [direction, lags] = *std::ranges::max_element(
      overlap.lags, {}, [](const auto& entry) { return entry.second.values.size(); });
  const auto &first = captures[overlap.first].file.host,
             &second = captures[overlap.second].file.host;
  if (first == direction.first || second == direction.second) return lags.low();
  if (first == direction.second || second == direction.first) return lags.high();
  return lags.median();
}

/// Sets the clock of every capture that overlaps `reference`, directly or through others.
void spread_clock(std::span<Capture> captures, std::span<const Overlap> overlaps,
                  std::size_t reference, std::vector<bool>& aligned) {
  aligned[reference] = true;
  captures[reference].file.reference = reference;
  const auto reaches_out = [&](const Overlap& o) { return aligned[o.first] != aligned[o.second]; };
  for (auto overlap = std::ranges::find_if(overlaps, reaches_out); overlap != overlaps.end();
       overlap = std::ranges::find_if(overlaps, reaches_out)) {
    const Timestamp offset =
        round<std::chrono::nanoseconds>(estimate_offset(captures, *overlap)).count();
    const bool forwards = aligned[overlap->first];
    const Timestamp epoch = forwards ? captures[overlap->first].epoch - offset
                                     : captures[overlap->second].epoch + offset;
    const std::size_t next = forwards ? overlap->second : overlap->first;
    Capture& capture = captures[next];
    capture.file.reference = reference;
    capture.file.clock_offset = ClockOffset{static_cast<double>(capture.epoch - epoch)};
    capture.epoch = epoch;
    aligned[next] = true;
  }
}

}  // namespace

void align_clocks(std::span<Capture> captures, const SharedPackets& shared) {
  const std::vector<Overlap> overlaps = find_overlaps(captures, shared);
  locate_captures(captures, overlaps);
  std::vector<bool> aligned(captures.size());
  for (std::size_t i = 0; i < captures.size(); ++i) {
    if (!aligned[i]) spread_clock(captures, overlaps, i, aligned);
  }
}

}  // namespace weir
