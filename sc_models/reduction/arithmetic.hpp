// The arithmetic of a reduction, in software. Elements are little-endian and need no alignment.
//
// Integer sums wrap. Floating-point sums round to nearest even and keep subnormals. Minimum and
// maximum are those of IEEE 754-2019: -0 is below +0, and a NaN wins. Every NaN that these three
// give is the positive quiet one with no payload. Bitwise operations take any type as plain bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "weir/wire/frame.hpp"

namespace weir {

/// The values are the codes on the wire and in the RTL.
enum class DataType : std::uint8_t { int32, int64, float16, bfloat16, float32 };
enum class ReduceOp : std::uint8_t { sum, min, max, bit_and, bit_or, bit_xor };

inline constexpr DataType data_types[] = {DataType::int32, DataType::int64, DataType::float16,
                                          DataType::bfloat16, DataType::float32};
inline constexpr ReduceOp reduce_ops[] = {ReduceOp::sum,     ReduceOp::min,    ReduceOp::max,
                                          ReduceOp::bit_and, ReduceOp::bit_or, ReduceOp::bit_xor};

constexpr std::string_view name_of(DataType type) {
  constexpr std::string_view names[] = {"int32", "int64", "float16", "bfloat16", "float32"};
  return names[static_cast<std::size_t>(type)];
}

constexpr std::string_view name_of(ReduceOp op) {
  constexpr std::string_view names[] = {"sum", "min", "max", "and", "or", "xor"};
  return names[static_cast<std::size_t>(op)];
}

constexpr std::size_t element_bytes(DataType type) {
  if (type == DataType::int64) return 8;
  return type == DataType::float16 || type == DataType::bfloat16 ? 2 : 4;
}

constexpr bool is_floating(DataType type) { return type >= DataType::float16; }
constexpr bool is_bitwise(ReduceOp op) { return op >= ReduceOp::bit_and; }

/// Element `index` of `bytes`. An int64 beyond 2^53 is rounded.
double load_element(DataType type, ByteView bytes, std::size_t index);
/// A floating-point type takes `value` through float. For an integer type it must be in range.
void store_element(DataType type, std::span<std::uint8_t> bytes, std::size_t index, double value);

/// `into[i] = into[i] op with[i]`, rounded to `type`, as a host or a GPU does it. Both spans hold
/// the same whole number of elements.
void reduce(DataType type, ReduceOp op, std::span<std::uint8_t> into, ByteView with);

/// What one switch computes. `by_port[p]` is the operand of port p, as long as `result`, or empty
/// if that port takes no part. They combine in a balanced tree over the port numbers,
/// ((0, 1), (2, 3)), ..., in which an absent side passes the other on. 16-bit types go through it
/// as float32, and are rounded once at its root.
void reduce_as_switch(DataType type, ReduceOp op, std::span<const ByteView> by_port,
                      std::span<std::uint8_t> result);

}  // namespace weir
