#include "weir/fabric/vxlan_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "weir/nic/overlay.hpp"
#include "weir/wire/ethernet.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/packet.hpp"
#include "weir/wire/quantity.hpp"

namespace weir {
namespace {

constexpr std::size_t no_tenant = std::numeric_limits<std::size_t>::max();

void require_routable_nics(const Plan& plan) {
  const Encapsulation encapsulation = plan.transport.encapsulation;
  if (encapsulation == Encapsulation::infiniband) {
    throw InputError("vxlan needs fabric.link = roce; on InfiniBand set vxlan.enabled = false");
  }
  if (encapsulation == Encapsulation::roce_v1) {
    throw InputError("vxlan needs nic.encapsulation = ipv4 or ipv6, not rocev1");
  }
  if (plan.traffic.wire) {
    throw InputError("vxlan ends at the NICs, and wire mode has none; use causal or timed mode");
  }
}

/// Gives the lowest free VNI to each tenant that has none.
void number_tenants(VxlanSection& vxlan, bool has_default) {
  std::map<std::uint32_t, std::string> taken;
  if (has_default) taken[vxlan.vni] = "vxlan.vni, for the hosts that no tenant lists,";
  for (const auto& [name, tenant] : vxlan.tenants) {
    if (!tenant.vni) continue;
    const auto [owner, is_new] = taken.try_emplace(*tenant.vni, "vxlan.tenants." + name + ".vni");
    if (is_new) continue;
    throw InputError(
        fmt::format("{} and vxlan.tenants.{}.vni are both {}", owner->second, name, *tenant.vni));
  }
  std::uint32_t next = 1;
  for (auto& [name, tenant] : vxlan.tenants) {
    while (taken.contains(next)) ++next;
    if (!tenant.vni) tenant.vni = next++;
  }
}

/// By host, the place of its tenant among those of the scenario.
std::vector<std::size_t> listed_places(const VxlanSection& vxlan, std::size_t hosts) {
  std::vector<std::size_t> places(hosts, no_tenant);
  std::vector<std::string> keys;
  for (const auto& [name, tenant] : vxlan.tenants) {
    const std::string& key = keys.emplace_back("vxlan.tenants." + name + ".hosts");
    if (tenant.hosts.empty()) {
      throw InputError(key + " is missing and has no default; give one, such as [0, 1]");
    }
    for (const HostId host : tenant.hosts) {
      if (index(host) >= hosts) {
        throw InputError(
            fmt::format("{} has {}, but the hosts are 0 to {}", key, index(host), hosts - 1));
      }
      std::size_t& place = places[index(host)];
      if (place != no_tenant) {
        throw InputError(fmt::format("{} has {}, which is in {} already: a NIC has one tenant", key,
                                     index(host), keys[place]));
      }
      place = keys.size() - 1;
    }
  }
  return places;
}

Overlay make_overlay(VxlanSection& vxlan, std::size_t hosts, Encapsulation encapsulation) {
  Overlay overlay{.places = listed_places(vxlan, hosts), .entropy = vxlan.entropy};
  const bool has_default = std::ranges::count(overlay.places, no_tenant) != 0;
  number_tenants(vxlan, has_default);
  for (const auto& [name, tenant] : vxlan.tenants) overlay.tenants.push_back({name, *tenant.vni});
  std::ranges::replace(overlay.places, no_tenant, overlay.tenants.size());
  if (has_default) overlay.tenants.push_back({"(default)", vxlan.vni});
  for (std::uint32_t host = 0; host < hosts; ++host) {
    Tenant& tenant = overlay.tenants[overlay.places[host]];
    const Address inner = host_address(encapsulation, static_cast<HostId>(tenant.hosts.size()));
    tenant.ends[inner] = host_address(encapsulation, HostId{host});
    tenant.hosts.push_back(HostId{host});
  }
  return overlay;
}

/// Checks what the outer headers must fit, and makes room for them in the switches.
void fit_tunnels(Plan& plan) {
  // A WRITE Only with Immediate has the longest headers that go with a payload.
  constexpr Opcode longest{0x0B};
  const Bytes mtu = plan.transport.mtu;
  std::vector<std::uint8_t> frame;
  const Address address = host_address(plan.transport.encapsulation, HostId{0});
  const Packet packet = encode({.encapsulation = plan.transport.encapsulation,
                                .vlan_tag = plan.transport.vlan,
                                .tunnel = Tunnel{address, address}},
                               {.opcode = longest}, mtu.count, frame);
  const std::size_t tag = plan.transport.vlan ? vlan_tag_bytes : 0;
  const Bytes outer{packet.length - ethernet_header_bytes - tag};
  if (const auto underlay = plan.scenario.vxlan.underlay_mtu; underlay && outer > *underlay) {
    throw InputError(fmt::format(
        "fabric.mtu = {} makes outer IP packets of up to {} bytes, but vxlan.underlay_mtu is {}, "
        "and tunnel ends do not fragment",
        mtu.count, outer.count, underlay->count));
  }
  const TrimSettings& trim = plan.scenario.switches.trim;
  if (const Bytes headers{packet.transport_offset + bth_bytes};
      trim.enabled && trim.size < headers) {
    throw InputError(
        fmt::format("switch.trim.size is {}, but with vxlan it takes {} bytes to keep the BTH",
                    trim.size.count, headers.count));
  }
  plan.traffic.max_frame += Bytes{packet.inner_offset - tag};
}

}  // namespace

void plan_vxlan(Plan& plan, const Warn& warn, unsigned programs) {
  VxlanSection& vxlan = plan.scenario.vxlan;
  if (!vxlan.on()) {
    const VxlanSection usual;
    if (!vxlan.enabled && (vxlan.underlay_mtu || !vxlan.entropy || vxlan.vni != usual.vni)) {
      warn("the keys of vxlan have no effect without vxlan.enabled = true or a tenant");
    }
    return;
  }
  require_routable_nics(plan);
  fit_tunnels(plan);
  const auto overlay = std::make_shared<const Overlay>(
      make_overlay(vxlan, plan.topology.hosts, plan.transport.encapsulation));
  for (std::uint32_t host = 1; host < programs; ++host) {
    if (overlay->places[host] == overlay->places[0]) continue;
    throw InputError(fmt::format(
        "live programs must share a tenant, but host0 is in {} and host{} in {}",
        overlay->tenant_of(HostId{0}).name, host, overlay->tenant_of(HostId{host}).name));
  }
  plan.transport.overlay = overlay;
  for (const Tenant& tenant : overlay->tenants) {
    const std::uint64_t hosts = tenant.hosts.size();
    plan.notes.push_back(
        {"tenant",
         fmt::format("{}: VNI {}, {}", tenant.name, tenant.vni, counted(hosts, "host")),
         "tenants",
         {{"name", tenant.name}, {"vni", std::uint64_t{tenant.vni}}, {"hosts", hosts}}});
  }
}

}  // namespace weir
