// Drives the bench of specimen_bench.py at random, and prints a hash of each output's history.
#include <array>
#include <cstdint>
#include <cstdio>

#include "Vspecimen.h"

int main() {
  VerilatedContext context;
  context.threads(1);
  Vspecimen bench{&context};
  std::array<unsigned long long, sizeof(bench.states_o) / sizeof(bench.states_o[0])> hashes{};
  std::uint64_t random = 1;
  for (int cycle = 0; cycle < 500; ++cycle) {
    random = random * 6364136223846793005U + 1;
    bench.a_i = static_cast<std::uint8_t>(random >> 56);
    bench.b_i = static_cast<std::uint8_t>(random >> 48);
    bench.clk_i = 0;
    bench.eval();
    bench.clk_i = 1;
    bench.eval();
    for (std::size_t i = 0; i < hashes.size(); ++i) {
      const std::uint64_t mixed = (hashes[i] ^ bench.states_o[i]) * 0x9E3779B97F4A7C15U;
      hashes[i] = mixed ^ (mixed >> 32);
    }
  }
  for (const auto hash : hashes) std::printf("%llx\n", hash);
}
