#pragma once

#include <verilated.h>
#include <verilated_fst_c.h>

#include <bit>
#include <fstream>
#include <iterator>

#include "weir/verilated/model.hpp"
#include "weir/verilated/rtl_messages.hpp"
#include "weir/wire/input_error.hpp"

namespace weir {

static_assert(std::endian::native == std::endian::little, "beats are copied to the pins as bytes");

template <typename Top>
class ModelOf final : public Model {
 public:
  ModelOf() {
    context_.threads(1);
    context_.fatalOnError(false);
    context_.traceEverOn(true);
    top_ = std::make_unique<Top>(&context_, "");
  }

  ControlPins control() override {
    return {&top_->rst_i,       &top_->now_i,          &top_->idle_o,     &top_->csr_read_i,
            &top_->csr_write_i, &top_->csr_register_i, &top_->csr_port_i, &top_->csr_index_i,
            &top_->csr_wdata_i, &top_->csr_rdata_o};
  }

  std::vector<PortPins> ports() override {
    std::vector<PortPins> pins;
    for (std::size_t p = 0; p < sizeof top_->rx_i / sizeof top_->rx_i[0]; ++p) {
      pins.push_back({&top_->rx_i[p], reinterpret_cast<std::uint8_t*>(&top_->rx_data_i[p]),
                      &top_->tx_o[p], reinterpret_cast<const std::uint8_t*>(&top_->tx_data_o[p]),
                      &top_->tx_ready_i[p], &top_->rx_event_o[p], &top_->tx_event_o[p],
                      &top_->wake_o[p]});
    }
    return pins;
  }

  bool tick() override {
    set_clock(0);
    set_clock(1);
    return !context_.gotError();
  }

  std::string take_failure() override { return take_rtl_message(); }

  void open_waves(const std::filesystem::path& file) override {
    // Verilator's writer does not report a file that it cannot make.
    if (!std::ofstream(file)) throw InputError("cannot write " + file.string());
    waves_ = std::make_unique<VerilatedFstC>();
    top_->trace(waves_.get(), 99);
    waves_->open(file.c_str());
  }

  bool tick_with_waves(Time edge, Time period) override {
    set_clock(0);
    sample_waves(edge - period / 2);
    set_clock(1);
    sample_waves(edge);
    return !context_.gotError();
  }

  void sample_waves(Time time) override {
    if (time <= sampled_) return;
    sampled_ = time;
    waves_->dump(static_cast<std::uint64_t>(time.count()));
  }

 private:
  void set_clock(std::uint8_t level) {
    Verilated::threadContextp(&context_);
    top_->clk_i = level;
    top_->eval();
  }

  VerilatedContext context_;
  std::unique_ptr<Top> top_;
  std::unique_ptr<VerilatedFstC> waves_;
  Time sampled_{-1};
};

}  // namespace weir
