#include "weir/fabric/buffer_plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "weir/link/headroom.hpp"
#include "weir/wire/flow_control.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/quantity.hpp"

namespace weir {
namespace {

// XON lies two frames below XOFF: enough to stop a pause for every packet, and little enough
// that the queue lasts while the sender restarts.
Bytes usual_hysteresis(Bytes frame, Bytes limit) { return std::min(frame * 2, limit / 2); }

// Until one input of a shared buffer hears of what another has taken, with room to spare.
constexpr std::uint64_t pool_lag_cycles = 16;

Bytes whole_cells(Bytes size, Bytes cell) { return cell * (size.count / cell.count); }

Bytes plan_headroom(const PfcSection& pfc, Bytes share, Bytes frame, const LinkSettings& link,
                    Bytes needed, const Warn& warn) {
  const std::string on_link = fmt::format("at {} over {}", pretty(link.rate), pretty(link.delay));
  if (pfc.headroom) {
    if (!pfc.xoff && *pfc.headroom + frame > share) {
      throw InputError(fmt::format(
          "switch.pfc.headroom is {}, which leaves no room below XOFF in a priority's {} of "
          "switch.buffer",
          pretty(*pfc.headroom), pretty(share)));
    }
    if (*pfc.headroom < needed) {
      warn(fmt::format("switch.pfc.headroom is {}, but PFC {} needs {}: packets may drop",
                       pretty(*pfc.headroom), on_link, pretty(needed)));
    }
    return *pfc.headroom;
  }
  if (pfc.xoff || needed + frame <= share) return needed;
  warn(fmt::format(
      "PFC {} needs {} of headroom, but a priority has only {} of switch.buffer: packets may drop",
      on_link, pretty(needed), pretty(share)));
  return share - frame;
}

}  // namespace

PortSettings plan_buffer(const SwitchSection& section, const BufferDemand& demand,
                         const LinkSettings& link, const Warn& warn) {
  const std::size_t sharers = std::max<std::size_t>(demand.lanes.count(), 1);
  const Bytes share = whole_cells(demand.buffer / sharers, link.beat);
  const bool ethernet = link.type == LinkType::roce;
  const Bytes frame = ethernet ? link.beat * divide_up(demand.max_frame.count + 2, link.beat.count)
                               : block_in_cells(link.beat) * credit_blocks(demand.max_frame.count);
  if (share < frame) {
    throw InputError(
        fmt::format("switch.buffer gives each class in use {}, less than one frame of {}",
                    pretty(share), pretty(frame)));
  }

  const PfcSection& pfc = section.pfc;
  const std::bitset<data_lanes> pausing = ethernet ? demand.lossless : std::bitset<data_lanes>{};
  const std::optional<int> alpha = ethernet ? section.alpha_log2 : std::nullopt;
  const std::size_t lenders = alpha ? demand.pooled_ports : 1;
  const Bytes headroom = pausing.none()
                             ? Bytes{}
                             : plan_headroom(pfc, share * lenders, frame, link,
                                             required_headroom(link, demand.max_frame), warn);
  const Bytes reserved = std::min(headroom * pausing.count(), demand.buffer);

  PortSettings port{.pool = demand.buffer - reserved};
  Bytes promised;
  for (std::size_t l = 0; l < data_lanes; ++l) {
    LaneBuffer& lane = port.lanes[l];
    lane.limit = demand.set_aside[l];
    if (!demand.lanes[l]) continue;
    lane = {
        .lossless = demand.lossless[l], .limit = alpha ? port.pool : share, .alpha_log2 = alpha};
    if (pausing[l]) {
      lane.headroom = headroom;
      lane.limit = pfc.xoff ? *pfc.xoff : alpha ? port.pool : share - headroom;
      lane.xon = pfc.xon.value_or(lane.limit - usual_hysteresis(frame, lane.limit));
      if (lane.xon > lane.limit) {
        throw InputError(fmt::format("switch.pfc.xon is {}, above XOFF, which is {}",
                                     pretty(lane.xon), pretty(lane.limit)));
      }
    }
    promised += (alpha ? Bytes{} : lane.limit) + lane.headroom;
  }
  if (promised > demand.buffer * lenders) {
    warn(fmt::format("XOFF and headroom add up to {}, but a port can hold {}: packets may drop",
                     pretty(promised), pretty(demand.buffer)));
  }
  return port;
}

void pool_buffers(SwitchSettings& settings, Bytes cell, const Warn& warn) {
  const std::size_t ports = settings.ports.size();
  const Bytes frame = cell * divide_up(settings.max_frame.count, cell.count);
  Bytes pool, reserved;
  bool pauses = false;
  for (const PortSettings& port : settings.ports) {
    pool += port.pool;
    Bytes promised;
    for (const LaneBuffer& lane : port.lanes) {
      promised += lane.headroom + (lane.alpha_log2 ? Bytes{} : lane.limit);
      pauses = pauses || (lane.lossless && lane.alpha_log2);
    }
    // What a long cable's port has borrowed from the others.
    reserved += promised - std::min(promised, settings.buffer);
  }
  settings.buffer = settings.buffer * ports;
  // Every input may take one more frame before it sees the pool run out, and not out of headroom.
  if (pauses) reserved += (frame + cell * pool_lag_cycles) * ports;
  if (pauses && reserved > pool) {
    warn(fmt::format("headroom needs {} more than the shared buffer's {}: packets may drop",
                     pretty(reserved - pool), pretty(settings.buffer)));
  }
  pool = pool - std::min(pool, reserved);
  for (PortSettings& port : settings.ports) {
    for (LaneBuffer& lane : port.lanes) {
      if (!lane.alpha_log2 || lane.limit != port.pool || pool < lane.limit) continue;
      const Bytes hysteresis =
          lane.limit == Bytes{} ? usual_hysteresis(frame, pool) : lane.limit - lane.xon;
      lane.limit = pool;
      lane.xon = pool - hysteresis;
    }
    port.pool = pool;
  }
}

}  // namespace weir
