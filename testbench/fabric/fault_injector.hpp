#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "weir/checkers/switch_checker.hpp"
#include "weir/fabric/plan.hpp"
#include "weir/link/link_faults.hpp"
#include "weir/nic/endpoint.hpp"

namespace weir {

/// Puts a plan's faults on the cables and hosts, tells the checker what the cables do, and says
/// what came of it.
class FaultInjector {
 public:
  explicit FaultInjector(const Plan& plan);

  /// A switch's port; with no checker, a host or another rank's switch.
  struct End {
    SwitchChecker* checker = nullptr;
    PortId port{};
  };

  void attach(CableId cable, Link& link, End upper, End lower);
  void attach(HostId host, Endpoint& endpoint);
  void trained(CableId cable, FaultDirection direction, const std::vector<Frame>& frames);

  /// The next end of a fault that can hold traffic up; `never` if there is none.
  Time next_recovery() const;
  bool has_dead_link() const;
  /// The latest such end, or step towards one.
  Time last_recovery() const;

  /// A line for each fault that has taken effect and is not over.
  std::vector<std::string> in_force() const;
  /// "; fault 0" for each fault of this link that lasts beyond `since`, to end a failure's message
  /// with.
  std::string history(CableId cable, Time since) const;
  std::string history(HostId host, Time since) const;
  std::string history_between_switches(Time since) const;
  /// Adds what each of those did, and strikes out those that had done nothing by then. That waits
  /// for the end of the run, as the two ends of a link are not simulated in step.
  void spell_out(Failure& failure) const;

  std::vector<FaultReport> reports() const;
  /// Fails a host's link that has lost packets and never comes up, which unreliable traffic hides.
  void check_links_up(Time time, FailureLog& log) const;
  /// Of the faults that tested nothing.
  std::vector<std::string> warnings(const std::vector<Failure>& failures) const;

 private:
  bool joins_switches(std::size_t number) const { return index(cables_[number]) >= hosts_; }
  std::string mention(std::size_t number, Time since) const;
  FaultReport report(std::size_t number) const;
  std::string line(std::size_t number) const;

  const std::vector<FaultEntry>& faults_;
  std::size_t hosts_;
  std::deque<LinkFaults> links_;
  /// In step with `faults_`.
  std::vector<CableId> cables_;
  std::vector<const LinkFaults::Entry*> entries_;
};

}  // namespace weir
