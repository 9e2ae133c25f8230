// Clocks the bench in weir's own build, which verilates without timing and keeps what RTL prints.
#include <verilated.h>

#include <cstdio>

#include "Vtoy_bench.h"
#include "weir/verilated/rtl_messages.hpp"

int main(int argc, char** argv) {
  VerilatedContext context;
  context.commandArgs(argc, argv);
  context.fatalOnError(false);
  Vtoy_bench bench(&context);
  while (!context.gotFinish()) {
    bench.clk_i ^= 1;
    bench.eval();
  }
  if (context.gotError()) std::puts(weir::take_rtl_message().c_str());
  return context.gotError() ? 1 : 0;
}
