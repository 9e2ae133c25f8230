// Topologies from other tools' files: HPCC's and ConWeave's, ibnetdiscover's and ibsim's.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "weir/topology/topology.hpp"
#include "weir/wire/frame.hpp"

namespace weir {

struct TopologyFile {
  Topology topology;
  /// That of the tool whose format it is.
  LinkType link = LinkType::roce;
  std::vector<std::string> warnings;
};

/// The format is told by the content. Throws InputError, naming the file and the line.
TopologyFile read_topology_file(const std::filesystem::path& path);

inline Topology read_topology(const std::filesystem::path& path) {
  return read_topology_file(path).topology;
}

}  // namespace weir
