// InfiniBand's link layer.
#include "rig.hpp"

namespace weir::test {
namespace {

using testing::Contains;
using testing::SizeIs;
using testing::StartsWith;

// With its VCRC, a packet of 1020 bytes costs 16 blocks and one of 1024 costs 17.
constexpr std::size_t sixteen_blocks = 1020;

TEST(Credit, TheSwitchOffersItsBufferUpToTheCap) {
  EXPECT_EQ(Rig(infiniband()).last_credit(0, 3).fccl, 2048);
  const Rig shared(infiniband({"switch.buffer=32KiB"}, {1, 3}));
  EXPECT_EQ(shared.last_credit(0, 1).fccl, 16 * 1024 / 64);
  EXPECT_THAT(shared.control(0), SizeIs(2));
}

TEST(Credit, APacketWaitsForItsLastBlock) {
  Rig rig(infiniband(), 16);
  rig.burst(0, 1, 1, 1024);
  rig.run_until(2us);
  EXPECT_THAT(rig.data(1), SizeIs(0));
  rig.credit(1, 3, 17);
  rig.run_until(3us);
  EXPECT_THAT(rig.data(1), SizeIs(1));
  rig.finish();
}

TEST(Credit, AStarvedVlDoesNotHoldUpAnother) {
  Rig rig(infiniband({}, {1, 3}), 20);
  rig.burst(0, 1, 1, 4096, 1);
  rig.burst(0, 1, 5, 252, 3);
  rig.run_until(2us);
  EXPECT_THAT(rig.data(1), SizeIs(5));
  EXPECT_THAT(rig.failures(), SizeIs(0));
}

TEST(Credit, TheLimitAdvancesOnlyAsTheBufferDrains) {
  Rig rig(infiniband({"switch.buffer=16KiB"}), 0);
  rig.burst(0, 1, 16, sixteen_blocks);
  rig.run_until(3us);
  EXPECT_EQ(rig.last_credit(0, 3).fccl, 256);
  rig.credit(1, 3, 3 * 16);
  rig.run_until(4us);
  EXPECT_EQ(rig.last_credit(0, 3).fccl, 256 + 3 * 16);
  EXPECT_THAT(rig.failures(), SizeIs(0));
}

TEST(Credit, CountersWrapAtTwelveBits) {
  Rig rig(infiniband());
  constexpr unsigned rounds = 9, each = 100;
  for (unsigned round = 1; round <= rounds; ++round) {
    rig.burst(0, 1, each, sixteen_blocks);
    rig.run_until(round * 10us);
    rig.credit(1, 3, round * each * 16 + 2048);
  }
  rig.run_until(120us);
  constexpr unsigned blocks = rounds * each * 16;
  static_assert(blocks > 3 * credit_modulus);
  EXPECT_THAT(rig.data(1), SizeIs(rounds * each));
  EXPECT_EQ(rig.last_credit(1, 3).fctbs, blocks % 4096);
  EXPECT_EQ(rig.last_credit(0, 3).fccl, (blocks + 2048) % 4096);
  rig.finish();
}

TEST(Credit, ThePeersCountRepairsALostPacket) {
  Rig rig(infiniband());
  rig.burst(0, 1, 2, sixteen_blocks);
  // Right behind a packet, which must not be counted twice.
  rig.credit(0, 3, 2048, {}, 40);
  rig.run_until(1us);
  EXPECT_EQ(rig.last_credit(0, 3).fccl, 2048 + 2 * 16 + 40);
  rig.finish();
}

TEST(Credit, ADamagedOrUnknownFlowControlPacketIsIgnored) {
  Rig rig(infiniband(), 0);
  rig.burst(0, 1, 1, sixteen_blocks);
  Frame damaged, unknown;
  encode(CreditUpdate{.vl = 3, .fccl = 100}, damaged);
  damaged.errored = true;
  encode(CreditUpdate{.op = 2, .vl = 3, .fccl = 100}, unknown);
  rig.send(1, damaged);
  rig.send(1, unknown);
  rig.run_until(2us);
  EXPECT_THAT(rig.data(1), SizeIs(0));
  rig.credit(1, 3, 100);
  rig.run_until(3us);
  EXPECT_THAT(rig.data(1), SizeIs(1));
  rig.finish();
}

TEST(Credit, EveryVlIsRepeatedWithin65536SymbolTimes) {
  Rig rig(infiniband({"fabric.links.host1.rate=QDR"}, {0, 7}));
  rig.run_until(1ms);
  for (const unsigned port : {0, 1}) {
    const Time limit = rig.link(port).settings().rate.time_for(Bytes{4 * 65536});
    std::array<Time, 8> last{};
    for (const Flight& flight : rig.control(port)) {
      const auto vl = decode_credit_update(flight.frame).value_or(CreditUpdate{}).vl;
      EXPECT_LE(flight.start - last[vl], limit);
      last[vl] = flight.start;
    }
    EXPECT_GE(std::min(last[0], last[7]), 1ms - limit);
  }
}

TEST(Credit, Vl15NeedsNoCreditAndGoesFirst) {
  Plan plan = infiniband({"fabric.links.host1.rate=SDR"});
  plan.switch_settings.management_buffer = Bytes{4096};
  Rig rig(std::move(plan), 20 * 16);
  rig.burst(0, 1, 20, sixteen_blocks);
  Envelope management = rig.envelope(2, 1, 0);
  management.vl = 15;
  rig.send(2, rig.packet(management, 288), 5us);
  rig.send(2, rig.packet(management, 288), 50us);
  rig.run_until(60us);

  ASSERT_THAT(rig.data(1), SizeIs(22));
  // It waits for the packet on the wire and for the egress FIFO's slack, at about 1 us a packet.
  EXPECT_TRUE(vl_of(rig.data(1)[6]) == 15 || vl_of(rig.data(1)[7]) == 15);
  EXPECT_EQ(vl_of(rig.data(1).back()), 15U);
  rig.finish();
}

TEST(Credit, AVlThatIsNotInUseIsDropped) {
  Rig rig(infiniband());
  rig.burst(0, 1, 1, 100, 4);
  rig.burst(0, 1, 1, 100, 9);
  rig.run_until(1us);
  EXPECT_EQ(drops(rig.counters()[0], DropReason::bad_lane), 2U);
}

TEST(Credit, AHeadOfQueueIsDiscardedAfterEachLifetime) {
  Rig rig(infiniband({"switch.lifetime=100us"}), 0);
  rig.burst(0, 1, 3, sixteen_blocks);
  for (unsigned lives = 1; lives <= 3; ++lives) {
    rig.run_until(lives * 100us);
    EXPECT_EQ(rig.checker().drops(), lives - 1);
    rig.run_until(lives * 100us + 1us);
    EXPECT_EQ(rig.checker().drops(), lives);
  }
  EXPECT_THAT(rig.data(1), SizeIs(0));
  EXPECT_EQ(drops(rig.finish()[1], DropReason::lifetime), 3U);
}

TEST(Credit, SevenDiscardsInARowStallAVlForEightLifetimes) {
  Rig rig(infiniband({"switch.lifetime=10us"}), 0);
  rig.burst(0, 1, 20, sixteen_blocks);
  rig.run_until(70us);
  EXPECT_EQ(rig.checker().drops(), 6U);
  rig.run_until(74us);
  EXPECT_EQ(rig.checker().drops(), 20U);

  rig.credit(1, 3, 100);
  rig.send(0, rig.packet(rig.envelope(0, 1), 100), 149us);
  rig.send(0, rig.packet(rig.envelope(0, 1), 200), 152us);
  rig.run_until(160us);
  ASSERT_THAT(rig.data(1), SizeIs(1));
  EXPECT_THAT(rig.data(1)[0].frame.bytes, SizeIs(200));
  rig.finish();
}

TEST(Credit, TheLifetimeIsThatOfTheOutputsVlWhicheverInputPays) {
  Rig rig(infiniband({"switch.lifetime=10us"}), 0);
  rig.burst(0, 1, 1, 100);
  rig.send(2, rig.packet(rig.envelope(2, 1), 100), 9us);
  rig.run_until(11us);
  EXPECT_EQ(rig.checker().drops(), 1U);
  rig.run_until(21us);
  EXPECT_EQ(rig.checker().drops(), 2U);
  rig.finish();
}

TEST(Credit, APeerPastItsLimitFailsTheMonitorAndOverflowsNothingElse) {
  Rig rig(infiniband({"switch.buffer=16KiB"}), 0);
  rig.burst(0, 1, 18, sixteen_blocks);
  rig.run_until(3us);
  EXPECT_THAT(rig.failures(), Contains(StartsWith("credit:")));
  EXPECT_EQ(drops(rig.counters()[0], DropReason::overflow), 2U);
}

}  // namespace
}  // namespace weir::test
