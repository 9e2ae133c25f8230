#include "weir/topology/shape.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <stdexcept>
#include <string_view>
#include <utility>
#include <vector>

#include "weir/wire/input_error.hpp"
#include "weir/wire/limits.hpp"

namespace weir {
namespace {

constexpr unsigned least_radix = 8;

unsigned share_of(unsigned n, unsigned parts) { return static_cast<unsigned>(divide_up(n, parts)); }

/// Which of `places` item `n` of `count` goes to. They fill in order, but none is left empty.
unsigned place_in_order(unsigned n, unsigned count, unsigned places) {
  const unsigned after = count - 1 - n;
  return std::max(n / share_of(count, places), places - 1 - std::min(after, places - 1));
}

void refuse_other_keys(const Shape& shape, std::string_view topology,
                       std::initializer_list<std::string_view> own) {
  const std::pair<std::string_view, bool> keys[]{
      {"leaves", shape.leaves.has_value()},
      {"spines", shape.spines.has_value()},
      {"uplinks", shape.uplinks.has_value()},
      {"oversubscription", shape.oversubscription.has_value()},
      {"rails", shape.rails.has_value()},
      {"radix", shape.radix.has_value()},
      {"groups", shape.groups.has_value()},
      {"group_size", shape.group_size.has_value()},
      {"global_links", shape.global_links.has_value()},
      {"file", !shape.file.empty()}};
  for (const auto& [name, given] : keys) {
    if (given && std::ranges::find(own, name) == own.end()) {
      throw InputError(
          fmt::format("fabric.{} has no meaning with fabric.topology = \"{}\"", name, topology));
    }
  }
}

void require_ports(std::uint64_t ports, std::string_view what, std::string_view keys) {
  if (ports <= most_ports) return;
  throw InputError(fmt::format("{} would need {} ports, and a switch has at most {}: change {}",
                               what, ports, most_ports, keys));
}

std::vector<SwitchId> add_tier(Topology& topology, std::string_view name, unsigned count,
                               unsigned tier) {
  std::vector<SwitchId> added(count);
  for (unsigned n = 0; n < count; ++n) {
    added[n] = topology.add_switch(fmt::format("{}{}", name, n), tier);
  }
  return added;
}

Topology single_switch(unsigned hosts) {
  require_ports(hosts, "the single switch", "fabric.hosts or fabric.topology");
  Topology topology;
  const SwitchId only = add_tier(topology, "switch", 1, 0).front();
  for (unsigned host = 0; host < hosts; ++host) topology.add_host(only);
  return topology;
}

/// The fewest that keep a leaf with so many hosts within the oversubscription.
unsigned spines_for(const Shape& shape, unsigned leaf_hosts, double uplink_speed) {
  const double each = shape.oversubscription.value_or(1) * uplink_speed * *shape.uplinks;
  return static_cast<unsigned>(std::max(1.0, std::ceil(leaf_hosts / each - 1e-9)));
}

/// The fewest that make do with the smallest switches.
unsigned default_leaves(const Shape& shape, unsigned hosts, unsigned rails, double uplink_speed) {
  for (unsigned radix = least_radix; radix <= most_ports; radix *= 2) {
    for (unsigned leaves = std::max(rails, 2U); leaves <= std::min(hosts, radix / *shape.uplinks);
         leaves += rails) {
      const unsigned down = share_of(hosts, leaves), needed = spines_for(shape, down, uplink_speed);
      const unsigned spines = shape.spines.value_or(needed);
      if (spines >= needed && down + spines * *shape.uplinks <= radix) return leaves;
    }
  }
  throw InputError(fmt::format(
      "two tiers of {}-port switches cannot join fabric.hosts = {} at an oversubscription of {}{}: "
      "set fabric.leaves, or change fabric.oversubscription, fabric.uplinks or fabric.topology",
      most_ports, hosts, shape.oversubscription.value_or(1),
      shape.spines ? fmt::format(" with fabric.spines = {}", *shape.spines) : ""));
}

/// A plain leaf-spine is one of a single rail.
Topology two_tiers(Shape& shape, unsigned hosts, unsigned rails, double uplink_speed) {
  if (hosts % rails != 0) {
    throw InputError(
        fmt::format("fabric.hosts = {} is not a whole number of servers of fabric.rails = {} NICs",
                    hosts, rails));
  }
  if (!shape.uplinks) shape.uplinks = 1;
  if (!shape.leaves) shape.leaves = default_leaves(shape, hosts, rails, uplink_speed);
  if (*shape.leaves > hosts) {
    throw InputError(
        fmt::format("fabric.leaves = {} is more than fabric.hosts = {}", *shape.leaves, hosts));
  }
  if (*shape.leaves % rails != 0) {
    throw InputError(fmt::format("fabric.leaves = {} is not a multiple of fabric.rails = {}",
                                 *shape.leaves, rails));
  }
  const unsigned down = share_of(hosts, *shape.leaves);
  const unsigned needed = spines_for(shape, down, uplink_speed);
  if (shape.spines && shape.oversubscription && *shape.spines != needed) {
    throw InputError(fmt::format(
        "fabric.spines = {} contradicts fabric.oversubscription = {}, which takes {} for leaves of "
        "{} hosts: give only one of them",
        *shape.spines, *shape.oversubscription, needed, down));
  }
  if (!shape.spines) shape.spines = needed;
  require_ports(down + *shape.spines * *shape.uplinks, "a leaf",
                "fabric.leaves, fabric.spines or fabric.uplinks");
  require_ports(*shape.leaves * *shape.uplinks, "a spine", "fabric.leaves or fabric.uplinks");

  Topology topology;
  const auto leaves = add_tier(topology, "leaf", *shape.leaves, 0);
  const auto spines = add_tier(topology, "spine", *shape.spines, 1);
  for (unsigned host = 0; host < hosts; ++host) {
    const unsigned row = place_in_order(host / rails, hosts / rails, *shape.leaves / rails);
    topology.add_host(leaves[row * rails + host % rails]);
  }
  for (const SwitchId leaf : leaves) {
    for (const SwitchId spine : spines) {
      for (unsigned n = 0; n < *shape.uplinks; ++n) topology.connect(leaf, spine);
    }
  }
  return topology;
}

unsigned default_rails(const Shape& shape, unsigned hosts) {
  for (const unsigned rails : {8U, 4U, 2U, 3U}) {
    if (hosts > rails && hosts % rails == 0 && shape.leaves.value_or(0) % rails == 0) return rails;
  }
  return 1;
}

Topology fat_tree(Shape& shape, unsigned hosts) {
  const auto holds = [](unsigned radix) { return radix * radix * radix / 4; };
  if (!shape.radix) {
    shape.radix = 4;
    while (holds(*shape.radix) < hosts) *shape.radix += 2;
  }
  if (*shape.radix % 2 != 0) {
    throw InputError(fmt::format("fabric.radix = {} is odd; a fat-tree's is even", *shape.radix));
  }
  if (holds(*shape.radix) < hosts) {
    throw InputError(
        fmt::format("a fat-tree of fabric.radix = {} holds {} hosts, not fabric.hosts = {}",
                    *shape.radix, holds(*shape.radix), hosts));
  }
  const unsigned half = *shape.radix / 2, pods = share_of(hosts, half * half);
  Topology topology;
  const auto leaves = add_tier(topology, "leaf", share_of(hosts, half), 0);
  const auto spines = add_tier(topology, "spine", pods * half, 1);
  const auto cores = add_tier(topology, "core", pods > 1 ? half * half : 0, 2);
  for (unsigned host = 0; host < hosts; ++host) topology.add_host(leaves[host / half]);
  for (unsigned leaf = 0; leaf < leaves.size(); ++leaf) {
    for (unsigned n = 0; n < half; ++n) {
      topology.connect(leaves[leaf], spines[leaf / half * half + n]);
    }
  }
  for (unsigned spine = 0; spine < spines.size() && !cores.empty(); ++spine) {
    for (unsigned n = 0; n < half; ++n) {
      topology.connect(spines[spine], cores[spine % half * half + n]);
    }
  }
  return topology;
}

/// Balanced: a switch has half as many hosts, and at most half as many global cables, as its group
/// has switches.
void size_dragonfly(Shape& shape, unsigned hosts) {
  if (!shape.global_links) shape.global_links = 2;
  const auto groups_of = [&](unsigned size) {
    return shape.groups.value_or(std::max(2U, share_of(hosts, size * share_of(size, 2))));
  };
  if (!shape.group_size) {
    unsigned size = 4;
    while (groups_of(size) * size * size / 2 < hosts ||
           (groups_of(size) - 1) * *shape.global_links > size * size / 2) {
      size += 2;
    }
    shape.group_size = size;
  }
  shape.groups = groups_of(*shape.group_size);
}

Topology dragonfly(Shape& shape, unsigned hosts) {
  size_dragonfly(shape, hosts);
  const unsigned groups = *shape.groups, size = *shape.group_size, links = *shape.global_links;
  const unsigned count = groups * size;
  require_ports(share_of(hosts, count) + size - 1 + share_of((groups - 1) * links, size),
                "a switch of the dragonfly",
                "fabric.groups, fabric.group_size or fabric.global_links");
  Topology topology;
  for (unsigned n = 0; n < count; ++n) {
    topology.add_switch(fmt::format("switch{}", n), {}, n / size);
  }
  for (unsigned host = 0; host < hosts; ++host) {
    topology.add_host(
        SwitchId{hosts < count ? host * count / hosts : place_in_order(host, hosts, count)});
  }
  for (unsigned a = 0; a < count; ++a) {
    for (unsigned b = a + 1; b % size != 0; ++b) topology.connect(SwitchId{a}, SwitchId{b});
  }
  std::vector<unsigned> plugged(groups);
  const auto next_in = [&](unsigned group) {
    return SwitchId{group * size + plugged[group]++ % size};
  };
  for (unsigned a = 0; a < groups; ++a) {
    for (unsigned b = a + 1; b < groups; ++b) {
      for (unsigned n = 0; n < links; ++n) topology.connect(next_in(a), next_in(b));
    }
  }
  return topology;
}

}  // namespace

Topology build_topology(Shape& shape, unsigned hosts, double uplink_speed) {
  switch (shape.kind) {
    case TopologyKind::single: refuse_other_keys(shape, "single", {}); return single_switch(hosts);
    case TopologyKind::leaf_spine:
      refuse_other_keys(shape, "leaf-spine", {"leaves", "spines", "uplinks", "oversubscription"});
      return two_tiers(shape, hosts, 1, uplink_speed);
    case TopologyKind::rail:
      refuse_other_keys(shape, "rail",
                        {"leaves", "spines", "uplinks", "oversubscription", "rails"});
      if (!shape.rails) shape.rails = default_rails(shape, hosts);
      return two_tiers(shape, hosts, *shape.rails, uplink_speed);
    case TopologyKind::fat_tree:
      refuse_other_keys(shape, "fat-tree", {"radix"});
      return fat_tree(shape, hosts);
    case TopologyKind::dragonfly:
      refuse_other_keys(shape, "dragonfly", {"groups", "group_size", "global_links"});
      return dragonfly(shape, hosts);
    case TopologyKind::file: break;
  }
  throw std::logic_error("a file's topology is read, not built");
}

}  // namespace weir
