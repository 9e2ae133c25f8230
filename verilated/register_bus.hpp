#pragma once

#include <cstdint>

#include "weir/registers.hpp"
#include "weir/verilated/model.hpp"

namespace weir {

/// Reads and writes a switch's registers by clocking it, outside simulated time.
class RegisterBus {
 public:
  explicit RegisterBus(Model& model) : model_(model), pins_(model.control()) {}

  /// Resets the switch, and waits until it is ready.
  void reset();

  void write(Register target, PortId port, std::size_t at, std::uint64_t value);
  std::uint64_t read(Register target, PortId port = {}, std::size_t at = 0);

 private:
  void access(std::uint8_t& strobe, Register target, PortId port, std::size_t at);

  Model& model_;
  ControlPins pins_;
};

}  // namespace weir
