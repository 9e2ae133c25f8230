#include "weir/results/totals.hpp"

#include <algorithm>
#include <vector>

namespace weir {

Totals totals(const Result& result) {
  Totals sum;
  std::vector<Time> times;
  Time first = never, last{};
  for (const MessageRecord& message : result.messages) {
    if (message.status != Status::success) continue;
    sum.bytes += message.size;
    times.push_back(message.finish - message.start);
    first = std::min(first, message.start);
    last = std::max(last, message.finish);
  }
  sum.messages = times.size();
  if (times.empty()) return sum;

  std::ranges::sort(times);
  const auto percentile = [&](std::uint64_t percent) {
    return times[divide_up(times.size() * percent, 100) - 1];
  };
  sum.fct = Spread{times.front(), percentile(50), percentile(99), times.back()};
  if (last > first) {
    sum.goodput_gbps = 8 * static_cast<double>(sum.bytes.count) / nanoseconds(last - first);
  }
  return sum;
}

std::array<std::uint64_t, drop_reasons> drops_by_reason(const Result& result) {
  std::array<std::uint64_t, drop_reasons> drops{};
  for (const PortCounters& port : result.counters) {
    for (std::size_t reason = 0; reason < drop_reasons; ++reason)
      drops[reason] += port.drops[reason];
  }
  for (std::size_t reason = 0; reason < drop_reasons; ++reason) {
    drops[reason] -= std::min(drops[reason], result.cable_drops[reason]);
  }
  return drops;
}

std::uint64_t cycle_at(const Result& result, Time time) {
  const Time period = result.switch_settings.clock_period;
  return period == Time::zero() ? 0 : static_cast<std::uint64_t>(time / period);
}

std::string_view name(Verdict verdict) {
  constexpr std::string_view names[] = {"pass", "fail", "deadlock", "timeout"};
  return names[index(verdict)];
}

}  // namespace weir
