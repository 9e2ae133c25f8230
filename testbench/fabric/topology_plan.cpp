#include "weir/fabric/topology_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "weir/peers/topology_file.hpp"
#include "weir/scenario/names.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/quantity.hpp"

namespace weir {
namespace {

/// They are not refused, so that a sweep can vary the topology.
void drop_keys_of_other_shapes(FabricSection& fabric, const Warn& warn) {
  using enum TopologyKind;
  Shape& shape = fabric.shape;
  const auto drop = [&]<typename T>(std::string_view key, T& field, bool used) {
    if (used || std::exchange(field, T{}) == T{}) return;
    warn(fmt::format("fabric.{} has no effect with fabric.topology = {}", key,
                     name_in(topology_names, shape.kind)));
  };
  const bool two_tiers = shape.kind == leaf_spine || shape.kind == rail;
  drop("leaves", shape.leaves, two_tiers);
  drop("spines", shape.spines, two_tiers);
  drop("uplinks", shape.uplinks, two_tiers);
  drop("oversubscription", shape.oversubscription, two_tiers);
  drop("rails", shape.rails, shape.kind == rail);
  drop("radix", shape.radix, shape.kind == fat_tree);
  drop("groups", shape.groups, shape.kind == dragonfly);
  drop("group_size", shape.group_size, shape.kind == dragonfly);
  drop("global_links", shape.global_links, shape.kind == dragonfly);
  drop("file", shape.file, shape.kind == file);
  drop("uplink_rate", fabric.uplink_rate, shape.kind != single);
  drop("uplink_delay", fabric.uplink_delay, shape.kind != single);
}

/// Spines come whole, so the ratio that was asked for may not be the one that was built.
void warn_of_rounded_ratio(const FabricSection& fabric, const Warn& warn) {
  const Shape& shape = fabric.shape;
  if (!shape.oversubscription) return;
  const double down = static_cast<double>(divide_up(*fabric.hosts, *shape.leaves)) *
                      static_cast<double>(fabric.rate.bits_per_second);
  const double uplinks = *shape.spines * *shape.uplinks;
  const Rate uplink = fabric.uplink_rate.value_or(fabric.rate);
  const double built = down / uplinks / static_cast<double>(uplink.bits_per_second);
  if (built > 0.999 * *shape.oversubscription) return;
  warn(fmt::format(
      "fabric.oversubscription is {:g}, but whole spines make it {:.3g}; fabric.uplink_rate = "
      "{:.5g}Gbps would make it exact",
      *shape.oversubscription, built,
      std::ceil(down / uplinks / *shape.oversubscription / 1e7) / 1e2));
}

void warn_of_unused_defaults(const Plan& plan, const Warn& warn) {
  const FabricSection &fabric = plan.scenario.fabric, usual;
  const auto check = [&](std::string_view key, bool changed, auto Cable::*own) {
    const auto has_own = [own](const Cable& cable) { return (cable.*own).has_value(); };
    if (!changed || !std::ranges::all_of(plan.topology.cables, has_own)) return;
    warn(fmt::format("fabric.{} has no effect, as {} gives each link its own", key,
                     fabric.shape.file));
  };
  check("rate", fabric.rate != usual.rate, &Cable::rate);
  check("delay", fabric.delay != usual.delay, &Cable::delay);
}

void plan_links(Plan& plan) {
  const FabricSection& fabric = plan.scenario.fabric;
  for (const Cable& cable : plan.topology.cables) {
    LinkSettings& link = plan.links.emplace_back(LinkSettings{
        *fabric.link, cable.rate.value_or(fabric.rate), cable.delay.value_or(fabric.delay)});
    if (!cable.lower) continue;
    link.rate = fabric.uplink_rate.value_or(link.rate);
    link.delay = fabric.uplink_delay.value_or(link.delay);
  }
  for (const auto& [name, own] : fabric.links) {
    try {
      LinkSettings& link = plan.links[index(cable_named(plan.topology, name))];
      link.rate = own.rate.value_or(link.rate);
      link.delay = own.delay.value_or(link.delay);
    } catch (const InputError& error) {
      throw InputError(fmt::format("fabric.links.{}: {}", name, error.what()));
    }
  }
}

}  // namespace

void load_topology(Plan& plan, const Warn& warn) {
  FabricSection& fabric = plan.scenario.fabric;
  if (fabric.shape.kind != TopologyKind::file) return;
  if (fabric.shape.file.empty()) {
    throw InputError("fabric.topology is file, but fabric.file does not say which");
  }
  TopologyFile file = read_topology_file(fabric.shape.file);
  std::ranges::for_each(file.warnings, warn);
  plan.topology = std::move(file.topology);
  fabric.link = fabric.link.value_or(file.link);
  const auto hosts = static_cast<unsigned>(plan.topology.hosts);
  if (fabric.hosts.value_or(hosts) != hosts) {
    throw InputError(
        fmt::format("fabric.hosts is {}, but {} has {}; leave it out, or set it to auto",
                    *fabric.hosts, fabric.shape.file, counted(hosts, "host")));
  }
  fabric.hosts = hosts;
}

void plan_topology(Plan& plan, const Warn& warn) {
  FabricSection& fabric = plan.scenario.fabric;
  drop_keys_of_other_shapes(fabric, warn);
  if (fabric.shape.kind != TopologyKind::file) {
    const auto speed = [](Rate rate) { return static_cast<double>(rate.bits_per_second); };
    plan.topology =
        build_topology(fabric.shape, *fabric.hosts,
                       speed(fabric.uplink_rate.value_or(fabric.rate)) / speed(fabric.rate));
  }
  warn_of_rounded_ratio(fabric, warn);
  warn_of_unused_defaults(plan, warn);
  plan_links(plan);
}

CableId cable_named(const Topology& topology, const std::string& name) {
  for (std::size_t number = 0; number < topology.cables.size(); ++number) {
    const Cable& cable = topology.cables[number];
    if (name == cable.name) return static_cast<CableId>(number);
    if (!cable.lower) continue;
    const std::string &lower = topology[cable.lower->node].name,
                      &upper = topology[cable.upper.node].name;
    const std::string parallel = cable.name.substr(lower.size() + 1 + upper.size());
    if (name == fmt::format("{}-{}{}", upper, lower, parallel)) return static_cast<CableId>(number);
  }
  std::string known = "host0 to " + host_name(topology.hosts - 1);
  if (topology.cables.size() > topology.hosts) {
    known += fmt::format(", and {} to {}", topology.cables[topology.hosts].name,
                         topology.cables.back().name);
  }
  throw InputError(fmt::format("there is no link \"{}\"; the links are {}", name, known));
}

}  // namespace weir
