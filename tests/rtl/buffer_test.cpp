// Cells, cut-through, bad frames and tail drop.
#include "rig.hpp"

namespace weir::test {
namespace {

using testing::Each;
using testing::Field;
using testing::SizeIs;

// As docs/switch.md lists them by stage.
constexpr int pipeline_cycles = 17;

Spread latency(const Rig& rig) { return rig.checker().latency().value_or(Spread{}); }

TEST(Buffer, UnloadedCutThroughTakesSeventeenCyclesAtAnySize) {
  for (const auto make : {ethernet, infiniband}) {
    Rig rig(make({}, {3}));
    Time at = 100ns;
    for (const std::size_t size : {60, 64, 68, 128, 132, 1084, 4120}) {
      rig.send(0, rig.packet(rig.envelope(0, 1), size), at += 1001ns);
    }
    rig.run_until(at + 1us);
    EXPECT_EQ(latency(rig).min, pipeline_cycles * rig.period());
    EXPECT_EQ(latency(rig).max, pipeline_cycles * rig.period());
    rig.finish();
  }
}

TEST(Buffer, AFrameIsStoredWhenAskedOrWhenItsOutputIsFaster) {
  for (const char* setting :
       {"switch.forwarding=store-and-forward", "fabric.links.host1.rate=400Gbps"}) {
    Rig rig(ethernet({setting}));
    rig.burst(0, 1, 1, 4096);
    rig.run_until(2us);
    // From the end of its first beat to the end of its FCS.
    const Time rest = gbps(100).time_for(Bytes{4096 + 4 - 64});
    const Time expected = rest + pipeline_cycles * rig.period();
    EXPECT_LT(std::chrono::abs(latency(rig).max - expected), rig.period()) << setting;
    rig.finish();
  }
}

TEST(Buffer, CutThroughReachesASlowerOutput) {
  Rig rig(ethernet({"fabric.links.host1.rate=10Gbps"}));
  rig.burst(0, 1, 1, 4096);
  rig.run_until(5us);
  EXPECT_EQ(latency(rig).max, pipeline_cycles * rig.period());
  rig.finish();
}

TEST(Buffer, ASlowLinkUnderAFastClockNeverUnderruns) {
  for (const auto make : {ethernet, infiniband}) {
    Rig rig(make({"fabric.rate=SDR", "fabric.links.host3.rate=XDR", "switch.speedup=4"}, {3}));
    for (const std::size_t size : {128, 1020, 1024, 1028}) {
      rig.send(0, rig.packet(rig.envelope(0, 1), size), now());
      rig.run_until(now() + 2us);
    }
    EXPECT_THAT(rig.data(1), SizeIs(4));
    EXPECT_THAT(rig.failures(), SizeIs(0));
  }
}

TEST(Buffer, AShortestFrameKeepsItsPaddingUnderTwoTags) {
  Rig rig(ethernet());
  Frame frame = rig.packet(rig.envelope(0, 1), 60);
  frame.bytes[17] = 28;  // An empty UDP datagram
  frame.bytes.insert(frame.bytes.begin() + 12, {0x88, 0xA8, 0, 1, 0x81, 0x00, 0, 2});
  rig.send(0, frame);
  rig.run_until(1us);
  EXPECT_EQ(rig.finish()[1].lanes[3].tx_bytes, 68U);
}

TEST(Buffer, EverySizeAroundTheCellEdgesComesThroughBackToBack) {
  Rig rig(ethernet());
  std::vector<Frame> frames;
  for (std::size_t size = 60; size <= 400; ++size) {
    // A frame may be padded within its last beat only.
    const std::size_t ip_end = 58 + (size - 58) / 4 * 4;
    if (divide_up(ip_end, 64) != divide_up(size, 64)) continue;
    rig.send(0, frames.emplace_back(rig.packet(rig.envelope(0, 1 + size % 2), size)));
  }
  rig.run_until(20us);
  EXPECT_EQ(rig.data(1).size() + rig.data(2).size(), frames.size());
  rig.finish();
}

TEST(Buffer, CutThroughPassesABadCrcOnAndStoreAndForwardDiscardsIt) {
  for (const auto make : {ethernet, infiniband}) {
    for (const bool cut_through : {true, false}) {
      Rig rig(make(
          {cut_through ? "switch.forwarding=cut-through" : "switch.forwarding=store-and-forward"},
          {3}));
      for (int i = 0; i < 6; ++i) {
        Frame frame = rig.packet(rig.envelope(0, 1), 1000);
        frame.errored = i % 2 == 0;
        rig.send(0, frame);
      }
      rig.run_until(2us);
      ASSERT_THAT(rig.data(1), SizeIs(cut_through ? 6 : 3));
      EXPECT_EQ(rig.data(1)[0].frame.errored, cut_through);
      const SwitchCounters counters = rig.finish();
      EXPECT_EQ(drops(counters[0], DropReason::crc), 3U);
      EXPECT_EQ(counters[1].lanes[3].tx_packets, 3U);
    }
  }
}

TEST(Buffer, FramesOfAWrongLengthAreDroppedAndLeakNoCell) {
  for (const char* forwarding :
       {"switch.forwarding=cut-through", "switch.forwarding=store-and-forward"}) {
    Rig rig(ethernet({forwarding, "fabric.mtu=1024"}));
    const auto send = [&](std::size_t claimed, std::size_t size) {
      Frame frame = rig.packet(rig.envelope(0, 1), claimed);
      frame.bytes.resize(size);
      rig.send(0, frame);
      rig.burst(0, 2, 1, 500);
    };
    send(60, 40);
    send(1000, 300);
    send(300, 1000);
    send(2000, 2000);
    rig.run_until(2us);

    EXPECT_THAT(rig.data(1), Each(Field(&Flight::frame, Field(&Frame::errored, true))));
    EXPECT_THAT(rig.data(2), SizeIs(4));
    const SwitchCounters counters = rig.finish();
    EXPECT_EQ(drops(counters[0], DropReason::malformed), 3U);
    EXPECT_EQ(drops(counters[0], DropReason::oversize), 1U);
  }
}

TEST(Buffer, ALossyLaneDropsWhatPassesItsLimit) {
  // At a hundredth of the rate, only the first few frames leave while the burst comes in.
  Rig rig(ethernet(
      {"switch.pfc.enabled=false", "switch.buffer=64KiB", "fabric.links.host1.rate=1Gbps"}));
  rig.burst(0, 1, 80, 1024);
  rig.run_until(1ms);
  EXPECT_NEAR(rig.data(1).size(), 64 + 2, 1);
  const SwitchCounters counters = rig.finish();
  EXPECT_EQ(drops(counters[0], DropReason::tail), 80 - rig.data(1).size());
  EXPECT_EQ(counters[0].lanes[3].peak_held, Bytes{64 * 1024});
  EXPECT_THAT(rig.control(0), SizeIs(0));
}

TEST(Buffer, EveryCellButTheSpareCanBeFilled) {
  Rig rig(
      ethernet({"switch.pfc.xoff=512KiB", "switch.pfc.headroom=512KiB", "switch.pfc.quanta=1"}));
  rig.pause(1, 3, 0xFFFF);
  rig.run_until(1us);
  rig.burst(0, 1, 16400, 62);
  rig.run_until(300us);
  const SwitchCounters counters = rig.counters();
  EXPECT_EQ(counters[0].cells_in_use, 16383U);
  EXPECT_EQ(drops(counters[0], DropReason::overflow), 16400U - 16383U);
}

TEST(Buffer, ABlockedOutputDoesNotHoldUpAnother) {
  Rig rig(ethernet());
  rig.pause(1, 3, 0xFFFF);
  rig.run_until(1us);
  rig.burst(0, 1, 10, 1024);
  rig.burst(0, 2, 10, 1024);
  rig.run_until(5us);
  EXPECT_THAT(rig.data(1), SizeIs(0));
  EXPECT_THAT(rig.data(2), SizeIs(10));
}

}  // namespace
}  // namespace weir::test
