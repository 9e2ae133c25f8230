// What runs on the hosts, and what it tells the test bench.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weir/nic/verbs.hpp"
#include "weir/traffic/pattern.hpp"

namespace weir {

class Nic;

/// A finished send-queue work request.
struct MessageRecord {
  HostId source{};
  /// Nothing for multicast.
  std::optional<HostId> destination;
  Service service = Service::rc;
  Verb verb = Verb::write;
  Priority priority{};
  Status status = Status::success;
  /// Payload; zero for an atomic.
  Bytes size;
  Time start{}, finish{};
};

class WorkloadObserver {
 public:
  virtual ~WorkloadObserver() = default;
  /// The sender has its completion, good or bad.
  virtual void completed(const MessageRecord& message) = 0;
  /// A receive completed at `host`, at `now()`.
  virtual void received(HostId host, Bytes size) = 0;
  /// The end-to-end check failed at `host`, at `now()`.
  virtual void violated(HostId host, const std::string& message) = 0;
};

struct WorkloadContext {
  /// By host number. They and the observer outlive the workload's last event.
  std::vector<Nic*> nics;
  WorkloadObserver& observer;
  Encapsulation encapsulation = Encapsulation::roce_v2_ipv4;
  /// Differs between the workloads of one run.
  std::uint64_t seed = 1;
  /// Where every queue pair starts; by default each at a PSN drawn from the seed.
  std::optional<Psn> first_psn;
};

/// Made before time zero. It runs inside the hosts' processes, and hosts affect each other only
/// through their links.
class Workload {
 public:
  virtual ~Workload() = default;
  virtual std::uint64_t planned() const = 0;
  /// Messages that have completed, well or not. The workload is over at `planned()`, though a
  /// timer of its own may still be set, to no effect.
  virtual std::uint64_t finished() const = 0;
  /// What is outstanding, a line each and a few at most, for a run that is stuck.
  virtual std::vector<std::string> waiting_for() const = 0;
  static constexpr std::size_t most_waiting_lines = 4;
  /// What the user should know about the run so far, a line each.
  virtual std::vector<std::string> warnings() const { return {}; }
};

/// Requires hosts in range, a verb that the service supports, and a UD size within the MTU.
std::unique_ptr<Workload> start_pattern(const PatternSettings& settings,
                                        const WorkloadContext& context);

}  // namespace weir
