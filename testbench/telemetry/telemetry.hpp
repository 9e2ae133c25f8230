#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weir/checkers/switch_probe.hpp"
#include "weir/link/channel.hpp"
#include "weir/nic/probe.hpp"
#include "weir/results/result.hpp"

namespace weir {

class LinkMeter;

/// The lane that a frame counts in. Link control is in none, as skipping leaves out keep-alives.
std::optional<Lane> metered_lane(LinkType link, const ClassMap& classes, const Frame& frame);

/// Measures a fabric from its cables, its switches' pins and its NICs' probes, and changes nothing.
class Telemetry {
 public:
  Telemetry();
  ~Telemetry();

  void watch(Channel& channel, std::string from, std::string to, const ClassMap& classes);
  /// In place of `watch`, for a channel whose sender is elsewhere: the caller tells of its frames.
  LinkMeter& add_link(const Channel& channel, std::string from, std::string to);
  /// Hosts are added in order, once their links are watched. What is returned lasts as long as this
  /// does.
  NicProbe& add_host(const Socket& socket);
  void name_host(const Address& address, std::string name);
  SwitchProbe& add_switch(const SwitchSettings& settings, const std::vector<Socket>& ports);

  /// For the message whose completion is being delivered.
  LatencySplit split(const MessageRecord& message) const;

  /// Fills in the timeline, the bottleneck and the congestion trees, up to `result.sim_time`.
  /// `loads` is by host, or empty if the hosts have no NICs.
  void finish(const std::vector<NicLoad>& loads, Result& result);

 private:
  struct Meters;
  std::unique_ptr<Meters> meters_;
};

}  // namespace weir
