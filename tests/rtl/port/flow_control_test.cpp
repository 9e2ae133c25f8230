// Both ends of InfiniBand credits and of PFC.
#include <gtest/gtest.h>

#include <algorithm>

#include "Vcredit_receiver.h"
#include "Vcredit_sender.h"
#include "Vpause_receiver.h"
#include "Vpause_sender.h"
#include "bench.hpp"
#include "weir/wire/flow_control.hpp"

namespace weir::test {
namespace {

using VlBlocks = std::array<blocks_t, 8>;

/// A length at the edge of a block, once the VCRC is added.
u64 any_length(Dice& dice) { return dice.around(64 * dice.between(1, 68) - 2); }

struct RandomCreditSender : testing::Test, Bench<Vcredit_sender> {};

TEST_F(RandomCreditSender, KeepsFcclLessWhatIsReservedAndBlocksAVlThatCannotPay) {
  Dice dice;
  for (int round = 0; round < 10; ++round) {
    reset();
    // Totals since reset, which do not wrap.
    std::array<u64, 8> limit{}, reserved{}, sent{};
    u64 blocked = 0;
    const auto balance = [&](u64 vl) { return (limit[vl] - reserved[vl]) % credit_modulus; };
    const u64 busy_vl = dice.bits(3);
    const auto any_lane = [&](u64 lanes) { return dice.chance(60) ? busy_vl : dice.below(lanes); };
    for (int i = 0; i < 600; ++i) {
      const auto balances = get<VlBlocks>(balance_o), fctbs = get<VlBlocks>(fctbs_o);
      for (u64 vl = 0; vl < 8; ++vl) {
        ASSERT_EQ(balances[vl], balance(vl)) << vl;
        ASSERT_EQ(fctbs[vl], sent[vl] % credit_modulus) << vl;
      }
      ASSERT_EQ(blocked_o, blocked);

      launch_t launch{.length = any_length(dice),
                      .lane = any_lane(9),
                      .discard = dice.chance(15),
                      .refused = dice.chance(50),
                      .valid = dice.chance(60)};
      const u64 vl = launch.lane % 8;
      if (balance(vl) < 68 && dice.chance(60)) launch.length = 64 * dice.around(balance(vl)) + 1;
      const share_t started{
          .length = any_length(dice), .lane = any_lane(9), .valid = dice.chance(50)};
      credit_update_t peer{.fctbs = dice.bits(12), .vl = any_lane(8), .valid = dice.chance(30)};
      peer.fccl =
          (reserved[peer.vl] + dice.around(dice.pick({0, 2048, dice.below(68), dice.bits(12)}))) %
          credit_modulus;
      put(launch_i, launch);
      put(started_i, started);
      put(peer_i, peer);
      on_i = dice.chance(90);
      tick();
      if (!on_i) continue;

      if (launch.valid && !launch.discard && launch.lane < 8) {
        const u64 cost = credit_blocks(launch.length);
        if (launch.refused) {
          const bool can_pay = cost <= balance(vl) && balance(vl) <= credit_cap_blocks;
          blocked = can_pay ? blocked & ~bit(vl) : blocked | bit(vl);
        } else {
          reserved[vl] += cost;
        }
      }
      if (peer.valid) {
        limit[peer.vl] = peer.fccl;
        blocked &= ~bit(peer.vl);
      }
      if (started.valid && started.lane < 8) sent[started.lane] += credit_blocks(started.length);
    }
  }
}

struct CreditReceiver : testing::Test, Bench<Vcredit_receiver> {
  link_cfg_t cfg{.enable = 1,
                 .infiniband = 1,
                 .lossless = 0b100,
                 .keepalive_mask = 0xFF,
                 .credit_batch_blocks = 128};

