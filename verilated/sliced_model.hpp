#pragma once

#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "weir/verilated/sliced_engine.hpp"
#include "weir/verilated/verilated_base.hpp"

namespace weir {

/// weir_switch from its parts: one verilated weir_core, and one verilated weir_slice for each port.
///
/// Verilated whole, the switch has a copy of the slice's code for every port, which is slow to
/// build and overflows the processor's instruction cache. Here all ports share one copy, and an
/// idle slice is not clocked. The parts are gated, as gating/gate.py describes.
/// This class only copies wires, as rtl/weir_switch.sv connects them.
///
/// A switch without an address holds its reduction engine in reset, so that is made only when
/// needed.
template <typename Core, typename Slice, typename ReduceCore, typename ReducePort>
class SlicedModel final : public VerilatedBase {
 public:
  SlicedModel() {
    slices_.reserve(radix);
    for (std::size_t p = 0; p < radix; ++p) {
      slice_pins_[p] = &slices_.emplace_back(context_, ("port" + std::to_string(p)).c_str()).pins();
      slice_pins_[p]->index_i = static_cast<std::uint8_t>(p);
    }
    stale_.fill(true);
  }
  ~SlicedModel() override { close(); }

  ControlPins control() override { return bus_pins(core_.pins(), &now_, &idle_); }

  std::vector<PortPins> ports() override {
    std::vector<PortPins> pins;
    for (SlicePins* slice : slice_pins_) {
      pins.push_back({&slice->rx_i, bytes_of(slice->rx_data_i), &slice->tx_o,
                      bytes_of(slice->tx_data_o), &slice->tx_ready_i, &slice->rx_event_o,
                      &slice->tx_event_o, &slice->wake_o, &slice->link_down_i,
                      &slice->route_event_o});
    }
    return pins;
  }

  void skip_idle_parts(bool skip) override { skip_ = gate_ = skip; }

  void fall() override {
    Verilated::threadContextp(&context_);
    if (!gate_) {
      each_part([](auto& part) { part.wake(); });
      stale_.fill(true);
    }
    core_.fall();
    const CorePins& core = core_.pins();
    if (core.address_o != 0 && !engine_) engine_ = std::make_unique<Engine>(context_);
    reducing_ = engine_ && (!skip_ || engine_->needs_edge(core, slice_pins_));
    if (reducing_) engine_->fall(core, slice_pins_);

    if (core.rst_i != 0 || (core.access_o & strobes) != 0 || core.store_ways_o != 0) {
      unsettled_ = settling_cycles;
    }
    if (unsettled_ != 0) {
      --unsettled_;
      stale_.fill(true);
    }

    const std::uint64_t now = now_;
    const bool skip = skip_;
    std::size_t awake = 0;
    for (std::size_t p = 0; p < radix; ++p) {
      SlicePins& slice = *slice_pins_[p];
      if (slice.idle_o != 0 && skip && (slice.rx_i & beat::valid) == 0 &&
          ((core.orders_o[p] | slice.own_offer_i) & attention) == 0 && now < slice.wake_o &&
          (slice.link_down_i != 0) == ((slice.status_o & status_down) != 0)) {
        continue;
      }
      awake_ports_[awake++] = p;
      slice.now_i = now;
      if (stale_[p]) [[unlikely]] {
        stale_[p] = false;
        core_to_all(core, slice);
      }
      core_to_slice(core, p, slice);
      slices_[p].fall();
    }
    awake_ = awake;
  }

  bool rise() override {
    core_.rise();
    CorePins& core = core_.pins();
    if ((reports_ & status_changed) != 0) stale_.fill(true);
    unsigned idle = 1, reports = 0;
    for (const std::size_t p : std::span(awake_ports_).first(awake_)) {
      slices_[p].rise();
      const SlicePins& slice = *slice_pins_[p];
      slice_to_core(slice, p, core);
      reports |= slice.status_o;
      idle &= slice.idle_o;
    }
    if (reducing_) {
      engine_->rise(core, slice_pins_);
      idle &= engine_->idle();
    }
    reports_ = reports;
    idle_ = static_cast<std::uint8_t>(idle);
    return !context_.gotError();
  }

