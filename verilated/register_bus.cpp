#include "weir/verilated/register_bus.hpp"

namespace weir {

void RegisterBus::reset() {
  // Time stands just before zero, off the keep-alive grid.
  *pins_.now = last_cycle;
  *pins_.reset = 1;
  model_.tick();
  model_.tick();
  *pins_.reset = 0;
  while (read(Register::ready) == 0) {
  }
}

void RegisterBus::write(Register target, PortId port, std::size_t at, std::uint64_t value) {
  *pins_.write_data = value;
  access(*pins_.write, target, port, at);
}

std::uint64_t RegisterBus::read(Register target, PortId port, std::size_t at) {
  access(*pins_.read, target, port, at);
  model_.tick();
  model_.tick();
  return *pins_.read_data;
}

void RegisterBus::access(std::uint8_t& strobe, Register target, PortId port, std::size_t at) {
  *pins_.target = static_cast<std::uint8_t>(target);
  *pins_.port = static_cast<std::uint8_t>(port);
  *pins_.index = static_cast<std::uint8_t>(at);
  strobe = 1;
  model_.tick();
  strobe = 0;
}

}  // namespace weir
