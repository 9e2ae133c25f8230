"""The class through which weir clocks a model, gated or not."""

from string import Template

HEADER = Template("""\
#pragma once
#include <memory>
#include "${model}.h"
#include "${model}___024root.h"

class ${model}_gated {
 public:
  using Pins = ${model}___024root;
  struct State;
  static constexpr bool gated = $gated;

  ${model}_gated(VerilatedContext& context, const char* name);
  ${model}_gated(${model}_gated&&) noexcept;
  ~${model}_gated();

  Pins& pins() const { return *pins_; }
  void trace(VerilatedFstC& waves, int levels) { model_->trace(&waves, levels); }
  void fall() {
    pins().clk_i = 0;
    if (!gated || $answers_early) follow_inputs();
  }
  void rise();
  void wake();
  void reveal();

 private:
  void follow_inputs();

  // Small, so that the slices of a switch share a few cache lines.
  std::unique_ptr<$model> model_;
  Pins* pins_ = model_->rootp;
  std::unique_ptr<State> state_;
  bool started_ = false;
};
""")

UNGATED = Template("""\
#include "${model}_gated.h"

struct ${model}_gated::State {};
${model}_gated::${model}_gated(VerilatedContext& context, const char* name)
    : model_(std::make_unique<$model>(&context, name)) {}
${model}_gated::${model}_gated(${model}_gated&&) noexcept = default;
${model}_gated::~${model}_gated() = default;

void ${model}_gated::follow_inputs() { model_->eval_step(); }
void ${model}_gated::rise() {
  pins().clk_i = 1;
  model_->eval_step();
}
void ${model}_gated::wake() {}
void ${model}_gated::reveal() {}
""")

# The first cycle and those of reset are left to Verilator's own code, which needs every signal to
# be up to date.
GATED = Template("""\
#include "${model}_gated.h"
#include "${model}__Syms.h"
#include "weir/verilated/gating/was.hpp"

using weir::Was;
using Pins = ${model}_gated::Pins;
using State = ${model}_gated::State;
void ${model}___024root___eval_settle(Pins*);
$constants

struct ${model}_gated::State {
$fields
};

namespace {
$functions
}

${model}_gated::${model}_gated(VerilatedContext& context, const char* name)
    : model_(std::make_unique<$model>(&context, name)), state_(std::make_unique<State>()) {}
${model}_gated::${model}_gated(${model}_gated&&) noexcept = default;
${model}_gated::~${model}_gated() = default;

void ${model}_gated::follow_inputs() {
  if (VL_UNLIKELY(pins().rst_i || !started_)) return reveal();
  $before_edge
}

void ${model}_gated::rise() {
  if (VL_UNLIKELY(pins().rst_i || !started_)) {
    reveal();
    started_ = true;
    for (const int level : {0, 1}) {
      pins().clk_i = level;
      model_->eval_step();
    }
    return;
  }
  pins().clk_i = 1;
  $at_edge
}

void ${model}_gated::wake() {
  for (std::uint32_t& word : state_->awake) word = ~0U;
}

void ${model}_gated::reveal() {
  if (!pins().vlSymsp->__Vm_didInit) model_->eval_step();
  ${model}___024root___eval_settle(&pins());
  pins().vlSymsp->__Vm_activity = true;
  wake();
}
""")
