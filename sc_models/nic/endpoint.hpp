#pragma once

#include <functional>
#include <string>
#include <systemc>
#include <vector>

#include "weir/link/channel.hpp"
#include "weir/nic/settings.hpp"

namespace weir {

/// The host's end of a link: flow control in both directions, and the host's timers.
///
/// One process does everything that is due at an instant in a fixed order (arrivals, timers,
/// transmission), so no result depends on SystemC's order of processes.
class Endpoint : public sc_core::sc_module {
 public:
  Endpoint(const sc_core::sc_module_name& name, Link& link, const EndpointSettings& settings);
  ~Endpoint() override;

  /// Runs `action` inside this host's process. Actions due together run in the order given.
  void call_at(Time time, std::function<void()> action);

  /// Links are up at time zero: before it, each end is handed the other's first link packets.
  std::vector<Frame> training_frames();
  void train(const Frame& frame);

  /// Nothing is waiting to be sent or drained, no pause is in force and no new credit is owed.
  /// Timers may be set.
  bool quiet() const;
  /// When the next timer will do something, keep-alives aside; `never` if there is none.
  Time next_timer() const;
  /// Leaves out the keep-alives before `time`.
  void rest_until(Time time);
  /// Why this host cannot go on, such as "credit on VL 3"; empty if nothing holds it up.
  std::string waiting_for() const;

 protected:
  /// A frame has come in whole, with a good CRC. Link control frames are not passed on.
  virtual void receive(const Frame& frame) = 0;
  /// The wire is free: send at most one frame, with `may_send`, `open` and `close`.
  virtual void transmit() = 0;
  /// The lanes that have a frame ready, whether or not flow control lets it go.
  virtual std::bitset<all_lanes> backlog() const = 0;

  bool may_send(Lane lane, std::size_t frame_size) const;
  Frame& open();
  void close(Lane lane);
  /// Has `transmit` called as soon as the wire is free.
  void wake();
};

}  // namespace weir
