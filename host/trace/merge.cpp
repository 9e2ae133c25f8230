#include "weir/trace/merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "weir/trace/clocks.hpp"
#include "weir/trace/copies.hpp"
#include "weir/trace/time_order.hpp"
#include "weir/wire/crc.hpp"
#include "weir/wire/random.hpp"

namespace weir {
namespace {

/// Drops the captures that were given twice. The order of the rest follows from their bytes.
void drop_repeated_files(std::vector<Capture>& captures, std::vector<std::string>& warnings) {
  std::map<std::tuple<std::uint64_t, Timestamp, std::uint64_t>, Capture> ordered;
  std::ranges::sort(captures, {}, [](const Capture& capture) { return capture.file.name; });
  for (Capture& capture : captures) {
    std::uint64_t contents = 0;
    for (const Record& record : capture.records) {
      // The ICRC cancels all that it covers out of a CRC of the frame, so that alone will not do.
      contents = hash_of(contents, record.time.count(), record.identity, crc32(record.bytes));
    }
    const std::string name = capture.file.name;
    const std::tuple key{contents, capture.epoch, capture.file.frames};
    const auto [same, fresh] = ordered.try_emplace(key, std::move(capture));
    if (!fresh) {
      warnings.push_back(fmt::format("{} holds the same RDMA as {}, and counts once", name,
                                     same->second.file.name));
    }
  }
  captures.clear();
  for (auto& [key, capture] : ordered) captures.push_back(std::move(capture));
}

/// The order picks the reference clock and breaks ties, so it rests on what no tag, snap length or
/// link layer changes.
void order_captures(std::vector<Capture>& captures) {
  using Key = std::tuple<std::uint64_t, std::uint64_t, Timestamp, Address, Address>;
  std::multimap<Key, Capture> ordered;
  for (Capture& capture : captures) {
    Key key;
    auto& [headers, times, epoch, source, destination] = key;
    for (const Record& record : capture.records) {
      const Transport& transport = record.transport();
      headers = hash_of(headers, transport.opcode, transport.destination_qp, transport.psn.value());
      times = hash_of(times, record.time.count());
      source = std::max(source, record.source());
      destination = std::max(destination, record.destination());
    }
    epoch = capture.epoch;
    ordered.emplace(key, std::move(capture));
  }
  captures.clear();
  for (auto& [key, capture] : ordered) captures.push_back(std::move(capture));
}

void use_one_clock(std::vector<Capture>& captures) {
  std::optional<Timestamp> start;
  for (const Capture& capture : captures) {
    if (!capture.records.empty()) start = std::min(start.value_or(capture.epoch), capture.epoch);
  }
  for (Capture& capture : captures) {
    if (capture.records.empty()) continue;
    const Timestamp lead = capture.epoch - start.value_or(0);
    const auto last = floor<std::chrono::nanoseconds>(capture.records.back().time);
    const Time shift = checked_span(lead + last.count(), "these files") - last;
    for (Record& record : capture.records) record.time += shift;
  }
}

struct Place {
  std::size_t capture = 0, record = 0;
};

/// What becomes of a record.
struct Fate {
  bool copy = false;
  /// For a copy, the same packet in its sender's capture.
  std::optional<Place> sent;
};
using Fates = std::vector<std::vector<Fate>>;

/// Gives the copies that are kept the times at which a receiver saw them. If it saw fewer, it is
/// the earlier ones that were lost.
void note_arrivals(std::vector<Capture>& captures, const Sighting& kept, const Sighting& received) {
  const std::size_t lost = kept.records.size() - received.records.size();
  for (std::size_t i = 0; i < received.records.size(); ++i) {
    const Time time = captures[received.capture].records[received.records[i]].time;
    std::optional<Time>& arrival = captures[kept.capture].records[kept.records[lost + i]].arrival;
    arrival = std::min(arrival.value_or(time), time);
  }
}

Fates choose_copies(std::vector<Capture>& captures, const SharedPackets& shared) {
  Fates fates;
  for (const Capture& capture : captures) fates.emplace_back(capture.records.size());
  for (const auto& sightings : shared) {
    const Record& packet = captures[sightings[0].capture].records[sightings[0].records[0]];
    const auto file = [&](const Sighting& s) -> const TraceFile& {
      return captures[s.capture].file;
    };
    for (const Sighting& sighting : sightings) {
      // Among the files on one clock: the one that saw every transmission, nearest the sender.
      const Sighting& best = *std::ranges::max_element(sightings, {}, [&](const Sighting& other) {
        return std::tuple{file(other).reference == file(sighting).reference, other.records.size(),
                          file(other).host == packet.source(),
                          file(other).host != packet.destination()};
      });
      if (&best == &sighting) continue;
      if (file(sighting).host == packet.destination() || packet.destination().multicast()) {
        note_arrivals(captures, best, sighting);
      }
      const bool paired =
          file(best).host == packet.source() && best.records.size() == sighting.records.size();
      for (std::size_t i = 0; i < sighting.records.size(); ++i) {
        Fate& fate = fates[sighting.capture][sighting.records[i]];
        fate.copy = true;
        if (paired) fate.sent = Place{best.capture, best.records[i]};
      }
    }
  }
  return fates;
}

/// Merges by time, but holds a capture back at a packet that its sender has yet to send. So what a
/// host did after a packet arrived stays after that packet, however the clocks drift.
std::vector<Record> interleave(std::vector<Capture>& captures, const Fates& fates) {
  std::vector<Record> merged;
  std::vector<std::size_t> next(captures.size());
  for (;;) {
    // If all are held, their orders contradict each other, and the earliest goes on.
    std::optional<std::tuple<bool, Time, std::size_t>> best;
    for (std::size_t i = 0; i < captures.size(); ++i) {
      if (next[i] == fates[i].size()) continue;
      const auto& sent = fates[i][next[i]].sent;
      const bool held = sent && next[sent->capture] <= sent->record;
      const std::tuple candidate{held, captures[i].records[next[i]].time, i};
      if (!best || candidate < *best) best = candidate;
    }
    if (!best) return merged;
    const std::size_t capture = std::get<2>(*best), place = next[capture]++;
    if (fates[capture][place].copy) continue;
    Record& record = captures[capture].records[place];
    if (!merged.empty()) record.time = std::max(record.time, merged.back().time);
    merged.push_back(std::move(record));
  }
}

}  // namespace

std::vector<Record> merge_captures(std::vector<Capture> captures, Trace& trace) {
  TraceFindings& findings = trace.findings;
  const std::size_t depth = identify_records(captures);
  drop_repeated_files(captures, trace.warnings);
  FrameKinds kinds;
  std::uint64_t records = 0;
  for (Capture& capture : captures) {
    records += capture.records.size();
    drop_mirror_copies(capture, depth);
    findings.recurring_packets += count_recurring_packets(capture);
    sort_by_time(capture, findings);
    findings.other_frames += capture.other_frames;
    findings.unreadable_frames += capture.unreadable_frames;
    findings.pause_frames += capture.pause_frames;
    findings.credit_packets += capture.credit_packets;
    findings.link_pauses += capture.link_pauses;
    for (const auto& [kind, count] : capture.kinds) kinds[kind] += count;
  }
  if (records == 0) trace.frame_kinds = commonest_kinds(kinds);
  order_captures(captures);

  SharedPackets shared;
  if (captures.size() > 1) {
    shared = find_shared_packets(captures);
    align_clocks(captures, shared);
  }
  use_one_clock(captures);
  std::vector<Record> merged = interleave(captures, choose_copies(captures, shared));

  findings.duplicates = records - merged.size();
  for (const Capture& capture : captures) trace.files.push_back(capture.file);
  return merged;
}

}  // namespace weir
