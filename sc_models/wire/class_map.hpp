// Which lane a frame travels on. Hosts and switch are given the same map.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "weir/wire/frame.hpp"
#include "weir/wire/units.hpp"

namespace weir {

inline constexpr std::uint8_t management_vl = 15;

/// As on the wire and in results.
constexpr std::uint8_t vl_of(Lane lane) {
  return lane == management_lane ? management_vl : index(lane);
}

enum class Trust : std::uint8_t { dscp, pcp };

struct ClassMap {
  /// Which field decides when a frame has both. A frame with neither has priority 0. The traffic
  /// class of a RoCEv1 GRH counts as a DSCP, and only the outermost of up to two tags as a PCP.
  Trust trust = Trust::dscp;
  std::array<std::uint8_t, 64> dscp_to_priority = [] {
    std::array<std::uint8_t, 64> map{};
    for (unsigned dscp = 0; dscp < map.size(); ++dscp) map[dscp] = dscp / 8;
    return map;
  }();
  std::array<std::uint8_t, 8> pcp_to_priority{0, 1, 2, 3, 4, 5, 6, 7};
  /// 0-7, or 15 to have the switch drop that service level.
  std::array<std::uint8_t, 16> sl_to_vl{0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7};

  /// The lane that `frame` is on now: by the maps on Ethernet, by its VL field on InfiniBand.
  /// Nothing for VLs 8-14 and for a frame too short to tell.
  std::optional<Lane> lane_of(LinkType link, ByteView frame) const;

  /// The lane that a host sends `priority` on; nothing if the trusted field cannot select it.
  std::optional<Lane> lane_for(LinkType link, Priority priority) const;

  /// A DSCP that maps to `priority`, 8 x priority + 2 by preference; likewise a PCP.
  std::optional<std::uint8_t> dscp_for(Priority priority) const;
  std::optional<std::uint8_t> pcp_for(Priority priority) const;
};

}  // namespace weir
