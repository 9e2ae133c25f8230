// Constrained-random frames: sound ones, faulty ones, and those of a hostile peer.
#pragma once

#include <bitset>
#include <vector>

#include "dice.hpp"
#include "weir/verilated/switch_settings.hpp"
#include "weir/wire/packet.hpp"

namespace weir::test {

/// Routes for every port in every encapsulation, and for a few multicast groups of random members.
std::vector<Route> random_routes(LinkType link, std::size_t ports, Dice& dice);

/// What one peer sends to a switch that has such routes. Frames come in flows: runs of random
/// length with the same headers, so that queues build up.
class FrameSource {
 public:
  /// Sound frames travel on `lanes`. `settings` must outlive the source.
  FrameSource(const SwitchSettings& settings, Bytes cell, PortId port, std::bitset<all_lanes> lanes,
              std::uint64_t seed);

  /// A frame that the switch must forward. Returns how many ports it leaves by.
  std::size_t sound(Frame& frame);
  /// One that is errored, cut, stretched, oversize, misaddressed or has a header bit flipped.
  void faulty(Frame& frame);
  /// A PFC frame with any priorities and times.
  void pause(Frame& frame);
  /// Any of these, or garbage, or a flow-control frame that is forged or malformed.
  void hostile(Frame& frame);

 private:
  bool infiniband() const { return settings_.link == LinkType::infiniband; }
  void start_flow();
  Envelope draw_envelope();
  void vary_ethernet();
  std::size_t draw_size();
  void build(std::size_t size, Frame& frame);
  void state_size(std::size_t size, Frame& frame) const;
  void resize(std::size_t size, Frame& frame);
  void forge_control(Frame& frame);

  const SwitchSettings& settings_;
  Bytes cell_;
  PortId port_;
  std::bitset<all_lanes> lanes_;
  Dice dice_;

  /// The flow's shortest frame, and where its parts start.
  std::vector<std::uint8_t> headers_;
  Packet layout_;
  bool ip_ = true;
  std::size_t copies_ = 0, left_in_flow_ = 0;
  std::uint32_t frames_ = 0;
};

}  // namespace weir::test
