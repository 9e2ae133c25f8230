// What sets the alternatives apart: FIFO inputs, further iterations, 256 bits and the shared
// buffer.
#include <fmt/core.h>

#include "rig.hpp"
#include "system/runs.hpp"
#include "weir/wire/random.hpp"

namespace weir::test {
namespace {

using testing::ElementsAre;
using testing::SizeIs;

const Words fifo_inputs{"switch.hardware.queueing=fifo", "switch.hardware.width=256"};
const Words shared_buffer{"switch.hardware.queueing=shared"};

Words operator+(Words left, const Words& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

/// Matches a port in a round, which is one packet's beats, and its time on the wire. Every input is
/// offered a packet each round for a uniform destination, and has a backlog from the start.
double saturated_throughput(const Words& hardware, unsigned ports) {
  constexpr std::int64_t backlog = 1000, rounds = 1500;
  Rig rig(
      ethernet(hardware + Words{"switch.speedup=1", "switch.pfc.xoff=1000KiB",
                                "switch.pfc.headroom=0", "fabric.hosts=" + std::to_string(ports),
                                "switch.hardware.ports=" + std::to_string(ports)}));
  const Time round = gbps(100).time_for(Bytes{1024});
  Random random(1);
  for (unsigned port = 0; port < ports; ++port) {
    rig.pause(port, 3, 0xFFFF);
    for (std::int64_t packet = 0; packet < backlog + rounds; ++packet) {
      if (packet == backlog) rig.pause(port, 3, 0);
      rig.burst(port, random.below(ports), 1, 1024 - 24);
    }
  }
  const auto sent_by = [&](std::int64_t count) {
    rig.run_until(round * count);
    std::size_t sent = 0;
    for (unsigned port = 0; port < ports; ++port) sent += rig.data(port).size();
    return static_cast<double>(sent);
  };
  const double warm = sent_by(backlog + 100);
  const double throughput = (sent_by(backlog + rounds) - warm) / (rounds - 100) / ports;
  std::cout << ports << " ports: " << throughput << '\n';
  return throughput;
}

// Karol, Hluchyj and Morgan give 0.618 for 8 ports, and BookSim 0.619.
TEST(Variants, FifoInputsSaturateAtTheHeadOfLineLimit) {
  EXPECT_NEAR(saturated_throughput(fifo_inputs, 8), 0.619, 0.03);
}

TEST(Variants, VirtualOutputQueuesAndASharedBufferHaveNoSuchLimit) {
  EXPECT_GE(saturated_throughput({}, 8), 0.97);
  EXPECT_GE(saturated_throughput({"switch.hardware.iterations=3"}, 8), 0.97);
  EXPECT_GE(saturated_throughput(shared_buffer, 8), 0.97);
}

// It builds its switch on demand, which takes a minute, so it runs only when asked for.
TEST(Variants, SixteenPortsSaturateAsInBookSim) {
  if (std::getenv("WEIR_SLOW_TESTS") == nullptr) GTEST_SKIP() << "set WEIR_SLOW_TESTS to run it";
  EXPECT_NEAR(saturated_throughput({"switch.hardware.queueing=fifo"}, 16), 0.602, 0.03);
  EXPECT_GE(saturated_throughput({}, 16), 0.97);
}

// After reset all pointers are alike, so all outputs grant one input, and an iteration makes one
// match.
TEST(Variants, EachIterationAddsAMatchToTheFirstCycle) {
  for (const int iterations : {1, 3}) {
    Rig rig(ethernet({"switch.hardware.iterations=" + std::to_string(iterations)}));
    for (unsigned port = 0; port < 4; ++port) {
      rig.pause(port, 3, 0xFFFF);
      for (unsigned to = 0; to < 4; ++to) {
        rig.send(port, rig.packet(rig.envelope(port, to), 1000), 1us);
      }
      rig.pause(port, 3, 0, 2us);
    }
    rig.run_until(5us);
    std::vector<Time> starts;
    for (unsigned port = 0; port < 4; ++port) starts.push_back(rig.data(port).at(0).start);
    EXPECT_EQ(std::ranges::count(starts, std::ranges::min(starts)), iterations);
    rig.finish();
  }
}

TEST(Variants, ABlockedHeadHoldsUpItsOwnLaneOfAFifoAndNoOther) {
  Rig rig(ethernet(fifo_inputs, {2, 3}));
  rig.pause(1, 3, 0xFFFF);
  rig.run_until(1us);
  rig.burst(0, 1, 1, 1024);
  rig.burst(0, 2, 10, 1024);
  rig.burst(0, 3, 10, 1024, 2);
  rig.run_until(5us);
  EXPECT_THAT(rig.data(2), SizeIs(0));
  EXPECT_THAT(rig.data(3), SizeIs(10));
  rig.pause(1, 3, 0, 5us);
  rig.run_until(10us);
  EXPECT_THAT(rig.data(2), SizeIs(10));
  rig.finish();
}

// A cycle in the window, and the time that the second beat takes on the wire.
TEST(Variants, ANarrowPathWaitsForTheSecondBeatAndASharedBufferForNothing) {
  for (const auto& [hardware, cycles] : {std::pair{fifo_inputs, 18}, {shared_buffer, 17}}) {
    Rig rig(infiniband(hardware + Words{"switch.speedup=1"}));
    rig.burst(0, 1, 1, 1024);
    rig.run_until(1us);
    EXPECT_EQ(rig.checker().latency().value_or(Spread{}).max, cycles * rig.period());
    rig.finish();
  }
}

TEST(Variants, TwoNarrowCellsMakeOneBlockOfCredit) {
  Rig rig(infiniband(fifo_inputs + Words{"switch.buffer=64KiB"}));
  EXPECT_EQ(rig.last_credit(0, 3).fccl, 64U * 1024 / 64);
  rig.finish();
}

TEST(Variants, ASharedBufferSendsInOrderOfArrivalWhateverTheInput) {
  Rig rig(ethernet(shared_buffer));
  rig.pause(1, 3, 0xFFFF);
  Time at = 1us;
  for (const unsigned from : {3, 3, 0, 2, 2, 2, 0}) {
    rig.send(from, rig.packet(rig.envelope(from, 1), 500), at += 100ns);
  }
  rig.pause(1, 3, 0, 3us);
  rig.run_until(5us);
  std::vector<unsigned> order;
  for (const Flight& flight : rig.data(1)) order.push_back(flight.frame.bytes[29]);
  const unsigned first = order.at(2);
  EXPECT_THAT(order,
              ElementsAre(first + 3, first + 3, first, first + 2, first + 2, first + 2, first));
  rig.finish();
}

// Choudhury and Hahne: N congested queues each settle at alpha x B / (1 + N x alpha). One input
// feeds them all, and holds more than a port's part of the memory.
TEST(Variants, CongestedQueuesSettleAtTheirDynamicThreshold) {
  constexpr double pool = 8 * 128 * 1024;
  for (const auto& [queues, alpha] :
       {std::pair{1U, 1.0}, {2U, 1.0}, {4U, 1.0}, {7U, 1.0}, {3U, 0.25}, {3U, 4.0}}) {
    Words settings{"fabric.hosts=8", "switch.pfc.enabled=false", "switch.buffer=128KiB",
                   "switch.alpha=" + std::to_string(alpha)};
    for (unsigned port = 1; port <= queues; ++port) {
      settings.push_back("fabric.links.host" + std::to_string(port) + ".rate=5Gbps");
    }
    Rig rig(ethernet(shared_buffer + settings));
    constexpr unsigned packets = 2500;
    for (unsigned packet = 0; packet < packets; ++packet)
      rig.burst(0, 1 + packet % queues, 1, 1024);
    rig.run_until(gbps(100).time_for(Bytes{1024 + 24}) * (packets - 1));
    EXPECT_THAT(rig.failures(), SizeIs(0));
    const SwitchCounters counters = rig.counters();
    const double settled = alpha * pool / (1 + queues * alpha);
    for (unsigned port = 1; port <= queues; ++port) {
      const auto queued = static_cast<double>(counters[port].lanes[3].queued.count);
      EXPECT_NEAR(queued, settled, 0.05 * settled) << queues << " queues at alpha " << alpha;
    }
  }
}

// At alpha 128 a queue leaves less free than the inputs are already taking in.
TEST(Variants, ALossyQueueThatUsesUpThePoolDropsAtTheTail) {
  Rig rig(ethernet(shared_buffer + Words{"fabric.hosts=8", "switch.pfc.enabled=false",
                                         "switch.buffer=32KiB", "switch.alpha=128",
                                         "fabric.links.host7.rate=1Gbps"}));
  for (unsigned port = 0; port < 7; ++port) rig.burst(port, 7, 20, 4096);
  rig.run_until(8us);
  EXPECT_THAT(rig.failures(), SizeIs(0));
  const SwitchCounters counters = rig.counters();
  EXPECT_GE(counters[0].cells_in_use * 64, 8U * 32 * 1024 - 4096);
  for (unsigned port = 0; port < 7; ++port) {
    EXPECT_GT(drops(counters[port], DropReason::tail), 0U);
    EXPECT_EQ(drops(counters[port], DropReason::overflow), 0U);
  }
}

TEST(Variants, OneQueueMayHoldMoreThanAnInputBufferCould) {
  Rig rig(ethernet(shared_buffer + Words{"fabric.hosts=8", "switch.pfc.enabled=false",
                                         "fabric.links.host1.rate=1Gbps"}));
  rig.burst(0, 1, 750, 4096);
  rig.run_until(250us);
  const SwitchCounters counters = rig.counters();
  EXPECT_EQ(drops(counters[0], DropReason::tail), 0U);
  EXPECT_GT(counters[0].cells_in_use * 64, 2.8 * 1024 * 1024);
}

TEST(Variants, MulticastToASlowPortLeavesThePoolToOthers) {
  Rig rig(ethernet(shared_buffer + Words{"switch.pfc.enabled=false", "switch.buffer=64KiB",
                                         "fabric.links.host1.rate=1Gbps"}));
  for (int i = 0; i < 400; ++i) {
    Frame frame = rig.packet(rig.envelope(0, 1), 1024);
    frame.bytes[30] = 239;
    rig.send(0, frame);
  }
  rig.run_until(40us);
  EXPECT_THAT(rig.failures(), SizeIs(0));
  EXPECT_NEAR(rig.counters()[1].lanes[3].queued.count, 4 * 65536 / 2.0, 4096);
}

// With alpha 128 the inputs fill nearly all of the pool before they pause.
TEST(Variants, ASharedBufferThatIsFullStaysLosslessWithAutoHeadroom) {
  const Result result = passing(
      "switch.hardware.queueing=shared switch.buffer=128KiB switch.alpha=128 "
      "fabric.links.host1.delay=1000m traffic.0.pattern=incast traffic.0.size=500KB");
  EXPECT_GT(result.pause_frames, 0U);
  const SwitchSettings& settings = result.switches.at(0).settings;
  // The long cable has borrowed from the other ports.
  EXPECT_GT(settings.ports[1].lanes[3].headroom, Bytes{128 * 1024});
  EXPECT_GT(result.switches[0].counters[0].lanes[3].peak_queued, settings.ports[0].pool);
}

TEST(Variants, EachGivesTheSameDigestWithEveryCycleClocked) {
  for (const std::string variant :
       {"queueing=fifo switch.hardware.width=256", "iterations=3", "queueing=shared"}) {
    for (const std::string link : {"roce", "infiniband", "roce switch.pfc.enabled=false"}) {
      const Scenario scenario = scenario_of(fmt::format(
          "switch.hardware.{} fabric.link={} fabric.hosts=4 fabric.delay=0 switch.buffer=64KiB "
          "expect.lossless=false nic.ack_timeout=20us traffic.0.pattern=incast traffic.0.size=90KB "
          "traffic.1.pattern=all-to-all traffic.1.size=9KB traffic.1.start=12us",
          variant, link));
      EXPECT_EQ(passing(scenario).digest, passing(scenario, {.skip_idle = false}).digest)
          << variant << ' ' << link;
    }
  }
}

}  // namespace
}  // namespace weir::test
