#include "weir/wire/class_map.hpp"

#include <algorithm>

#include "weir/wire/ethernet.hpp"

namespace weir {
namespace {

std::optional<Lane> data_lane(std::uint8_t number) {
  return number < data_lanes ? std::optional{Lane{number}} : std::nullopt;
}

/// An entry of `map` that holds `priority`: `preferred` if that does, or else the lowest.
std::optional<std::uint8_t> selector(ByteView map, Priority priority, std::size_t preferred) {
  if (preferred < map.size() && map[preferred] == index(priority)) return preferred;
  const auto entry = std::ranges::find(map, index(priority));
  if (entry == map.end()) return std::nullopt;
  return entry - map.begin();
}

}  // namespace

std::optional<Lane> ClassMap::lane_of(LinkType link, ByteView frame) const {
  if (link == LinkType::infiniband) {
    if (frame.empty()) return std::nullopt;
    const std::uint8_t vl = frame[0] >> 4;
    return vl == management_vl ? management_lane : data_lane(vl);
  }
  // This is asked several times a hop, and nearly always of untagged IPv4.
  if (frame.size() >= ethernet_header_bytes + 2 &&
      load_field<2>(frame, ethertype_offset) == ethertype::ipv4) {
    return data_lane(dscp_to_priority[frame[ethernet_header_bytes + 1] >> 2]);
  }
  const auto header = decode_ethernet(frame);
  if (!header) return std::nullopt;
  const bool has_dscp = header->type == ethertype::ipv4 || header->type == ethertype::ipv6 ||
                        header->type == ethertype::roce_v1;
  const auto tag = header->vlan_tag;
  if (tag && (trust == Trust::pcp || !has_dscp)) return data_lane(pcp_to_priority[*tag >> 13]);
  if (!has_dscp) return Lane{0};
  if (frame.size() < header->size + 2) return std::nullopt;
  return data_lane(dscp_to_priority[traffic_class(*header, frame) >> 2]);
}

std::optional<Lane> ClassMap::lane_for(LinkType link, Priority priority) const {
  if (link == LinkType::infiniband) {
    return index(priority) < sl_to_vl.size() ? data_lane(sl_to_vl[index(priority)]) : std::nullopt;
  }
  const auto field = trust == Trust::dscp ? dscp_for(priority) : pcp_for(priority);
  return field ? data_lane(index(priority)) : std::nullopt;
}

std::optional<std::uint8_t> ClassMap::dscp_for(Priority priority) const {
  return selector(dscp_to_priority, priority, 8 * index(priority) + 2);
}

std::optional<std::uint8_t> ClassMap::pcp_for(Priority priority) const {
  return selector(pcp_to_priority, priority, index(priority));
}

}  // namespace weir
