#pragma once

#include <cstdint>

#include "weir/nic/endpoint.hpp"
#include "weir/trace/trace.hpp"

namespace weir {

/// The lane that wire replay sends a captured packet on.
Lane wire_lane(LinkType link, const TracePacket& packet, const ClassMap& classes);

/// Stands in for a host's NIC and puts that host's captured frames on its link, each at its
/// recorded time after `start` or as soon after as flow control allows.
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
};

}  // namespace weir
