#include "weir/fabric/placement.hpp"

#include <gmock/gmock.h>

#include "weir/scenario/scenario_file.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;

/// 32 hosts, 8 leaves and 4 spines.
Plan plan_to_place(std::vector<std::string> overrides = {}) {
  return make_plan(
      parse_scenario("[fabric]\ntopology = 'leaf-spine'\nhosts = 32\nleaves = 8\n"
                     "spines = 4\n[[traffic]]\npattern = 'permutation'\nsize = '2KB'\n",
                     {.overrides = std::move(overrides)}),
      [](const std::string&) {});
}

std::string ranks_by_switch(const Plan& plan, const Placement& placement) {
  std::string digits;
  for (std::uint32_t node = 0; node < plan.switches.size(); ++node) {
    digits += std::to_string(placement.rank_of(SwitchId{node}));
  }
  return digits;
}

TEST(Placing, EachTierIsCutIntoRunsAndRank0GetsNoMoreThanItsShare) {
  const Plan plan = plan_to_place({"fabric.uplink_delay=300ns"});
  EXPECT_EQ(ranks_by_switch(plan, {plan, 1, {}}), "000000000000");
  EXPECT_THAT(ranks_by_switch(plan, {plan, 2, {}}), testing::MatchesRegex("000[01]1111"
                                                                          "0[01]11"));
  EXPECT_EQ(Placement(plan, 1, {}).look_ahead(), never);
  EXPECT_EQ(Placement(plan, 2, {}).look_ahead(), 300ns);
}

TEST(Placing, APlanMakesOnlyOneModel) {
  const Plan plan = plan_to_place();
  EXPECT_EQ(std::ranges::count_if(plan.switches, [](const auto& own) { return !!own.model; }), 1);
}

TEST(Placing, FaultsWavesAndLinksWithoutDelayStayOnRank0) {
  const Plan plan = plan_to_place(
      {"fault.0.kind=lost-packet", "fault.0.link=leaf7-spine3", "fabric.links.host20.delay=0ns"});
  const Placement placement{plan, 2, SwitchId{6}};
  for (const std::uint32_t node : {5, 6, 7, 8 + 3}) EXPECT_EQ(placement.rank_of(SwitchId{node}), 0);
  EXPECT_GE(std::ranges::count(ranks_by_switch(plan, placement), '1'), 12 / 2);
  EXPECT_EQ(placement.look_ahead(), 1us);
  EXPECT_EQ(placement.warning(), std::nullopt);
}

TEST(Placing, AFabricThatCannotBeSplitSaysWhy) {
  const Plan plan = plan_to_place({"fabric.delay=0ns"});
  const Placement placement{plan, 2, {}};
  EXPECT_EQ(ranks_by_switch(plan, placement), "000000000000");
  EXPECT_THAT(placement.warning(), testing::Optional(testing::HasSubstr("12 of 12")));
}

}  // namespace
}  // namespace weir
