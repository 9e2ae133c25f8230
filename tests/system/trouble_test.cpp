// Runs that lose frames, get stuck or run out of time.
#include "runs.hpp"
#include "weir/fabric/supervisor.hpp"
#include "weir/wire/packet.hpp"
#include "weir/wire/random.hpp"

namespace weir::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

const std::string one_flow =
    "fabric.hosts=2 traffic.0.pattern=flow traffic.0.src=0 traffic.0.dst=1 traffic.0.size=400KB ";

template <typename Meddle>
Result meddled(const std::string& settings, Meddle meddle, const RunOptions& options = {}) {
  Fabric fabric(make_plan(scenario_of(settings), [](const std::string&) {}), options);
  meddle(fabric);
  return supervise(fabric, options);
}

void spoil(Channel& channel, std::uint64_t seed, Fate fate, std::uint64_t one_in,
           bool link_packets) {
  channel.set_fault([=, random = Random(seed)](const Flight& flight) mutable {
    return flight.frame.link_packet == link_packets && random.below(one_in) == 0 ? fate
                                                                                 : Fate::intact;
  });
}

TEST(Trouble, LostFlowControlPacketsOnlyDelay) {
  const auto lose_credits = [](Fabric& fabric) {
    for (const std::uint32_t host : {0, 1}) {
      spoil(fabric.link(HostId{host}).up, host, Fate::lost, 2, true);
      spoil(fabric.link(HostId{host}).down, 2 + host, Fate::corrupted, 2, true);
    }
  };
  const Result result = meddled(
      one_flow +
          "fabric.link=infiniband switch.buffer=2KiB nic.receive_buffer=2KiB traffic.0.size=40KB",
      lose_credits);
  EXPECT_THAT(failures(result), IsEmpty());
  EXPECT_GT(result.link_losses, 20U);
  EXPECT_EQ(result.retransmits, 0U);
  EXPECT_EQ(totals(result).bytes, Bytes{40'000});
}

TEST(Trouble, LostAndCorruptedPacketsAreSentAgainAndTheirCreditComesHome) {
  for (const char* link : {"fabric.link=roce", "fabric.link=infiniband"}) {
    for (const Fate fate : {Fate::lost, Fate::corrupted}) {
      const auto damage = [&](Fabric& fabric) {
        spoil(fabric.link(HostId{0}).up, 1, fate, 100, false);
        spoil(fabric.link(HostId{1}).down, 2, fate, 100, false);
      };
      const std::string settings = one_flow + "expect.lossless=false nic.ack_timeout=100us " + link;
      const Result result = meddled(settings, damage);
      EXPECT_THAT(failures(result), IsEmpty());
      EXPECT_GT(result.retransmits, 0U);
      EXPECT_EQ(result.drops > 0, fate == Fate::corrupted);
      EXPECT_EQ(totals(result).bytes, Bytes{400'000});
      EXPECT_EQ(meddled(settings, damage, {.skip_idle = false}).digest, result.digest);
    }
  }
}

TEST(Trouble, ADeadLinkEndsInRetryExceeded) {
  const Result result = meddled(one_flow + "traffic.0.size=2KB", [](Fabric& fabric) {
    spoil(fabric.link(HostId{1}).down, 1, Fate::lost, 1, false);
  });
  EXPECT_EQ(result.verdict, Verdict::fail);
  EXPECT_THAT(failures(result),
              Contains(AllOf(StartsWith("completion: host0"), HasSubstr("retries"))));
  // The first try and seven more, each of 4.096 us x 2^14.
  EXPECT_NEAR(nanoseconds(result.sim_time), 8 * 4096.0 * 16384, 10'000);
}

TEST(Trouble, AByteChangedUnderAGoodIcrcFailsEndToEnd) {
  const Result result = meddled(one_flow + "traffic.0.size=2KB", [](Fabric& fabric) {
    fabric.link(HostId{0}).up.on_send([](const Flight& flight) {
      auto& bytes = const_cast<Flight&>(flight).frame.bytes;
      const Packet packet = decode(LinkType::roce, bytes).value_or(Packet{});
      bytes[packet.payload_offset + 5] ^= 1;
      seal(packet, bytes);
    });
  });
  EXPECT_EQ(result.verdict, Verdict::fail);
  EXPECT_THAT(failures(result), Contains(StartsWith("end_to_end: host1")));
}

TEST(Trouble, CreditThatNeverComesHomeFailsAtTheEnd) {
  const Result result =
      meddled(one_flow + "fabric.link=infiniband traffic.0.size=2KB",
              [](Fabric& fabric) { spoil(fabric.link(HostId{1}).up, 1, Fate::lost, 1, true); });
  EXPECT_EQ(result.verdict, Verdict::fail);
  EXPECT_THAT(failures(result), Contains(AllOf(StartsWith("end_of_run"), HasSubstr("port 1"))));
}

TEST(Trouble, AStuckFabricSaysWhoWaitsForWhom) {
  const Result result =
      simulate(scenario_of(one_flow + "fabric.link=infiniband switch.buffer=64KiB "
                                      "switch.vl_arbitration.low=[[0,1]]"));
  EXPECT_EQ(result.verdict, Verdict::deadlock);
  EXPECT_THAT(failures(result),
              Contains(AllOf(StartsWith("progress"), HasSubstr("port 1 class 3 holds"),
                             HasSubstr("host0 waits for credit"))));
}

TEST(Trouble, ATimeLimitIsNotADeadlock) {
  const Result result = simulate(scenario_of(one_flow + "run.time_limit=10us"));
  EXPECT_EQ(result.verdict, Verdict::timeout);
  EXPECT_EQ(result.sim_time, 10us);
  EXPECT_THAT(failures(result), Contains(StartsWith("time_limit")));
  const Scenario late = scenario_of(
      "traffic.0.pattern=incast traffic.0.dst=0 traffic.0.size=1MB traffic.0.start=3.3us "
      "run.time_limit=20us");
  EXPECT_EQ(failures(simulate(late)), failures(simulate(late, {.skip_idle = false})));
  passing(one_flow + "run.time_limit=40us fabric.link=infiniband");
}

}  // namespace
}  // namespace weir::test
