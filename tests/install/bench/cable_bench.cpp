// Sends one WRITE through the RTL switch on ever longer cables, with every checker on. It and its
// ACK cross two cables each, so the completion time must grow by four times the added delay.
#include <fmt/core.h>

#include <optional>
#include <systemc>

#include "weir/fabric/simulate.hpp"
#include "weir/results/totals.hpp"
#include "weir/scenario/scenario_file.hpp"

namespace {

using namespace std::chrono_literals;

constexpr const char* one_write = R"(
[[traffic]]
pattern = "flow"
src = 0
dst = 1
size = "1KiB"
)";

// Each packet may wait for up to one edge of the switch's clock.
constexpr weir::Time slack = 10ns;

}  // namespace

int sc_main(int /*argc*/, char** /*argv*/) {
  std::optional<weir::Time> without_cables;
  for (const std::chrono::microseconds delay : {1us, 2us, 5us}) {
    const weir::Result result = weir::simulate(weir::parse_scenario(
        one_write, {.overrides = {fmt::format("fabric.delay={}us", delay.count())}}));
    for (const weir::Failure& failure : result.failures) fmt::print("{}\n", failure.message);
    const std::optional<weir::Spread> times = weir::totals(result).fct;
    if (result.verdict != weir::Verdict::pass || !times) return 1;

    fmt::print("{} us a cable: complete after {} ns\n", delay.count(), times->max / 1ns);
    const weir::Time rest = times->max - 4 * delay;
    if (!without_cables) without_cables = rest;
    if (std::chrono::abs(rest - *without_cables) > slack) return 1;
  }
  fmt::print("PASS\n");
  return 0;
}
