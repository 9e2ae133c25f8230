// The quantities and identifiers of a fabric, each a type of its own.
#pragma once

#include <chrono>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace weir {

/// Simulated time, and spans of it. 63 bits of picoseconds last 106 days.
using Time = std::chrono::duration<std::int64_t, std::pico>;
inline constexpr Time never = Time::max();

constexpr double nanoseconds(Time time) { return static_cast<double>(time.count()) / 1e3; }

struct Bytes {
  std::uint64_t count = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted comparison
  friend constexpr auto operator<=>(const Bytes&, const Bytes&) = default;
  friend constexpr Bytes operator+(Bytes a, Bytes b) { return {a.count + b.count}; }
  friend constexpr Bytes operator-(Bytes a, Bytes b) { return {a.count - b.count}; }
  friend constexpr Bytes operator*(Bytes a, std::uint64_t n) { return {a.count * n}; }
  friend constexpr Bytes operator/(Bytes a, std::uint64_t n) { return {a.count / n}; }
  constexpr Bytes& operator+=(Bytes other) { return *this = *this + other; }
};

constexpr std::uint64_t divide_up(std::uint64_t n, std::uint64_t d) { return (n + d - 1) / d; }

/// A data rate after line coding.
struct Rate {
  std::uint64_t bits_per_second = 0;

  /// How long `size` takes, rounded up to a picosecond.
  constexpr Time time_for(Bytes size) const {
    // Any frame fits in 64 bits, where dividing is one instruction and not a call.
    if (size.count <= INT64_MAX / scale) {
      return Time{static_cast<std::int64_t>(divide_up(size.count * scale, bits_per_second))};
    }
    return Time{static_cast<std::int64_t>((__uint128_t{size.count} * scale + bits_per_second - 1) /
                                          bits_per_second)};
  }
  /// The whole bytes that pass in `span`.
  constexpr Bytes bytes_in(Time span) const {
    return {static_cast<std::uint64_t>(static_cast<__uint128_t>(span.count()) * bits_per_second /
                                       scale)};
  }
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted comparison
  friend constexpr auto operator<=>(const Rate&, const Rate&) = default;

 private:
  static constexpr std::uint64_t scale = 8'000'000'000'000;  // bits a byte x picoseconds a second
};

constexpr Rate gbps(std::uint64_t n) { return {n * 1'000'000'000}; }

enum class HostId : std::uint32_t {};
enum class PortId : std::uint16_t {};
enum class Qpn : std::uint32_t {};

/// What a sender asks for: an Ethernet priority (0-7) or an InfiniBand service level (0-15).
enum class Priority : std::uint8_t {};

/// What a link keeps apart, the unit of flow control: an Ethernet priority or a data VL (0-7), or
/// `management_lane` for VL15.
enum class Lane : std::uint8_t {};
inline constexpr std::size_t data_lanes = 8;
inline constexpr std::size_t all_lanes = data_lanes + 1;
inline constexpr Lane management_lane{data_lanes};

/// The number inside an identifier.
template <typename Id>
requires std::is_enum_v<Id>
constexpr std::size_t index(Id id) { return static_cast<std::size_t>(id); }

/// A packet sequence number: arithmetic is modulo 2^24.
class Psn {
 public:
  constexpr Psn() = default;
  constexpr explicit Psn(std::uint32_t value) : value_(value & 0xFF'FFFF) {}
  constexpr std::uint32_t value() const { return value_; }

  friend constexpr bool operator==(const Psn&, const Psn&) = default;
  friend constexpr Psn operator+(Psn psn, std::int64_t n) {
    return Psn{static_cast<std::uint32_t>(psn.value_ + n)};
  }
  /// The signed 24-bit distance from `b` to `a`.
  friend constexpr std::int32_t operator-(Psn a, Psn b) {
    return static_cast<std::int32_t>((a.value_ - b.value_) << 8) >> 8;
  }

 private:
  std::uint32_t value_ = 0;
};

}  // namespace weir
