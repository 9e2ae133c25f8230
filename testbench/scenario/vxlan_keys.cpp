#include "weir/scenario/vxlan_keys.hpp"

#include <algorithm>
#include <cctype>

#include "weir/wire/limits.hpp"

namespace weir {

std::vector<Key> vxlan_keys(VxlanSection& vxlan) {
  using namespace codec;
  const auto vni = integer<std::uint32_t>(1, 0xFF'FFFF);
  const auto hosts = list(integer<HostId>(0, most_hosts - 1), 1, most_hosts);
  std::vector<Key> keys{
      key("vxlan.enabled", vxlan.enabled, or_auto(boolean())),
      key("vxlan.vni", vxlan.vni, vni),
      key("vxlan.underlay_mtu", vxlan.underlay_mtu, or_auto(size(Bytes{68}, Bytes{0xFFFF}))),
      key("vxlan.entropy", vxlan.entropy, boolean()),
  };
  for (auto& [name, tenant] : vxlan.tenants) {
    keys.push_back(key("vxlan.tenants." + name + ".vni", tenant.vni, or_auto(vni)));
    keys.push_back(key("vxlan.tenants." + name + ".hosts", tenant.hosts, hosts));
  }
  for (Key& each : keys) {
    each.write = [&vxlan, write = each.write] { return vxlan.on() ? write() : std::nullopt; };
  }
  return keys;
}

void declare_tenants(const Document& document, VxlanSection& vxlan) {
  const auto plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  for (const auto& [name, setting] : document.children("vxlan.tenants")) {
    if (name.empty() || !std::ranges::all_of(name, plain)) {
      setting->refuse("a tenant's name is made of letters, digits, - and _");
    }
    vxlan.tenants[name] = {};
  }
}

}  // namespace weir
