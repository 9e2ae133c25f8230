// weir's view of the SystemC kernel.
#pragma once

#include <memory>
#include <systemc>

#include "weir/wire/units.hpp"

namespace weir {

/// A fresh simulation at time zero, so that one process can run many in turn. Make it before any
/// module or event and destroy it after them.
class Kernel {
 public:
  Kernel();
  ~Kernel();
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;

  /// Runs everything due before `time`. Processes must not throw.
  void run_until(Time time);

 private:
  sc_core::sc_simcontext* outer_;
  std::unique_ptr<sc_core::sc_simcontext> context_;
};

// sc_time_stamp() says the same, through a call into the library.
inline Time now() {
  return Time{static_cast<std::int64_t>(sc_core::sc_get_curr_simcontext()->time_stamp().value())};
}

/// Wakes a process at the earliest of the times asked for since it last rang.
class Alarm {
 public:
  void ring_at(Time time) {
    if (time == never) return;
    const Time wait = std::max(time - now(), Time::zero());
    event_.notify(sc_core::sc_time::from_value(static_cast<std::uint64_t>(wait.count())));
  }
  void cancel() { event_.cancel(); }
  const sc_core::sc_event& event() const { return event_; }

 private:
  sc_core::sc_event event_;
};

}  // namespace weir
