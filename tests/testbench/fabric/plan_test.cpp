#include "weir/fabric/plan.hpp"

#include <gmock/gmock.h>

#include "weir/fabric/buffer_plan.hpp"
#include "weir/link/headroom.hpp"
#include "weir/scenario/scenario_file.hpp"
#include "weir/wire/input_error.hpp"

namespace weir {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;
using Words = std::vector<std::string>;

class Planning : public testing::Test {
 protected:
  Plan plan(Words overrides) {
    warnings.clear();
    return make_plan(parse_scenario("[[traffic]]\npattern = 'incast'\ndst = 0\nsize = '2KB'\n",
                                    {.overrides = std::move(overrides)}),
                     [&](const std::string& text) { warnings.push_back(text); });
  }

  Words warnings;
};

TEST_F(Planning, TheSmallestPresetThatFitsIsChosen) {
  EXPECT_EQ(plan({"fabric.hosts=2"}).hardware().ports, 8U);
  EXPECT_EQ(plan({"fabric.hosts=8"}).hardware().ports, 8U);
  EXPECT_EQ(plan({"fabric.hosts=9"}).hardware().ports, 16U);
}

TEST_F(Planning, APatternHasALargestNumberOfQueuePairs) {
  const Words mesh{"fabric.hosts=17", "traffic.0.pattern=uniform", "traffic.0.qps=65536"};
  EXPECT_THAT(
      [&] { plan(mesh); },
      ThrowsMessage<InputError>(HasSubstr(std::to_string(17 * 16 * 65536) + " queue pairs")));
}

TEST_F(Planning, AVlOfWideCellsNeedsACellForEachBlockOfAFrame) {
  const auto with_cells = [](std::uint64_t cells) {
    // 4096 bytes and the VCRC are 65 blocks.
    return plan_buffer({}, {.buffer{128 * cells}, .max_frame{4096}, .lanes = 1, .lossless = 1},
                       {.type = LinkType::infiniband, .beat{128}}, {});
  };
  EXPECT_EQ(with_cells(65).lanes[0].limit, Bytes{128 * 65});
  EXPECT_THROW(with_cells(64), InputError);
}

TEST_F(Planning, TheClockFollowsTheFastestLink) {
  // 512 bits at 1.25 x 400 Gb/s.
  EXPECT_EQ(plan({"fabric.links.host5.rate=400G"}).switches[0].switch_settings.clock_period,
            Time{1024});
}

TEST_F(Planning, OnlyClassesInUseShareTheBufferAndXoffIsAShareLessItsHeadroom) {
  const Plan made =
      plan({"switch.buffer=512KiB", "traffic.1.pattern=permutation", "traffic.1.size=1",
            "traffic.1.priority=5", "fabric.links.host1.delay=100ns"});
  for (const std::size_t port : {0, 1}) {
    const auto& lanes = made.switches[0].switch_settings.ports[port].lanes;
    EXPECT_EQ(lanes[5].headroom,
              required_headroom(made.links[port], made.switches[0].switch_settings.max_frame));
    EXPECT_EQ(lanes[5].limit + lanes[5].headroom, Bytes{256 * 1024});
    EXPECT_EQ(lanes[3].limit, lanes[5].limit);
    EXPECT_EQ(lanes[4].limit, Bytes{});
  }
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Planning, AnUnsafeSettingIsWarnedOfOnce) {
  const std::vector<std::pair<Words, std::string>> cases{
      {{"switch.pfc.headroom=2KiB"}, "switch.pfc.headroom is 2 KiB"},
      {{"switch.buffer=32KiB"}, "of headroom"},
      {{"switch.buffer=128KiB", "switch.pfc.xoff=100KiB"}, "add up to"},
      {{"switch.pfc.priorities=[4]"}, "priority 3 has traffic"},
      {{"switch.ecn.kmin=10kB"}, "without switch.ecn.enabled"},
      {{"switch.pfc.enabled=false", "switch.pfc.xoff=10kB"}, "without switch.pfc.enabled"},
      {{"switch.pfc.watchdog.detect=1ms"}, "without switch.pfc.watchdog.enabled"},
      {{"switch.trim.size=64"}, "without switch.trim.enabled"},
      {{"expect.max_drops=5"}, "without expect.lossless = false"},
      {{"switch.pfc.quanta=10"}, "before it is refreshed"},
      {{"nic.receive_rate=10G", "nic.receive_buffer=8KiB"}, "nic.receive_buffer"},
      {{"fabric.link=infiniband", "switch.ecn.pmax=0.5"}, "no effect"},
      {{"fabric.link=infiniband", "switch.vl_arbitration.low=[[0,1]]"}, "VL 3 has traffic"}};
  for (const auto& [overrides, text] : cases) {
    plan(overrides);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr(text)));
  }
}

TEST_F(Planning, WhatCannotWorkIsRefusedByName) {
  const std::vector<std::pair<Words, std::string>> cases{
      {{"traffic.0.dst=8"}, "dst is 8, but the hosts are 0 to 7"},
      {{"traffic.0.priority=9"}, "Ethernet has 0 to 7"},
      {{"traffic.0.transport=ud", "traffic.0.op=send"}, "does not fit fabric.mtu"},
      {{"switch.hardware.ports=4"}, "too few for 8 hosts"},
      {{"fabric.links.host8.rate=10G"}, "the links are host0 to host7"},
      {{"switch.buffer=2MiB"}, "the hardware has 1MiB"},
      {{"switch.buffer=1KB"}, "less than one frame"},
      {{"switch.pfc.headroom=1MiB"}, "no room below XOFF"},
      {{"switch.pfc.xon=1MiB"}, "above XOFF"},
      {{"nic.receive_buffer=1KB"}, "too little for a frame"}};
  for (const auto& each : cases) {
    EXPECT_THAT([&] { plan(each.first); }, ThrowsMessage<InputError>(HasSubstr(each.second)));
    EXPECT_THAT(warnings, IsEmpty());
  }
}

}  // namespace
}  // namespace weir
