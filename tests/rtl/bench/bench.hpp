// Clocks one verilated module. A fixture derives from Bench<Vname>, so its tests name the module's
// pins as the RTL does: set inputs, tick(), read outputs. eval() shows combinational outputs.
#pragma once

#include <verilated.h>

#include <initializer_list>
#include <memory>
#include <string>

#include "weir/wire/random.hpp"
#include "weir_pkg.hpp"

class VerilatedFstC;

namespace weir::test {

/// What `wake_o` says when no timer runs.
inline constexpr u64 never = ones(56);

/// The part of a bench that is the same for every module.
class BenchClock {
 public:
  /// Rising edges so far.
  u64 cycle() const { return cycle_; }

 protected:
  BenchClock();
  virtual ~BenchClock();

  /// Opens the waves that `test::waves()` asks for, if any.
  void start(const std::function<void(VerilatedFstC*)>& trace);
  /// Comes before the model is destroyed.
  void finish();
  /// A rising edge. Returns what a failed assertion printed.
  std::string pulse();
  virtual void set_clock(bool high) = 0;

  VerilatedContext context_;

 private:
  std::unique_ptr<VerilatedFstC> waves_;
  u64 cycle_ = 0, first_wave_ = 0, last_wave_ = 0;
};

/// Ends the test unless `message` is empty.
void refuse_assertion(const std::string& message);

/// Starts with every input low, and `now_i`, which then counts cycles, at zero.
template <typename Top>
class Bench : public BenchClock, public Top {
 public:
  Bench() : Top(&context_) {
    start([this](VerilatedFstC* waves) { this->trace(waves, 99); });
    this->eval();
  }
  ~Bench() override { finish(); }

  /// An RTL assertion that fails ends the test.
  void tick(u64 cycles = 1) {
    while (cycles-- > 0) refuse_assertion(tick_for_assertion());
  }

  /// One cycle. Returns the message of the RTL assertion that failed in it, if one did.
  std::string tick_for_assertion() {
    std::string message = pulse();
    if constexpr (requires { this->now_i; }) ++this->now_i;
    set_clock(false);
    return message;
  }

  void reset(u64 cycles = 1) {
    this->rst_i = 1;
    tick(cycles);
    this->rst_i = 0;
    this->eval();
  }

 private:
  void set_clock([[maybe_unused]] bool high) final {
    if constexpr (requires { this->clk_i; }) this->clk_i = high;
    this->eval();
  }
};

/// Stimulus from `test::seed()`.
class Dice : public Random {
 public:
  Dice();

  bool chance(u64 percent) { return below(100) < percent; }
  /// Both ends are included.
  u64 between(u64 low, u64 high) { return low + below(high - low + 1); }
  u64 bits(u64 width) { return next() & ones(width); }
  /// Up to `width` bits, with every number of digits as likely as the next.
  u64 any_size(u64 width) { return bits(between(0, width)); }
  /// `edge` or a neighbour of it, but not below zero.
  u64 around(u64 edge) { return between(edge == 0 ? 0 : edge - 1, edge + 1); }
  u64 pick(std::initializer_list<u64> values) { return values.begin()[below(values.size())]; }
  /// The index of one of the bits that are set.
  u64 one_of(u64 mask);
  void fill(std::span<std::uint8_t> bytes);
};

/// The first index after `last` that is set in `mask`, round a ring of `size`; 0 if there is none.
u64 next_in_ring(u64 mask, u64 last, u64 size);

}  // namespace weir::test
