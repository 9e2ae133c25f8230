#include "weir/traffic/payload.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

namespace weir {
namespace {

constexpr std::uint64_t key = 0x0123'4567'89AB'CDEF;

std::vector<std::uint8_t> bytes_of(const Payload& payload, std::size_t offset, std::size_t size) {
  std::vector<std::uint8_t> bytes(size);
  payload.fill(offset, bytes);
  return bytes;
}

TEST(Payload, IsTheSameHoweverItIsCut) {
  const Payload payload{key};
  for (std::size_t offset = 0; offset < 20; ++offset) {
    for (std::size_t size = 0; size < 100; ++size) {
      const auto part = bytes_of(payload, offset, size);
      for (std::size_t i = 0; i < size; ++i) ASSERT_EQ(part[i], payload.at(offset + i));
      EXPECT_EQ(payload.mismatch(offset, part), std::nullopt);
    }
  }
}

TEST(Payload, FindsOneWrongBitInAnyByte) {
  const Payload payload{key};
  auto bytes = bytes_of(payload, 3, 2500);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] ^= 1U << i % 8;
    ASSERT_EQ(payload.mismatch(3, bytes), i);
    bytes[i] ^= 1U << i % 8;
  }
}

TEST(Payload, RepeatsAtNoPowerOfTwo) {
  const Payload payload{key};
  const auto word = bytes_of(payload, 0, 8);
  for (unsigned shift = 0; shift < 31; ++shift) {
    EXPECT_NE(payload.mismatch(1ULL << shift, word), std::nullopt) << shift;
  }
}

TEST(Payload, HasUnlikeFirstBytesInItsPackets) {
  // 256 random bytes take 256 x (1 - 1/e) = 162 values; a bare counter would take one.
  std::vector<bool> taken(256);
  for (std::uint64_t packet = 0; packet < 256; ++packet)
    taken[Payload{key}.at(packet * 4096)] = true;
  EXPECT_GT(std::ranges::count(taken, true), 128);
}

TEST(Payload, IsKnownByItsSignature) {
  const auto bytes = bytes_of(Payload{key}, 0, 300);
  const ByteView signature = ByteView{bytes}.first(Payload::signature_size);
  EXPECT_EQ(Payload::starting_with(signature).mismatch(0, bytes), std::nullopt);
  EXPECT_NE(Payload{key + 1}.mismatch(0, signature), std::nullopt);
}

}  // namespace
}  // namespace weir
