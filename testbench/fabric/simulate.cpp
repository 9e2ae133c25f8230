#include "weir/fabric/simulate.hpp"

#include <fmt/core.h>

#include <ctime>

#include "weir/exec/programs.hpp"
#include "weir/fabric/open_loop_plan.hpp"
#include "weir/fabric/supervisor.hpp"
#include "weir/scenario/scenario_file.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/random.hpp"

namespace weir {
namespace {

/// Of the options and the scenario, and of what the switches have from the files that it names.
std::uint64_t plan_hash(const Plan& plan, const RunOptions& options) {
  const std::hash<std::string> hash_text;
  std::uint64_t hash =
      hash_of(hash_text(scenario_toml(plan.scenario)), plan.traffic.lanes.to_ulong(),
              plan.traffic.max_frame.count, plan.faults.size(), options.skip_idle,
              options.pcap_folder.has_value(), options.waves.has_value(),
              hash_text(options.waves_of.value_or("")));
  for (std::size_t number = 0; number < plan.links.size(); ++number) {
    const Cable& cable = plan.topology.cables[number];
    hash = hash_of(hash, hash_text(cable.name), cable.upper.node, cable.upper.port,
                   plan.links[number].rate.bits_per_second, plan.links[number].delay.count());
  }
  for (const Route& route : plan.switches.front().switch_settings.routes) {
    hash = hash_of(hash, hash_text(route.destination.text()));
  }
  return hash;
}

/// Each rank reads the files and plans for itself, so nothing large has to travel.
Plan agreed_plan(const Scenario& scenario, const RunOptions& options, const Warn& warn) {
  Ranks* const ranks = options.ranks;
  // If a rank has failed already, the others should not build hardware first.
  if (ranks != nullptr) ranks->exchange();
  const std::size_t programs = options.programs ? options.programs->commands.size() : 0;
  Plan plan = make_plan(scenario, warn, static_cast<unsigned>(programs), options.tell);
  if (ranks == nullptr) return plan;

  const std::uint64_t hash = plan_hash(plan, options);
  ranks->put_for_all(hash);
  ranks->exchange();
  for (unsigned rank = 0; rank < ranks->count(); ++rank) {
    if (ranks->from(rank).take<std::uint64_t>() == hash) continue;
    throw InputError(fmt::format(
        "ranks {} and {} have different scenarios; each needs the same options, and the same files "
        "under the same paths",
        ranks->own(), rank));
  }
  return plan;
}

}  // namespace

Result simulate(const Scenario& scenario, const RunOptions& options) {
  const std::clock_t start = std::clock();
  const Warn warn = options.warn ? options.warn : [](const std::string&) {};
  Fabric fabric(agreed_plan(scenario, options, warn), options);
  Result result = supervise(fabric, options);
  add_slowdown(fabric.plan(), result);
  warn_of_window(result, warn);
  result.cpu_seconds += static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  return result;
}

void assist(const Scenario& scenario, const RunOptions& options) {
  const std::clock_t start = std::clock();
  serve_network(agreed_plan(scenario, options, [](const std::string&) {}), options, start);
}

}  // namespace weir
