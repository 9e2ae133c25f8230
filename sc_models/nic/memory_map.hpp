// Registered memory, and the checks on reaching it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "weir/nic/verbs.hpp"

namespace weir {

struct Region {
  /// Null once it is deregistered.
  Memory* memory = nullptr;
  std::uint64_t start = 0, size = 0;
  RegionSettings settings;
};

/// Adjacent bytes that have passed the checks. It stays safe to use for as long as its NIC lasts:
/// once the region is gone, it reads as zeros and takes no writes.
struct Extent {
  /// Null only if `size` is zero.
  const Region* region = nullptr;
  std::uint64_t address = 0, size = 0;

  /// At most `most` bytes from `offset`.
  Extent part(std::uint64_t offset, std::uint64_t most) const {
    return {region, address + offset, std::min(most, size - offset)};
  }
  bool registered() const { return size == 0 || region->memory != nullptr; }
  /// Both move `size` bytes, at once.
  void read(std::span<std::uint8_t> into) const;
  void write(ByteView bytes) const;
};

/// The bytes of a message or packet, in order: extents of memory, or bytes that the NIC holds.
class Gather {
 public:
  Gather() = default;
  explicit Gather(std::vector<std::uint8_t> held) : held_(std::move(held)), size_(held_.size()) {}
  explicit Gather(const Extent& extent) : first_(extent), size_(extent.size) {}
  void append(const Extent& extent);

  std::uint64_t size() const { return size_; }
  /// None is empty, and there are none for bytes that the NIC holds.
  std::span<const Extent> extents() const;
  bool registered() const;
  /// At most `most` bytes from `offset`.
  Gather part(std::uint64_t offset, std::uint64_t most) const;
  /// Reads all of it, at once.
  void read(std::span<std::uint8_t> into) const;

 private:
  /// Nearly all have one extent, which needs no allocation.
  Extent first_;
  std::vector<Extent> several_;
  std::vector<std::uint8_t> held_;
  std::uint64_t size_ = 0;
};

/// A NIC's registered regions.
class MemoryMap {
 public:
  /// The right that an access needs; null for a local read, which is always allowed.
  using Right = bool Access::*;

  MemoryKey add(Memory& memory, std::uint64_t start, Bytes size, const RegionSettings& settings);
  void protect(MemoryKey key, Domain domain, Access access);
  void remove(MemoryKey key);

  /// Nothing unless all the bytes lie in the key's region, and that is of `domain` and grants
  /// `right`. Zero bytes need no key.
  std::optional<Extent> find(const Segment& segment, Domain domain, Right right) const;
  /// A work request's buffer: `segments`, or without any, `whole`.
  std::optional<Gather> find(const Segment& whole, std::span<const Segment> segments, Domain domain,
                             Right right) const;

 private:
  /// Extents point into it, and a deque never moves what it holds.
  std::deque<Region> regions_;
};

}  // namespace weir
