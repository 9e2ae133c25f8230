// Credits, pauses, and who waits for whom.
#include <string>
#include <vector>

#include "bench.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;
using Lines = std::vector<std::string>;
constexpr Direction in = Direction::in, out = Direction::out;
constexpr std::string_view port0 = "switch0 port 0 class 3", port1 = "switch0 port 1 class 3";

struct Credits : InfinibandBench {
  /// LRH, BTH, 1024 bytes, ICRC and VCRC are 1050 bytes. They also take 17 cells.
  static constexpr unsigned blocks = 17;

  void forward() {
    const Frame frame = packet(0, 1);
    enter(0, frame);
    leave(1, frame);
  }
};

TEST_F(Credits, ALoopThatWrapsManyTimesPassesAndComesHome) {
  peer_buffer = Bytes{100 * 64};
  for (unsigned total = blocks; total < 3 * 4096; total += blocks) {
    ASSERT_TRUE(checker().credits_home());
    forward();
    credit(in, 0, total, 100);
    credit(out, 0, 0, total + 2048);
    credit(out, 1, total, 2048);
    ASSERT_FALSE(checker().credits_home());
    credit(in, 1, 0, total + 100);
  }
  EXPECT_TRUE(passed());
}

TEST_F(Credits, ThePeerMayUseItsLastBlockAndNoMore) {
  set_buffer({.lossless = true, .limit{2 * blocks * 64}});
  forward();
  forward();
  EXPECT_TRUE(passed());
  enter(0, packet(envelope(0, 1), 0));
  EXPECT_TRUE(failed("credit", port0, {"host0 sent", "PSN 2", "1 block, with credit for 0"}));
}

TEST_F(Credits, ThePeerMayNotSpendAnUpdateThatTheCableLost) {
  set_buffer({.lossless = true, .limit{blocks * 64}});
  forward();
  credit(out, 0, 0, 2 * blocks);
  checker().cable_lost_control(PortId{0});
  forward();
  EXPECT_TRUE(failed("credit", port0, {"host0 sent", "with credit for 0"}));
}

TEST_F(Credits, TheSwitchMustNotPassItsLimit) {
  peer_buffer = Bytes{(2 * blocks - 1) * 64};
  forward();
  forward();
  EXPECT_TRUE(failed("credit", port1, {"switch0 sent", "17 blocks, with credit for 16"}));
}

TEST_F(Credits, CreditThatComesDuringAPacketIsTooLateForIt) {
  peer_buffer = Bytes{blocks * 64};
  forward();
  const Frame frame = packet(0, 1);
  enter(0, frame);
  const Time start = now;
  now += cycle;
  credit(in, 1, 0, 2 * blocks);
  tell(out, 1, frame, start, start + 16 * cycle);
  EXPECT_TRUE(failed("credit", port1, {"credit for 0"}));
}

TEST_F(Credits, ALimitThatStepsBackTakesNoCreditAway) {
  set_buffer({.lossless = true, .limit{blocks * 64}});
  credit(out, 0, 0, 0);
  forward();
  credit(out, 0, 0, 0);
  EXPECT_TRUE(passed());
}

TEST_F(Credits, TheSwitchsTotalMustBeExact) {
  forward();
  credit(out, 1, blocks + 1, 2048);
  credit(out, 1, blocks + 1, 2048);
  EXPECT_TRUE(failed("credit", port1, {"FCTBS of 18", "make it 17"}));
}

TEST_F(Credits, AnErroredDepartureCostsWhatItsLrhSays) {
  Frame frame = errored(packet(0, 1));
  frame.bytes.resize(128);
  leave(1, frame);
  credit(out, 1, blocks, 2048);
  EXPECT_TRUE(passed());
}

TEST_F(Credits, ThePeersTotalMayRunAheadToItsLimitButNeverBehind) {
  set_buffer({.lossless = true, .limit{100 * 64}});
  credit(in, 0, 100, 2048);
  EXPECT_FALSE(checker().credits_home());
  credit(out, 0, 0, 200);
  EXPECT_TRUE(checker().credits_home());
  EXPECT_TRUE(passed());
  credit(in, 0, 201, 2048);
  EXPECT_TRUE(failed("credit", port0, {"1 block past its limit"}));
  credit(in, 0, 150, 2048);
  EXPECT_TRUE(failed("credit", port0, {"host0 gave an FCTBS of 150"}));
}

TEST_F(Credits, AnErroredPacketsCreditIsAwayUntilTheSwitchCountsIt) {
  enter(0, errored(packet(0, 1)));
  drop(0, DropReason::crc);
  credit(out, 0, 0, 2048);
  EXPECT_FALSE(checker().credits_home());
  credit(in, 0, blocks, 2048);
  credit(out, 0, 0, blocks + 2048);
  EXPECT_TRUE(checker().credits_home());
  EXPECT_TRUE(passed());
}

TEST_F(Credits, AnErroredPacketMayHaveBeenSentOnAnotherVl) {
  enter(0, errored(packet(0, 1)));
  drop(0, DropReason::crc);
  credit(in, 0, 0, 2048);
  credit(out, 0, 0, blocks + 2048);
  credit(out, 0, 0, 2048);
  EXPECT_TRUE(checker().credits_home());
  EXPECT_TRUE(passed());
}

