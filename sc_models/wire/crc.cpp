#include "weir/wire/crc.hpp"

#include <libdeflate.h>

#include <array>

namespace weir {
namespace {

constexpr std::uint16_t crc16_reflected_polynomial = 0xD008;

constexpr auto crc16_table = [] {
  std::array<std::uint16_t, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    unsigned crc = byte;
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1 ? crc16_reflected_polynomial : 0);
    table[byte] = crc;
  }
  return table;
}();

}  // namespace

std::uint32_t crc32(ByteView bytes, std::uint32_t so_far) {
  // libdeflate takes a null pointer, which an empty span may hold, as a request to start afresh.
  return bytes.empty() ? so_far : libdeflate_crc32(so_far, bytes.data(), bytes.size());
}

std::uint16_t crc16(ByteView bytes) {
  std::uint16_t crc = 0xFFFF;
  for (const std::uint8_t byte : bytes) crc = crc >> 8 ^ crc16_table[(crc ^ byte) & 0xFF];
  return ~crc;
}

}  // namespace weir
