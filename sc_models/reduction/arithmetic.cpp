#include "weir/reduction/arithmetic.hpp"

#include <algorithm>
#include <bit>
#include <cassert>
#include <cstring>
#include <functional>
#include <limits>
#include <type_traits>
#include <vector>

namespace weir {
namespace {

static_assert(std::endian::native == std::endian::little && std::numeric_limits<float>::is_iec559);

constexpr std::uint32_t float_sign = 0x8000'0000, float_infinity = 0x7F80'0000,
                        float_nan = 0x7FC0'0000;
/// From float16's exponent bias to float's, and how many more fraction bits a float has.
constexpr std::uint32_t half_rebias = (127 - 15) << 23, half_shift = 13;

std::uint32_t bits_of(float value) { return std::bit_cast<std::uint32_t>(value); }
float float_of(std::uint32_t bits) { return std::bit_cast<float>(bits); }
bool is_nan(float value) { return (bits_of(value) & ~float_sign) > float_infinity; }

std::uint32_t shift_to_nearest_even(std::uint32_t bits, std::uint32_t shift) {
  return (bits + (1U << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

template <typename T>
T element_at(const std::uint8_t* bytes, std::size_t index) {
  T value;
  std::memcpy(&value, bytes + index * sizeof value, sizeof value);
  return value;
}

template <typename T>
void set_element(std::uint8_t* bytes, std::size_t index, T value) {
  std::memcpy(bytes + index * sizeof value, &value, sizeof value);
}

/// A format says how an element is stored, and in what type it is computed.
template <typename T>
struct IntegerFormat {
  using Stored = T;
  using Value = T;
  static T widen(T value) { return value; }
  static T narrow(T value) { return value; }
};

struct SingleFormat {
  using Stored = std::uint32_t;
  using Value = float;
  static float widen(Stored bits) { return float_of(bits); }
  static Stored narrow(float value) { return is_nan(value) ? float_nan : bits_of(value); }
};

struct BrainFormat {
  using Stored = std::uint16_t;
  using Value = float;
  static float widen(Stored bits) { return float_of(std::uint32_t{bits} << 16); }
  static Stored narrow(float value) {
    return shift_to_nearest_even(SingleFormat::narrow(value), 16);
  }
};

struct HalfFormat {
  using Stored = std::uint16_t;
  using Value = float;
  static constexpr std::uint32_t sign = 0x8000, infinity = 0x7C00, nan = 0x7E00, normal = 0x0400;

  static float widen(Stored bits) {
    const std::uint32_t size = bits & ~sign;
    const std::uint32_t subnormal = bits_of(static_cast<float>(static_cast<int>(size)) * 0x1p-24F);
    const std::uint32_t other = (size << half_shift) + (size < infinity ? 1 : 2) * half_rebias;
    return float_of((bits & sign) << 16 | (size < normal ? subnormal : other));
  }

  static Stored narrow(float value) {
    const std::uint32_t size = bits_of(value) & ~float_sign;
    // Floats just above 0.5 are 2^-24 apart, as the subnormals are, so this sum does the rounding.
    const std::uint32_t subnormal = bits_of(float_of(size) + 0.5F) - bits_of(0.5F);
    const std::uint32_t other =
        std::min(shift_to_nearest_even(size - half_rebias, half_shift), infinity);
    const std::uint32_t rounded = size < bits_of(0x1p-14F) ? subnormal : other;
    return is_nan(value) ? nan : (bits_of(value) >> 16 & sign) | rounded;
  }
};

struct Sum {
  float operator()(float a, float b) const { return a + b; }
  template <typename T>
  T operator()(T a, T b) const {
    return static_cast<std::make_unsigned_t<T>>(a) + static_cast<std::make_unsigned_t<T>>(b);
  }
};

template <bool Greatest>
struct Extreme {
  /// An integer that sorts as the float does, with -0 below +0.
  static std::uint32_t rank(float value) {
    return bits_of(value) & float_sign ? ~bits_of(value) : bits_of(value) | float_sign;
  }
  float operator()(float a, float b) const {
    if (is_nan(a) || is_nan(b)) return float_of(float_nan);
    return (rank(a) < rank(b)) == Greatest ? b : a;
  }
  template <typename T>
  T operator()(T a, T b) const {
    return Greatest ? std::max(a, b) : std::min(a, b);
  }
};

template <typename Visit>
auto with_format(DataType type, Visit visit) {
  switch (type) {
    case DataType::int32: return visit(IntegerFormat<std::int32_t>{});
    case DataType::int64: return visit(IntegerFormat<std::int64_t>{});
    case DataType::float16: return visit(HalfFormat{});
    case DataType::bfloat16: return visit(BrainFormat{});
    case DataType::float32: break;
  }
  return visit(SingleFormat{});
}

template <typename Visit>
void with_format_and_op(DataType type, ReduceOp op, Visit visit) {
  const auto typed = [&](auto combine) {
    with_format(type, [&](auto format) { visit(format, combine); });
  };
  constexpr IntegerFormat<std::uint8_t> plain;
  switch (op) {
    case ReduceOp::sum: return typed(Sum{});
    case ReduceOp::min: return typed(Extreme<false>{});
    case ReduceOp::max: return typed(Extreme<true>{});
    case ReduceOp::bit_and: return visit(plain, std::bit_and<std::uint8_t>{});
    case ReduceOp::bit_or: return visit(plain, std::bit_or<std::uint8_t>{});
    case ReduceOp::bit_xor: return visit(plain, std::bit_xor<std::uint8_t>{});
  }
}

/// The value of the subtree over `ports`; empty if none of them takes part.
template <typename Format, typename Combine>
std::vector<typename Format::Value> subtree(std::span<const ByteView> ports, Combine combine) {
  using Stored = typename Format::Stored;
  if (ports.size() == 1) {
    const ByteView operand = ports[0];
    std::vector<typename Format::Value> values(operand.size() / sizeof(Stored));
    std::ranges::generate(values, [operand, i = std::size_t{0}]() mutable {
      return Format::widen(element_at<Stored>(operand.data(), i++));
    });
    return values;
  }
  const std::size_t half = std::bit_ceil(ports.size()) / 2;
  auto low = subtree<Format>(ports.first(half), combine);
  auto high = subtree<Format>(ports.subspan(half), combine);
  if (low.empty()) return high;
  assert(high.empty() || high.size() == low.size());
  std::ranges::transform(low, high, low.begin(), combine);
  return low;
}

}  // namespace

double load_element(DataType type, ByteView bytes, std::size_t index) {
  assert(index < bytes.size() / element_bytes(type));
  return with_format(type, [&]<typename Format>(Format) -> double {
    return Format::widen(element_at<typename Format::Stored>(bytes.data(), index));
  });
}

void store_element(DataType type, std::span<std::uint8_t> bytes, std::size_t index, double value) {
  assert(index < bytes.size() / element_bytes(type));
  with_format(type, [&]<typename Format>(Format) {
    set_element(bytes.data(), index, Format::narrow(static_cast<typename Format::Value>(value)));
  });
}

void reduce(DataType type, ReduceOp op, std::span<std::uint8_t> into, ByteView with) {
  assert(into.size() == with.size() && into.size() % element_bytes(type) == 0);
  with_format_and_op(type, op, [&]<typename Format>(Format, auto combine) {
    using Stored = typename Format::Stored;
    // Local copies, which the stores cannot alias.
    std::uint8_t* const first = into.data();
    const std::uint8_t* const second = with.data();
    for (std::size_t i = 0, count = into.size() / sizeof(Stored); i < count; ++i) {
      const auto a = Format::widen(element_at<Stored>(first, i));
      const auto b = Format::widen(element_at<Stored>(second, i));
      set_element(first, i, Format::narrow(combine(a, b)));
    }
  });
}

void reduce_as_switch(DataType type, ReduceOp op, std::span<const ByteView> by_port,
                      std::span<std::uint8_t> result) {
  assert(!by_port.empty());
  with_format_and_op(type, op, [&]<typename Format>(Format, auto combine) {
    const auto values = subtree<Format>(by_port, combine);
    assert(values.size() * sizeof(typename Format::Stored) == result.size());
    std::uint8_t* const bytes = result.data();
    std::size_t i = 0;
    for (const auto value : values) set_element(bytes, i++, Format::narrow(value));
  });
}

}  // namespace weir