  CreditReceiver() {
    put(cfg_i, cfg);
    reset();
  }
};
using RandomCreditReceiver = CreditReceiver;

TEST_F(RandomCreditReceiver, OffersAbrPlusTheFreeCellsAndTellsEveryChange) {
  Dice dice;
  for (int round = 0; round < 40; ++round) {
    const u64 period = dice.pick({64, 256}), activity = dice.pick({5, 20, 60}),
              link_free = dice.pick({10, 90});
    cfg.lossless = dice.bits(8) | dice.bits(8) | 1;
    cfg.keepalive_mask = period - 1;
    cfg.credit_batch_blocks = dice.pick({0, 1, 2, 3, 128});
    for (auto& limit : cfg.limit_cells) limit = dice.pick({6, 100, 2050, 4096 + 9, ones(20)});
    put(cfg_i, cfg);
    reset();

    std::array<cells_t, 9> held;
    std::array<u64, 8> abr{}, told{}, fccl{};
    u64 heard = 0, owed = 0, urgent = 0, last_vl = 0, keepalive = 0;
    bool changed = true;
    for (int i = 0; i < 300; ++i) {
      ASSERT_EQ(owed_o, (owed | keepalive) != 0);
      ASSERT_EQ(urgent_o, (urgent | keepalive) != 0);
      const u64 vl = next_in_ring(urgent_o ? urgent | keepalive : owed, last_vl, 8);
      if (owed_o) {
        ASSERT_EQ(vl_o, vl);
        ASSERT_EQ(fccl_o, fccl[vl]);
        ASSERT_EQ(initialising_o, !has(heard, vl));
      }

      sent_i = owed_o && dice.chance(link_free);
      changed_i = std::exchange(changed, false);
      put(held_i, held);
      const u64 was_offered = fccl[vl];
      owed = urgent = 0;
      for (u64 l = 0; l < 8; ++l) {
        if (!has(cfg.lossless, l)) continue;
        const u64 free = cfg.limit_cells[l] - std::min<u64>(held[l], cfg.limit_cells[l]);
        fccl[l] = (abr[l] + std::min<u64>(free, credit_cap_blocks)) % credit_modulus;
        const u64 gain = (fccl[l] - told[l]) % credit_modulus;
        if (gain == 0 || (sent_i && l == vl)) continue;
        owed |= bit(l);
        if (gain >= cfg.credit_batch_blocks) urgent |= bit(l);
      }
      if (sent_i) {
        told[vl] = was_offered;
        keepalive &= ~bit(vl);
        last_vl = vl;
      }
      if (now_i % period == 0) keepalive = cfg.lossless;

      const u64 event = dice.chance(activity) ? dice.between(1, 4) : 0, lane = dice.below(9);
      const share_t accepted{.length = any_length(dice), .lane = lane, .valid = event == 1};
      const credit_update_t peer{
          .fctbs = dice.bits(12), .fccl = dice.bits(12), .vl = lane % 8, .valid = event == 2};
      put(accepted_i, accepted);
      put(peer_i, peer);
      if (accepted.valid && lane < 8) abr[lane] += credit_blocks(accepted.length);
      if (peer.valid) {
        abr[peer.vl] = peer.fctbs;
        heard |= bit(peer.vl);
      }
      if (event > 2) held[lane] = dice.below(9);
      changed = event != 0 && !peer.valid;
      tick();
      ASSERT_EQ(wake_o, divide_up(now_i, period) * period);
    }
  }
}

TEST_F(CreditReceiver, OffersNothingAfterResetUntilItIsToldOfAChange) {
  cfg.limit_cells[2] = 10;
  put(cfg_i, cfg);
  put(peer_i, credit_update_t{.vl = 2, .valid = 1});
  tick();
  peer_i = 0;
  reset();
  tick(3);
  EXPECT_FALSE(owed_o);
  changed_i = 1;
  tick();
  EXPECT_TRUE(owed_o);
  EXPECT_EQ(fccl_o, 10);
}

TEST_F(CreditReceiver, KeepsAliveOnAGridFromTimeZeroThoughTheClockStops) {
  cfg.keepalive_mask = ones(32);
  put(cfg_i, cfg);
  now_i = bit(55) + bit(31);
  for (u64 period = 1; period <= 3; ++period) {
    tick();
    sent_i = 0;
    tick(3);
    ASSERT_FALSE(owed_o);
    ASSERT_EQ(wake_o, bit(55) + period * bit(32));
    now_i = wake_o;
    tick();
    ASSERT_TRUE(owed_o && urgent_o);
    ASSERT_EQ(vl_o, 2);
    sent_i = 1;
  }
}

TEST_F(CreditReceiver, IsSilentAndDeafUnlessThePortIsEnabledForInfiniband) {
  tick(256);
  for (auto* setting : {&cfg.enable, &cfg.infiniband}) {
    *setting = 0;
    put(cfg_i, cfg);
    put(peer_i, credit_update_t{.vl = 2, .valid = 1});
    tick();
    EXPECT_FALSE(owed_o || urgent_o);
    EXPECT_EQ(wake_o, never);

    *setting = 1;
    put(cfg_i, cfg);
    peer_i = 0;
    tick();
    EXPECT_TRUE(owed_o && initialising_o);
  }
}

struct RandomPauseSender : testing::Test, Bench<Vpause_sender> {};

TEST_F(RandomPauseSender, OwesAFrameForEveryChangeAndToRefreshAPause) {
  Dice dice;
  now_i = bit(55) - 2000;
  for (int round = 0; round < 60; ++round) {
    reset();
    refresh_cycles_i = dice.pick({1, 7, 20, ones(32)});
    u64 peer_paused = 0, refresh_at = 0;
    for (int i = 0; i < 100; ++i) {
      if (dice.chance(8)) xoff_i = dice.pick({0, xoff_i ^ bit(dice.below(8)), dice.bits(8)});
      eval();
      ASSERT_EQ(owed_o, xoff_i != peer_paused || (peer_paused != 0 && now_i > refresh_at));
      ASSERT_EQ(lanes_o, xoff_i | peer_paused);
      ASSERT_EQ(wake_o, peer_paused != 0 ? refresh_at : never);
      sent_i = owed_o && dice.chance(40);
      if (sent_i) {
        peer_paused = xoff_i;
        refresh_at = now_i + refresh_cycles_i;
      }
      tick();
    }
  }
}

struct PauseReceiver : testing::Test, Bench<Vpause_receiver> {
  static constexpr u64 most_late_cycles = 16, one_cycle = 65536;