TEST_F(Credits, ErroredUnknownAndOverlongLinkPacketsAreIgnored) {
  Frame frame;
  encode(CreditUpdate{.vl = 3, .fccl = 3000}, frame);
  enter(0, errored(frame));
  encode(CreditUpdate{.op = 2, .vl = 3, .fccl = 3000}, frame);
  now += cycle;
  enter(0, frame);
  encode(CreditUpdate{.vl = 3, .fccl = 3000}, frame);
  frame.bytes.push_back(0);
  now += cycle;
  enter(0, frame);
  EXPECT_TRUE(passed());
  EXPECT_TRUE(checker().credits_home());
  EXPECT_EQ(checker().last_movement(), Time{});
}

TEST_F(Credits, NobodyPromisesOver2048Blocks) {
  credit(out, 0, 0, 2049);
  EXPECT_TRUE(failed("credit", port0, {"switch0 promised 2049", "most allowed is 2048"}));
  credit(in, 1, 0, 2049);
  EXPECT_TRUE(failed("credit", port1, {"host1 promised 2049"}));
}

TEST_F(Credits, ThePeerPromisesNoMoreThanItsBuffer) {
  peer_buffer = Bytes{100 * 64};
  credit(in, 0, 0, 101);
  EXPECT_TRUE(failed("credit", port0, {"host0 promised 101", "at most 100"}));
}

TEST_F(Credits, TheSwitchMustNotPromiseCellsThatItCertainlyHolds) {
  set_buffer({.lossless = true, .limit{1000 * 64}});
  for (int i = 0; i < 10; ++i) enter(0, packet(0, 1 + i % 2));
  // Each of two outputs may have a packet on the wire, and 16 cells in its FIFO.
  const unsigned crossed = 2 * (blocks + 16);
  credit(out, 0, 0, 1000 + crossed);
  EXPECT_TRUE(passed());
  credit(out, 0, 0, 1000 + crossed + 1);
  EXPECT_TRUE(failed("credit", port0, {"switch0 promised 897", "at most 896"}));
}

TEST_F(Credits, AWideCellIsWorthOneBlock) {
  hardware.beat = Bytes{256};
  set_buffer({.lossless = true, .limit{100 * 256}});
  EXPECT_TRUE(checker().credits_home());
  credit(out, 0, 0, 101);
  EXPECT_TRUE(failed("credit", port0, {"at most 100"}));
}

TEST_F(Credits, AMulticastPacketIsHeldOnce) {
  set_buffer({.lossless = true, .limit{1000 * 64}});
  // With its GRH a packet is 1090 bytes on the wire, which is 18 blocks, and fills 17 cells.
  for (int i = 0; i < 10; ++i) enter(0, multicast_packet(0));
  const unsigned most = 10 * 18 + 1000 - (9 * 17 - 16);
  credit(out, 0, 0, most);
  EXPECT_TRUE(passed());
  credit(out, 0, 0, most + 1);
  EXPECT_TRUE(failed("credit", port0, {"switch0 promised"}));
}

TEST_F(Credits, CreditMustBeHomeAtTheEnd) {
  credit(out, 0, 0, 2047);
  checker().finish(now, SwitchCounters(ports));
  EXPECT_TRUE(failed("end_of_run", port0, {"switch0 offers host0 2047 blocks of 2048"}));
}

TEST_F(Credits, AStarvedOutputAndAStarvedPeerAreNamed) {
  peer_buffer = Bytes{blocks * 64};
  set_buffer({.lossless = true, .limit{4 * blocks * 64}});
  EXPECT_EQ(checker().waiting_for(now), Lines{});
  forward();
  for (const unsigned from : {2, 0, 0, 0}) enter(from, packet(from, 1));
  EXPECT_EQ(checker().waiting_for(now),
            (Lines{"port 1 class 3 holds 4 packets for host1, which gives no credit "
                   "(3 from host0, 1 from host2)",
                   "port 0 class 3 gives host0 no credit"}));
}

struct Pauses : EthernetBench {
  /// 512 bit times at 100 Gb/s, where a sender has 394 of them to stop.
  static constexpr Time quantum{5120}, response = 394 * quantum, round_trip = 2us;

  void pause(Direction direction, Time at, std::uint16_t quanta, unsigned priority = 3) {
    PauseRequest request{.priorities = static_cast<std::uint8_t>(1 << priority)};
    request.quanta[priority] = quanta;
    Frame frame;
    encode(request, frame);
    tell(direction, 1, frame, at, at);
  }

  /// A packet starts across port 1.
  void start(Direction direction, Time at, std::uint8_t dscp = 26) {
    Envelope headers = direction == out ? envelope(0, 1) : envelope(1, 0);
    headers.dscp = dscp;
    const Frame frame = packet(headers);
    if (direction == out) tell(in, 0, frame, at, at);
    tell(direction, 1, frame, at, at + 21 * cycle);
  }
};

