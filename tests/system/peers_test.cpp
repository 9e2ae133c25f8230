// Other simulators' files, run through the fabric.
#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>

#include "refusal.hpp"
#include "runs.hpp"
#include "scratch_folder.hpp"
#include "weir/peers/flow_file.hpp"
#include "weir/peers/topology_file.hpp"
#include "weir/results/formats.hpp"
#include "weir/results/output_folder.hpp"

namespace weir::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

class Peers : public InScratchFolder {
 protected:
  /// Hosts 2 and 3 are on switch 0, and 4 is on switch 1, behind a slower link.
  void SetUp() override {
    InScratchFolder::SetUp();
    write("mix/topology.txt",
          "5 2 4\n0 1\n0 2 100Gbps 1us 0\n0 3 100Gbps 1us 0\n1 4 100Gbps 1us 0\n"
          "0 1 25Gbps 0.002ms 0\n");
    write("mix/flow.txt", "3\n2 4 3 100 102400 2\n3 2 3 200 1000 2.001\n3 2 3 100 1000 2.002\n");
  }

  static Scenario config(const std::string& more, std::vector<std::string> overrides = {}) {
    write("mix/config.txt",
          "TOPOLOGY_FILE mix/topology.txt\r\nFLOW_FILE mix/flow.txt\r\n\r\n" + more);
    return load_scenario("mix/config.txt", {.overrides = std::move(overrides)});
  }

  static Result saved(const Scenario& scenario) {
    Result result = passing(scenario);
    OutputFolder{"out", scenario, {}}.save(result);
    return result;
  }
};

