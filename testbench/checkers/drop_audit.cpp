#include "weir/checkers/drop_audit.hpp"

#include <fmt/core.h>

#include <cmath>

#include "weir/link/headroom.hpp"
#include "weir/wire/quantity.hpp"

namespace weir {
namespace {

/// How far the switch's count of a buffer may lag behind the pins.
constexpr std::int64_t accounting_cycles = 16;
/// After so many lifetime drops in a row, a VL is stalled and drops at once.
constexpr std::uint64_t stall_discards = 7;

}  // namespace

DropAudit::DropAudit(const CheckedSwitch& checked, const Inventory& inventory,
                     const PauseMonitor& pauses, bool expect_lossless)
    : switch_(checked),
      inventory_(inventory),
      pauses_(pauses),
      expect_lossless_(expect_lossless),
      faulty_(checked.ports()),
      discards_(checked.ports()) {}

void DropAudit::dropped(const InputDrop& drop, const Resident& packet) {
  if (packet.decision.faults.any() || drop.reason == DropReason::malformed) {
    faulty_[index(drop.port)] += switch_.in_cells(packet.bytes.size());
    all_faulty_ += switch_.in_cells(std::max(packet.size, switch_.settings.max_frame.count));
    first_fault_ = std::min(first_fault_, packet.first_beat);
  }
  report(drop.time, {drop.port, packet.decision.in_lane}, packet, drop.reason,
         objection(drop, packet), expect_lossless_ ? explanation(drop, packet) : "");
}

void DropAudit::dropped(const OutputDrop& drop, const Resident& packet) {
  const std::optional<Time>& lifetime = switch_.settings.lifetime;
  const bool stalled = discards_[index(drop.port)][index(drop.lane)].count++ >= stall_discards;
  // The lifetime is the lane's, and the packet that pays may come from any input.
  Time since = packet.first_beat;
  for (const OrderedQueue& queue : inventory_.queues(drop.port)) {
    if (queue.key.lane == drop.lane) since = std::min(since, queue.packets.front()->first_beat);
  }
  const Time waited = drop.time - since;
  std::string objection;
  if (!switch_.infiniband() || !lifetime) {
    objection = "no lifetime applies";
  } else if (waited < *lifetime && drop.time - unseen_since(drop) < *lifetime && !stalled) {
    objection = fmt::format("its lane had waited only {} of {}", pretty(waited), pretty(*lifetime));
  }
  report(drop.time, {drop.port, drop.lane}, packet, DropReason::lifetime, objection,
         fmt::format("its lane had waited {} for {}", pretty(waited), switch_.at(drop.port).peer));
}

void DropAudit::flushed(const OutputDrop& drop, const Resident& packet,
                        std::optional<Time> storm) const {
  const WatchdogSettings& watchdog = switch_.settings.watchdog;
  if (storm && !expect_lossless_) return;
  const std::string& peer = switch_.at(drop.port).peer;
  std::string objection, explanation = "the PFC watchdog was not due";
  if (storm) {
    explanation = fmt::format(
        "the PFC watchdog tripped when {} had paused this priority for {}, "
        "from {}",
        peer, pretty(watchdog.detect), pretty(*storm));
  } else if (switch_.infiniband() || !watchdog.enabled) {
    objection = "the watchdog is off";
  } else {
    objection = fmt::format("{} had not paused it for {}, or had since left it free for {}", peer,
                            pretty(watchdog.detect), pretty(watchdog.restore));
  }
  report(drop.time, {drop.port, drop.lane}, packet, drop.reason, objection, explanation);
}

// Cut-through queues a frame that is still arriving, and one that turns out faulty stays queued,
// for an output that cannot be known. The reduction engine's frames wait unseen too. In each case
// the lane has launched nothing while it waited, and what it launched before has left within the
// time that the egress FIFO takes to drain.
Time DropAudit::unseen_since(const OutputDrop& drop) const {
  Time since = std::min(drop.time, first_consumed_);
  if (switch_.settings.cut_through) {
    since = std::min(since, first_fault_);
    for (const Attachment& input : switch_.attachments) {
      since = std::min(since, drop.time - input.link.occupancy(switch_.settings.max_frame.count));
    }
  }
  const Time drain = 2 * switch_.at(drop.port).link.occupancy(switch_.hardware.egress_fifo.count);
  return std::max(since, discards_[index(drop.port)][index(drop.lane)].after - drain);
}

std::string DropAudit::objection(const InputDrop& drop, const Resident& packet) const {
  const Decision& decision = packet.decision;
  if (decision.has(drop.reason)) return {};
  if (drop.reason == DropReason::crc) return "its CRC was good";
  if (index(drop.reason) >= input_drop_reasons) return "only an output drops for that reason";
  // The switch may have read anything at all from headers that are not whole.
  if (decision.has(DropReason::malformed)) return {};

  switch (drop.reason) {
    case DropReason::malformed: return decision.irregular ? "" : "it fits its headers";
    case DropReason::oversize:
      return fmt::format("it has {} bytes and {} are allowed", packet.bytes.size(),
                         switch_.settings.max_frame.count);
    case DropReason::no_route: return "it has a route";
    case DropReason::bad_lane: return "its lane is in use";
    default: break;
  }
  if (!decision.in_lane) return {};
  std::string against = objection_to_full(drop, packet, *decision.in_lane);
  // A shared buffer's queue or pool may fill between the choice not to trim and the drop.
  if (!against.empty() || !decision.trimmable || shared()) return against;
  const SwitchSettings& settings = switch_.settings;
  const Lane trim_lane{settings.classes.dscp_to_priority[settings.trim.dscp]};
  InputDrop of_stub = drop;
  of_stub.reason = switch_.lossless(drop.port, trim_lane) ? DropReason::overflow : DropReason::tail;
  return objection_to_full(of_stub, packet, trim_lane).empty() ? "" : "there was room to trim it";
}

std::string DropAudit::objection_to_full(const InputDrop& drop, const Resident& packet,
                                         Lane lane) const {
  const SwitchSettings& settings = switch_.settings;
  const bool lossless = switch_.lossless(drop.port, lane);
  if (lossless != (drop.reason == DropReason::overflow)) {
    return lossless ? "its lane is lossless" : "its lane is lossy";
  }

  Bytes capacity = settings.management_buffer;
  if (lane != management_lane) {
    const LaneBuffer& buffer = switch_.buffer(drop.port, lane);
    // A dynamic threshold can fall to nothing.
    capacity = buffer.alpha_log2 ? Bytes{} : buffer.limit;
    if (lossless && !switch_.infiniband()) capacity += buffer.headroom;
  }
  // The switch may have decided at the first beat, leaving room for a longest frame. Since then
  // the buffer can have lost a beat each cycle, and the rest of one packet.
  const auto cycles = switch_.cycles(drop.time - packet.first_beat) + accounting_cycles;
  const Bytes unseen = switch_.in_cells(settings.max_frame.count) * 2 +
                       switch_.hardware.beat * cycles + faulty_[index(drop.port)];
  if (shared()) {
    const Bytes taken = inventory_.peak_held() + unseen * switch_.ports() + all_faulty_;
    if (taken >= settings.buffer) return {};
    if (lane != management_lane && !lossless && switch_.buffer(drop.port, lane).alpha_log2) {
      if (inventory_.possibly_held(drop.port, lane) + unseen >=
          switch_.buffer(drop.port, lane).limit)
        return {};
      return objection_to_threshold(packet, lane, taken, unseen * switch_.ports() + all_faulty_);
    }
  }
  Bytes all_held;
  for (std::size_t each = 0; each < all_lanes; ++each) {
    all_held += inventory_.possibly_held(drop.port, Lane(each));
  }
  // A stub may be counted on the lane that it leaves by.
  const bool stubs =
      settings.trim.enabled && index(lane) == settings.classes.dscp_to_priority[settings.trim.dscp];
  const Bytes held = stubs ? all_held : inventory_.possibly_held(drop.port, lane);
  if (held + unseen >= capacity || all_held + unseen >= settings.buffer) return {};
  return fmt::format("its lane held only {} of {} bytes", held.count, capacity.count);
}

// A threshold is worked out when its queue changes, which may have been when the pool was at its
// lowest.
std::string DropAudit::objection_to_threshold(const Resident& packet, Lane lane, Bytes taken,
                                              Bytes unseen) const {
  const Bytes pool = switch_.settings.ports[index(packet.input)].pool;
  if (taken >= pool) return {};
  const Bytes threshold{static_cast<std::uint64_t>(
      std::ldexp((pool - taken).count, switch_.buffer(packet.input, lane).alpha_log2.value_or(0)))};
  Bytes waiting;
  for (const PortId output : packet.decision.ports) {
    waiting = std::max(waiting, inventory_.waiting(output, lane));
  }
  if (waiting + unseen >= threshold) return {};
  return fmt::format("its output's queue held only {} bytes, and the threshold was at least {}",
                     waiting.count, threshold.count);
}

std::string DropAudit::explanation(const InputDrop& drop, const Resident& packet) const {
  const Lane lane = packet.decision.in_lane.value_or(management_lane);
  switch (drop.reason) {
    case DropReason::crc: return "it arrived with a bad CRC";
    case DropReason::malformed:
      return fmt::format("at {} it is a runt, or contradicts its headers",
                         counted(packet.bytes.size(), "byte"));
    case DropReason::oversize:
      return fmt::format("it has {} bytes, and the longest frame allowed has {}",
                         packet.bytes.size(), switch_.settings.max_frame.count);
    case DropReason::no_route: return "no port leads to its destination";
    case DropReason::bad_lane: return "its VL is not in use, or its service level maps to VL15";
    case DropReason::tail:
      return switch_.infiniband() ? "VL15 has no flow control, and its buffer was full"
                                  : "this priority has no PFC, and its buffer was full";
    case DropReason::overflow:
      if (switch_.lossless(drop.port, lane)) return explain_overflow(drop.port, lane);
      [[fallthrough]];
    default: return "the switch refused it";
  }
}

std::string DropAudit::explain_overflow(PortId port, Lane lane) const {
  const Attachment& attached = switch_.at(port);
  if (switch_.infiniband()) {
    const bool damage = faulty_[index(port)] != Bytes{};
    return fmt::format("{} sent more than the VL's {} bytes could hold{}", attached.peer,
                       switch_.buffer(port, lane).limit.count,
                       damage ? ", or a damaged packet from another VL had taken its room" : "");
  }
  if (const std::optional<Time> lost = pauses_.lost_xoff(port, lane)) {
    return fmt::format("the cable lost the XOFF of {}, so {} went on sending", pretty(*lost),
                       attached.peer);
  }
  const Bytes headroom = switch_.buffer(port, lane).headroom;
  const Bytes cable = attached.link.rate.bytes_in(2 * attached.link.delay);
  const Bytes formula = required_headroom(attached.link, switch_.settings.max_frame);
  if (const LaneBuffer& buffer = switch_.buffer(port, lane);
      !buffer.alpha_log2 && buffer.limit >= switch_.settings.buffer) {
    return fmt::format("XOFF at {} bytes is out of reach in a buffer of {}; lower switch.pfc.xoff",
                       buffer.limit.count, switch_.settings.buffer.count);
  }
  if (headroom >= formula) {
    return fmt::format(
        "the headroom of {} bytes meets the formula's {}, so {} was slow to pause or other classes "
        "had filled the buffer",
        headroom.count, formula.count, attached.peer);
  }
  const std::string short_of_cable =
      headroom >= cable ? ""
                        : fmt::format("{} short of the {} that the cable alone holds, and ",
                                      (cable - headroom).count, cable.count);
  return fmt::format(
      "the headroom of {} bytes is {}{} short of the formula's {}; raise "
      "switch.pfc.headroom",
      headroom.count, short_of_cable, (formula - headroom).count, formula.count);
}

void DropAudit::report(Time time, const Place& place, const Resident& packet, DropReason reason,
                       const std::string& objection, const std::string& explanation) const {
  const bool unexpected = expect_lossless_ && !packet.lost_on_cable;
  if (objection.empty() && !unexpected) return;
  const std::string what =
      fmt::format("{} was dropped ({})", switch_.describe(packet.bytes), name(reason));
  if (!objection.empty()) switch_.fail("scoreboard", time, place, what + ", but " + objection);
  if (!unexpected) return;
  const auto& history = switch_.at(place.port).fault_history;
  switch_.fail("expect.lossless", time, place,
               what + ": " + explanation + (history ? history() : ""));
}

}  // namespace weir