TEST_F(Pauses, APeerIsHeldToTheFramesThatTheCableDelivered) {
  pause(out, 1us, 10'000);
  checker().cable_lost_control(PortId{1});
  start(in, 10us);
  EXPECT_TRUE(passed());
  pause(out, 11us, 10'000);
  pause(out, 12us, 0);
  checker().cable_lost_control(PortId{1});
  start(in, 20us);
  EXPECT_TRUE(failed("pause", port1, {"host1 started"}));
}

TEST_F(Pauses, TheSwitchIsSilentFromTheResponseTimeToTheExpiry) {
  pause(in, 1us, 1000);
  start(out, 1us + response);
  EXPECT_TRUE(passed());
  start(out, 1us + response + cycle);
  EXPECT_TRUE(failed("pause", port1, {"switch0 started", "PSN 1", "pause from host1"}));
  start(out, 1us + 1000 * quantum - cycle);
  EXPECT_TRUE(failed("pause", port1, {"PSN 2"}));
  start(out, 1us + 1000 * quantum);
  EXPECT_TRUE(passed());
}

TEST_F(Pauses, OtherPrioritiesLossyOnesAndTheOtherDirectionGoOn) {
  pause(in, 0us, 0xFFFF);
  pause(in, 0us, 0xFFFF, 0);
  start(out, 10us, 0);
  start(in, 10us);
  EXPECT_TRUE(passed());
  EXPECT_TRUE(checker().credits_home());
}

TEST_F(Pauses, ARefreshExtendsThePauseButNotTheTimeToRespond) {
  pause(in, 0us, 1000);
  pause(in, 900 * quantum, 1000);
  start(out, 1100 * quantum);
  EXPECT_TRUE(failed("pause", port1, {}));
}

TEST_F(Pauses, ANewTimeReplacesTheRunningOne) {
  pause(in, 0us, 0xFFFF);
  pause(in, 10us, 10);
  start(out, 10us + 10 * quantum);
  EXPECT_TRUE(passed());
}

TEST_F(Pauses, OnlyAFrameFromTheShortestSizeToOneBeatPauses) {
  Frame frame;
  encode(PauseRequest{.priorities = 1 << 3, .quanta{0, 0, 0, 1000}}, frame);
  for (const auto& [size, pauses] : {std::pair{59, 0U}, {65, 0U}, {60, 1U}, {64, 2U}}) {
    frame.bytes.resize(size);
    now += cycle;
    enter(1, frame);
    EXPECT_EQ(checker().pause_frames(), pauses) << size;
  }
}

TEST_F(Pauses, APauseAfterAResumeHasANewTimeToRespond) {
  pause(in, 0us, 0xFFFF);
  pause(in, 10us, 0);
  pause(in, 10us + cycle, 0xFFFF);
  start(out, 10us + response);
  EXPECT_TRUE(passed());
}

TEST_F(Pauses, AFrameThatStartedPausedFailsThoughThePauseIsOverWhenItEnds) {
  pause(in, 0us, 0xFFFF);
  pause(in, 10us, 0);
  pause(in, 10us + 2 * cycle, 0xFFFF);
  start(out, 10us - cycle);
  EXPECT_TRUE(failed("pause", port1, {}));
}

TEST_F(Pauses, ThePeersPauseIsShiftedByTheRoundTripWithAnAllowance) {
  // 84 bytes of PFC frame and four beats at 100 Gb/s, and eight cycles.
  const Time allowance = Time{(84 + 4 * 64) * 80} + 8 * cycle;
  pause(out, 0us, 0xFFFF);
  start(in, round_trip + response + allowance);
  EXPECT_TRUE(passed());
  start(in, round_trip + response + allowance + cycle);
  EXPECT_TRUE(failed("pause", port1, {"host1 started", "pause from switch0"}));

  pause(out, 10us, 0);
  pause(out, 11us, 0xFFFF);
  start(in, 10us + round_trip - allowance - cycle);
  EXPECT_TRUE(failed("pause", port1, {"host1 started"}));
  start(in, 10us + round_trip - allowance);
  EXPECT_TRUE(passed());
}

TEST_F(Pauses, ARefreshOnTheEdgeOfExpiryGivesThePeerANewTimeToRespond) {
  pause(out, 0us, 1000);
  pause(out, 1000 * quantum - cycle, 1000);
  start(in, 1100 * quantum + round_trip);
  EXPECT_TRUE(passed());
}

TEST_F(Pauses, WhoPausesWhomIsNamedWhileThePausesRun) {
  enter(0, packet(0, 1));
  pause(in, 1us, 1000);
  pause(out, 1us, 1000);
  EXPECT_EQ(checker().waiting_for(2us),
            (Lines{"port 1 class 3 holds 1 packet for host1, which has paused it (1 from host0)",
                   "port 1 class 3 is pausing host1"}));
  EXPECT_EQ(
      checker().waiting_for(1us + 1000 * quantum),
      Lines{"port 1 class 3 holds 1 packet for host1, which is ready for more (1 from host0)"});
}

}  // namespace
}  // namespace weir
