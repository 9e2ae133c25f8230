// A long run of random packets through the 8-port switch, from peers that obey its flow control.
// It fails unless every packet arrives, every check holds and memory stays flat.
#include <fmt/core.h>
#include <sys/resource.h>

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string_view>

#include "random_fabric.hpp"
#include "random_frames.hpp"
#include "weir/wire/input_error.hpp"

namespace weir::test {
namespace {

constexpr std::uint64_t usual_packets = 10'000'000;
// The checkers' copies of the packets inside take this many packets to reach their full size, and
// memory is judged only if the warm-up has as many. In the usual run, a leak of two bytes a packet
// is more than the growth allowed.
constexpr std::uint64_t least_warm_up_packets = 500'000;
constexpr unsigned warm_up_tenths = 5;
constexpr double most_growth = 0.1;

double peak_resident_mib() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

/// The default settings, with all eight classes lossless and the longest frames.
Plan soak_plan(LinkType link, Dice& dice) {
  const Words overrides{"fabric.hosts=8", "fabric.delay=1us"};
  const std::vector<unsigned> classes{0, 1, 2, 3, 4, 5, 6, 7};
  Plan plan = (link == LinkType::roce ? ethernet : infiniband)(overrides, classes);
  plan.switch_settings.routes = random_routes(link, plan.links.size(), dice);
  return plan;
}

/// Returns what went wrong.
Words soak(LinkType link, std::uint64_t packets, std::uint64_t seed) {
  Dice dice(hash_of(seed, link));
  RandomFabric fabric(soak_plan(link, dice), {.frames = packets}, dice);

  fmt::print("{:>12} {:>12} {:>8} {:>13}\n", "packets", "cycles", "CPU s", "resident MiB");
  double warm_mib = 0;
  for (unsigned tenth = 1; tenth <= 10; ++tenth) {
    if (tenth < 10) {
      fabric.run(packets / 10 * tenth);
    } else {
      fabric.finish();
    }
    if (Words failures = fabric.failures(); !failures.empty()) {
      failures.push_back(fmt::format("first bad cycle: {}", fabric.bad_cycle()));
      return failures;
    }
    if (tenth == warm_up_tenths) warm_mib = peak_resident_mib();
    fmt::print("{:>12} {:>12} {:>8.1f} {:>13.1f}\n", fabric.totals().sent, fabric.cycles(),
               static_cast<double>(std::clock()) / CLOCKS_PER_SEC, peak_resident_mib());
    std::fflush(stdout);
  }

  const RandomFabric::Totals totals = fabric.totals();
  const std::uint64_t drops = fabric.checker().drops();
  fmt::print("{} of {} copies arrived, with {} drops and {} pause frames\n", totals.received,
             totals.due, drops, fabric.checker().pause_frames());
  Words faults;
  if (totals.sent != packets || totals.received != totals.due || drops != 0) {
    faults.emplace_back("packets were lost");
  }
  if (packets / 10 * warm_up_tenths < least_warm_up_packets) {
    fmt::print("the run is too short to judge memory\n");
  } else {
    const double growth = peak_resident_mib() / warm_mib - 1;
    fmt::print("memory grew by {:.1f}% in the second half\n", 100 * growth);
    if (growth > most_growth) faults.emplace_back("memory is not flat");
  }
  return faults;
}

std::uint64_t number(std::string_view name, std::string_view text, std::uint64_t least) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end() || value < least) {
    throw InputError(fmt::format("{} is '{}', but must be a whole number from {}, in digits", name,
                                 text, least));
  }
  return value;
}

int run(const std::vector<std::string_view>& words) {
  if (words.empty() || words.size() > 3 || (words[0] != "roce" && words[0] != "infiniband")) {
    throw InputError("usage: weir_soak roce|infiniband [PACKETS [SEED]]");
  }
  const std::uint64_t packets = words.size() > 1 ? number("PACKETS", words[1], 1) : usual_packets;
  const std::uint64_t seed = words.size() > 2 ? number("SEED", words[2], 0) : 1;
  fmt::print("{}: {} packets, seed {}\n", words[0], packets, seed);
  const Words faults =
      soak(words[0] == "roce" ? LinkType::roce : LinkType::infiniband, packets, seed);
  for (const std::string& fault : faults) fmt::print("{}\n", fault);
  fmt::print("{}\n", faults.empty() ? "pass" : "fail");
  return faults.empty() ? 0 : 1;
}

}  // namespace
}  // namespace weir::test

int sc_main(int argc, char** argv) {
  try {
    return weir::test::run({argv + 1, argv + argc});
  } catch (const weir::InputError& error) {
    fmt::print(stderr, "weir_soak: {}\n", error.what());
    return 2;
  }
}

int main(int argc, char** argv) {
  setenv("SYSTEMC_DISABLE_COPYRIGHT_MESSAGE", "1", 1);
  return sc_core::sc_elab_and_sim(argc, argv);
}
