#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "weir/verilated/pins.hpp"
#include "weir/verilated/variant.hpp"

namespace weir {

/// One verilated weir_switch, whatever its parameters.
class Model {
 public:
  virtual ~Model() = default;

  virtual ControlPins control() = 0;
  virtual std::vector<PortPins> ports() = 0;

  /// Whether ports that say they are idle, and blocks at rest, may go without a clock.
  virtual void skip_idle_parts(bool skip) = 0;

  /// The two halves of a clock cycle, with the inputs as they stand before the first. `rise` and
  /// `tick` are false once an assertion has failed.
  virtual void fall() = 0;
  virtual bool rise() = 0;
  bool tick() {
    fall();
    return rise();
  }
  /// Which assertion, and why.
  virtual std::string take_failure() = 0;

  /// Throws InputError if the file cannot be made. Call it before the first cycle.
  virtual void open_waves(const std::filesystem::path& file) = 0;
  /// Records every signal as it stands.
  virtual void sample_waves(Time time) = 0;
};

using ModelFactory = std::unique_ptr<Model> (*)();

struct Preset {
  unsigned ports, width_bits;
  ModelFactory make;
  Queueing queueing = Queueing::voq;
  unsigned iterations = 1;
};

/// The hardware that is built in.
std::vector<Preset> presets();

}  // namespace weir
