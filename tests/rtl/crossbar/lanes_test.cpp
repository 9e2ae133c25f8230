// What an output keeps for each lane: its turn, its depth and its lifetime.
#include <gtest/gtest.h>

#include "Vets_arbiter.h"
#include "Vlifetime.h"
#include "Vqueue_depth.h"
#include "Vvl_arbiter.h"
#include "arbiters.hpp"

namespace weir::test {
namespace {

struct EtsArbiter : testing::Test, Bench<Vets_arbiter> {};
using RandomEtsArbiter = EtsArbiter;

TEST_F(EtsArbiter, GivesBusyLanesTheirQuantaToWithinAPacketEveryRound) {
  const scheduler_cfg_t cfg{.quantum_bytes = {0, ones(21), 0, 0, 4352, 0, 0, bit(20)}};
  put(cfg_i, cfg);
  reset();
  eligible_i = 0b1001'0010;
  eval();
  std::array<u64, 8> bytes{};
  for (u64 round = 1; round <= 3; ++round) {
    for (const u64 lane : {1, 4, 7}) {
      for (; bytes[lane] < round * cfg.quantum_bytes[lane]; bytes[lane] += 4300, tick()) {
        ASSERT_EQ(lane_o, lane);
        put(sent_i, share_t{.length = 4300, .lane = lane, .valid = 1});
      }
    }
  }
}

TEST_F(EtsArbiter, ALaneThatGivesUpItsTurnStartsTheNextWithJustItsQuantum) {
  put(cfg_i, scheduler_cfg_t{.quantum_bytes = {1000, 1000 * 2000}});
  reset();
  for (const u64 lane : {1, 0}) {
    put(sent_i, share_t{.length = 1000, .lane = lane, .valid = 1});
    tick();
  }
  eligible_i = 0b11;
  put(sent_i, share_t{.length = 1000, .lane = 1, .valid = 1});
  eval();
  for (int packet = 0; packet < 2000; ++packet, tick()) ASSERT_EQ(lane_o, 1);
  EXPECT_EQ(lane_o, 0);
}

TEST_F(RandomEtsArbiter, ServesStrictLanesFirstAndTheRestByDeficitRoundRobin) {
  Dice dice;
  for (int round = 0; round < 30; ++round) {
    const u64 longest = dice.pick({20, 4352});
    const scheduler_cfg_t cfg = any_weights(dice, longest);
    put(cfg_i, cfg);
    reset();
    EtsRule rule(cfg);
    for (int i = 0; i < 300; ++i, tick()) {
      if (dice.chance(30)) eligible_i = dice.bits(8) & dice.bits(8);
      eval();
      const std::optional<u64> lane = rule.choose(eligible_i);
      ASSERT_EQ(lane_o, lane.value_or(lane_o));
      const u64 length =
          dice.pick({dice.around(rule.allowance(lane_o)), dice.below(longest), longest});
      const share_t sent{std::clamp<u64>(length, 1, longest), lane_o, lane && dice.chance(80)};
      put(sent_i, sent);
      if (sent.valid) rule.send(sent.lane, sent.length);
    }
  }
}

struct VlArbiter : testing::Test, Bench<Vvl_arbiter> {
  void send(u64 length, bool valid = true) {
    put(sent_i, share_t{.length = length, .lane = lane_o, .valid = valid});
    sent_choice_i = choice_o;
    tick();
  }
};
using RandomVlArbiter = VlArbiter;
using VlTable = VlArbiter;

TEST_F(VlTable, AnEntrySendsWholePacketsWhileAnyOfItsWeightRemains) {
  scheduler_cfg_t cfg;
  cfg.vl_low[0] = {.vl = 3, .blocks = 255};
  cfg.vl_low[7] = {.vl = 4, .blocks = 0};
  cfg.vl_low[14] = {.vl = 5, .blocks = 128};
  cfg.vl_low[15] = {.vl = 6, .blocks = 129};
  put(cfg_i, cfg);
  eligible_i = 0xFF;
  reset();
  for (const u64 vl : {3, 3, 3, 3, 5, 5, 6, 6, 6, 3}) {
    ASSERT_EQ(lane_o, vl);
    send(64 * 64 - 2);
  }
}

TEST_F(VlArbiter, LetsOneLowPacketThroughAfterTheHighLimitUnlessThatIs255) {
  for (const u64 limit : {0, 1, 254, 255}) {
    const scheduler_cfg_t cfg{.vl_high = {{{1, 9}}}, .vl_low = {{{2, 255}}}, .high_limit = limit};
    put(cfg_i, cfg);
    eligible_i = 0b110;
    reset();
    for (u64 i = 1; i < 600; ++i, send(4096)) {
      ASSERT_EQ(lane_o, limit != 255 && i % (std::max<u64>(limit, 1) + 1) == 0 ? 2 : 1) << limit;
    }
  }
}

TEST_F(VlArbiter, KeepsTheLowTablesTurnHoweverLongItHasNothingToSend) {
  put(cfg_i, scheduler_cfg_t{.vl_high = {{{1, 9}}}, .vl_low = {{{2, 9}}}, .high_limit = 1});
  reset();
  for (int i = 0; i < 600; ++i) {
    eligible_i = 0b010;
    eval();
    send(4096);
    eligible_i = 0b110;
    eval();
    ASSERT_EQ(lane_o, 2);
  }
}

TEST_F(RandomVlArbiter, WalksBothTablesByTheirWeights) {
  Dice dice;
  for (int round = 0; round < 30; ++round) {
    const u64 longest = dice.pick({256, 4352});
    const scheduler_cfg_t cfg = any_weights(dice, longest);
    put(cfg_i, cfg);
    reset();
    VlRule rule(cfg);
    for (int i = 0; i < 300; ++i) {
      if (dice.chance(30)) eligible_i = dice.bits(8) & dice.bits(8);
      eval();
      const auto choice = rule.choose(eligible_i);
      ASSERT_EQ(any_o, choice.has_value());
      const u64 length =
          dice.around(dice.pick({longest / 4, 64 * dice.between(1, longest / 64) - 2}));
      const bool sent = dice.chance(80);
      if (choice) {
        ASSERT_EQ(lane_o, choice->vl);
        ASSERT_EQ(choice_o, 16 * choice->high + choice->entry);
        if (sent) rule.send(*choice, length);
      }
      send(length, choice && sent);
    }
  }
}

struct RandomQueueDepth : testing::Test, Bench<Vqueue_depth> {};

TEST_F(RandomQueueDepth, AddsWhatArrivesAndTakesAwayWhatIsLaunched) {
  Dice dice;
  for (int round = 0; round < 10; ++round) {
    reset();
    std::array<depth_t, 9> depths;
    for (int i = 0; i < 300; ++i) {
      ASSERT_EQ(get<decltype(depths)>(depth_o), depths);
      for (u64 lane = 0; lane < 8; ++lane) ASSERT_EQ(has(queued_o, lane), depths[lane] != 0);

      const u64 lane = dice.below(9), cells = std::min<u64>(depths[lane], dice.between(1, 34));
      const share_t launched{128 * cells - dice.pick({0, 1, 127}), lane,
                             cells != 0 && dice.chance(80)};
      if (launched.valid) depths[lane] -= cells;
      arrivals_t arrivals{.lanes = dice.chance(30) ? dice.bits(9) & dice.bits(9) : 0};
      for (u64 l = 0; l < 9; ++l) {
        arrivals.cells[l] = dice.between(1, round < 8 ? 3 : ones(14));
        if (has(arrivals.lanes, l)) depths[l] += arrivals.cells[l];
      }
      put(launched_i, launched);
      put(arrivals_i, arrivals);
      tick();
      ASSERT_EQ(grew_o, arrivals.lanes != 0);
    }
  }
}

struct Lifetime : testing::Test, Bench<Vlifetime> {
  static constexpr u64 lifetime = 100, most_late_cycles = 17, stall_discards = 7,
                       stall_lifetimes = 8;

