// From a scenario to the settings of every part.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "weir/collectives/job.hpp"
#include "weir/fabric/reduction_plan.hpp"
#include "weir/fabric/traffic_plan.hpp"
#include "weir/link/link_settings.hpp"
#include "weir/topology/topology.hpp"
#include "weir/verilated/model.hpp"

namespace weir {

struct SwitchPlan {
  Hardware hardware;
  /// Not yet programmed. Only the first switch of each hardware has one; `make` makes the others',
  /// in the process that runs them.
  std::unique_ptr<Model> model;
  /// By port.
  std::vector<LinkSettings> links;
  SwitchSettings switch_settings;
  ModelFactory make = nullptr;
};

struct Plan {
  /// With link type, hosts, MTU, shape and hardware filled in.
  Scenario scenario;
  TrafficPlan traffic;
  Topology topology;
  /// In step with the topology's cables and switches.
  std::vector<LinkSettings> links;
  std::vector<SwitchPlan> switches;
  /// What all switches share: everything but their ports, routes and seed.
  SwitchSettings common;
  /// The scenario's, with each link-down lasting until its link-up, and then a topology file's.
  std::vector<FaultEntry> faults;
  EndpointSettings endpoint;
  TransportSettings transport;
  /// By host; none for the ideal NIC.
  std::vector<HostSettings> hosts;
  std::vector<PlannedTree> trees;
  /// By place in the traffic: how long a `remote-gpu` copy would take to a local GPU.
  std::map<std::size_t, Time> local_copies;
  /// By place in the scenario's traffic.
  std::map<std::size_t, CollectivePlan> collectives;
  /// For the result.
  std::vector<RerouteReport> reroutes;
  std::vector<Note> notes;

  /// They differ only in their ports and tables.
  const Hardware& hardware() const { return switches.front().hardware; }
};

std::string host_name(std::size_t host);

/// Throws InputError. Each warning is given once, however many ports it holds for. `programs`
/// live programs run on the first hosts. `tell` hears of work that takes long.
Plan make_plan(const Scenario& scenario, const Warn& warn, unsigned programs = 0,
               const Warn& tell = {});

/// Throws the InputError that `make_plan` would before it needs the hardware. Threads may call it.
void check_plan(const Scenario& scenario);

}  // namespace weir
