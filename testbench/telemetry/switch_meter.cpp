#include "weir/telemetry/switch_meter.hpp"

#include "weir/checkers/inventory.hpp"

namespace weir {
namespace {

/// From a beat at the input's pins to the same beat at an idle output's.
constexpr std::int64_t pipeline_cycles = 17;

Lane in_lane_of(const Resident& packet) {
  return packet.decision.in_lane.value_or(packet.decision.out_lane);
}

/// Management packets have no flow control, and so no part in a congestion tree.
bool in_data_lanes(const Resident& packet) {
  return index(in_lane_of(packet)) < data_lanes && index(packet.decision.out_lane) < data_lanes;
}

}  // namespace

SwitchMeter::SwitchMeter(const SwitchSettings& settings, std::vector<Port> ports,
                         Journeys& journeys, CongestionTrees& trees)
    : pipeline_(pipeline_cycles * settings.clock_period),
      cut_through_(settings.cut_through),
      ports_(std::move(ports)),
      queues_(ports_.size()),
      fills_(ports_.size()),
      journeys_(journeys),
      trees_(trees) {
  for (std::size_t port = 0; port < ports_.size(); ++port) {
    for (std::size_t lane = 0; lane < data_lanes; ++lane) {
      fills_[port][lane] =
          InputFill{ports_[port].in->settings(), settings.ports.at(port).lanes[lane]};
    }
  }
}

void SwitchMeter::queued(const Resident& packet) {
  const PortId port = packet.decision.ports.front();
  const LinkMeter &in = *ports_[index(packet.input)].in, &out = *ports_[index(port)].out;
  const Lane in_lane = in_lane_of(packet), lane = packet.decision.out_lane;
  const Time earlier_stall = out.stalled(lane, packet.last_beat);
  if (in_data_lanes(packet)) {
    const std::uint64_t cell = in.settings().beat.count;
    const auto size = static_cast<std::int64_t>(divide_up(packet.bytes.size(), cell) * cell);
    Queue& waiting = queue({port, lane});
    waiting.by_input[{packet.input, in_lane}].push_back(
        {packet.number, size, packet.last_beat, earlier_stall});
    ++waiting.packets;
    fills_[index(packet.input)][index(in_lane)].add(size, packet.last_beat);
    // It may never leave.
    if (out.stalled(lane, never) > earlier_stall) {
      trees_.crossed({&in, in_lane}, {&out, lane}, packet.bytes);
    }
  }

  Journey* journey = journeys_.find(packet.bytes, in, Journey::Stage::on_link, packet.last_beat);
  if (journey == nullptr) return;
  journey->stage = Journey::Stage::in_switch;
  journey->earlier_stall = earlier_stall;
}

void SwitchMeter::forwarded(const Resident& packet, const PinFrame& leaving, bool marked) {
  LinkMeter& in = *ports_[index(packet.input)].in;
  LinkMeter& out = *ports_[index(leaving.port)].out;
  const Lane lane = packet.decision.out_lane;
  const Time earliest = earliest_start(packet, out);
  out.moved(lane, leaving.first_beat);
  if (marked) out.marked(lane, leaving.first_beat);
  in.waited(earliest, leaving.first_beat);
  if (in_data_lanes(packet)) release(packet, leaving);

  Journey* journey = journeys_.find(packet.bytes, in, Journey::Stage::in_switch, packet.last_beat);
  if (journey == nullptr) return;
  const Time wait = std::max(leaving.first_beat - earliest, Time::zero());
  const Time stall = std::clamp(out.stalled(lane, leaving.first_beat) - journey->earlier_stall,
                                Time::zero(), wait);
  if (const Lane in_lane = in_lane_of(packet);
      in.has_stalled(in_lane, leaving.last_beat) || stall != Time::zero()) {
    trees_.waited({&in, in_lane}, {&out, lane}, wait, stall);
    trees_.crossed({&in, in_lane}, {&out, lane}, packet.bytes);
  }
  journey->stall += stall;
  journey->queueing += wait - stall;
  journey->link = &out;
  journey->stage = Journey::Stage::on_link;
  journey->arrival = out.arrival(std::max(leaving.first_beat, out.free_at()), packet.bytes.size());
}

void SwitchMeter::output(PortId port, Lane lane, Time time, Bytes waiting, Time held_until) {
  LinkMeter& out = *ports_[index(port)].out;
  out.queue(lane, time, waiting);
  out.stall(lane, time, held_until);
  if (waiting == Bytes{} && index(lane) < data_lanes) abandon_all({port, lane}, time);
}

void SwitchMeter::finish(Time end) {
  for (std::size_t port = 0; port < ports_.size(); ++port) {
    for (std::size_t lane = 0; lane < data_lanes; ++lane) {
      abandon_all({PortId(port), Lane(lane)}, end);
    }
  }
  for (std::size_t port = 0; port < ports_.size(); ++port) {
    for (std::size_t lane = 0; lane < data_lanes; ++lane) {
      trees_.crowded({ports_[port].in, Lane(lane)}, fills_[port][lane].crowded());
    }
  }
}

// Packets from one input to one output leave in order, so any older ones were discarded.
void SwitchMeter::release(const Resident& packet, const PinFrame& leaving) {
  const PortLane input{packet.input, in_lane_of(packet)};
  const PortLane output{leaving.port, packet.decision.out_lane};
  Ring<Unsent>& unsent = queue(output).by_input[input];
  while (!unsent.empty() && unsent.front().number < packet.number) {
    abandon_oldest(input, output, leaving.last_beat);
  }
  if (!unsent.empty() && unsent.front().number == packet.number) {
    take_oldest(unsent, input, output, leaving.last_beat);
  }
}

void SwitchMeter::abandon_all(PortLane output, Time time) {
  if (queue(output).packets == 0) return;
  for (const auto& [input, unsent] : queue(output).by_input) {
    while (!unsent.empty()) abandon_oldest(input, output, time);
  }
}

void SwitchMeter::abandon_oldest(PortLane input, PortLane output, Time time) {
  const Unsent packet = take_oldest(queue(output).by_input[input], input, output, time);
  const LinkMeter* out = ports_[index(output.first)].out;
  const Time wait = std::max(time - packet.since, Time::zero());
  const Time stall = out->stalled(output.second, time) - packet.earlier_stall;
  trees_.waited({ports_[index(input.first)].in, input.second}, {out, output.second}, wait,
                std::clamp(stall, Time::zero(), wait));
}

SwitchMeter::Unsent SwitchMeter::take_oldest(Ring<Unsent>& unsent, PortLane input, PortLane output,
                                             Time time) {
  const Unsent packet = unsent.front();
  unsent.pop_front();
  --queue(output).packets;
  fills_[index(input.first)][index(input.second)].add(-packet.bytes, time);
  return packet;
}

Time SwitchMeter::earliest_start(const Resident& packet, const LinkMeter& out) const {
  const bool cut = cut_through_ && !packet.decision.multicast &&
                   out.settings().rate <= ports_[index(packet.input)].in->settings().slowest();
  return (cut ? packet.first_beat : packet.last_beat) + pipeline_;
}

}  // namespace weir
