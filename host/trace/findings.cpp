#include "weir/trace/findings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "weir/wire/quantity.hpp"

namespace weir {
namespace {

std::string describe_offset(ClockOffset offset) {
  const ClockOffset size = abs(offset);
  const std::string amount = size < longest_trace
                                 ? pretty(round<Time>(size))
                                 : fmt::format("{:.1f} days", size / std::chrono::days{1});
  return amount + (offset < ClockOffset::zero() ? " behind" : " ahead of");
}

std::string describe_steps(const TraceFindings& found) {
  std::string remedy = "packets are sorted, but not within a queue pair";
  if (found.clock_resets == found.backward_steps) {
    remedy = "taken as a clock set back, and undone";
  } else if (found.clock_resets > 0) {
    remedy = fmt::format("{} undone as a clock set back, the rest sorted", found.clock_resets);
  }
  return fmt::format("earlier than the one before, by up to {}; {}",
                     pretty(found.largest_backward_step), remedy);
}

}  // namespace

std::vector<std::string> describe_defects(const Trace& trace) {
  std::vector<std::string> lines;
  for (const TraceFile& file : trace.files) {
    if (file.damage.empty()) continue;
    lines.push_back(fmt::format("{} {}; using the {} before that", file.name, file.damage,
                                counted(file.frames, "frame")));
  }
  const auto report = [&](std::uint64_t count, std::string_view noun, std::string_view rest) {
    if (count > 0) lines.push_back(fmt::format("{} {}", counted(count, noun), rest));
  };
  const TraceFindings& found = trace.findings;
  report(found.recurring_packets, "packet",
         "seen again over 2 ms later, IP identification and all. This looks like several sniffers' "
         "files merged into one, and messages may count twice: give weir the separate files");
  report(found.unreadable_frames, "RDMA frame",
         "left out: cut before the end of the BTH, or with headers that disagree");
  report(found.cut_frames, "frame", "cut short by the sniffer; sizes come from the headers");
  report(found.icrc_bad, "packet", "with a bad ICRC");
  report(found.unknown_opcodes, "packet", "with an unknown opcode, for wire mode only");
  report(found.psn_gaps, "PSN gap",
         fmt::format("({} in all) with no NAK, taken as the sniffer's loss",
                     counted(found.missing_packets, "packet")));
  report(found.sequence_naks, "sequence NAK", "for packets that the fabric lost or reordered");
  report(found.other_naks, "NAK", "for a receiver that was not ready or refused a request");
  report(found.retransmissions, "packet", "retransmitted; each message counts once");
  report(found.out_of_order, "packet", "out of PSN order");
  report(found.orphan_acks, "orphan response", "to requests that were not captured");
  report(found.repaired_messages, "message", "incomplete, and sized from what is there");
  report(found.backward_steps, "timestamp", describe_steps(found));
  report(found.moved_requests, "request", "stamped after the response, and moved before it");
  return lines;
}

std::vector<std::string> describe_congestion(const Trace& trace) {
  const TraceFindings& found = trace.findings;
  std::vector<std::string> signals;
  if (found.pause_frames > 0) signals.push_back(counted(found.pause_frames, "pause frame"));
  if (found.cnps > 0) signals.push_back(counted(found.cnps, "CNP"));
  if (signals.empty() || trace.packets.empty()) return {};
  return {fmt::format("{} captured and not replayed: the simulated fabric makes its own{}",
                      fmt::join(signals, " and "),
                      found.cnps > 0 ? " (only wire mode sends captured CNPs)" : "")};
}

std::vector<std::string> describe_clocks(const Trace& trace) {
  std::vector<std::string> lines;
  if (trace.files.size() < 2) return lines;
  for (const TraceFile& file : trace.files) {
    const TraceFile& reference = trace.files[file.reference];
    std::string clock = "shares no packet with the other files, and keeps its own clock";
    const std::size_t on_this_clock =
        std::ranges::count(trace.files, file.reference, &TraceFile::reference);
    if (&reference != &file) {
      clock = fmt::format("clock offset {} {}", describe_offset(file.clock_offset),
                          on_this_clock == trace.files.size() ? "the reference" : reference.name);
    } else if (on_this_clock > 1) {
      clock = "reference clock";
    }
    lines.push_back(fmt::format("{}{}: {}", file.name,
                                file.host ? " (at " + file.host->text() + ")" : "", clock));
  }
  return lines;
}

}  // namespace weir
