#pragma once

#include <cstdint>

#include "weir/wire/frame.hpp"

namespace weir {

/// Ethernet's CRC-32, which is also the ICRC. Pass an earlier result to continue it.
std::uint32_t crc32(ByteView bytes, std::uint32_t so_far = 0);

/// InfiniBand's CRC-16: the VCRC and the LPCRC. Both CRCs are sent low byte first.
std::uint16_t crc16(ByteView bytes);

}  // namespace weir
