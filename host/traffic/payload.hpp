// Synthetic payload: a function of message and offset, so it is checked without being stored.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "weir/wire/frame.hpp"

namespace weir {

/// The endless bytes of one message. No 64-bit word occurs twice in them.
class Payload {
 public:
  /// This many bytes from the start tell a payload from every other.
  static constexpr std::size_t signature_size = 8;

  explicit Payload(std::uint64_t key) : key_(key) {}
  /// The payload that starts with `bytes`, which hold a whole signature.
  static Payload starting_with(ByteView bytes);

  void fill(std::uint64_t offset, std::span<std::uint8_t> into) const;
  std::uint8_t at(std::uint64_t offset) const;
  /// The index of the first of `bytes` that does not belong there, if they start at `offset`.
  std::optional<std::size_t> mismatch(std::uint64_t offset, ByteView bytes) const;

 private:
  /// What the word that holds `offset` is made from.
  std::uint64_t counter(std::uint64_t offset) const;

  std::uint64_t key_;
};

}  // namespace weir
