#pragma once

#include <ctime>
#include <deque>
#include <string>
#include <vector>

#include "weir/fabric/section.hpp"

namespace weir {

/// What is asked of the switches and cables at the end of each window.
struct NetworkState {
  bool halted = false, holds_packets = false, cables_carry_packets = false, credits_home = true;
  Time last_movement{};
};

/// A plan's links and switches, each switch with its own checks. The hosts' ends are left open.
///
/// It is rank 0's, and has the other ranks do the same for their sections.
class Network {
 public:
  /// Takes the plan's models. All the arguments but `options` must outlive it, and so must the
  /// options' ranks.
  Network(Plan& plan, const RunOptions& options, FailureLog& log, FaultInjector& faults,
          Telemetry& telemetry);

  std::deque<Link>& links() { return section_.links(); }
  /// As a `NetworkSection` has them.
  void capture(CableId cable, FrameSink sink) { section_.capture(cable, std::move(sink)); }
  std::vector<std::vector<Frame>> train(const std::vector<std::vector<Frame>>& from_hosts) {
    return section_.train(from_hosts);
  }
  void run_until(Kernel& kernel, Time time);
  /// As a `Switch` has it.
  void rest_until(Time time);

  /// As of the last `run_until`.
  const NetworkState& state() const { return state_; }
  /// Frames that the cables have lost or corrupted.
  std::uint64_t link_losses() const;
  /// Who waits for whom, a line each.
  std::vector<std::string> waiting_for();

  /// Adds the switches' figures, and the other ranks' failures and CPU time; those ranks then end.
  /// The end-of-run checks are made only if `complete`.
  void finish(bool complete, Result& result);
  /// After a `finish` that was not complete: the buffers that block each other in a circle, if any.
  std::vector<Note> deadlock_cycle() const;

 private:
  Parcel& answer_of(std::size_t node);
  void add_switch_report(std::size_t node, LatencyHistogram& latencies, Result& result);

  const Plan& plan_;
  FailureLog& log_;
  Ranks alone_;
  Ranks& ranks_;
  NetworkSection section_;
  NetworkState state_;
  /// By switch.
  std::vector<std::vector<Backlog>> backlogs_;
};

/// What the other ranks do while rank 0 has its `Network`. Their CPU time counts from `start`.
void serve_network(Plan plan, const RunOptions& options, std::clock_t start);

}  // namespace weir