  Lifetime() {
    cycles_i = lifetime;
    reset();
  }

  void launch(u64 lane, bool discard) {
    launched_i = 1;
    lane_i = lane;
    discard_i = discard;
    tick();
    launched_i = 0;
    discard_i = 1;
    eval();
  }

  /// `expired_o` is `before` for `cycles`, and `after` once the timers' lateness has passed too.
  void expect_change(u64 before, u64 cycles, u64 after) {
    for (u64 i = 0; i < cycles; ++i, tick()) ASSERT_EQ(expired_o, before) << "after " << i;
    tick(most_late_cycles);
    ASSERT_EQ(expired_o, after);
  }

  void discard(u64 lane, u64 packets) {
    for (; packets > 0 && !HasFailure(); --packets) {
      expect_change(0, lifetime, bit(lane));
      launch(lane, true);
    }
  }
};

TEST_F(Lifetime, ExpiresALaneThatWaitsALifetimeUntilItsNextLaunch) {
  for (u64 lane = 0; lane < 8; ++lane) {
    queued_i = bit(lane);
    expect_change(0, lifetime, bit(lane));
    launch((lane + 1) % 8, false);
    expect_change(bit(lane), 3 * lifetime, bit(lane));
    launch(lane, true);
    EXPECT_EQ(expired_o, 0);
  }
}

TEST_F(Lifetime, StartsAfreshWhenALaneSendsOrEmpties) {
  queued_i = 0b11;
  tick(lifetime - 5);
  launch(0, false);
  tick(most_late_cycles + 5);
  expect_change(0b10, lifetime - most_late_cycles - 5, 0b11);
  queued_i = 0;
  tick();
  EXPECT_EQ(wake_o, never);
  queued_i = 0b11;
  expect_change(0, lifetime, 0b11);
}

TEST_F(Lifetime, ZeroTurnsItOff) {
  cycles_i = 0;
  queued_i = 0xFF;
  expect_change(0, 3 * lifetime, 0);
  EXPECT_EQ(wake_o, never);
  cycles_i = 1;
  expect_change(0, 1, 0xFF);
}

TEST_F(Lifetime, SevenDiscardsInARowStallALaneForEightLifetimesWhateverItThenDoes) {
  for (const u64 lane : {3, 3, 6}) {
    queued_i = bit(lane);
    discard(lane, stall_discards);
    for (int i = 0; i < 10; ++i) launch(lane, true);
    queued_i = 0;
    expect_change(bit(lane), stall_lifetimes * lifetime - 10, 0);
  }
}

TEST_F(Lifetime, ALaneThatRecoversWithPacketsWaitingGetsAWholeLifetime) {
  queued_i = 1;
  discard(0, stall_discards);
  tick(stall_lifetimes * lifetime);
  for (u64 i = 0; i <= most_late_cycles && expired_o != 0; ++i) tick();
  expect_change(0, lifetime, 1);
}

TEST_F(Lifetime, ASentPacketOrAResetEndsARowOfDiscards) {
  queued_i = 0b100;
  discard(2, stall_discards - 1);
  launch(2, false);
  discard(2, stall_discards - 1);
  reset();
  discard(2, stall_discards - 1);
  queued_i = 0;
  tick(2);
  launch(2, false);
  queued_i = 0b100;
  discard(2, stall_discards);
  tick(5);
  EXPECT_EQ(expired_o, 0b100);
  reset();
  expect_change(0, lifetime, 0b100);
}

TEST_F(Lifetime, SleepsThroughTheLongestLifetimeAndTheLongestStall) {
  cycles_i = ones(37);
  queued_i = 0x80;
  for (u64 i = 0; i <= stall_discards; ++i) {
    const bool stalled = i == stall_discards;
    const u64 due = now_i + (stalled ? stall_lifetimes : 1) * cycles_i;
    tick(40);
    ASSERT_GE(wake_o, due);
    ASSERT_LE(wake_o, due + most_late_cycles);
    now_i = wake_o;
    tick(2);
    ASSERT_EQ(expired_o, stalled ? 0 : 0x80);
    launch(7, true);
  }
}

}  // namespace
}  // namespace weir::test
