#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "weir/nic/verbs.hpp"

namespace weir {

/// Bytes that have passed the key and bounds checks.
struct Extent {
  /// Null only if `size` is zero.
  Memory* memory = nullptr;
  std::uint64_t address = 0, size = 0;

  /// At most `most` bytes from `offset`.
  Extent part(std::uint64_t offset, std::uint64_t most) const {
    return {memory, address + offset, std::min(most, size - offset)};
  }
  void read(std::span<std::uint8_t> into) const {
    if (!into.empty()) memory->read(address, into);
  }
  void write(std::uint64_t offset, ByteView bytes) const {
    if (!bytes.empty()) memory->write(address + offset, bytes);
  }
};

/// A NIC's registered regions.
class MemoryMap {
 public:
  MemoryKey add(Memory& memory, std::uint64_t start, Bytes size) {
    regions_.push_back({&memory, start, size.count});
    return static_cast<MemoryKey>(regions_.size());
  }

  /// Nothing unless all the bytes lie in the key's region. Zero bytes need no key.
  std::optional<Extent> find(const Buffer& buffer, std::uint64_t size) const {
    if (size == 0) return Extent{nullptr, buffer.address, 0};
    const std::size_t number = index(buffer.key);
    if (number == 0 || number > regions_.size()) return std::nullopt;
    const Extent& region = regions_[number - 1];
    if (buffer.address < region.address || size > region.size ||
        buffer.address - region.address > region.size - size) {
      return std::nullopt;
    }
    return Extent{region.memory, buffer.address, size};
  }

 private:
  std::vector<Extent> regions_;
};

}  // namespace weir
