#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "weir/verilated/pins.hpp"

namespace weir {

/// One verilated weir_switch, whatever its parameters.
class Model {
 public:
  virtual ~Model() = default;

  virtual ControlPins control() = 0;
  virtual std::vector<PortPins> ports() = 0;

  /// One clock cycle, with the inputs as they stand. False once an assertion has failed.
  virtual bool tick() = 0;
  /// Which assertion, and why.
  virtual std::string take_failure() = 0;

  /// Throws InputError if the file cannot be made. Call it before the first cycle.
  virtual void open_waves(const std::filesystem::path& file) = 0;
  /// Like `tick`, and records the cycle that ends with a rising edge at `edge`.
  virtual bool tick_with_waves(Time edge, Time period) = 0;
  /// Records every signal as it stands.
  virtual void sample_waves(Time time) = 0;
};

using ModelFactory = std::unique_ptr<Model> (*)();

/// The hardware that is built in, by radix.
std::map<unsigned, ModelFactory> presets();

}  // namespace weir
