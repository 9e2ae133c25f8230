#include "weir/peers/wiring.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

namespace weir {

Topology Wiring::build(const WordLines& lines) const {
  if (hosts.size() > most_hosts) {
    lines.refuse_at(
        0, fmt::format("it has {} hosts, and a fabric has at most {}", hosts.size(), most_hosts));
  }
  std::vector<std::ptrdiff_t> served(switches.size());
  for (const Wire& wire : hosts) ++served[wire.first];
  std::vector<std::vector<std::size_t>> neighbours(switches.size());
  for (const Wire& wire : trunks) {
    neighbours[wire.first].push_back(wire.second);
    neighbours[wire.second].push_back(wire.first);
  }

  std::vector<std::size_t> depth(switches.size(), switches.size()), reached;
  for (std::size_t node = 0; node < switches.size(); ++node) {
    if (const std::size_t ports = served[node] + neighbours[node].size(); ports > most_ports) {
      lines.refuse_at(0, fmt::format("{} has {} ports, and a switch has at most {}", switches[node],
                                     ports, most_ports));
    }
    if (served[node] == 0) continue;
    depth[node] = 0;
    reached.push_back(node);
  }
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const std::size_t near = reached[next];
    for (const std::size_t far : neighbours[near]) {
      if (depth[far] <= depth[near] + 1) continue;
      depth[far] = depth[near] + 1;
      reached.push_back(far);
    }
  }
  // A spine may have a management host or two, and is still above the leaves.
  const auto height = [&](std::size_t node) {
    return std::tuple{depth[node], -served[node], node};
  };

  Topology topology;
  const auto describe = [](Cable& cable, const Wire& wire) {
    cable.rate = wire.rate;
    cable.delay = wire.delay;
    cable.error_rate = wire.error_rate;
  };
  for (const std::string& name : switches) topology.add_switch(name);
  for (const Wire& wire : hosts)
    describe(topology.add_host(static_cast<SwitchId>(wire.first)), wire);
  for (const Wire& wire : trunks) {
    const auto [lower, upper] = std::ranges::minmax(wire.first, wire.second, {}, height);
    describe(topology.connect(static_cast<SwitchId>(lower), static_cast<SwitchId>(upper)), wire);
  }
  return topology;
}

}  // namespace weir
