#include "weir/fabric/placement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "weir/fabric/topology_plan.hpp"

namespace weir {
namespace {

// Work is counted in ports of a switch. These are measured on a permutation that fills a fat-tree.
constexpr double work_of_a_host = 0.15, work_of_metering_a_port = 0.05;

/// The two ends of a faulty link share its state with no delay, and a link shorter than a cycle
/// gives no look-ahead to speak of.
std::set<SwitchId> tied_to_rank_0(const Plan& plan, std::optional<SwitchId> traced) {
  std::set<SwitchId> tied;
  if (traced) tied.insert(*traced);
  const auto tie = [&](const Cable& cable) {
    tied.insert({cable.upper.node, cable.lower.value_or(cable.upper).node});
  };
  for (const FaultEntry& fault : plan.faults)
    tie(plan.topology[cable_named(plan.topology, fault.link)]);
  for (std::size_t number = 0; number < plan.links.size(); ++number) {
    if (plan.links[number].delay < plan.common.clock_period) tie(plan.topology.cables[number]);
  }
  return tied;
}

/// By switch. Traffic reaches the tiers at different times and all ranks wait for the slowest, so
/// each tier is shared out by itself. It is cut into runs of neighbours, which keeps pods together.
std::vector<unsigned> share_out(const Topology& topology, const std::set<SwitchId>& tied,
                                unsigned ranks) {
  const auto work_of = [&](SwitchId node) {
    return static_cast<double>(topology[node].cables.size());
  };
  std::map<std::optional<unsigned>, std::vector<SwitchId>> tiers;
  double fixed = work_of_a_host * static_cast<double>(topology.hosts), movable = 0;
  for (std::uint32_t number = 0; number < topology.switches.size(); ++number) {
    const SwitchId node{number};
    fixed += work_of_metering_a_port * work_of(node);
    (tied.contains(node) ? fixed : movable) += work_of(node);
    if (!tied.contains(node)) tiers[topology[node].tier].push_back(node);
  }
  std::vector<unsigned> placed(topology.switches.size());
  if (ranks == 1 || tiers.empty()) return placed;

  const double first_share = std::max((fixed + movable) / ranks - fixed, 0.0) / movable;
  std::vector<double> owed(ranks);
  for (const auto& [tier, nodes] : tiers) {
    std::vector<unsigned> takers;
    for (const SwitchId node : nodes) {
      for (unsigned rank = 0; rank < ranks; ++rank) {
        owed[rank] += work_of(node) * (rank == 0 ? first_share : (1 - first_share) / (ranks - 1));
      }
      const auto most = std::ranges::max_element(owed);
      *most -= work_of(node);
      takers.push_back(static_cast<unsigned>(most - owed.begin()));
    }
    std::ranges::sort(takers);
    for (std::size_t place = 0; place < nodes.size(); ++place) {
      placed[index(nodes[place])] = takers[place];
    }
  }
  return placed;
}

}  // namespace

Placement::Placement(const Plan& plan, unsigned ranks, std::optional<SwitchId> traced) {
  const Topology& topology = plan.topology;
  const std::set<SwitchId> tied = ranks > 1 ? tied_to_rank_0(plan, traced) : std::set<SwitchId>{};
  switches_ = share_out(topology, tied, ranks);
  for (std::size_t number = 0; number < topology.cables.size(); ++number) {
    const Cable& cable = topology.cables[number];
    const unsigned lower = cable.lower ? rank_of(cable.lower->node) : 0;
    const unsigned upper = rank_of(cable.upper.node);
    senders_.insert(senders_.end(), {lower, upper});
    if (lower != upper) look_ahead_ = std::min(look_ahead_, plan.links[number].delay);
  }

  std::set<unsigned> busy(switches_.begin(), switches_.end());
  busy.insert(0);
  if (2 * tied.size() > switches_.size()) {
    warning_ = fmt::format(
        "rank 0 keeps the switches that have waves, a faulty link or a link shorter than a cycle: "
        "{} of {}",
        tied.size(), switches_.size());
  } else if (busy.size() < ranks) {
    warning_ = fmt::format("only {} of {} ranks have work, as a switch cannot be split",
                           busy.size(), ranks);
  }
}

}  // namespace weir
