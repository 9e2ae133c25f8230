// InfiniBand flow-control packets and Ethernet PFC frames.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "weir/wire/frame.hpp"
#include "weir/wire/units.hpp"

namespace weir {

inline constexpr unsigned credit_block_bytes = 64;
inline constexpr unsigned credit_modulus = 4096;
inline constexpr unsigned credit_cap_blocks = 2048;

/// The credits that a packet costs. `frame_size` runs from LRH through ICRC; the VCRC is added.
constexpr unsigned credit_blocks(std::size_t frame_size) {
  return static_cast<unsigned>(divide_up(frame_size + 2, credit_block_bytes));
}

struct CreditUpdate {
  std::uint8_t op = 0;  ///< 0 normal, 1 during link initialisation
  std::uint8_t vl = 0;
  std::uint16_t fctbs = 0, fccl = 0;
};

inline constexpr Bytes pause_quantum{64};

struct PauseRequest {
  std::uint8_t priorities = 0;  ///< Bit i: `quanta[i]` counts
  std::array<std::uint16_t, data_lanes> quanta{};
};

void encode(const CreditUpdate& update, Frame& frame);
void encode(const PauseRequest& request, Frame& frame);
std::optional<CreditUpdate> decode_credit_update(const Frame& frame);
std::optional<PauseRequest> decode_pause_request(ByteView frame);

/// A link packet or a MAC control frame: it ends at the far side of its link.
bool is_link_control(LinkType link, const Frame& frame);

/// How long after a PFC frame arrives its receiver may still start frames on that priority.
Time peer_response_time(Rate rate);

}  // namespace weir
