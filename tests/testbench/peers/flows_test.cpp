#include <gmock/gmock.h>

#include "refusal.hpp"
#include "scratch_folder.hpp"
#include "weir/peers/flow_file.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

class FlowFiles : public InScratchFolder {
 protected:
  static FlowFile load(std::string_view text, FlowFileSettings settings = {}) {
    write(settings.file = "f", text);
    return read_flow_file(settings);
  }
  static std::string refusal(std::string_view text) {
    return refusal_of([&] { load(text); });
  }
  static SizeCdf sizes(std::string_view text) {
    write("f", text);
    return read_size_cdf("f");
  }
};

TEST_F(FlowFiles, HpccCountDecides) {
  const FlowFile file =
      load("2 \r\n5 1 3 200 4000 2.000000001\r\n2 1 4 100 1e6 2\r\n9 1 3 100 1 2\r\n\r\nProse\r\n");
  ASSERT_EQ(file.list.flows.size(), 2U);
  const ListedFlow& first = file.list.flows[0];
  EXPECT_EQ(std::tuple(first.source, first.destination, first.port, first.size, first.start),
            std::tuple(HostId{5}, HostId{1}, 200, Bytes{4000}, 2s + 1ns));
  EXPECT_EQ(file.list.flows[1].size, Bytes{1'000'000});
  EXPECT_EQ(file.list.flows[1].priority, Priority{4});
  EXPECT_EQ(file.nodes, 6U);
  EXPECT_THAT(file.warnings, ElementsAre(HasSubstr("without its last 1 row")));
}

TEST_F(FlowFiles, ConWeaveHasNoPortAndKeysApplyToEveryFlow) {
  const ListedFlow flow =
      load("1\n0 1 3 4000 2.5\n", {.start = 1ms, .priority = Priority{5}}).list.flows.at(0);
  EXPECT_EQ(std::tuple(flow.size, flow.start, flow.priority, flow.port),
            std::tuple(Bytes{4000}, 2501ms, Priority{5}, 100));
}

TEST_F(FlowFiles, LineEndsLetterCaseAndUnitsChangeNothing) {
  for (const char* text :
       {"1\n0 1 3 100 4000 0.002\n", "\uFEFF1\r\r0 1 3 100 4 kB 2 ms\r",
        "\uFEFFNODES 2\r\n\r\nconnections 1\r\n0->1 Size 4kB START 2000 \u00B5s"}) {
    const ListedFlow flow = load(text).list.flows.at(0);
    EXPECT_EQ(std::tuple(flow.destination, flow.size, flow.start),
              std::tuple(HostId{1}, Bytes{4000}, 2ms))
        << text;
  }
}

TEST_F(FlowFiles, TooManyAreRefusedByTheirCount) {
  EXPECT_THAT(refusal("16777217\n"), HasSubstr("f:1: the count of flows is 16777217, and can be"));
  EXPECT_THAT(refusal("Connections 16777217\n"), HasSubstr("can be at most 16777216"));
}

TEST_F(FlowFiles, HpccMistakesAreNamed) {
  EXPECT_THAT(refusal("2\n0 1 3 100 9 2\n"), HasSubstr("it declares 2 flows and holds 1"));
  EXPECT_THAT(refusal("1\n0,1,3,100,9,2\n"), HasSubstr("numbers with spaces between them"));
  EXPECT_THAT(refusal("1\n0 1 3 100 10.000 2\n"), HasSubstr("thousands or decimals"));
  EXPECT_THAT(refusal("2\n0 1 3 100 9 2\n0 1 3 9 2\n"), HasSubstr("f:3: expected src dst"));
  EXPECT_THAT(refusal("1\n0 1 3 100 3e9 2\n"), HasSubstr("can be at most 2147483648"));
  EXPECT_THAT(refusal("1\n0 1 3 100 9 2,5\n"), HasSubstr("the start is \"2,5\""));
  EXPECT_THAT(refusal("3 1 2\n"), HasSubstr("it is not a list of flows"));
  EXPECT_EQ(refusal("0\n"), "f: it declares no flow");
}

TEST_F(FlowFiles, OnlyHpccNodesAreMappedThroughTheTopology) {
  const auto placed = [](std::string_view text, const std::vector<std::uint32_t>& numbers) {
    FlowFile file = load(text);
    place_flows(file, "f", 3, numbers);
    return std::pair{index(file.list.flows[0].source), index(file.list.flows[0].destination)};
  };
  const std::string hpcc = "1\n7 1 3 100 9 2\n";
  EXPECT_THAT(placed(hpcc, {1, 2, 7}), testing::Pair(2, 0));
  EXPECT_THAT(placed("Nodes 8\nConnections 1\n2->1 start 0 size 9", {1, 2, 7}),
              testing::Pair(2, 1));
  EXPECT_THAT(refusal_of([&] { placed(hpcc, {0, 2, 7}); }), HasSubstr("f:2: node 1 is not a host"));
  EXPECT_THAT(refusal_of([&] { placed(hpcc, {}); }), HasSubstr("f:2: there is no host 7"));
}

