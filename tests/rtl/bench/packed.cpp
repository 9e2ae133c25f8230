#include "packed.hpp"

#include <ostream>
#include <stdexcept>
#include <string>

namespace weir::test {
namespace {

void check_fits(const char* name, std::size_t end_bit, std::size_t pin_bytes) {
  if (end_bit > 8 * pin_bytes) throw std::logic_error(std::string("the pin ends before ") + name);
}

}  // namespace

Visitor pin_writer(std::span<std::byte> pin) {
  return {[pin, at = std::size_t{0}](const char* name, u64& value, unsigned width) mutable {
    check_fits(name, at + width, pin.size());
    for (unsigned i = 0; i < width; ++i, ++at) {
      const std::byte mask = std::byte{1} << at % 8;
      pin[at / 8] = has(value, i) ? pin[at / 8] | mask : pin[at / 8] & ~mask;
    }
  }};
}

Visitor pin_reader(std::span<const std::byte> pin) {
  return {[pin, at = std::size_t{0}](const char* name, u64& value, unsigned width) mutable {
    check_fits(name, at + width, pin.size());
    for (unsigned i = 0; i < width; ++i, ++at) {
      if (has(std::to_integer<u64>(pin[at / 8]), at % 8)) value |= bit(i);
    }
  }};
}

Visitor field_printer(std::ostream& out) {
  return {[&out](const char* name, u64& value, unsigned /*width*/) {
    out << name << '=' << value << ' ';
  }};
}

}  // namespace weir::test
