// weir's checkers behind two DPI-C functions. Nothing here knows the simulator.
#include <fmt/core.h>
#include <svdpi.h>

#include <map>

#include "weir/checkers/switch_checker.hpp"

namespace {

using namespace weir;

constexpr unsigned ports = 2;
constexpr Time period{4000};

/// What the design is meant to be: Ethernet without PFC, and host h on port h.
SwitchChecker describe_design(FailureLog& log) {
  const Hardware hardware{.ports = ports, .beat{64}, .buffer{1024}, .max_frame{1024}};
  SwitchSettings settings{.link = LinkType::roce,
                          .clock_period = period,
                          .buffer = hardware.buffer,
                          .max_frame = hardware.max_frame,
                          .ports = std::vector<PortSettings>(ports)};
  std::vector<Attachment> peers;
  for (unsigned port = 0; port < ports; ++port) {
    settings.routes.push_back({Address::ipv4(0x0A00'0001 + port), {PortId(port)}});
    peers.push_back({fmt::format("host{}", port), {.rate = gbps(100), .beat_time = period}});
  }
  return {"toy", hardware, settings, peers, /*expect_lossless=*/true, log};
}

/// One direction of a port.
struct Stream {
  Frame frame;
  Time first_beat{};
  std::uint64_t frames = 0;
};

struct Checks {
  FailureLog log;
  SwitchChecker checker = describe_design(log);
  std::map<std::pair<int, bool>, Stream> streams;
  std::uint64_t frames_out = 0;
};

Checks& checks() {
  static Checks only;
  return only;
}

}  // namespace

extern "C" void weir_see_beat(int port, svBit leaving, long long cycle, const svBitVecVal* data,
                              int bytes, svBit last, svBit error, svBit link) {
  Stream& stream = checks().streams[{port, leaving != 0}];
  Frame& frame = stream.frame;
  if (frame.bytes.empty()) {
    stream.first_beat = cycle * period;
    frame.link_packet = link != 0;
  }
  for (int i = 0; i < bytes; ++i) frame.bytes.push_back(data[i / 4] >> 8 * (i % 4));
  if (last == 0) return;

  frame.errored = error != 0;
  const PinFrame seen{PortId(port), stream.frames++, frame, stream.first_beat, cycle * period};
  if (leaving != 0) {
    checks().checker.left(seen);
    ++checks().frames_out;
  } else {
    checks().checker.entered(seen);
  }
  frame.bytes.clear();
}

extern "C" int weir_finish_checks(long long cycle) {
  auto& [log, checker, streams, frames_out] = checks();
  // SwitchChecker::finish would also compare weir's own counters, which this design lacks.
  if (!checker.empty() || !checker.credits_home()) {
    log.add({"end_of_run", cycle * period, "toy", "a packet is inside, or a credit is not home"});
    for (const std::string& line : checker.waiting_for(cycle * period)) fmt::print("{}\n", line);
  }
  for (const Failure& failure : log.failures()) {
    fmt::print("{} in cycle {} at {}: {}\n", failure.check, failure.time / period, failure.where,
               failure.message);
  }
  fmt::print("{} frames left, {} failures\n", frames_out, log.failures().size());
  return static_cast<int>(log.failures().size());
}
