#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <string>

#include "weir/verilated/verilated_base.hpp"

namespace weir {

/// The reduction engine of a SlicedModel: one verilated weir_reduce_core, and one weir_reduce_port
/// for each slice. It only copies wires, as rtl/weir_switch.sv connects them, and gates the clock.
template <typename ReduceCore, typename ReducePort, std::size_t radix>
class SlicedEngine {
 public:
  /// As it is while the switch has no address: in reset, with every output at zero.
  explicit SlicedEngine(VerilatedContext& context) : core_(context, "reduce_core") {
    for (std::size_t p = 0; p < radix; ++p) {
      ports_[p] = std::make_unique<ReducePort>(context, ("reduce" + std::to_string(p)).c_str());
      ports_[p]->pins().index_i = static_cast<std::uint8_t>(p);
    }
    each_part([](auto& part) {
      part.fall();
      part.rise();
    });
  }

  template <typename Step>
  void each_part(Step step) {
    step(core_);
    for (const auto& port : ports_) step(*port);
  }

  bool idle() const { return idle_; }

  /// Whether the coming edge would change anything.
  template <typename Core, typename Slices>
  bool needs_edge(const Core& core, const Slices& slices) const {
    return !idle_ || core.rst_i != 0 || core.address_o != hub().address_i ||
           (core.access_o & read_or_write) != 0 ||
           std::ranges::any_of(slices, [](const auto& slice) {
             return (slice->consumed_o & beat::valid) != 0 || (slice->own_claim_o & claims) != 0;
           });
  }

  template <typename Core, typename Slices>
  void fall(const Core& core, const Slices& slices) {
    const auto from_core = [&](auto& part) {
      part.rst_i = core.rst_i;
      part.address_i = core.address_o;
      part.access_i = core.access_o;
      part.wdata_i = core.wdata_o;
    };
    from_core(hub());
    for (std::size_t p = 0; p < radix; ++p) {
      auto& port = ports_[p]->pins();
      from_core(port);
      port.in_i = slices[p]->consumed_o;
      port.in_data_i = slices[p]->routed_data_o;
      port.claim_i = slices[p]->own_claim_o;
      connect(p, port);
    }
    each_part([](auto& part) { part.fall(); });
  }

  /// Comes after the edge of `core` and `slices`, whose inputs it changes.
  template <typename Core, typename Slices>
  void rise(Core& core, Slices& slices) {
    each_part([](auto& part) { part.rise(); });
    core.reduce_rdata_i = hub().rdata_o;
    idle_ = hub().idle_o != 0;
    for (std::size_t p = 0; p < radix; ++p) {
      const auto& port = ports_[p]->pins();
      core.reduce_port_rdata_i[p] = port.rdata_o;
      slices[p]->own_offer_i = port.offer_o;
      slices[p]->own_i = port.out_o;
      slices[p]->own_data_i = port.out_data_o;
      idle_ = idle_ && port.idle_o != 0;
    }
  }

 private:
  /// In `access_t`, and in `own_claim_t`.
  static constexpr unsigned read_or_write = 0b11, claims = 0b10001;

  auto& hub() const { return core_.pins(); }

  void connect(std::size_t p, typename ReducePort::Pins& port) {
    port.cfg_i = hub().cfg_o;
    port.groups_i = hub().groups_o;
    port.progress_i = hub().progress_o;
    port.poll_i = hub().poll_o;
    port.pass_i = hub().pass_o;
    port.again_i = hub().again_o;
    port.sum_i = hub().sum_o;
    port.sum_data_i = hub().sum_data_o;
    port.copy_i = hub().copy_o;
    port.copy_data_i = hub().copy_data_o;
    hub().news_i[p] = port.news_o;
    hub().replies_i[p] = port.reply_o;
    hub().operands_i[p] = port.operands_o;
  }

  ReduceCore core_;
  std::array<std::unique_ptr<ReducePort>, radix> ports_;
  bool idle_ = true;
};

}  // namespace weir
