#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weir/checkers/failure_log.hpp"
#include "weir/link/link_settings.hpp"
#include "weir/results/result.hpp"
#include "weir/verilated/pin_observer.hpp"
#include "weir/verilated/switch_counters.hpp"
#include "weir/verilated/switch_settings.hpp"

namespace weir {

/// What is plugged into a port.
struct Attachment {
  /// Such as "host3".
  std::string peer;
  LinkSettings link;
  /// What the peer has for each lane.
  Bytes peer_buffer;
};

/// Every check on one switch. It knows the settings and the pins, and trusts no RTL counter.
class SwitchChecker final : public PinObserver {
 public:
  /// With `expect_lossless`, each drop fails "expect.lossless".
  SwitchChecker(std::string name, const Hardware& hardware, const SwitchSettings& settings,
                std::vector<Attachment> attachments, bool expect_lossless, FailureLog& log);
  ~SwitchChecker() override;

  void entered(const PinFrame& seen) override;
  void left(const PinFrame& seen) override;
  void dropped(const InputDrop& drop) override;
  void dropped(const OutputDrop& drop) override;
  void underran(PortId port, Time time) override;
  void asserted(Time time, const std::string& message) override;

  /// No packet is inside.
  bool empty() const;
  /// On every link and VL, the last flow-control packet of each end counts all blocks sent, and
  /// offers the whole window again. Always so on Ethernet.
  bool credits_home() const;
  /// The last time that a packet entered, left or was dropped. Link control does not count.
  Time last_movement() const;
  /// Who waits for whom at `time`, a line each: "port 2 class 3 holds 5 packets for host2, which
  /// gives no credit".
  std::vector<std::string> waiting_for(Time time) const;

  /// The end-of-run checks, for a fabric that has come to rest.
  void finish(Time time, const SwitchCounters& counters);

  std::uint64_t drops() const;
  /// PFC frames with any non-zero quanta, in either direction.
  std::uint64_t pause_frames() const;
  std::uint64_t ecn_marks() const;
  /// First beat in to first beat out.
  std::optional<Spread> latency() const;
};

}  // namespace weir
