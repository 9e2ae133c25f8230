// Header fields in network byte order. The caller has checked that the bytes are there.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "weir/wire/frame.hpp"

namespace weir {

/// The field of `Size` bytes at `offset`.
template <std::size_t Size>
constexpr auto load_field(ByteView bytes, std::size_t offset) {
  std::conditional_t<(Size > 4), std::uint64_t, std::uint32_t> value = 0;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < Size; ++i) value = value << 8 | bytes[offset + i];
  return value;
}

/// Stores the low `Size` bytes of `value`.
template <std::size_t Size>
constexpr void store_field(std::span<std::uint8_t> bytes, std::size_t offset, std::uint64_t value) {
#pragma GCC unroll 8
  for (std::size_t i = 0; i < Size; ++i) {
    bytes[offset + i] = static_cast<std::uint8_t>(value >> 8 * (Size - 1 - i));
  }
}

}  // namespace weir
