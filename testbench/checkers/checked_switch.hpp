// What every check knows about the switch that it watches, and how it reports.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/checkers/failure_log.hpp"
#include "weir/link/link_settings.hpp"
#include "weir/verilated/switch_settings.hpp"
#include "weir/wire/quantity.hpp"

namespace weir {

/// What is plugged into a port.
struct Attachment {
  /// Such as "host3".
  std::string peer;
  LinkSettings link;
  /// What the peer has for each lane.
  Bytes peer_buffer;
  /// What the link's faults have done so far, to end the explanation of a drop with. May be empty.
  std::function<std::string()> fault_history;
  /// The peer has checks of its own, which count the pauses that it sends.
  bool is_switch = false;
};

/// Which way a frame crosses the pins.
enum class Direction : std::uint8_t { in, out };

constexpr Direction opposite(Direction direction) {
  return direction == Direction::in ? Direction::out : Direction::in;
}

struct Place {
  PortId port;
  std::optional<Lane> lane;

  /// "port 3 class 3". The management lane is class 15.
  std::string text() const;
};

struct CheckedSwitch {
  std::string name;
  Hardware hardware;
  SwitchSettings settings;
  /// One for each port in use.
  std::vector<Attachment> attachments;
  FailureLog& log;

  std::size_t ports() const { return attachments.size(); }
  bool infiniband() const { return settings.link == LinkType::infiniband; }
  const Attachment& at(PortId port) const { return attachments[index(port)]; }
  /// Requires a data lane.
  const LaneBuffer& buffer(PortId port, Lane lane) const {
    return settings.ports[index(port)].lanes[index(lane)];
  }
  bool lossless(PortId port, Lane lane) const {
    return lane != management_lane && buffer(port, lane).lossless;
  }
  /// What a frame takes of a buffer. A cell is a power of two of bytes.
  Bytes in_cells(std::size_t size) const {
    return {(size + hardware.beat.count - 1) & -hardware.beat.count};
  }
  std::int64_t cycles(Time time) const { return time / settings.clock_period; }

  /// Who sends the frames that cross `port` in `direction`, and who receives them.
  const std::string& sender(PortId port, Direction direction) const {
    return direction == Direction::in ? at(port).peer : name;
  }
  const std::string& receiver(PortId port, Direction direction) const {
    return direction == Direction::in ? name : at(port).peer;
  }
  std::string describe(ByteView frame) const;

  /// Logs a failure, adding the switch's name to the place.
  void fail(std::string_view check, Time time, const std::optional<Place>& place,
            std::string_view message) const;
};

}  // namespace weir
