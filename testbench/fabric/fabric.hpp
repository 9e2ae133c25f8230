#pragma once

#include <memory>
#include <vector>

#include "weir/fabric/fault_injector.hpp"
#include "weir/fabric/network.hpp"
#include "weir/fabric/plan.hpp"
#include "weir/fabric/recorder.hpp"
#include "weir/fabric/simulate.hpp"
#include "weir/gpu/node.hpp"
#include "weir/nic/nic.hpp"
#include "weir/replay/wire_player.hpp"
#include "weir/telemetry/telemetry.hpp"

namespace weir {

class Programs;

/// A plan put together: the network, its hosts and their workloads, at time zero with
/// the links up.
class Fabric {
 public:
  Fabric(Plan plan, const RunOptions& options);

  const Plan& plan() const { return plan_; }
  Link& link(HostId host) { return network_.links()[index(host)]; }
  const FaultInjector& faults() const { return faults_; }
  FailureLog& log() { return log_; }
  /// No part runs ahead beyond `time`, so what is found then does not depend on how they took
  /// turns. Throws InputError if a capture has filled the disk.
  void run_until(Time time) {
    network_.run_until(kernel_, time);
    recorder_.check_captures();
  }

  Progress progress() const;
  /// Looks at any live programs, and gives the verdict if they cannot go on.
  std::optional<Verdict> review_programs(bool quiet);
  bool halted() const { return network_.state().halted; }
  /// Every message has completed, every program has exited, and no packet is on its way.
  bool done() const;
  /// Nothing will happen before `next_timer` but keep-alives.
  bool quiet() const;
  Time next_timer() const;
  /// When a queue pair will next give up waiting for a response.
  Time next_timeout() const;
  /// Leaves out the keep-alives before `time`, a point of every link's grid.
  void rest_until(Time time);

  /// Frames that the cables have lost or corrupted.
  std::uint64_t link_losses() const { return network_.link_losses(); }
  bool holds_packets() const { return network_.state().holds_packets; }
  bool cables_carry_packets() const { return network_.state().cables_carry_packets; }
  /// A host holds packets that it will never take.
  bool stalled_for_good() const;
  Time last_movement() const;
  /// Who waits for whom, a line each.
  std::vector<std::string> waiting_for();

  /// Ends the run. The end-of-run checks are made only if `complete`.
  Result finish(bool complete);
  std::vector<Note> deadlock_cycle() const { return network_.deadlock_cycle(); }

 private:
  void add_hosts();
  void add_nodes();
  void bring_links_up();
  void start_workloads();
  void add_programs(const ExecSettings& settings);
  Time next_host_timer() const;
  bool carries_packets() const { return holds_packets() || cables_carry_packets(); }
  void check_hosts();
  std::vector<ReplayReport> replay_reports() const;

  Plan plan_;
  Warn warn_;
  Kernel kernel_;
  FailureLog log_;
  FaultInjector faults_{plan_};
  Telemetry telemetry_;
  Recorder recorder_;
  Network network_;
  std::vector<std::unique_ptr<Endpoint>> hosts_;
  /// The hosts again, as one or the other.
  std::vector<Nic*> nics_;
  std::vector<WirePlayer*> players_;
  /// By host, if they have GPUs.
  std::vector<std::unique_ptr<gpu::Node>> nodes_;
  /// By place in the scenario's traffic; none in wire mode.
  std::vector<std::unique_ptr<Workload>> workloads_;
  /// The last of them, if there are any.
  Programs* programs_ = nullptr;
};

}  // namespace weir