  PauseReceiver() {
    configure(0xFF, one_cycle);
    reset();
  }

  void configure(u64 lossless, u64 quantum_cycles) {
    put(cfg_i, link_cfg_t{.lossless = lossless, .quantum_cycles = quantum_cycles});
  }

  void load(const PauseRequest& request) {
    Frame frame;
    encode(request, frame);
    std::copy_n(frame.bytes.begin(), 34, bytes_of(data_i).begin());
  }

  void receive() {
    frame_i = 1;
    tick();
    frame_i = 0;
  }
};
using RandomPauseReceiver = PauseReceiver;

TEST_F(PauseReceiver, IgnoresAFrameOfAnotherTypeOrOpcode) {
  for (u64 wrong = 0; wrong < 32; ++wrong) {
    load({.priorities = 1, .quanta = {100}});
    bytes_of(data_i)[12 + wrong / 8] ^= bit(wrong % 8);
    receive();
    ASSERT_EQ(received_o, 0);
    tick();
    ASSERT_EQ(paused_o, 0);
  }
}

TEST_F(PauseReceiver, RoundsQuantaUpToWholeCyclesOverTheWholeRange) {
  struct Case {
    std::uint16_t quanta;
    u64 quantum_cycles;
  };
  for (const auto [quanta, quantum_cycles] : {Case{1, 80 * one_cycle},
                                              {1, 80 * one_cycle + 1},
                                              {0x100, one_cycle / 2},
                                              {0xFFFF, ones(30)}}) {
    configure(0xFF, quantum_cycles);
    load({.priorities = 0b10, .quanta = {0, quanta}});
    receive();
    tick();
    // A timer starts at its lane's turn, and runs for whole rounds of eight cycles.
    while (now_i % 8 != 1) tick();
    const u64 end = now_i + 8 * divide_up(quanta * quantum_cycles, 8 * one_cycle);
    tick(30);
    ASSERT_EQ(wake_o, end);
    ASSERT_EQ(paused_o, 0b10);
    now_i = end;
    tick();
    ASSERT_EQ(paused_o, 0);
  }
}

TEST_F(RandomPauseReceiver, PausesEachLosslessPriorityForItsLatestTime) {
  Dice dice;
  for (int round = 0; round < 10; ++round) {
    const u64 lossless = dice.bits(8) | dice.bits(8),
              quantum = dice.between(one_cycle / 4, 2 * one_cycle);
    configure(lossless, quantum);
    reset();
    // A lane must be paused before `end`, and must not be from `latest`.
    std::array<u64, 8> end{}, latest{};
    for (int i = 0; i < 1000; ++i) {
      PauseRequest request{.priorities = static_cast<std::uint8_t>(dice.bits(8))};
      for (auto& quanta : request.quanta)
        quanta = dice.pick({0, 1, 0x100, dice.bits(6), dice.bits(6)});
      load(request);
      frame_i = i < 999 && dice.chance(round < 8 ? 2 : 30);
      tick();
      u64 received = 0;
      for (u64 lane = 0; lane < 8; ++lane) {
        ASSERT_TRUE(has(paused_o, lane) ? cycle() < latest[lane] : cycle() >= end[lane]) << lane;
        if (!frame_i || !has(request.priorities, lane)) continue;
        if (request.quanta[lane] != 0) received |= bit(lane);
        const u64 cycles =
            has(lossless, lane) ? divide_up(request.quanta[lane] * quantum, one_cycle) : 0;
        end[lane] = cycle() + 1 + cycles;
        latest[lane] = end[lane] + (cycles != 0 ? most_late_cycles : 0);
      }
      ASSERT_EQ(received_o, received);
    }
  }
}

}  // namespace
}  // namespace weir::test
