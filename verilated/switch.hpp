#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <systemc>
#include <vector>

#include "weir/link/channel.hpp"
#include "weir/verilated/mac.hpp"
#include "weir/verilated/model.hpp"
#include "weir/verilated/switch_counters.hpp"
#include "weir/verilated/switch_settings.hpp"
#include "weir/verilated/timetable.hpp"
#include "weir/verilated/wave_window.hpp"

namespace weir {

struct ClockOptions {
  bool skip_idle = true;
  std::optional<WaveWindow> waves;
};

/// A verilated switch as a SystemC module.
///
/// Clock edges lie on a grid from time zero. Nothing sent from now on can reach the pins within the
/// shortest link delay, so one activation clocks the RTL that far ahead. While the RTL says that it
/// is idle, it is not clocked at all.
class Switch : public sc_core::sc_module {
 public:
  /// Resets and programs `model`. `sockets[p]` is plugged into port p.
  Switch(const sc_core::sc_module_name& name, std::unique_ptr<Model> model,
         const SwitchSettings& settings, const std::vector<Socket>& sockets, PinObserver& observer,
         ClockOptions options);

  /// Brings the links up before time zero: takes each peer's first link packets, and gives back the
  /// switch's own.
  std::vector<std::vector<Frame>> train(const std::vector<std::vector<Frame>>& from_peers);

  /// Leaves out the keep-alives before `time`, which lies on every link's keep-alive grid. No
  /// packet may be able to move or outlive its lifetime before then.
  void rest_until(Time time);

  /// Runs ahead no further than the last edge before `time`, so that a run which ends there finds
  /// the same state however it got there.
  void stop_before(Time time) { stop_ = time; }

  /// An assertion has failed, and the clock has stopped for good.
  bool halted() const { return halted_; }
  /// The cycles that were evaluated since time zero.
  std::uint64_t cycles() const { return cycles_; }
  /// Clocks the register bus, so it comes after the run.
  SwitchCounters finish();
  /// Ends the run without another clock edge, and gives back the model with its inputs at rest.
  std::unique_ptr<Model> unplug();

 private:
  SC_HAS_PROCESS(Switch);

  void release_pins();
  void run();
  std::int64_t next_cycle() const;
  void clock(std::int64_t cycle);
  void tell_events(Time edge);

  std::unique_ptr<Model> model_;
  ControlPins control_;
  std::vector<PortPins> pins_;
  PinObserver& observer_;
  ClockOptions options_;
  std::vector<ReceiveMac> receivers_;
  std::vector<TransmitMac> transmitters_;
  /// The ports that reported something at the last edge.
  std::vector<PortId> eventful_;
  Timetable timetable_;
  Alarm alarm_;
  Time period_, look_ahead_ = never, stop_ = never;

  /// The first cycle that has been neither evaluated nor skipped.
  std::int64_t cycle_ = 0;
  std::int64_t resting_until_ = 0;
  std::uint64_t cycles_ = 0;
  bool halted_ = false;
};

}  // namespace weir
