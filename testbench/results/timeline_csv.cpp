#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "weir/results/formats.hpp"
#include "weir/results/timeline.hpp"
#include "weir/wire/class_map.hpp"

namespace weir {
namespace {

/// One bin of every track.
struct Interval {
  std::size_t number = 0;
  Time start{}, width{};

  double mean(const std::vector<Track::Bin>& bins) const {
    return bins[number].sum / static_cast<double>(width.count());
  }
};

/// Room for a number and the comma or the line's end beside it.
constexpr std::size_t longest_number = 24;

/// Without trailing zeros. Formatting these as doubles would be a good part of a short run's cost.
char* put_thousandths(char* at, std::int64_t count) {
  at = std::to_chars(at, at + longest_number, count / 1000).ptr;
  count %= 1000;
  if (count != 0) *at++ = '.';
  for (; count != 0; count = count % 100 * 10) *at++ = static_cast<char>('0' + count / 100);
  return at;
}

/// A row for each bin: its interval, `label`, and `values(interval)`, none of which is negative.
template <typename Values>
void write_rows(std::ostream& out, Time start, Time end, const std::string& label,
                const Values& values) {
  constexpr std::size_t numbers = 2 + std::tuple_size_v<decltype(values(Interval{}))>;
  const Time width = Track::width_for(end, start);
  std::string text, row(numbers * longest_number + label.size(), '\0');
  for (Interval at{.start = start - start % width}; at.start < end;
       ++at.number, at.start += width) {
    at.width = std::min(width, end - at.start);
    char* next = put_thousandths(row.data(), at.start.count());
    *next++ = ',';
    next = std::ranges::copy(label, put_thousandths(next, at.width.count())).out;
    for (const double value : values(at)) {
      *next++ = ',';
      next = put_thousandths(next, value == 0 ? 0 : std::llround(1000 * value));
    }
    *next++ = '\n';
    text.append(row.data(), next - row.data());
  }
  out << text;
}

}  // namespace

void write_links_csv(std::ostream& out, const Timeline& timeline) {
  out << "start_ns,width_ns,src,dst,lane,use_pct,peak_use_pct,stall_pct,queue_bytes,"
         "peak_queue_bytes,marks\n";
  const Time start = timeline.start(), end = timeline.end;
  const bool whole_windows = Track::width_for(end, start) > LinkTracks::window;
  for (const LinkTracks& link : timeline.links) {
    const auto use = link.use.bins(end, start), stall = link.stall.bins(end, start),
               queue = link.queue.bins(end, start), marks = link.marks.bins(end, start);
    const std::size_t lane = vl_of(link.lane);
    write_rows(out, start, end, fmt::format(",{},{},{}", link.from, link.to, lane),
               [&](const Interval& at) {
                 const double peak =
                     std::max(at.mean(use), whole_windows ? use[at.number].peak : 0);
                 return std::array{100 * at.mean(use),    100 * peak,
                                   100 * at.mean(stall),  at.mean(queue),
                                   queue[at.number].peak, marks[at.number].sum};
               });
  }
}

void write_senders_csv(std::ostream& out, const Timeline& timeline) {
  out << "start_ns,width_ns,src,qp,sent_gbps,limit_gbps,min_limit_gbps\n";
  const Time start = timeline.start(), end = timeline.end;
  for (const SenderTracks& sender : timeline.senders) {
    const auto sent = sender.sent.bins(end, start), cut = sender.cut.bins(end, start);
    const int qp = sender.qp ? static_cast<int>(*sender.qp) : -1;
    write_rows(out, start, end, fmt::format(",{},{}", sender.host, qp), [&](const Interval& at) {
      return std::array{at.mean(sent), sender.line_rate - at.mean(cut),
                        sender.line_rate - cut[at.number].peak};
    });
  }
}

}  // namespace weir
