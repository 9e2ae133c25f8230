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
using Block = std::uint64_t __attribute__((vector_size(4 * word_size)));

// Every byte of a run passes through the two loops below, so they use the widest registers at hand.
#ifdef __x86_64__
#define WEIR_WIDE_REGISTERS __attribute__((target_clones("avx2", "default")))
#else
#define WEIR_WIDE_REGISTERS
#endif

// Word i is fold(key + i x golden_step). A counter's low bytes repeat at powers of two, just where
// packets are cut, so the high half is folded onto them. Folding twice undoes it.
std::uint64_t fold(std::uint64_t counter) { return counter ^ (counter >> 32); }

WEIR_WIDE_REGISTERS void fill_blocks(std::uint64_t counter, std::uint8_t* into, std::size_t count) {
  Block counters = counter + Block{0, 1, 2, 3} * golden_step;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count; ++i, counters += 4 * golden_step) {
    const Block words = counters ^ (counters >> 32);
    std::memcpy(into + i * sizeof words, &words, sizeof words);
  }
}

WEIR_WIDE_REGISTERS bool blocks_match(std::uint64_t counter, const std::uint8_t* bytes,
                                      std::size_t count) {
  Block counters = counter + Block{0, 1, 2, 3} * golden_step, wrong{};
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count; ++i, counters += 4 * golden_step) {
    Block words;
    std::memcpy(&words, bytes + i * sizeof words, sizeof words);
    wrong |= words ^ counters ^ (counters >> 32);
  }
  return (wrong[0] | wrong[1] | wrong[2] | wrong[3]) == 0;
}

/// How `size` bytes from `offset` fall into loose bytes up to a word, whole blocks, and the rest.
struct Cut {
  Cut(std::uint64_t offset, std::size_t size)
      : head(std::min<std::size_t>(size, -offset % word_size)),
        blocks((size - head) / sizeof(Block)),
        tail(head + blocks * sizeof(Block)) {}

  std::size_t head, blocks, tail;
};

}  // namespace

Payload Payload::starting_with(ByteView bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes.data(), word_size);
  return Payload{fold(word)};
}

std::uint64_t Payload::counter(std::uint64_t offset) const {
  return key_ + offset / word_size * golden_step;
}

std::uint8_t Payload::at(std::uint64_t offset) const {
  return static_cast<std::uint8_t>(fold(counter(offset)) >> (offset % word_size * 8));
}

void Payload::fill(std::uint64_t offset, std::span<std::uint8_t> into) const {
  const Cut cut(offset, into.size());
  for (std::size_t i = 0; i < cut.head; ++i) into[i] = at(offset + i);
  fill_blocks(counter(offset + cut.head), into.data() + cut.head, cut.blocks);
  if (cut.tail == into.size()) return;
  std::array<std::uint8_t, sizeof(Block)> last;
  fill_blocks(counter(offset + cut.tail), last.data(), 1);
  std::memcpy(&into[cut.tail], last.data(), into.size() - cut.tail);
}

std::optional<std::size_t> Payload::mismatch(std::uint64_t offset, ByteView bytes) const {
  const Cut cut(offset, bytes.size());
  const auto loose_bytes_match = [&](std::size_t from, std::size_t to) {
    if (from == to) return true;
    std::array<std::uint8_t, sizeof(Block)> expected;
    fill(offset + from, {expected.data(), to - from});
    return std::memcmp(&bytes[from], expected.data(), to - from) == 0;
  };
  if (loose_bytes_match(0, cut.head) && loose_bytes_match(cut.tail, bytes.size()) &&
      blocks_match(counter(offset + cut.head), bytes.data() + cut.head, cut.blocks)) {
    return std::nullopt;
  }
  std::size_t wrong = 0;
  while (bytes[wrong] == at(offset + wrong)) ++wrong;
  return wrong;
}

}  // namespace weir
