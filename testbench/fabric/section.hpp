#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "weir/checkers/switch_checker.hpp"
#include "weir/fabric/border.hpp"
#include "weir/fabric/relay.hpp"
#include "weir/fabric/simulate.hpp"
#include "weir/verilated/switch.hpp"

namespace weir {

class FaultInjector;
class Telemetry;

/// One rank's share of a network: its switches, each with its own checks, and a copy of every link.
/// All ranks call the constructor, `train` and `run_until` together.
class NetworkSection {
 public:
  struct Node {
    SwitchId id;
    std::unique_ptr<SwitchChecker> checker;
    std::unique_ptr<Switch> device;
  };

  /// Takes the plan's models. Only rank 0 has `telemetry`. All the arguments but `options` must
  /// outlive it.
  NetworkSection(Plan& plan, const RunOptions& options, Ranks& ranks, FailureLog& log,
                 FaultInjector& faults, Telemetry* telemetry);

  const Placement& placement() const { return placement_; }
  std::deque<Link>& links() { return links_; }
  const std::deque<Link>& links() const { return links_; }
  const std::vector<Node>& nodes() const { return nodes_; }

  /// Gives `sink` both directions of a cable, as its lower end sees them.
  void capture(CableId cable, FrameSink sink);
  /// Brings all links up before time zero. Both lists of frames are by host, and only rank 0's hold
  /// any.
  std::vector<std::vector<Frame>> train(const std::vector<std::vector<Frame>>& from_hosts);
  /// Runs all that is due before `time`, and nothing ahead of it.
  void run_until(Kernel& kernel, Time time);

 private:
  bool sends(Way way) const { return placement_.sender(way) == ranks_.own(); }
  Way way_out(SwitchPort at) const;
  void add_link(CableId cable);
  void meter(Way way, const std::string& from, const std::string& to);
  void add_switch(SwitchId node, const ClockOptions& clock, FailureLog& log);
  Bytes peer_buffer(SwitchPort at) const;
  void post_training(Way way, const std::vector<Frame>& frames);
  bool trade_training(bool more, std::vector<std::vector<Frame>>& mail);
  Time trade_frames();

  Plan& plan_;
  const Topology& topology_;
  Ranks& ranks_;
  FaultInjector& faults_;
  Telemetry* telemetry_;
  Placement placement_;
  /// Rank 0 uses the one, and the others the other.
  RelayReceiver from_others_;
  RelaySender to_rank_0_;
  std::deque<Link> links_;
  Border border_;
  std::vector<Node> nodes_;
};

}  // namespace weir
