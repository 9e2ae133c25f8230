// What the readers of topologies find, and the Topology that follows from it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weir/peers/lines.hpp"
#include "weir/peers/topology_file.hpp"

namespace weir {

struct Wiring {
  struct Wire {
    /// Into `switches`. A host's wire has only the first.
    std::size_t first = 0, second = 0;
    std::optional<Rate> rate;
    std::optional<Time> delay;
    double error_rate = 0;
  };

  std::vector<std::string> switches;
  std::vector<Wire> hosts, trunks;

  /// Keeps the order of switches and hosts. A trunk's lower end is the one nearer to the hosts.
  /// `lines` refuses one that is beyond the limits.
  Topology build(const WordLines& lines) const;
};

/// The name of the switch that is node `id` in a topology of HPCC's.
std::string hpcc_switch_name(std::uint64_t id);

/// Each reads from the start of the file.
TopologyFile read_hpcc_topology(WordLines& lines);
Topology read_ib_topology(WordLines& lines);
/// Whether the current line starts a node's record in ibnetdiscover's or ibsim's format.
bool starts_ib_record(const WordLines& lines);

}  // namespace weir
