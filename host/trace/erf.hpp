// Endace's record format, in which pcap files hold InfiniBand.
#pragma once

#include <cstddef>
#include <cstdint>

namespace weir::erf {

/// A record starts with a little-endian timestamp: 32 bits of seconds and 32 of fraction.
inline constexpr std::size_t timestamp_bytes = 8;
inline constexpr std::size_t type_offset = 8, flags_offset = 9, record_length_offset = 10,
                             wire_length_offset = 14, header_bytes = 16;

/// In the type byte, and in the first byte of each extension header: another one follows.
inline constexpr std::uint8_t more_headers = 0x80;
inline constexpr std::size_t extension_bytes = 8;

inline constexpr std::uint8_t varying_length = 0x04;
inline constexpr std::uint8_t infiniband = 21, infiniband_link = 25;

/// Plain Ethernet and its three coloured forms, which all put two bytes before the frame.
constexpr bool is_ethernet(std::uint8_t type) {
  return type == 2 || type == 11 || type == 16 || type == 20;
}
inline constexpr std::size_t ethernet_pad_bytes = 2;

}  // namespace weir::erf
