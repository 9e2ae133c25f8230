// Packed structs and arrays at a verilated model's pins. weir_pkg.hpp has the RTL's own types.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <span>

namespace weir::test {

using u64 = std::uint64_t;

constexpr u64 ones(u64 bits) { return bits < 64 ? (u64{1} << bits) - 1 : ~u64{0}; }
constexpr u64 bit(u64 index) { return u64{1} << index; }
constexpr bool has(u64 mask, u64 index) { return (mask >> index & 1) != 0; }

/// A field. It is cut to its width only at a pin, so an expected value that does not fit differs.
template <unsigned Width>
struct Bits {
  u64 value = 0;

  constexpr Bits(u64 from = 0) : value(from) {}
  constexpr operator const u64&() const { return value; }
  constexpr operator u64&() { return value; }
};

/// Goes through a value's fields from the lowest bit up.
struct Visitor {
  std::function<void(const char* name, u64& value, unsigned width)> field;

  template <unsigned Width>
  void operator()(const char* name, Bits<Width>& bits) {
    field(name, bits.value, Width);
  }
  template <typename Item, std::size_t Size>
  void operator()(const char* name, std::array<Item, Size>& items) {
    for (Item& item : items) (*this)(name, item);
  }
  template <typename Struct>
  void operator()(const char* /*name*/, Struct& fields) {
    fields.visit(*this);
  }
};

/// These throw at a field that lies beyond the pin.
Visitor pin_writer(std::span<std::byte> pin);
Visitor pin_reader(std::span<const std::byte> pin);
Visitor field_printer(std::ostream& out);

template <typename Pin, typename Value>
void put(Pin& pin, Value value) {
  pin_writer(std::as_writable_bytes(std::span(&pin, 1)))("", value);
}

template <typename Value, typename Pin>
Value get(const Pin& pin) {
  Value value{};
  pin_reader(std::as_bytes(std::span(&pin, 1)))("", value);
  return value;
}

/// What a struct with `valid` low holds means nothing, so this gives all zeros for it.
template <typename Struct, typename Pin>
Struct get_valid(const Pin& pin) {
  const auto value = get<Struct>(pin);
  return value.valid ? value : Struct{};
}

/// A wide pin, such as a beat's data, as bytes.
template <typename Pin>
std::span<std::uint8_t> bytes_of(Pin& pin) {
  return {reinterpret_cast<std::uint8_t*>(&pin), sizeof pin};
}

template <typename Struct>
requires requires(Struct fields, Visitor visitor) { fields.visit(visitor); }
std::ostream& operator<<(std::ostream& out, Struct fields) {
  field_printer(out)("", fields);
  return out;
}

}  // namespace weir::test
