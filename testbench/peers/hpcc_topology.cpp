// `nodes switches links`, the switches' ids, and then `a b rate delay error_rate` for each link.
#include <fmt/core.h>

#include <map>

#include "weir/peers/wiring.hpp"
#include "weir/wire/quantity.hpp"

namespace weir {
namespace {

std::uint32_t node_id(const WordLines& lines, std::string_view word, std::uint64_t nodes) {
  const std::uint64_t id = lines.whole(word, "a node");
  if (id >= nodes) {
    lines.refuse(fmt::format("there is no node {}: the first line declares {}, numbered from 0", id,
                             counted(nodes, "node")));
  }
  return static_cast<std::uint32_t>(id);
}

/// Each switch's place in `wiring`, by its id.
std::map<std::uint32_t, std::size_t> read_switch_ids(WordLines& lines, std::uint64_t nodes,
                                                     std::uint64_t declared, Wiring& wiring) {
  std::map<std::uint32_t, std::size_t> places;
  std::uint64_t listed = 0;
  while (listed < declared && lines.next() && (lines.size() < 3 || is_number(lines[2]))) {
    for (const std::string_view word : lines.words()) places[node_id(lines, word, nodes)];
    listed += lines.size();
  }
  if (listed != declared) {
    lines.refuse(fmt::format("the first line's count of switches is {}, but the file lists {}",
                             declared, listed));
  }
  for (auto& [id, place] : places) {
    place = wiring.switches.size();
    wiring.switches.push_back(hpcc_switch_name(id));
  }
  return places;
}

Wiring::Wire link_properties(const WordLines& lines) {
  const Wiring::Wire wire{.rate = lines.quantity(parse_rate, lines[2]),
                          .delay = lines.quantity(parse_time, lines[3]),
                          .error_rate = lines.real(lines[4], "the error rate")};
  if (wire.rate == Rate{}) lines.refuse("the rate is zero");
  if (wire.error_rate > 1) lines.refuse("the error rate is a probability, and at most 1");
  return wire;
}

}  // namespace

std::string hpcc_switch_name(std::uint64_t id) { return fmt::format("switch{}", id); }

TopologyFile read_hpcc_topology(WordLines& lines) {
  lines.rewind();
  lines.next();
  const std::uint64_t nodes = lines.whole(lines[0], "the count of nodes");
  const std::uint64_t declared =
      lines.whole(lines[1], "the count of switches", most_listed_switches);
  const std::uint64_t links = lines.whole(lines[2], "the count of links");
  if (declared == 0) lines.refuse("it declares no switch");

  Wiring wiring;
  const auto switches = read_switch_ids(lines, nodes, declared, wiring);
  std::map<std::uint32_t, Wiring::Wire> hosts;
  // The count decides: HPCC's own file goes on with more rows, and then with prose.
  for (std::uint64_t link = 0; link < links; ++link) {
    if (!lines.next()) {
      lines.refuse_at(0, fmt::format("it declares {} and holds {}", counted(links, "link"), link));
    }
    if (lines.size() != 5 || !is_number(lines[0])) {
      lines.refuse(fmt::format("expected link {} of {}, like 0 8 100Gbps 1us 0", link + 1, links));
    }
    std::uint32_t a = node_id(lines, lines[0], nodes), b = node_id(lines, lines[1], nodes);
    if (a == b) lines.refuse(fmt::format("the link joins node {} to itself", a));
    if (!switches.contains(a)) std::swap(a, b);
    if (!switches.contains(a)) {
      lines.refuse(fmt::format("nodes {} and {} are both hosts; a link needs a switch", b, a));
    }
    Wiring::Wire wire = link_properties(lines);
    wire.first = switches.at(a);
    if (switches.contains(b)) {
      wire.second = switches.at(b);
      wiring.trunks.push_back(wire);
    } else if (!hosts.emplace(b, wire).second) {
      lines.refuse(fmt::format(
          "node {} is a host with a second link, and a host here has one: give each NIC a node",
          b));
    }
  }
  if (hosts.empty()) lines.refuse_at(0, "no link leads to a host");

  std::vector<std::uint32_t> ids;
  for (const auto& [id, wire] : hosts) {
    ids.push_back(id);
    wiring.hosts.push_back(wire);
  }
  Topology topology = wiring.build(lines);
  if (ids.back() + 1 != ids.size()) topology.file_numbers = std::move(ids);
  return {std::move(topology), LinkType::roce, skip_uncounted_rows(lines, counted(links, "link"))};
}

}  // namespace weir
