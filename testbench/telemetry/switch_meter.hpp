#pragma once

#include <array>
#include <map>
#include <vector>

#include "weir/checkers/switch_probe.hpp"
#include "weir/nic/ring.hpp"
#include "weir/telemetry/congestion_trees.hpp"
#include "weir/telemetry/input_fill.hpp"
#include "weir/telemetry/journeys.hpp"
#include "weir/telemetry/link_meter.hpp"
#include "weir/verilated/switch_settings.hpp"

namespace weir {

/// Measures one switch's queues, and what each packet waits for there.
class SwitchMeter final : public SwitchProbe {
 public:
  struct Port {
    LinkMeter *in, *out;
  };

  SwitchMeter(const SwitchSettings& settings, std::vector<Port> ports, Journeys& journeys,
              CongestionTrees& trees);

  void queued(const Resident& packet) override;
  void forwarded(const Resident& packet, const PinFrame& leaving, bool marked) override;
  void output(PortId port, Lane lane, Time time, Bytes waiting, Time held_until) override;
  /// Counts the waits of the packets that are still inside.
  void finish(Time end);

 private:
  /// An input or an output.
  using PortLane = std::pair<PortId, Lane>;
  struct Unsent {
    std::uint64_t number = 0;
    std::int64_t bytes = 0;
    Time since{}, earlier_stall{};
  };
  struct Queue {
    /// Oldest first.
    std::map<PortLane, Ring<Unsent>> by_input;
    std::size_t packets = 0;
  };

  Queue& queue(PortLane output) { return queues_[index(output.first)][index(output.second)]; }
  void release(const Resident& packet, const PinFrame& leaving);
  /// The oldest packet from `input` ends its wait, and was not sent.
  void abandon_oldest(PortLane input, PortLane output, Time time);
  void abandon_all(PortLane output, Time time);
  Unsent take_oldest(Ring<Unsent>& unsent, PortLane input, PortLane output, Time time);
  /// When it would have begun to leave an idle switch.
  Time earliest_start(const Resident& packet, const LinkMeter& out) const;

  Time pipeline_;
  bool cut_through_;
  std::vector<Port> ports_;
  /// By port and lane.
  std::vector<std::array<Queue, data_lanes>> queues_;
  std::vector<std::array<InputFill, data_lanes>> fills_;
  Journeys& journeys_;
  CongestionTrees& trees_;
};

}  // namespace weir
