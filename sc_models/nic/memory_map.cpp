#include "weir/nic/memory_map.hpp"

#include <cassert>

namespace weir {

void Extent::read(std::span<std::uint8_t> into) const {
  assert(into.size() == size);
  if (size == 0) return;
  if (registered()) return region->memory->read(address, into);
  std::ranges::fill(into, 0);
}

void Extent::write(ByteView bytes) const {
  assert(bytes.size() == size);
  if (size != 0 && registered()) region->memory->write(address, bytes);
}

void Gather::append(const Extent& extent) {
  if (extent.size == 0) return;
  if (size_ == 0) {
    first_ = extent;
  } else {
    if (several_.empty()) several_.push_back(first_);
    several_.push_back(extent);
  }
  size_ += extent.size;
}

std::span<const Extent> Gather::extents() const {
  if (!several_.empty()) return several_;
  return {&first_, first_.size != 0 ? 1U : 0U};
}

bool Gather::registered() const {
  return several_.empty() ? first_.registered()
                          : std::ranges::all_of(several_, &Extent::registered);
}

Gather Gather::part(std::uint64_t offset, std::uint64_t most) const {
  const std::uint64_t size = std::min(most, size_ - offset);
  if (!held_.empty()) return Gather{{held_.data() + offset, held_.data() + offset + size}};
  if (several_.empty()) return Gather{first_.part(offset, size)};
  Gather part;
  for (const Extent& extent : extents()) {
    const std::uint64_t skipped = std::min(offset, extent.size);
    offset -= skipped;
    part.append(extent.part(skipped, size - part.size_));
  }
  return part;
}

void Gather::read(std::span<std::uint8_t> into) const {
  std::ranges::copy(held_, into.begin());
  for (const Extent& extent : extents()) {
    extent.read(into.first(extent.size));
    into = into.subspan(extent.size);
  }
}

MemoryKey MemoryMap::add(Memory& memory, std::uint64_t start, Bytes size,
                         const RegionSettings& settings) {
  regions_.push_back({&memory, start, size.count, settings});
  return static_cast<MemoryKey>(regions_.size());
}

void MemoryMap::protect(MemoryKey key, Domain domain, Access access) {
  RegionSettings& settings = regions_.at(index(key) - 1).settings;
  settings.domain = domain;
  settings.access = access;
}

void MemoryMap::remove(MemoryKey key) { regions_.at(index(key) - 1).memory = nullptr; }

std::optional<Extent> MemoryMap::find(const Segment& segment, Domain domain, Right right) const {
  const std::uint64_t address = segment.start.address, size = segment.size.count;
  if (size == 0) return Extent{nullptr, address, 0};
  const std::size_t number = index(segment.start.key);
  if (number == 0 || number > regions_.size()) return std::nullopt;

  const Region& region = regions_[number - 1];
  const bool allowed = region.memory != nullptr && region.settings.domain == domain &&
                       (right == nullptr || region.settings.access.*right);
  const bool inside = address >= region.start && size <= region.size &&
                      address - region.start <= region.size - size;
  if (!allowed || !inside) return std::nullopt;
  return Extent{&region, address, size};
}

std::optional<Gather> MemoryMap::find(const Segment& whole, std::span<const Segment> segments,
                                      Domain domain, Right right) const {
  Gather gather;
  for (const Segment& segment : segments.empty() ? std::span{&whole, 1} : segments) {
    const std::optional<Extent> extent = find(segment, domain, right);
    if (!extent) return std::nullopt;
    gather.append(*extent);
  }
  return gather;
}

}  // namespace weir
