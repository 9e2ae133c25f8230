// What every verilated model shares: its context, its assertions and its waves.
#pragma once

#include <verilated.h>
#include <verilated_fst_c.h>

#include <bit>
#include <fstream>

#include "weir/verilated/coverage.hpp"
#include "weir/verilated/model.hpp"
#include "weir/verilated/rtl_messages.hpp"
#include "weir/wire/input_error.hpp"

namespace weir {

static_assert(std::endian::native == std::endian::little, "beats are copied to the pins as bytes");

class VerilatedBase : public Model {
 public:
  std::string take_failure() override { return take_rtl_message(); }

  void open_waves(const std::filesystem::path& file) override {
    // Verilator's writer does not report a file that it cannot make.
    if (!std::ofstream(file)) throw InputError("cannot write " + file.string());
    waves_ = std::make_unique<VerilatedFstC>();
    trace(*waves_);
    waves_->open(file.c_str());
  }

  void sample_waves(Time time) override {
    if (time <= sampled_) return;
    sampled_ = time;
    reveal();
    waves_->dump(static_cast<std::uint64_t>(time.count()));
  }

 protected:
  static constexpr int all_levels = 99;

  VerilatedBase() {
    context_.threads(1);
    context_.fatalOnError(false);
    context_.traceEverOn(true);
  }

  virtual void trace(VerilatedFstC& waves) = 0;
  /// Brings up to date the signals that only waves need.
  virtual void reveal() {}
  /// Comes before the verilated models are destroyed.
  void close() {
    waves_.reset();
    save_coverage(context_);
  }

  template <typename Top>
  static void set_clock(Top& top, std::uint8_t level) {
    top.clk_i = level;
    top.eval_step();
  }

  template <typename Top>
  static ControlPins bus_pins(Top& top, std::uint64_t* now, const std::uint8_t* idle) {
    return {&top.rst_i,
            now,
            idle,
            &top.csr_read_i,
            &top.csr_write_i,
            &top.csr_register_i,
            &top.csr_port_i,
            &top.csr_index_i,
            &top.csr_wdata_i,
            &top.csr_rdata_o};
  }

  template <typename Wide>
  static std::uint8_t* bytes_of(Wide& wide) {
    return reinterpret_cast<std::uint8_t*>(&wide);
  }
  template <typename Wide>
  static const std::uint8_t* bytes_of(const Wide& wide) {
    return reinterpret_cast<const std::uint8_t*>(&wide);
  }

  VerilatedContext context_;

 private:
  std::unique_ptr<VerilatedFstC> waves_;
  Time sampled_{-1};
};

}  // namespace weir
