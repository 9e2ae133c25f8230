#include "weir/trace/time_order.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <tuple>

#include "weir/trace/connection.hpp"

namespace weir {
namespace {

using QpEnds = std::tuple<Address, Address, Qpn>;

QpEnds qp_ends(const Record& record) {
  return {record.source(), record.destination(), record.transport().destination_qp};
}

/// Whether a queue pair that was active before a step goes on after it, on the earlier clock.
/// Neither one stray stamp nor another sniffer's file, appended, does that.
bool clock_was_set_back(std::span<const Record> after, Time previous, Time lead,
                        const std::map<QpEnds, Time>& latest) {
  constexpr std::size_t looked_at = 64;
  bool goes_on = false;
  for (std::size_t i = 0; i < std::min(after.size(), looked_at); ++i) {
    const Record& record = after[i];
    if (previous - record.time <= longest_stamp_delay) return false;
    const auto before = latest.find(qp_ends(record));
    goes_on |= before != latest.end() && before->second - lead - record.time > longest_stamp_delay;
    if (goes_on && i > 0) return true;
  }
  return false;
}

}  // namespace

std::uint64_t sort_by_time(Capture& capture) {
  std::vector<Record>& records = capture.records;
  std::map<QpEnds, Time> latest;
  std::uint64_t steps = 0;
  Time previous{}, lead{};
  for (std::size_t i = 0; i < records.size(); ++i) {
    Record& record = records[i];
    const Time step = previous - record.time;
    steps += step > Time{};
    if (clock_was_set_back(std::span{records}.subspan(i), previous, lead, latest)) {
      lead = checked_span(floor<std::chrono::nanoseconds>(lead + step).count(), capture.file.name);
    }
    previous = record.time;
    Time& least = latest[qp_ends(record)];
    record.time = least = std::max(least, record.time + lead);
  }
  if (steps > 0) std::ranges::stable_sort(records, {}, &Record::time);
  return steps;
}

}  // namespace weir