TEST_F(Peers, ConfigBecomesTheScenariosKeys) {
  const Scenario scenario = config(
      "PACKET_PAYLOAD_SIZE 1000\nCC_MODE 1\nRP_TIMER 1\nRP_TIMER 900 \nRATE_AI 50Mb/s\n"
      "SIMULATOR_STOP_TIME 2.5\nBUFFER_SIZE 2\nLINK_DOWN 40 1 0\nU_TARGET 0.95\n"
      "KMIN_MAP 2 25000000000 100 100000000000 400\nKMAX_MAP 1 100000000000 1600\n");
  EXPECT_EQ(scenario.fabric.mtu, Bytes{1024});
  EXPECT_EQ(scenario.time_limit, 2500ms);
  EXPECT_EQ(scenario.switches.buffer, Bytes{2048 / 3} * 1024);
  EXPECT_TRUE(scenario.switches.ecn.enabled);
  EXPECT_EQ(scenario.switches.ecn.kmin, Bytes{400'000});
  EXPECT_EQ(scenario.switches.ecn.kmax, Bytes{1'600'000});
  EXPECT_EQ(scenario.faults.at(0).link, "switch0-switch1");
  EXPECT_EQ(scenario.faults.at(0).settings.at, 2s + 40us);
  for (const char* line : {"congestion = \"dcqcn\"", "variant = \"hpcc\"", "timer = \"900us\"",
                           "additive_step = \"0.05Gbps\""}) {
    EXPECT_THAT(scenario_toml(scenario), HasSubstr(line));
  }
  for (const char* warning : {"1000 is not an RDMA MTU", "a setting: U_TARGET", "first host's"}) {
    EXPECT_THAT(scenario.import_warnings, Contains(HasSubstr(warning)));
  }
  EXPECT_EQ(config("LINK_DOWN 1 3 0").faults.at(0).link, "host1");
  EXPECT_EQ(config("ERROR_RATE_PER_LINK 0.01").faults.size(), 4U);
}

TEST_F(Peers, ARunWarnsOfRowsBeyondTheirCounts) {
  write("mix/topology.txt", "4 1 2\n0\n0 2 100G 1us 0\n0 3 100G 1us 0\n0 1 100G 1us 0\n");
  write("mix/flow.txt", "1\n2 3 3 100 1000 0\n3 2 3 100 1000 0\n");
  std::vector<std::string> warnings;
  passing(config(""), {.warn = [&](const std::string& text) { warnings.push_back(text); }});
  EXPECT_THAT(warnings, Contains(HasSubstr("topology.txt declares 2 links, so as in HPCC")));
  EXPECT_THAT(warnings, Contains(HasSubstr("flow.txt declares 1 flow, so as in HPCC")));
}

TEST_F(Peers, AConfigsSizeMayHaveAUnitAndNoSecondNumber) {
  EXPECT_EQ(config("PACKET_PAYLOAD_SIZE 4 KiB").fabric.mtu, Bytes{4096});
  EXPECT_EQ(config("BUFFER_SIZE 300KiB").switches.buffer, Bytes{102'400});
  EXPECT_THAT(refusal_of([] { config("PACKET_PAYLOAD_SIZE 4 096"); }),
              HasSubstr("takes only 1 value"));
}

TEST_F(Peers, ConWeavesKeysAreReadFromWhereItsScriptWritesThem) {
  write("mix/output/1/config.txt",
        "TOPOLOGY_FILE mix/topology.txt\nFLOW_FILE mix/flow.txt\nLB_MODE 6\nENABLE_IRN 1\n"
        "RANDOM_SEED 7\n");
  std::filesystem::current_path("mix/output/1");
  const Scenario scenario = load_scenario("config.txt");
  std::filesystem::current_path("../../..");
  EXPECT_EQ(scenario.fabric.paths.choice, PathChoice::flowlet);
  EXPECT_EQ(scenario.nic.retransmission, Retransmission::selective);
  EXPECT_EQ(scenario.seed, 7U);
  EXPECT_THAT(config("LB_MODE 9").import_warnings, Contains(HasSubstr("weir lacks ConWeave")));
}

TEST_F(Peers, ConfigNamesWhatItCannotRun) {
  EXPECT_THAT(refusal_of([] { config("CC_MODE 7"); }),
              HasSubstr("mix/config.txt:4: CC_MODE 7 is TIMELY"));
  EXPECT_EQ(config("CC_MODE 7", {"nic.congestion=aimd"}).nic.congestion.algorithm, "aimd");
  EXPECT_THAT(refusal_of([] { config("RATE_AI fast"); }), HasSubstr("config.txt:4: RATE_AI: "));
  EXPECT_THAT(refusal_of([] { config("FLOW_FILE gone.txt"); }),
              HasSubstr("gone.txt, which is not"));
  EXPECT_THAT(refusal_of([] { config("KMIN_MAP 2 5 5"); }), HasSubstr("KMIN_MAP needs 5 values"));
  EXPECT_THAT(refusal_of([] { config("LINK_DOWN 1 2 3"); }), HasSubstr("no link joins"));
}

TEST_F(Peers, ConfigRunsWritesFctTxtAndRerunsToTheSameDigest) {
  const Result result = saved(config("CC_MODE 0"));
  std::istringstream rows{read("out/fct.txt")};
  // A packet has 82 bytes around it, the first 16 more, and an ACK is 86; two gaps do not count.
  const double far_ns = 8000 + (102'400 + 100 * 82 + 16 + 86 - 24) * 8 / 25.0;
  const double near_ns = 4000 + (1000 + 82 + 16 + 86 - 24) * 8 / 100.0;
  for (const auto& [start, alone_ns] :
       {std::pair{"0b000201 0b000401 10000 100 102400 2000000000 ", far_ns},
        std::pair{"0b000301 0b000201 10000 200 1000 2001000000 ", near_ns},
        std::pair{"0b000301 0b000201 10001 100 1000 2002000000 ", near_ns}}) {
    std::string row;
    std::getline(rows, row);
    ASSERT_THAT(row, testing::StartsWith(start));
    double fct = 0, standalone = 0;
    std::istringstream{row.substr(std::string_view{start}.size())} >> fct >> standalone;
    EXPECT_NEAR(standalone, alone_ns, 0.5);
    // Each is alone, so only the switches' latency is left.
    EXPECT_GT(fct, standalone);
    EXPECT_LT(fct, 1.05 * standalone);
  }
  EXPECT_EQ(passing(load_scenario("out/scenario.toml")).digest, result.digest);
}

TEST_F(Peers, TheSummaryGivesTheRatesOfTheFilesCables) {
  EXPECT_THAT(summary(passing(config("CC_MODE 0")), {}, "weir"),
              HasSubstr("at 25 Gb/s to 100 Gb/s, "));
}

TEST_F(Peers, SlowdownIsGivenBySize) {
  // Three flows share one link, and a small one has its own.
  write("m.cm",
        "Nodes 6\nConnections 4\n1->0 start 0 size 500000\n2->0 start 0 size 500000\n"
        "3->0 start 0 size 500000\n4->5 start 0 size 1000\n");
  const Result result = saved(scenario_of("traffic.0.pattern=file traffic.0.file=m.cm"));
  EXPECT_EQ(result.scenario.fabric.hosts, 6U);
  const auto sizes = nlohmann::json::parse(read("out/result.json")).at("slowdown");
  ASSERT_EQ(sizes.size(), 2U);
  EXPECT_EQ(sizes[0].at("max_bytes"), 1000);
  EXPECT_NEAR(sizes[0].at("max"), 1.02, 0.02);
  EXPECT_EQ(sizes[1].at("messages"), 3);
  const double wire_us = 500'000 * 1106.0 / 1024 * 8 / 100e3;
  EXPECT_NEAR(sizes[1].at("p50"), (3 * wire_us + 4) / (wire_us + 4), 0.02);
  EXPECT_THAT(read("out/flows.csv"),
              HasSubstr(fmt::format(",{:.4f}\n", sizes[0].at("max").get<double>())));

  saved(scenario_of("traffic.0.size=1"));
  EXPECT_FALSE(std::filesystem::exists("out/fct.txt"));
  saved(scenario_of("traffic.0.size=1 run.slowdown=true"));
  EXPECT_TRUE(std::filesystem::exists("out/fct.txt"));
}

TEST_F(Peers, PoissonFindsItsDistributionBesideTheScenarioAndReruns) {
  write("mix/sizes.txt", "0 0\n4000 100\n");
  write("mix/p.toml",
        "[[traffic]]\npattern = 'poisson'\ncdf = 'sizes.txt'\nload = 0.4\ncount = 20");
  const Result result = saved(load_scenario("mix/p.toml"));
  EXPECT_EQ(totals(result).messages, 8U * 20);
  EXPECT_EQ(passing(load_scenario("out/scenario.toml")).digest, result.digest);
  const Result fixed = passing(load_scenario("mix/p.toml", {.overrides = {"traffic.0.size=64"}}));
  EXPECT_EQ(totals(fixed).bytes, Bytes{64} * 160);
  EXPECT_THAT(refusal_of([] { scenario_of("traffic.0.pattern=poisson traffic.0.size=1"); }),
              HasSubstr("traffic.0.load is missing"));
  const Scenario endless = scenario_of(
      "traffic.0.pattern=poisson traffic.0.size=100 traffic.0.load=1 traffic.0.duration=16s");
  EXPECT_THAT(refusal_of([&] { simulate(endless); }), HasSubstr("2e+09 messages a host"));
}

std::string topology_of(const std::filesystem::path& path) {
  const Topology topology = read_topology(path);
  return fmt::format("{} switches, {} hosts", topology.switches.size(), topology.hosts);
}
std::string flows_of(const std::filesystem::path& path) {
  const FlowList list = read_flow_file({path}).list;
  return fmt::format("{} flows, {} triggers", list.flows.size(), list.triggers.size());
}
std::string sizes_of(const std::filesystem::path& path) {
  return fmt::format("mean {:.0f}", read_size_cdf(path).mean());
}
std::string config_of(const std::filesystem::path& path) {
  return load_scenario(path).nic.congestion.algorithm;
}

TEST(PeerInputs, EachLoadsOrIsRefusedWithItsCause) {
  const char* data = std::getenv("WEIR_TEST_DATA");
  if (data == nullptr) GTEST_SKIP() << "WEIR_TEST_DATA is not set";
  using Reader = std::string (*)(const std::filesystem::path&);
  // The counts are those that the files declare, and the means those of their straight pieces.
  std::map<std::string, std::pair<Reader, std::string>> expected{
      {"dcqcn.config.txt", {config_of, "dcqcn"}},
      {"config.txt", {config_of, "CC_MODE 3 is HPCC"}},
      {"incast_10MB.flow.txt", {flows_of, "7 flows, 0"}},
      {"incast_1MB.flow.txt", {flows_of, "7 flows, 0"}},
      {"permutation32.flow.txt", {flows_of, "32 flows, 0"}},
      {"permutation8.flow.txt", {flows_of, "8 flows, 0"}},
      {"flow.txt", {flows_of, "2 flows, 0"}},
      {"traced_nodes.txt", {flows_of, "it declares no flow"}},
      {"a2a.cm", {flows_of, "it declares 3600 connections and holds 240"}},
      {"alltoall_serial_16n.cm", {flows_of, "240 flows, 224 triggers"}},
      {"incast.cm", {flows_of, "15 flows, 0"}},
      {"perm_32n_32c_2MB.cm", {flows_of, "32 flows, 0"}},
      {"leafspine32.topology.txt", {topology_of, "12 switches, 32 hosts"}},
      {"single8.topology.txt", {topology_of, "1 switches, 8 hosts"}},
      {"fat_k4_100G_OS2.txt", {topology_of, "20 switches, 32 hosts"}},
      {"topology.txt", {topology_of, "1 switches, 65 hosts"}},
      {"ibsim_2sw2path4hca.net", {topology_of, "2 switches, 4 hosts"}},
      {"ndr_dgx_cluster.ibnetdiscover", {topology_of, "40 switches, 542 hosts"}},
      {"DCTCP_CDF.txt", {sizes_of, "mean 1711250"}},
      {"WebSearch_distribution.txt", {sizes_of, "mean 1711250"}},
      {"AliStorage2019.txt", {sizes_of, "mean 40870"}}};
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator{std::filesystem::path{data} / "peer-inputs"}) {
    if (entry.is_directory()) continue;
    const auto known = expected.extract(entry.path().filename());
    ASSERT_TRUE(known) << entry.path();
    std::string outcome;
    const std::string refusal = refusal_of([&] { outcome = known.mapped().first(entry.path()); });
    EXPECT_THAT(outcome.empty() ? refusal : outcome, HasSubstr(known.mapped().second));
  }
  EXPECT_THAT(expected, testing::IsEmpty());
}

}  // namespace
}  // namespace weir::test
