#include <fmt/core.h>
#include <gmock/gmock.h>

#include "refusal.hpp"
#include "scratch_folder.hpp"
#include "weir/peers/topology_file.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

class TopologyFiles : public InScratchFolder {
 protected:
  static TopologyFile load(std::string_view text) {
    write("t", text);
    return read_topology_file("t");
  }
  static std::string refusal(std::string_view text) {
    return refusal_of([&] { load(text); });
  }
  /// A host's cable as the name of its switch.
  static std::vector<std::string> cables(const Topology& topology) {
    std::vector<std::string> names;
    for (const Cable& cable : topology.cables) {
      names.push_back(cable.lower ? cable.name : topology[cable.upper.node].name);
    }
    return names;
  }
};

TEST_F(TopologyFiles, HpccCountsDecideAndHostsKeepTheirOrder) {
  const auto [topology, link, warnings] = load(
      "\xEF\xBB\xBF"
      "6 3 5\r\n0 1\r\n3\r\n\r\n3 5 25Gbps 0.001ms 0.01\r\n2  1\t100Gbps 500ns 0\r\n"
      "4 3 100Gbps 1us 0\r\n0 1 400Gbps 2us 0\r\n0 3 400Gbps 2us 0\r\n0 9 1Gbps 1us 0\r\nProse.");
  EXPECT_EQ(link, LinkType::roce);
  EXPECT_THAT(warnings,
              ElementsAre("t declares 5 links, so as in HPCC it is read without its last 1 row"));
  EXPECT_THAT(topology.file_numbers, ElementsAre(2, 4, 5));
  EXPECT_THAT(cables(topology),
              ElementsAre("switch1", "switch3", "switch3", "switch1-switch0", "switch3-switch0"));
  EXPECT_EQ(topology.cables[0].delay, Time{500ns});
  EXPECT_EQ(topology.cables[2].delay, Time{1us});
  EXPECT_EQ(topology.cables[2].rate, gbps(25));
  EXPECT_EQ(topology.cables[2].error_rate, 0.01);
  EXPECT_EQ(topology.cables[4].rate, gbps(400));
}

TEST_F(TopologyFiles, HostsNumberedFromZeroNeedNoMap) {
  EXPECT_THAT(load("3 1 2\n2\n0 2 1Gbps 1us 0\n1 2 1Gbps 1us 0\n").topology.file_numbers,
              ElementsAre());
}

TEST_F(TopologyFiles, LineEndsLetterCaseAndSpellingsOfUnitsChangeNothing) {
  for (const char* text : {"2 1 1\r1\r0 1 100 Gb/s 1 \u00B5s 0", "2 1 1\n1\n0 1 100G 1US 0",
                           "\uFEFFSWITCH 2 \"switch1\"\r\n\r\n[1] \"a\" # 4Xedr\r\nca 1 \"a\""}) {
    const auto [topology, link, warnings] = load(text);
    EXPECT_THAT(cables(topology), ElementsAre("switch1")) << text;
    EXPECT_THAT(warnings, ElementsAre()) << text;
    EXPECT_EQ(topology.cables[0].rate, gbps(100)) << text;
    EXPECT_EQ(topology.cables[0].delay,
              link == LinkType::roce ? std::optional<Time>{1us} : std::nullopt);
  }
}

TEST_F(TopologyFiles, HostsSwitchesAndPortsHaveALargestNumber) {
  const auto wired = [](unsigned hosts, unsigned switches) {
    std::string text = fmt::format("{} {} {}\n", hosts + switches, switches, hosts);
    for (unsigned node = 0; node < switches; ++node) text += fmt::format("{}\n", node);
    for (unsigned host = 0; host < hosts; ++host) {
      text += fmt::format("{} {} 1G 1us 0\n", switches + host, host % switches);
    }
    return refusal(text);
  };
  EXPECT_EQ(wired(128, 1), "accepted");
  EXPECT_EQ(wired(129, 1), "t: switch0 has 129 ports, and a switch has at most 128");
  EXPECT_EQ(wired(49152, 400), "t: it has 49152 hosts, and a fabric has at most 49151");
  EXPECT_THAT(wired(1, 16385), HasSubstr("switches is 16385, and can be at most 16384"));
  std::string records;
  for (unsigned node = 0; node < 16385; ++node) records += fmt::format("Switch 1 \"{}\"\n", node);
  EXPECT_EQ(refusal(records), "t:16385: a topology has at most 16384 switches");
}

