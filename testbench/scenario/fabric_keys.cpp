#include "weir/scenario/fabric_keys.hpp"

#include "weir/scenario/codec.hpp"
#include "weir/wire/limits.hpp"

namespace weir {
namespace {

/// A key of only some topologies, which is written only if it has a value.
template <typename T>
Key shape_key(const std::string& name, std::optional<T>& field, const codec::Codec<T>& inner) {
  Key sparse = key("fabric." + name, field, codec::or_auto(inner));
  sparse.write = [&field, write = sparse.write] { return field ? write() : std::nullopt; };
  return sparse;
}

}  // namespace

std::vector<Key> fabric_keys(FabricSection& fabric) {
  using namespace codec;
  using std::chrono::seconds;
  Shape& shape = fabric.shape;
  const auto switches = integer<unsigned>(1, 4096), ports = integer<unsigned>(1, most_ports);
  const auto manager_delay = or_never(time({}, seconds{60}), ManagerSettings{}.delay);
  std::vector<Key> keys{
      key("fabric.link", fabric.link, or_auto(choice(link_names))),
      key("fabric.topology", shape.kind, choice(topology_names)),
      key("fabric.hosts", fabric.hosts, or_auto(integer<unsigned>(1, most_hosts))),
      shape_key("leaves", shape.leaves, switches),
      shape_key("spines", shape.spines, switches),
      shape_key("uplinks", shape.uplinks, ports),
      shape_key("oversubscription", shape.oversubscription, real(0.125, 128)),
      shape_key("rails", shape.rails, ports),
      shape_key("radix", shape.radix, ports),
      shape_key("groups", shape.groups, switches),
      shape_key("group_size", shape.group_size, ports),
      shape_key("global_links", shape.global_links, ports),
      file_key("fabric.file", shape.file),
      key("fabric.rate", fabric.rate, rate(gbps(1))),
      key("fabric.delay", fabric.delay, delay()),
      shape_key("uplink_rate", fabric.uplink_rate, rate(gbps(1))),
      shape_key("uplink_delay", fabric.uplink_delay, delay()),
      key("fabric.mtu", fabric.mtu, or_auto(mtu())),
      key("fabric.routing", fabric.paths.choice, choice(routing_names)),
      key("fabric.flowlet_gap", fabric.paths.flowlet_gap, time({}, seconds{1})),
      key("fabric.manager.routes", fabric.manager.policy, choice(route_policy_names)),
      key("fabric.manager.delay", fabric.manager.delay, manager_delay),
      key("fabric.manager.weights", fabric.manager.weights, boolean()),
  };
  for (auto& [name, link] : fabric.links) {
    keys.push_back(key("fabric.links." + name + ".rate", link.rate, or_auto(rate(gbps(1)))));
    keys.push_back(key("fabric.links." + name + ".delay", link.delay, or_auto(delay())));
  }
  return keys;
}

}  // namespace weir
