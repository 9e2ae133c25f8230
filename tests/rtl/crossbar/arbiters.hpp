// The two rules for an output's next lane, as docs/switch.md gives them.
#pragma once

#include <algorithm>
#include <bit>
#include <optional>

#include "bench.hpp"
#include "weir/wire/flow_control.hpp"

namespace weir::test {

/// Strict priorities, and then deficit round robin in its surplus form.
class EtsRule {
 public:
  explicit EtsRule(const scheduler_cfg_t& cfg) : cfg_(cfg) {}

  std::optional<u64> choose(u64 eligible) const {
    if (eligible == 0) return std::nullopt;
    if ((eligible & cfg_.strict) != 0) return std::bit_width(eligible & cfg_.strict) - 1;
    return has(eligible, turn_) && credit_[turn_] > 0 ? turn_ : next_in_ring(eligible, turn_, 8);
  }

  /// The bytes that `lane` has if it sends next. What it left unused in an earlier turn is gone.
  std::int64_t allowance(u64 lane) const {
    if (lane == turn_ && credit_[lane] > 0) return credit_[lane];
    return std::min<std::int64_t>(credit_[lane], 0) + cfg_.quantum_bytes[lane];
  }

  void send(u64 lane, u64 length) {
    if (has(cfg_.strict, lane)) return;
    credit_[lane] = allowance(lane) - length;
    turn_ = lane;
  }

 private:
  scheduler_cfg_t cfg_;
  std::array<std::int64_t, 8> credit_{};
  u64 turn_ = 0;
};

/// InfiniBand's two weighted tables and its limit of high priority.
class VlRule {
 public:
  struct Choice {
    bool high = false;
    u64 entry = 0, vl = 0;
  };

  explicit VlRule(const scheduler_cfg_t& cfg)
      : tables_{{{cfg.vl_low}, {cfg.vl_high}}}, limit_(cfg.high_limit) {}

  std::optional<Choice> choose(u64 eligible) const {
    const bool low_first = limit_ != 255 && high_bytes_ > 0 && high_bytes_ >= 4096 * limit_;
    for (const bool high : {!low_first, low_first}) {
      const Table& table = tables_[high];
      for (u64 step = 0; step < 16; ++step) {
        const u64 entry = (table.entry + (table.blocks > 0 ? 0 : 1) + step) % 16;
        const auto [vl, weight] = table.entries[entry];
        if (weight != 0 && has(eligible, vl)) return Choice{high, entry, vl};
      }
    }
    return std::nullopt;
  }

  void send(const Choice& choice, u64 length) {
    high_bytes_ = choice.high ? high_bytes_ + length : 0;
    Table& table = tables_[choice.high];
    if (table.entry != choice.entry || table.blocks <= 0)
      table.blocks = table.entries[choice.entry].blocks;
    table.entry = choice.entry;
    table.blocks -= credit_blocks(length);
  }

 private:
  struct Table {
    vl_table_t entries;
    u64 entry = 15;
    std::int64_t blocks = 0;
  };

  std::array<Table, 2> tables_;
  u64 limit_, high_bytes_ = 0;
};

/// Settings whose turns last a few packets of up to `longest` bytes.
inline scheduler_cfg_t any_weights(Dice& dice, u64 longest) {
  scheduler_cfg_t cfg{.strict = dice.chance(50) ? dice.bits(8) & dice.bits(8) : 0,
                      .high_limit = dice.pick({0, 1, 2, 255})};
  for (auto& quantum : cfg.quantum_bytes) quantum = dice.between(longest, 3 * longest);
  for (vl_table_t* table : {&cfg.vl_high, &cfg.vl_low}) {
    const u64 used = dice.pick({20, 90});
    for (vl_entry_t& entry : *table)
      entry = {dice.bits(3), dice.chance(used) ? dice.between(1, longest / 18) : 0};
  }
  return cfg;
}

}  // namespace weir::test
