#include "bench.hpp"

#include <verilated_fst_c.h>

#include <bit>
#include <stdexcept>

#include "options.hpp"
#include "weir/verilated/coverage.hpp"
#include "weir/verilated/rtl_messages.hpp"

namespace weir::test {

BenchClock::BenchClock() {
  context_.threads(1);
  context_.fatalOnError(false);
  context_.traceEverOn(true);
}

BenchClock::~BenchClock() = default;

void BenchClock::start(const std::function<void(VerilatedFstC*)>& trace) {
  at_cycle(0);
  if (const auto request = waves()) {
    first_wave_ = request->from_cycle;
    last_wave_ = request->to_cycle;
    waves_ = std::make_unique<VerilatedFstC>();
    trace(waves_.get());
    waves_->open(request->file.c_str());
  }
}

void BenchClock::finish() {
  // A test ends on the outputs that it found wrong, so they belong in the waves.
  if (waves_ && cycle_ <= last_wave_) waves_->dump(1000 * cycle_ + 500);
  waves_.reset();
  save_coverage(context_);
}

std::string BenchClock::pulse() {
  // In the waves a cycle is a nanosecond, and inputs change half-way through it.
  const bool recording = waves_ && cycle_ >= first_wave_ && cycle_ <= last_wave_;
  if (recording) {
    set_clock(false);
    waves_->dump(1000 * cycle_ + 500);
  }
  at_cycle(++cycle_);
  set_clock(true);
  if (recording) waves_->dump(1000 * cycle_);
  return take_rtl_message();
}

void refuse_assertion(const std::string& message) {
  if (!message.empty()) throw std::runtime_error(message);
}

Dice::Dice() : Random(hash_of(seed())) {}

u64 Dice::one_of(u64 mask) {
  for (u64 skipped = below(std::popcount(mask)); skipped > 0; --skipped) mask &= mask - 1;
  return std::countr_zero(mask);
}

void Dice::fill(std::span<std::uint8_t> bytes) {
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(next());
}

u64 next_in_ring(u64 mask, u64 last, u64 size) {
  for (u64 step = 1; step <= size; ++step) {
    if (has(mask, (last + step) % size)) return (last + step) % size;
  }
  return 0;
}

}  // namespace weir::test