 private:
  using CorePins = typename Core::Pins;
  using SlicePins = typename Slice::Pins;
  static constexpr std::size_t radix = sizeof(CorePins::orders_o) / sizeof(CorePins::orders_o[0]);
  static constexpr std::size_t beat_bytes = sizeof(SlicePins::rx_data_i);
  using Engine = SlicedEngine<ReduceCore, ReducePort, radix>;
  /// In `orders_t` and `own_offer_t`.
  static constexpr unsigned attention = 1;
  /// In `status_t`.
  static constexpr unsigned status_changed = 1, status_down = 2;
  /// In `access_t`.
  static constexpr unsigned strobes = 0b111;
  /// An access is on the bus for a cycle, the store that it makes for the next, and then both end.
  static constexpr unsigned settling_cycles = 3;

  void trace(VerilatedFstC& waves) override {
    if (!engine_) engine_ = std::make_unique<Engine>(context_);
    each_part([&](auto& part) { part.trace(waves, all_levels); });
  }

  void reveal() override {
    each_part([](auto& part) { part.reveal(); });
  }

  template <typename Step>
  void each_part(Step step) {
    step(core_);
    for (Slice& slice : slices_) step(slice);
    if (engine_) engine_->each_part(step);
  }

  static void core_to_all(const CorePins& core, SlicePins& slice) {
    slice.rst_i = core.rst_i;
    slice.access_i = core.access_o;
    slice.wdata_i = core.wdata_o;
    slice.store_ways_i = core.store_ways_o;
    slice.store_set_i = core.store_set_o;
    slice.store_key_i = core.store_key_o;
    slice.store_weights_i = core.store_weights_o;
    slice.enabled_i = core.enabled_o;
    slice.address_i = core.address_o;
    slice.down_i = core.down_o;
    slice.levels_i = core.levels_o;
    slice.blocked_i = core.blocked_o;
    slice.over_i = core.over_o;
    slice.full_i = core.full_o;
  }

  static void core_to_slice(const CorePins& core, std::size_t p, SlicePins& slice) {
    slice.orders_i = core.orders_o[p];
    slice.ledger_i = core.ledgers_o[p];
    slice.arrivals_i = core.arrivals_o[p];
    slice.requests_i = core.requests_o[p];
    slice.input_busy_i = core.input_busy_o;
    slice.crossed_i = core.crossed_o[p];
    std::memcpy(&slice.crossed_data_i, bytes_of(core.crossed_data_o) + p * beat_bytes, beat_bytes);
  }

  static void slice_to_core(const SlicePins& slice, std::size_t p, CorePins& core) {
    core.port_rdata_i[p] = slice.rdata_o;
    core.enqueued_i[p] = slice.enqueued_o;
    core.enqueued_ports_i[p] = slice.enqueued_ports_o;
    core.changed_i[p] = slice.changed_o;
    core.requests_i[p] = slice.requests_o;
    core.offers_i[p] = slice.offer_o;
    core.done_i[p] = slice.done_o;
    core.crossing_i[p] = slice.crossing_o;
    core.grants_i[p] = slice.grant_o;
    core.alternatives_i[p] = slice.alternatives_o;
    core.deposits_i[p] = slice.deposit_o;
    core.status_i[p] = slice.status_o;
    std::memcpy(bytes_of(core.crossing_data_i) + p * beat_bytes, &slice.crossing_data_o,
                beat_bytes);
  }

  Core core_{context_, "core"};
  std::vector<Slice> slices_;
  std::array<SlicePins*, radix> slice_pins_{};
  std::unique_ptr<Engine> engine_;
  std::array<std::size_t, radix> awake_ports_{};
  /// The wires that go to all slices seldom change, and some are as wide as the radix. These are
  /// the slices that have yet to be given them.
  std::array<bool, radix> stale_{};
  unsigned unsettled_ = 0;
  /// Every status since the core's last edge, ORed.
  std::uint32_t reports_ = 0;
  std::size_t awake_ = 0;
  std::uint64_t now_ = 0;
  std::uint8_t idle_ = 0;
  bool skip_ = false, gate_ = true, reducing_ = false;
};

}  // namespace weir