TEST_F(TopologyFiles, HpccMistakesAreNamed) {
  const std::string link = " 1Gbps 1us 0\n";
  EXPECT_EQ(refusal("3 1 2\n2\n0 2" + link), "t: it declares 2 links and holds 1");
  EXPECT_THAT(refusal("3 1 1\n2\n0 3" + link), HasSubstr("t:3: there is no node 3"));
  EXPECT_THAT(refusal("3 1 1\n2\n0 1" + link), HasSubstr("both hosts"));
  EXPECT_THAT(refusal("3 2 1\n2\n0 2" + link), HasSubstr("switches is 2, but the file lists 1"));
  EXPECT_THAT(refusal("3 2 2\n1 2\n0 1" + link + "0 2" + link),
              HasSubstr("t:4: node 0 is a host with a second link"));
  EXPECT_THAT(refusal("3 1 1\n2\n0 2 100 1us 0"), HasSubstr("t:3: cannot read \"100\" as a rate"));
  EXPECT_THAT(refusal("Nodes 4\n"), HasSubstr("it is not a topology"));
  EXPECT_EQ(refusal("\n"), "t: it is empty");
}

TEST_F(TopologyFiles, IbnetdiscoverFillsLeavesInOrderWithoutAggregationNodes) {
  const auto [topology, link, warnings] = load(R"(# Topology file
switchguid=0xa(a)
Switch	9 "S-a"		# "MF0;leaf-10:MQM8700/U1" enhanced port 0 lid 1 lmc 0
[1]	"H-1"[2](12) 		# "box 4xSDR" lid 4 2xHDR
[7]	"S-c"[1]		# "Quantum" lid 3 4xHDR
[8]	"S-c"[2]		# "Quantum" lid 3 4xHDR
[9]	"H-9"[1](91) 		# "Mellanox Technologies Aggregation Node" lid 9 4xHDR

Switch	8 "S-c"		# "Quantum" base port 0 lid 3 lmc 0
[3]	"S-b"[8]		# "x" lid 2 4xFDR10

Switch	8 "S-d"		# "Quantum" base port 0 lid 6 lmc 0

Switch	8 "S-b"		# "MF0;leaf-2:MQM8700/U1" enhanced port 0 lid 2 lmc 0

Ca	2 "H-1"		# "box"
[1](11) 	"S-b"[1]		# lid 5 lmc 0 "x" lid 2 4xEDR
[2](12) 	"S-a"[1]		# lid 4 lmc 0 "x" lid 1 2xHDR

Ca	1 "H-9"		# "Mellanox Technologies Aggregation Node"
)");
  EXPECT_EQ(link, LinkType::infiniband);
  EXPECT_THAT(cables(topology),
              ElementsAre("leaf_2", "leaf_10", "leaf_2-s_c", "leaf_10-s_c", "leaf_10-s_c-1"));
  std::vector<std::optional<Rate>> rates;
  for (const Cable& cable : topology.cables) rates.push_back(cable.rate);
  EXPECT_THAT(rates, ElementsAre(gbps(100), gbps(100), gbps(40), gbps(200), gbps(200)));
}

TEST_F(TopologyFiles, IbsimLeavesRatesToTheScenario) {
  const Topology topology =
      load("Hca 1 \"a\"\nHca 1 \"b\"\n\nSwitch 4 \"host0\"\n[1] \"a\"\n[4] \"b\" [1]\n").topology;
  EXPECT_THAT(cables(topology), ElementsAre("switch_host0", "switch_host0"));
  EXPECT_EQ(topology.cables[0].rate, std::nullopt);
}

TEST_F(TopologyFiles, InfinibandMistakesAreNamed) {
  const std::string start = "Switch 4 \"s\"\n[1] \"a\"[1]\n";
  EXPECT_THAT(refusal(start), HasSubstr("t:2: the cable leads to port 1 of \"a\", which has no"));
  EXPECT_THAT(refusal(start + "[2] \"a\"[1]\nHca 1 \"a\""), HasSubstr("t:3: the cable leads"));
  EXPECT_THAT(refusal(start + "[5] \"b\"[1]"), HasSubstr("the port is 5, and can be at most 4"));
  EXPECT_THAT(refusal(start + "include \"more\""), HasSubstr("ibsim's include is not read"));
}

}  // namespace
}  // namespace weir
