// A gated model beside Verilator's own code for the same module.
#include <gmock/gmock.h>

#include <random>

#include "Vearly_gated.h"
#include "Vedges_gated.h"
#include "Vlate_gated.h"
#include "Vrandom_gated.h"
#include "weir/verilated/rtl_messages.hpp"

namespace weir {
namespace {

template <typename Wide>
std::vector<std::uint32_t> words_of(const Wide& wide) {
  return {std::begin(wide.m_storage), std::end(wide.m_storage)};
}

struct Context : VerilatedContext {
  Context() {
    threads(1);
    fatalOnError(false);
  }
};

template <typename Plain, typename Gated>
class Pair {
 public:
  /// Changes each input with a chance of one in `odds`, so that blocks fall asleep in between.
  void stir(unsigned odds) {
    const auto stir = [&](auto& plain, auto& gated, std::uint32_t mask) {
      if (random_() % odds == 0) gated = plain = random_() % 2 == 0 ? 0 : random_() & mask;
    };
    auto& pins = gated_.pins();
    stir(plain_.rx_i, pins.rx_i, 0xFF);
    stir(plain_.access_i, pins.access_i, 0xFF);
    stir(plain_.strobes_i, pins.strobes_i, 0xF);
    for (int i = 0; i < 4; ++i) stir(plain_.lanes_i[i], pins.lanes_i[i], 0xFF);
    for (int i = 0; i < 6; ++i) stir(plain_.wide_i[i], pins.wide_i[i], ~0U);
    plain_.rst_i = pins.rst_i = random_() % 1000 == 0;
  }

  void fall() {
    plain_.clk_i = 0;
    plain_.eval_step();
    gated_.fall();
  }
  void rise() {
    plain_.clk_i = 1;
    plain_.eval_step();
    gated_.rise();
  }

  void reset() {
    plain_.rst_i = gated_.pins().rst_i = 1;
    fall();
    rise();
    plain_.rst_i = gated_.pins().rst_i = 0;
  }

  void expect_the_same(bool answers_early) {
    const auto& pins = gated_.pins();
    reset();
    for (const unsigned odds : {1U, 3U, 10U, 40U, 200U}) {
      for (int cycle = 0; cycle < 5000; ++cycle) {
        stir(odds);
        fall();
        if (answers_early) {
          ASSERT_EQ(pins.answer_o, plain_.answer_o) << odds << " " << cycle;
        }
        rise();
        if (!answers_early) {
          ASSERT_EQ(pins.answer_o, plain_.answer_o) << odds << " " << cycle;
        }
        ASSERT_EQ(words_of(pins.registers_o), words_of(plain_.registers_o)) << odds << " " << cycle;
        ASSERT_EQ(words_of(pins.wide_o), words_of(plain_.wide_o)) << odds << " " << cycle;
        if (random_() % 500 == 0) gated_.reveal();
      }
    }
    EXPECT_FALSE(failed());
  }

  Gated& gated() { return gated_; }
  bool failed() const { return context_.gotError(); }

 private:
  Context context_;
  Plain plain_{&context_, "plain"};
  Gated gated_{context_, "gated"};
  std::mt19937 random_{1};
};

TEST(Gating, ChangesNoOutputInAnyCycle) {
  static_assert(Vlate_gated::gated);
  Pair<Vlate, Vlate_gated>().expect_the_same(false);
}

TEST(Gating, ChangesNoOutputOfARandomDesign) {
  static_assert(Vrandom_gated::gated);
  Pair<Vrandom, Vrandom_gated>().expect_the_same(false);
}

TEST(Gating, GivesEarlyAnswersBeforeTheEdge) {
  static_assert(Vearly_gated::gated);
  Pair<Vearly, Vearly_gated>().expect_the_same(true);
}

TEST(Gating, LeavesAModelWithASecondEdgeToVerilator) {
  static_assert(!Vedges_gated::gated);
  Pair<Vedges, Vedges_gated>().expect_the_same(false);
}

TEST(Gating, AnAssertionFiresInABlockThatHasLongBeenAsleep) {
  Pair<Vlate, Vlate_gated> pair;
  pair.reset();
  for (int cycle = 0; cycle < 100; ++cycle) {
    pair.fall();
    pair.rise();
  }
  ASSERT_FALSE(pair.failed());
  pair.gated().pins().break_i = 1;
  pair.fall();
  pair.rise();
  EXPECT_TRUE(pair.failed());
  EXPECT_THAT(take_rtl_message(), testing::HasSubstr("broken on purpose"));
}

}  // namespace
}  // namespace weir
