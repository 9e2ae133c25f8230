#include "weir/telemetry/telemetry.hpp"

#include <deque>
#include <map>

#include "weir/telemetry/bottleneck.hpp"
#include "weir/telemetry/host_meter.hpp"
#include "weir/telemetry/switch_meter.hpp"
#include "weir/wire/flow_control.hpp"

namespace weir {

std::optional<Lane> metered_lane(LinkType link, const ClassMap& classes, const Frame& frame) {
  return is_link_control(link, frame) ? std::nullopt : classes.lane_of(link, frame.bytes);
}

struct Telemetry::Meters {
  Journeys journeys;
  Activity activity;
  CongestionTrees trees;
  std::deque<LinkMeter> links;
  std::deque<HostMeter> hosts;
  std::deque<SwitchMeter> switches;
  std::map<const Channel*, LinkMeter*> by_channel;
};

Telemetry::Telemetry() : meters_(std::make_unique<Meters>()) {}

Telemetry::~Telemetry() = default;

LinkMeter& Telemetry::add_link(const Channel& channel, std::string from, std::string to) {
  LinkMeter& meter =
      meters_->links.emplace_back(std::move(from), std::move(to), channel.settings());
  meters_->by_channel[&channel] = &meter;
  return meter;
}

void Telemetry::watch(Channel& channel, std::string from, std::string to, const ClassMap& classes) {
  LinkMeter& meter = add_link(channel, std::move(from), std::move(to));
  channel.on_send([&channel, &meter, classes](const Flight& flight) {
    meter.carried(metered_lane(channel.settings().type, classes, flight.frame), flight.start,
                  channel.free_at());
  });
}

NicProbe& Telemetry::add_host(const Socket& socket) {
  Meters& all = *meters_;
  return all.hosts.emplace_back(*all.by_channel.at(socket.out), *all.by_channel.at(socket.in),
                                all.journeys, all.activity);
}

void Telemetry::name_host(const Address& address, std::string name) {
  meters_->trees.name_host(address, std::move(name));
}

SwitchProbe& Telemetry::add_switch(const SwitchSettings& settings,
                                   const std::vector<Socket>& ports) {
  std::vector<SwitchMeter::Port> links;
  links.reserve(ports.size());
  for (const Socket& port : ports) {
    links.push_back({meters_->by_channel.at(port.in), meters_->by_channel.at(port.out)});
  }
  return meters_->switches.emplace_back(settings, std::move(links), meters_->journeys,
                                        meters_->trees);
}

LatencySplit Telemetry::split(const MessageRecord& message) const {
  return meters_->hosts.at(index(message.source)).split(message);
}

void Telemetry::finish(const std::vector<NicLoad>& loads, Result& result) {
  // A packet may be under way when a run is stopped, and rates recover after the last one.
  Time end = result.sim_time;
  for (const LinkMeter& link : meters_->links) end = std::max(end, link.latest());
  for (HostMeter& host : meters_->hosts) {
    for (const RateMeter& rates : host.rates()) end = std::max(end, rates.latest());
  }
  auto timeline = std::make_shared<Timeline>(Timeline{.end = end});
  Evidence evidence{.activity = meters_->activity,
                    .timeline = *timeline,
                    .pacing = find_pacing(result, meters_->activity)};
  for (SwitchMeter& node : meters_->switches) node.finish(end);
  std::vector<const LinkMeter*> links;
  for (LinkMeter& link : meters_->links) {
    link.finish(end, *timeline);
    links.push_back(&link);
    evidence.links.push_back({link.from(), link.to(), link.settings(), link.totals()});
  }
  for (std::size_t number = 0; number < meters_->hosts.size(); ++number) {
    HostMeter& host = meters_->hosts[number];
    for (RateMeter& rates : host.rates()) rates.finish(end, *timeline);
    evidence.hosts.push_back({host.out().from(), host.out().totals(), host.in().totals(),
                              host.totals(), loads.empty() ? NicLoad{} : loads.at(number)});
  }
  result.bottleneck = find_bottleneck(evidence);
  const Activity& activity = meters_->activity;
  const Time span = activity.any() ? activity.span(end) - activity.idle() : end;
  std::ranges::move(meters_->trees.notes(links, span), std::back_inserter(result.notes));
  result.timeline = std::move(timeline);
}

}  // namespace weir
