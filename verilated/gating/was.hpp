#pragma once

#include <array>
#include <cstddef>
#include <cstring>

namespace weir {

/// What some bytes of a verilated model held when they were last kept.
template <std::size_t bytes>
class Was {
 public:
  template <typename First>
  [[gnu::always_inline]] void keep(const First& first) {
    std::memcpy(bytes_.data(), &first, bytes);
  }
  template <typename First>
  [[gnu::always_inline]] bool differs(const First& first) const {
    return std::memcmp(bytes_.data(), &first, bytes) != 0;
  }

 private:
  std::array<unsigned char, bytes> bytes_;
};

}  // namespace weir
