// Hashing and random streams that give the same numbers with every compiler and library.
#pragma once

#include <cstdint>

namespace weir {

/// A bijective 64-bit mixer, with the constants of SplitMix64 (Steele, Lea and Flood, 2014).
constexpr std::uint64_t mix(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58'476D'1CE4'E5B9;
  x = (x ^ (x >> 27)) * 0x94D0'49BB'1331'11EB;
  return x ^ (x >> 31);
}

inline constexpr std::uint64_t golden_step = 0x9E37'79B9'7F4A'7C15;

/// A hash of integers that depends on their order.
template <typename... Words>
constexpr std::uint64_t hash_of(Words... words) {
  std::uint64_t hash = 0;
  ((hash = mix(hash + golden_step + static_cast<std::uint64_t>(words))), ...);
  return hash;
}

/// One component's random stream. Seed it with `hash_of(seed, what the component is)`.
class Random {
 public:
  constexpr explicit Random(std::uint64_t seed) : state_(seed) {}
  constexpr std::uint64_t next() { return mix(state_ += golden_step); }
  constexpr std::uint64_t below(std::uint64_t bound) {
    return static_cast<std::uint64_t>((__uint128_t{next()} * bound) >> 64);
  }

 private:
  std::uint64_t state_;
};

}  // namespace weir
