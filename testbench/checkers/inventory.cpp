#include "weir/checkers/inventory.hpp"

#include <algorithm>

namespace weir {
namespace {

OrderedQueue::Key key_of(const Resident& packet) {
  return {packet.input, packet.decision.out_lane, packet.decision.multicast};
}

}  // namespace

Inventory::Inventory(const CheckedSwitch& checked)
    : switch_(checked),
      outputs_(checked.ports()),
      recent_(checked.ports()),
      holdings_(checked.ports() * all_lanes, {.by_output = std::vector<Share>(checked.ports())}),
      waiting_(checked.ports() * all_lanes) {}

Resident& Inventory::admit(const PinFrame& seen, const Decision& decision) {
  const Time certain = seen.last_beat - switch_.settings.clock_period * drop_notice_cycles;
  for (; !consumed_.empty() && consumed_.front()->last_beat < certain; consumed_.pop_front()) {
    gone_.push_back(consumed_.front());
  }
  const bool fresh = gone_.size() <= remembered;
  Resident& packet = fresh ? pool_.emplace_back() : *gone_.front();
  if (!fresh) gone_.pop_front();

  packet.bytes = seen.frame.bytes;
  packet.size = packet.bytes.size();
  packet.input = seen.port;
  packet.number = seen.number;
  packet.first_beat = seen.first_beat;
  packet.last_beat = seen.last_beat;
  packet.decision = decision;
  packet.state = Resident::State::inside;
  packet.seen_leaving = packet.lost_on_cable = false;
  recent_[index(seen.port)][seen.number % recent_frames] = &packet;
  if (decision.consumed && decision.faults.none()) {
    packet.state = Resident::State::consumed;
    consumed_.push_back(&packet);
    return packet;
  }
  ++inside_;
  if (decision.faults.none() && !decision.open) enqueue(packet);
  return packet;
}

void Inventory::enqueue(Resident& packet) {
  const Decision& decision = packet.decision;
  const Bytes cells = switch_.in_cells(packet.bytes.size());
  Holding& held = holding(packet);
  held.total += cells;
  peak_held_ = std::max(peak_held_, all_held_ += cells);
  held.largest_packet = std::max(held.largest_packet, cells);
  for (const PortId output : decision.ports) {
    if (decision.multicast && output == packet.input) continue;
    // While its decision was open, a later packet that had no choice may have been queued.
    auto& packets = queue(output, key_of(packet)).packets;
    auto place = packets.end();
    while (place != packets.begin() && (*std::prev(place))->number > packet.number) --place;
    if (spare_places_.empty()) spare_places_.emplace_back();
    spare_places_.front() = &packet;
    packets.splice(place, spare_places_, spare_places_.begin());
    share(packet, output) += cells;
    waiting_[slot(output, decision.out_lane)] += cells;
    ++packet.owed;
  }
}

void Inventory::release(Resident& packet, PortId output, Resident::State state) {
  if (unqueue(packet, output) && packet.owed == 0) retire(packet, state);
}

void Inventory::discard(Resident& packet) {
  for (const PortId output : packet.decision.ports) {
    if (packet.owed != 0) unqueue(packet, output);
  }
  retire(packet, Resident::State::dropped);
}

void Inventory::let_overtake(const Resident& packet, PortId output) {
  OrderedQueue::Key aside = key_of(packet);
  aside.overtaken = true;
  // Making this queue may move the other, so it comes first.
  auto& to = queue(output, aside).packets;
  auto& from = queue(output, key_of(packet)).packets;
  to.splice(to.end(), from, from.begin(), std::ranges::find(from, &packet));
}

Resident* Inventory::recent(PortId input, std::uint64_t number) {
  Resident* packet = recent_[index(input)][number % recent_frames];
  return packet != nullptr && packet->input == input && packet->number == number ? packet : nullptr;
}

Bytes Inventory::certainly_held(PortId input, Lane lane) const {
  const Holding& held = holdings_[slot(input, lane)];
  // Past the crossbar are a full egress FIFO, and the part of a packet that is already on the wire.
  const Bytes crossed = switch_.hardware.egress_fifo + held.largest_packet;
  Bytes unicast, multicast;
  if (held.total <= crossed) return {};
  for (const Share& waiting : held.by_output) {
    unicast += std::max(waiting.unicast, crossed) - crossed;
    multicast = std::max(multicast, std::max(waiting.multicast, crossed) - crossed);
  }
  return unicast + multicast;
}

Inventory::Holding& Inventory::holding(const Resident& packet) {
  return holdings_[slot(packet.input, packet.decision.in_lane.value_or(Lane{}))];
}

Bytes& Inventory::share(const Resident& packet, PortId output) {
  Share& waiting = holding(packet).by_output[index(output)];
  return packet.decision.multicast ? waiting.multicast : waiting.unicast;
}

OrderedQueue& Inventory::queue(PortId output, const OrderedQueue::Key& key) {
  std::vector<OrderedQueue>& queues = outputs_[index(output)];
  const auto found = std::ranges::find(queues, key, &OrderedQueue::key);
  if (found != queues.end()) return *found;
  return queues.emplace_back(OrderedQueue{key, {}});
}

bool Inventory::unqueue(Resident& packet, PortId output) {
  std::vector<OrderedQueue>& queues = outputs_[index(output)];
  for (OrderedQueue& candidate : queues) {
    OrderedQueue::Key key = candidate.key;
    key.overtaken = false;
    if (key != key_of(packet)) continue;

    // A packet that leaves is at the front, and one that its input drops is at the back.
    auto& packets = candidate.packets;
    const auto at =
        packets.back() == &packet ? std::prev(packets.end()) : std::ranges::find(packets, &packet);
    if (at == packets.end()) continue;
    spare_places_.splice(spare_places_.begin(), packets, at);
    if (packets.empty()) {
      if (&candidate != &queues.back()) candidate = std::move(queues.back());
      queues.pop_back();
    }
    const Bytes cells = switch_.in_cells(packet.bytes.size());
    for (Bytes* count : {&share(packet, output), &waiting_[slot(output, key.lane)]}) {
      *count = *count - cells;
    }
    --packet.owed;
    return true;
  }
  return false;
}

void Inventory::retire(Resident& packet, Resident::State state) {
  if (packet.decision.faults.none() && !packet.decision.open) {
    Holding& held = holding(packet);
    const Bytes cells = switch_.in_cells(packet.bytes.size());
    for (Bytes* count : {&held.total, &all_held_}) *count = *count - cells;
  }
  packet.state = state;
  gone_.push_back(&packet);
  --inside_;
}

}  // namespace weir
