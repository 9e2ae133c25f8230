#include "weir/peers/topology_file.hpp"

#include <algorithm>

#include "weir/peers/wiring.hpp"

namespace weir {

TopologyFile read_topology_file(const std::filesystem::path& path) {
  WordLines lines{path};
  if (!lines.next()) lines.refuse_at(0, "it is empty");
  if (lines.size() == 3 && std::ranges::all_of(lines.words(), is_number)) {
    return read_hpcc_topology(lines);
  }
  do {
    if (starts_ib_record(lines)) return {read_ib_topology(lines), LinkType::infiniband};
  } while (lines.next());
  lines.refuse_at(0,
                  "it is not a topology: HPCC's and ConWeave's start with the counts of nodes, "
                  "switches and links, and ibnetdiscover's and ibsim's have lines like "
                  "Switch 8 \"name\"");
}

}  // namespace weir
