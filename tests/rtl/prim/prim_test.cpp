#include <gtest/gtest.h>

#include <algorithm>
#include <optional>

#include "Vlane_timers.h"
#include "Vram.h"
#include "Vround_robin.h"
#include "bench.hpp"

namespace weir::test {
namespace {

struct RoundRobin : testing::Test, Bench<Vround_robin> {};

TEST_F(RoundRobin, PicksTheFirstRequestAfterTheLastInEveryCase) {
  for (request_i = 0; request_i < 32; ++request_i) {
    for (last_i = 0; last_i < 5; ++last_i) {
      tick();
      ASSERT_EQ(pick_o, next_in_ring(request_i, last_i, 5)) << +request_i << " after " << +last_i;
    }
  }
}

TEST_F(RoundRobin, PicksZeroOnceNothingIsRequested) {
  request_i = 0b100;
  tick();
  request_i = 0;
  tick();
  EXPECT_EQ(pick_o, 0);
}

struct RandomRam : testing::Test, Bench<Vram> {};

TEST_F(RandomRam, ReadsWhatWasWrittenAndHoldsItUntilTheNextRead) {
  Dice dice;
  std::array<std::optional<u64>, 8> words;
  std::optional<u64> expected;
  while (cycle() < 1000) {
    write_i = dice.chance(50);
    waddr_i = dice.bits(3);
    wdata_i = dice.bits(40);
    read_i = dice.chance(50);
    raddr_i = dice.bits(3);
    if (read_i) expected = write_i && waddr_i == raddr_i ? std::nullopt : words[raddr_i];
    if (write_i) words[waddr_i] = wdata_i;
    tick();
    ASSERT_EQ(rdata_o, expected.value_or(rdata_o));
  }
}

struct LaneTimers : testing::Test, Bench<Vlane_timers> {
  static constexpr u64 most_late_cycles = 16;
  /// Every lane has had a turn to load its duration, and one more to be compared.
  static constexpr u64 search_cycles = 26;

  std::array<u64, 8> durations{};

  LaneTimers() { reset(); }

  void step(u64 starts = 0, u64 stops = 0) {
    start_i = starts;
    stop_i = stops;
    cycles_i = durations[(now_i + 7) % 8];
    tick();
  }
  void run(u64 cycles) {
    while (cycles-- > 0) step();
  }
};
using RandomLaneTimers = LaneTimers;

TEST_F(LaneTimers, RunsOutOnTheLanesFirstTurnThatIsAWholeDurationAfterTheTurnThatLoadedIt) {
  for (u64 duration = 1; duration <= 25; ++duration) {
    for (u64 lane = 0; lane < 8; ++lane) {
      durations[lane] = duration;
      step(bit(lane));
      while (now_i % 8 != lane) step();
      run((duration + 7) / 8 * 8);
      ASSERT_EQ(running_o, bit(lane)) << duration;
      step();
      ASSERT_EQ(running_o, 0) << duration;
      ASSERT_EQ(wake_o, never);
    }
  }
}

TEST_F(LaneTimers, AClockThatStopsUntilTheWakeTimeSeesEachTimerRunOutAtOnce) {
  now_i = bit(55) - 1000;
  durations = {bit(30), 500, ones(40), 0, bit(39), 0, 0, 4000};
  const u64 started = now_i;
  step(0b1001'0111);
  for (const u64 lane : {1, 7, 0, 4, 2}) {
    run(search_cycles);
    ASSERT_GE(wake_o, started + durations[lane]);
    ASSERT_LE(wake_o, started + durations[lane] + most_late_cycles);
    ASSERT_TRUE(has(running_o, lane));
    now_i = wake_o;
    step();
    ASSERT_FALSE(has(running_o, lane));
  }
  EXPECT_EQ(wake_o, never);
}

TEST_F(LaneTimers, FindsTheSoonestDeadlineInAFixedTimeWhateverResetInterrupted) {
  for (u64 interrupted = 0; interrupted < 8; ++interrupted) {
    durations.fill(100);
    step(0xFF);
    run(interrupted);
    start_i = 0;
    reset();
    // After loading, one round compares every lane. With no deadline to beat, a round to find one
    // comes first.
    for (const auto [duration, search] : {std::array<u64, 2>{800, 1 + 2 * 8}, {400, 2 + 8}}) {
      const u64 turn = now_i + 1;
      durations[turn % 8] = duration;
      step(bit(turn % 8));
      for (; now_i < turn + search; step()) ASSERT_EQ(wake_o, 0);
      ASSERT_EQ(wake_o, turn + duration);
    }
  }
}

TEST_F(LaneTimers, ResetForgetsTheTimersAndTheirDeadlines) {
  durations = {100, 1000};
  step(0b01);
  run(search_cycles);
  step(0xFC);
  start_i = 0;
  reset();
  EXPECT_EQ(running_o, 0);
  EXPECT_EQ(wake_o, never);
  step(0b10);
  run(search_cycles);
  EXPECT_EQ(running_o, 0b10);
  EXPECT_GE(wake_o, 1000);
}

TEST_F(RandomLaneTimers, IsNeverEarlyOrOver16CyclesLateAndNeverSleepsThroughADeadline) {
  Dice dice;
  std::array<u64, 8> due{};
  u64 wanted = 0, quiet_cycles = 0;
  while (cycle() < 20'000) {
    const u64 rate = cycle() / 1000 % 2 == 0 ? 2 : 20;
    const u64 starts = dice.chance(rate) ? dice.bits(8) & dice.bits(8) : 0;
    const u64 stops = dice.chance(rate) ? bit(dice.below(8)) : 0;
    const u64 now = now_i, wake = wake_o, before = running_o;
    step(starts, stops);

    const u64 ran_out = before & ~running_o & ~stops;
    wanted = (wanted & ~stops & ~ran_out) | starts;
    ASSERT_EQ(running_o, wanted);
    ASSERT_TRUE(ran_out == 0 || wake <= now) << "it asked to be woken at " << wake;
    for (u64 lane = 0; lane < 8; ++lane) {
      ASSERT_FALSE(has(ran_out, lane) && now < due[lane]) << lane;
      if (has(starts, lane)) {
        durations[lane] = dice.between(1, 300);
        due[lane] = now + durations[lane];
      }
      ASSERT_FALSE(has(wanted, lane) && std::max(now + 1, wake_o) > due[lane] + most_late_cycles)
          << lane;
    }

    quiet_cycles =
        starts != 0 || wake_o == never || (wake != 0 && wake <= now) ? 0 : quiet_cycles + 1;
    ASSERT_EQ(wake_o == never, wanted == 0);
    ASSERT_FALSE(wake_o == 0 && quiet_cycles > 4 * search_cycles) << "the search does not end";
  }
}

}  // namespace
}  // namespace weir::test
