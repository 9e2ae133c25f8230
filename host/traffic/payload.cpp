#include "weir/traffic/payload.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "weir/wire/random.hpp"

namespace weir {
namespace {

static_assert(std::endian::native == std::endian::little, "words are copied out low byte first");

constexpr std::size_t word_size = sizeof(std::uint64_t);
using WordPair = std::uint64_t __attribute__((vector_size(2 * word_size)));

// Word i is fold(key + i x golden_step). A counter's low bytes repeat at powers of two, just where
// packets are cut, so the high half is folded onto them. Folding twice undoes it.
template <typename Words>
Words fold(Words counter) {
  return counter ^ (counter >> 32);
}

}  // namespace

Payload Payload::starting_with(ByteView bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes.data(), word_size);
  return Payload{fold(word)};
}

std::uint8_t Payload::at(std::uint64_t offset) const {
  const std::uint64_t word = fold(key_ + offset / word_size * golden_step);
  return static_cast<std::uint8_t>(word >> (offset % word_size * 8));
}

void Payload::fill(std::uint64_t offset, std::span<std::uint8_t> into) const {
  std::size_t done = 0;
  for (; done < into.size() && (offset + done) % word_size != 0; ++done) {
    into[done] = at(offset + done);
  }

  const std::uint64_t first = key_ + (offset + done) / word_size * golden_step;
  WordPair counters{first, first + golden_step};
#pragma GCC unroll 4
  for (; done + sizeof(WordPair) <= into.size(); done += sizeof(WordPair)) {
    const WordPair words = fold(counters);
    std::memcpy(&into[done], &words, sizeof words);
    counters += 2 * golden_step;
  }

  if (done == into.size()) return;
  const WordPair tail = fold(counters);
  std::memcpy(&into[done], &tail, into.size() - done);
}

std::optional<std::size_t> Payload::mismatch(std::uint64_t offset, ByteView bytes) const {
  std::array<std::uint8_t, 1024> expected;
  for (std::size_t done = 0; done < bytes.size(); done += expected.size()) {
    const ByteView part = bytes.subspan(done, std::min(expected.size(), bytes.size() - done));
    fill(offset + done, {expected.data(), part.size()});
    if (std::memcmp(part.data(), expected.data(), part.size()) != 0) {
      return done + (std::ranges::mismatch(part, expected).in1 - part.begin());
    }
  }
  return std::nullopt;
}

}  // namespace weir
