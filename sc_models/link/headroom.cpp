#include "weir/link/headroom.hpp"

#include "weir/wire/ethernet.hpp"
#include "weir/wire/flow_control.hpp"

namespace weir {
namespace {

// From a frame's last beat to the first beat of the PFC frame that it causes, with room to spare.
constexpr int pipeline_cycles = 16;

}  // namespace

Bytes required_headroom(const LinkSettings& link, Bytes max_frame) {
  const auto in_cells = [&](std::size_t size) {
    return link.beat * divide_up(size, link.beat.count);
  };
  const auto wire = [&](std::size_t size) { return link.framed(size) + link.gap(); };

  const Time reaction =
      2 * link.delay + pipeline_cycles * link.beat_time + peer_response_time(link.rate);
  const Bytes in_flight =
      wire(max_frame.count) * 2 + wire(smallest_ethernet_frame) + link.rate.bytes_in(reaction);

  // Cells are used worst by the smallest frame, or by one that just spills into a further cell.
  const auto filled_by = [&](std::size_t size) {
    return Bytes{divide_up(in_flight.count * in_cells(size).count, wire(size).count)};
  };
  const Bytes worst = std::max(filled_by(smallest_ethernet_frame),
                               filled_by(in_cells(smallest_ethernet_frame).count + 1));
  return in_cells(max_frame.count) + in_cells(worst.count);
}

}  // namespace weir
