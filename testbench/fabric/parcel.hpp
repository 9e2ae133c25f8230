#pragma once

#include <cassert>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "weir/wire/frame.hpp"

namespace weir {

/// Values for another rank, to be taken in the order in which they were put. They travel as they
/// lie in memory, so all ranks must be the same build.
class Parcel {
 public:
  template <typename Value>
  void put(const Value& value) {
    append(std::span{&value, 1});
  }
  template <typename Value>
  Value take() {
    Value value;
    std::memcpy(&value, next(sizeof value).data(), sizeof value);
    return value;
  }

  /// A string, vector or span.
  template <typename List>
  void put_list(const List& list) {
    put(list.size());
    append(std::span{list});
  }
  template <typename Value>
  std::vector<Value> take_list() {
    std::vector<Value> list(take<std::size_t>());
    for (Value& value : list) value = take<Value>();
    return list;
  }
  /// Valid until the parcel is next filled.
  ByteView take_bytes() { return next(take<std::size_t>()); }
  std::string take_text() {
    const ByteView text = take_bytes();
    return {text.begin(), text.end()};
  }

  ByteView bytes() const { return bytes_; }
  /// Makes room for that many bytes, to be written and then taken from the start.
  std::span<std::uint8_t> refill(std::size_t size) {
    bytes_.resize(size);
    taken_ = 0;
    return bytes_;
  }
  void clear() { refill(0); }

  template <typename Value, std::size_t Extent>
  void append(std::span<Value, Extent> values) {
    static_assert(std::is_trivially_copyable_v<Value>);
    const auto* first = reinterpret_cast<const std::uint8_t*>(values.data());
    bytes_.insert(bytes_.end(), first, first + values.size_bytes());
  }

 private:
  ByteView next(std::size_t size) {
    assert(size <= bytes_.size() - taken_);
    taken_ += size;
    return bytes().subspan(taken_ - size, size);
  }

  std::vector<std::uint8_t> bytes_;
  std::size_t taken_ = 0;
};

}  // namespace weir
