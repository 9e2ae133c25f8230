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

/// What a file has shown so far, in times that never go back.
class Activity {
 public:
  /// Returns `time`, or that of the last packet to the same queue pair if that is later.
  Time note(const Record& record, Time time) {
    Time& latest = latest_[qp_ends(record)];
    latest = std::max(latest, time);
    if (record.info().service == Service::rc && !record.response()) {
      asked_.try_emplace({record.source(), record.destination(), record.transport().psn.value()},
                         latest);
    }
    return latest;
  }

  /// The time of the last packet to its queue pair, or of the request that it answers.
  Time earliest_for(const Record& record) const {
    const auto before = latest_.find(qp_ends(record));
    const Time time = before != latest_.end() ? before->second : Time{};
    if (!record.response()) return time;
    const auto request =
        asked_.find({record.destination(), record.source(), record.transport().psn.value()});
    return request != asked_.end() ? std::max(time, request->second) : time;
  }

 private:
  std::map<QpEnds, Time> latest_;
  /// When one host first sent another each PSN. A response does not say which request it is for.
  std::map<std::tuple<Address, Address, std::uint32_t>, Time> asked_;
};

/// Whether a connection that was active before a step goes on after it, on the earlier clock.
/// Neither one stray stamp nor another sniffer's file, appended, does that.
bool clock_was_set_back(std::span<const Record> after, Time previous, Time lead,
                        const Activity& activity) {
  constexpr std::size_t looked_at = 64;
  bool goes_on = false;
  for (std::size_t i = 0; i < std::min(after.size(), looked_at); ++i) {
    const Record& record = after[i];
    if (previous - record.time <= longest_stamp_delay) return false;
    goes_on |= activity.earliest_for(record) - lead - record.time > longest_stamp_delay;
    if (goes_on && i > 0) return true;
  }
  return false;
}

}  // namespace

void sort_by_time(Capture& capture, TraceFindings& findings) {
  std::vector<Record>& records = capture.records;
  if (std::ranges::is_sorted(records, {}, &Record::time)) return;
  Activity activity;
  Time previous{}, lead{};
  for (std::size_t i = 0; i < records.size(); ++i) {
    Record& record = records[i];
    const Time step = previous - record.time;
    findings.backward_steps += step > Time{};
    findings.largest_backward_step = std::max(findings.largest_backward_step, step);
    if (clock_was_set_back(std::span{records}.subspan(i), previous, lead, activity)) {
      ++findings.clock_resets;
      lead = checked_span(floor<std::chrono::nanoseconds>(lead + step).count(), capture.file.name);
    }
    previous = record.time;
    record.time = activity.note(record, record.time + lead);
  }
  std::ranges::stable_sort(records, {}, &Record::time);
}

}  // namespace weir
