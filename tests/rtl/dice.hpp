// The draws that constrained-random stimulus is made of.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <initializer_list>
#include <span>

#include "weir/wire/random.hpp"

namespace weir::test {

class Dice : public Random {
 public:
  using Random::Random;

  bool one_in(std::uint64_t n) { return below(n) == 0; }
  /// Both ends included.
  std::uint64_t between(std::uint64_t least, std::uint64_t most) {
    return least + below(most - least + 1);
  }
  /// Likewise, but every octave is as likely as the next.
  std::uint64_t skewed(std::uint64_t least, std::uint64_t most) {
    const std::uint64_t octave = 1ULL << between(std::bit_width(least), std::bit_width(most));
    return between(std::max(least, octave / 2), std::min(most, octave - 1));
  }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  /// The position of one of the ones in `bits`, which has some.
  std::uint8_t member(std::uint64_t bits) {
    for (auto skip = below(std::popcount(bits)); skip != 0; --skip) bits &= bits - 1;
    return static_cast<std::uint8_t>(std::countr_zero(bits));
  }
  void fill(std::span<std::uint8_t> bytes) {
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(std::uint64_t)) {
      const std::uint64_t word = next();
      std::memcpy(&bytes[at], &word, std::min(sizeof word, bytes.size() - at));
    }
  }
};

}  // namespace weir::test
