// The choices of microarchitecture that need a switch built for them.
#pragma once

#include <cstdint>
#include <string>

namespace weir {

/// As the values of `Queueing` in weir_pkg.sv.
enum class Queueing : std::uint8_t { voq, fifo, shared };

struct Variant {
  unsigned width_bits = 512;
  Queueing queueing = Queueing::voq;
  /// Of iSLIP, in each cycle.
  unsigned iterations = 1;
  /// A folder whose modules replace those of the same names, or a built-in example, or nothing.
  std::string rtl;

  bool operator==(const Variant&) const = default;
};

}  // namespace weir
