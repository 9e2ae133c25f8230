#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <vector>

#include "weir/nic/endpoint.hpp"
#include "weir/trace/trace.hpp"

namespace weir {

/// The lane that wire replay sends a captured packet on. On InfiniBand that is VL15 if it was
/// captured there, and otherwise the VL of its SL; an SL that the switch is to drop goes on VL 0.
Lane wire_lane(LinkType link, const TracePacket& packet, const ClassMap& classes);

/// Stands in for a host's NIC and puts that host's captured frames on its link, each at its
/// recorded time after `start` or as soon after as flow control allows.
///
/// Frames keep their order within a lane, and a lane that is held up delays no other. They are
/// padded with zeros to their size, and change only in their VL, which is that of `wire_lane`.
class WirePlayer final : public Endpoint {
 public:
  /// `trace` must outlive the player.
  WirePlayer(const sc_core::sc_module_name& name, Link& link, const EndpointSettings& settings,
             const Trace& trace, HostId host, Time start);

  std::uint64_t unsent() const;

 private:
  void receive(const Frame& frame) override;
  void transmit() override;
  std::bitset<all_lanes> backlog() const override;

  void release();
  void arm();

  const Trace& trace_;
  ClassMap classes_;
  Time start_;
  /// This host's packets in order; the first `released_` have come due.
  std::vector<const TracePacket*> packets_;
  std::size_t released_ = 0, sent_ = 0;
  /// Due and not yet sent, as places in `packets_`.
  std::array<std::deque<std::size_t>, all_lanes> due_;
};

}  // namespace weir
