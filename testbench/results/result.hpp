// What a run found.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weir/link/link_settings.hpp"
#include "weir/results/failure.hpp"
#include "weir/results/message_log.hpp"
#include "weir/scenario/scenario.hpp"
#include "weir/trace/trace.hpp"
#include "weir/traffic/workload.hpp"
#include "weir/verilated/switch_counters.hpp"

namespace weir {

class StandaloneTimes;
struct Timeline;

enum class Verdict : std::uint8_t { pass, fail, deadlock, timeout };

/// Nearest-rank percentiles.
struct Spread {
  Time min{}, p50{}, p99{}, max{};
};

/// What became of one `trace` entry of the scenario.
struct ReplayReport {
  ReplayMode mode = ReplayMode::causal;
  /// The trace's hosts in its own order, and the fabric's host for each, clone after clone.
  std::vector<std::string> hosts;
  std::vector<HostId> map;
  std::uint64_t trace_packets = 0, trace_messages = 0;
  /// Packets in wire mode and messages in the others. Skipped is always packets.
  std::uint64_t replayed = 0, repaired = 0, skipped = 0;
  /// From the first post to the last post or completion.
  Time recorded_span{}, simulated_span{};
  TraceFindings findings;
};

/// What one fault of the scenario did. A link-down has the `until` that its link-up gives it.
struct FaultReport {
  FaultEntry fault;
  FaultEffect effect;
};

/// What limited a run.
struct Bottleneck {
  /// One of the few words that docs/telemetry.md lists.
  std::string kind = "none";
  /// The host or the direction of a link, if it is one.
  std::string where;
  std::string text = "nothing";
};

struct SwitchReport {
  std::string name;
  Hardware hardware;
  /// As programmed, so with every `auto` worked out.
  SwitchSettings settings;
  /// For the ports in use.
  SwitchCounters counters;
  std::vector<std::string> peers;
  std::vector<LinkSettings> links;
};

/// The fabric manager's answer to one change of a link.
struct RerouteReport {
  Time at{};
  std::uint64_t switches = 0, entries = 0;
};

struct Posted {
  std::uint64_t messages = 0;
  Bytes bytes;

  void add(Bytes size) {
    ++messages;
    bytes += size;
  }
  auto operator<=>(const Posted&) const = default;
};

struct Result {
  /// With link type, hosts, MTU, shape and hardware filled in.
  Scenario scenario;
  /// They share their link type, clock and width.
  std::vector<SwitchReport> switches;

  Verdict verdict = Verdict::pass;
  /// In time order; the first few of each check.
  std::vector<Failure> failures;
  std::uint64_t digest = 0;

  /// By a check, a deadlock or the time limit, before its work was done.
  bool stopped = false;
  /// The last delivery or completion, or when the run was stopped.
  Time sim_time{};
  /// Of all ranks together.
  double cpu_seconds = 0;
  unsigned ranks = 1;
  std::uint64_t rtl_cycles = 0;

  /// Only those with `Status::success` count in totals.
  MessageLog messages;
  /// Whether they completed or not.
  Posted posted_in_window;
  std::uint64_t packets = 0, drops = 0, link_losses = 0, pause_frames = 0, ecn_marks = 0, cnps = 0,
                retransmits = 0, trims = 0;
  Bytes peak_queue;
  std::optional<Spread> switch_latency;
  /// What the switches' counters have of frames that a cable corrupted, by `DropReason`. They are
  /// link losses.
  std::array<std::uint64_t, drop_reasons> cable_drops{};
  std::vector<ReplayReport> replays;
  std::vector<FaultReport> faults;
  std::vector<RerouteReport> reroutes;
  std::vector<Note> notes;

  Bottleneck bottleneck;
  /// Null if nothing was measured.
  std::shared_ptr<const Timeline> timeline;
  /// Null unless slowdowns are wanted.
  std::shared_ptr<const StandaloneTimes> standalone;
};

/// Adds a failure for each of `result.scenario.expect.bounds` that the result breaks, and turns a
/// `pass` into a `fail` if there is one.
void check_bounds(Result& result);

}  // namespace weir