TEST_F(FlowFiles, MatrixHasTriggersOfThreeKindsInAnyOrder) {
  const FlowFile file = load(R"(# A comment
Nodes 9
Connections 4
Triggers 3
trigger id 30 multishot
0->1 size 10 start 0 id 1 send_done_trigger 10 recv_done_trigger 20
1->2 id 2 trigger 10 size 20 send_done_trigger 20 prio 4
2->3 id 3 trigger 20 size 30 recv_done_trigger 30
3->0 id 4 trigger 30 size 40
trigger oneshot id 10
trigger id 20 barrier count 2
)");
  const auto& [flows, triggers] = file.list;
  EXPECT_EQ(file.nodes, 9U);
  EXPECT_EQ(triggers.at(*flows[0].on_sent).fires_at, 1U);
  EXPECT_EQ(triggers.at(*flows[0].on_landed).fires_at, 2U);
  EXPECT_EQ(triggers.at(*flows[3].trigger).fires_at, std::nullopt);
  EXPECT_EQ(flows[1].trigger, flows[0].on_sent);
  EXPECT_EQ(flows[3].size, Bytes{40});
  EXPECT_THAT(file.warnings, ElementsAre(HasSubstr("prio is not used")));
}

TEST_F(FlowFiles, MatrixAsksForItsUnitOnlyIfAStartIsNotZero) {
  const std::string head = "Nodes 2\nConnections 1\n0->1 size 9 start ";
  EXPECT_EQ(refusal(head + "0.0"), "accepted");
  EXPECT_THAT(refusal(head + "1.5"), HasSubstr("f:3: start 1.5 is picoseconds to csg-htsim"));
  EXPECT_EQ(load(head + "1.5", {.start_unit = 1us}).list.flows[0].start, 1500ns);
}

TEST_F(FlowFiles, MatrixMistakesAreNamed) {
  const std::string head = "Nodes 2\nConnections 2\nTriggers 1\n", once = "trigger id 1 oneshot\n",
                    fires = "0->1 start 0 size 9 send_done_trigger 1\n",
                    waits = "1->0 trigger 1 size 9\n";
  EXPECT_EQ(refusal(head + fires + waits + once), "accepted");
  EXPECT_EQ(refusal(head + fires), "f: it declares 2 connections and holds 1");
  EXPECT_EQ(refusal(head + fires + waits), "f: it declares 1 trigger and holds 0");
  EXPECT_EQ(refusal(head + fires + waits + "trigger id 2 oneshot"),
            "f:4: trigger 1 is not defined");
  EXPECT_EQ(refusal(head + fires + waits + "trigger id 1 barrier count 2"),
            "f:5: trigger 1 gets 1 activation, too few to start this flow");
  EXPECT_THAT(refusal(head + fires + fires + once), HasSubstr("f:5: trigger 1 would be activated"));
  EXPECT_THAT(refusal(head + fires + "2->0 start 0 size 9\n" + once), HasSubstr("no node 2"));
  EXPECT_THAT(refusal(head + "0->1 size 9"), HasSubstr("either a start or a trigger"));
  EXPECT_THAT(refusal(head + "0->1 start 0"), HasSubstr("needs a size"));
  EXPECT_THAT(refusal(head + "0->1 start 0 size"), HasSubstr("size has no value"));
}

TEST_F(FlowFiles, SizeDistributionsReadAlikeInEveryForm) {
  for (const char* text :
       {"0 0\n100 0.5\n100 0.5\n300 1\n", "0   0\r\n100\t50\r\n3e2 100.0\r\n\r\n",
        "\uFEFF0 0\r100 B 50\r0.3kB 100", "0\u00A01 0\n100 1 0.5\n300 1 1"}) {
    EXPECT_DOUBLE_EQ(sizes(text).mean(), 0.5 * 50 + 0.5 * 200) << text;
  }
  EXPECT_EQ(refusal_of([] { sizes("0 0\n9 97\n"); }),
            "f:2: the last share is 97, and must be 1 or 100");
  EXPECT_THAT(refusal_of([] { sizes("5 0.6\n9 0.4\n"); }), HasSubstr("f:2: in a cumulative"));
  EXPECT_THAT(refusal_of([] { sizes("0 0\n9 1 1\n"); }), HasSubstr("f:2: expected a size"));
}

}  // namespace
}  // namespace weir
