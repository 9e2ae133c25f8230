#include <gmock/gmock.h>
#include <unistd.h>

#include "scratch_folder.hpp"
#include "weir/examples/examples.hpp"
#include "weir/scenario/scenario_file.hpp"
#include "weir/scenario/source_kind.hpp"
#include "weir/wire/input_error.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;
using Overrides = std::vector<std::string>;

constexpr std::string_view incast = "[[traffic]]\npattern = 'incast'\ndst = 2\nsize = '1MB'\n";

/// Every key with a field, away from its default.
constexpr std::string_view everything = R"(
[fabric]
link = "infiniband"
hosts = 16
rate = "FDR"
delay = "198m"
mtu = "4KiB"
links.host3 = { rate = "25G", delay = "7ns" }
[switch]
buffer = "300kB"
forwarding = "store-and-forward"
speedup = 1.5
alpha = "1/8"
trust = "pcp"
lifetime = "off"
dscp_map = { 26 = 5 }
pcp_map = [7, 6, 5, 4, 3, 2, 1, 0]
sl_to_vl.9 = 15
pfc = { enabled = false, priorities = [1, 6], xoff = 9000, xon = 8000, headroom = "2KiB", quanta = 0x100 }
ecn = { enabled = true, kmin = "5KB", kmax = "200KB", pmax = "1%" }
scheduler = { strict = [7], weights = [1, 2, 3, 4, 5, 6, 7, 255] }
vl_arbitration = { high = [[1, 9]], low = [[0, 4], [2, 8]], high_limit = 3 }
hardware = { ports = 16, width = 1024 }
[nic]
encapsulation = "rocev1"
vlan = 100
ack_timeout = "1ms"
retries = 3
ack_every = 8
rnr_timer = 12
rnr_retries = 5
outstanding_reads = 16
first_psn = 0xFFFFF0
receive_buffer = "64KiB"
receive_rate = "10G"
pause_response = "300ns"
[run]
seed = 42
time_limit = "2s"
[expect]
lossless = false
max_fct = "1.001us"
min_goodput = "97.3G"
max_peak_queue = "1KiB"
min_drops = 2
[[traffic]]
pattern = "flow"
src = 4
dst = 5
transport = "uc"
op = "write-imm"
size = 0
count = 1e3
depth = 2
priority = 9
inline = 64
signal_every = 7
qps = 6
post_list = 5
memory = "gpu"
start = "3us"
[[traffic]]
pattern = "permutation"
shift = 3
op = "compare-swap"
[[traffic]]
pattern = "trace"
file = ['/a "b"\c, d.pcap', "/e.pcap"]
mode = "wire"
start = "5us"
)";

void expect_fabric_and_switch_of_everything(const Scenario& scenario) {
  const FabricSection& fabric = scenario.fabric;
  EXPECT_EQ(fabric.link, LinkType::infiniband);
  EXPECT_EQ(fabric.hosts, 16U);
  EXPECT_EQ(fabric.rate, Rate{4 * 14'062'500'000 * 64 / 66});
  EXPECT_EQ(fabric.delay, 1us);
  EXPECT_EQ(fabric.mtu, Bytes{4096});
  EXPECT_EQ(fabric.links.at("host3").rate, gbps(25));
  EXPECT_EQ(fabric.links.at("host3").delay, 7ns);

  const SwitchSection& section = scenario.switches;
  EXPECT_EQ(section.buffer, Bytes{300'000});
  EXPECT_FALSE(section.cut_through);
  EXPECT_EQ(section.speedup, 1.5);
  EXPECT_EQ(section.alpha_log2, -3);
  EXPECT_EQ(section.lifetime, std::nullopt);
  EXPECT_EQ(section.classes.trust, Trust::pcp);
  EXPECT_EQ(section.classes.dscp_to_priority[26], 5);
  EXPECT_EQ(section.classes.dscp_to_priority[27], 27 / 8);
  EXPECT_THAT(section.classes.pcp_to_priority, ElementsAre(7, 6, 5, 4, 3, 2, 1, 0));
  EXPECT_EQ(section.classes.sl_to_vl[9], 15);
  EXPECT_FALSE(section.pfc.enabled);
  EXPECT_EQ(section.pfc.priorities, std::bitset<8>{0b0100'0010});
  EXPECT_EQ(section.pfc.xoff, Bytes{9000});
  EXPECT_EQ(section.pfc.xon, Bytes{8000});
  EXPECT_EQ(section.pfc.headroom, Bytes{2048});
  EXPECT_EQ(section.pfc.quanta, 256);
  EXPECT_TRUE(section.ecn.enabled);
  EXPECT_EQ(section.ecn.kmin, Bytes{5000});
  EXPECT_EQ(section.ecn.kmax, Bytes{200'000});
  EXPECT_EQ(section.ecn.pmax, 0.01);
  EXPECT_TRUE(section.ets.strict[7] && !section.ets.strict[0]);
  EXPECT_THAT(section.ets.weights, ElementsAre(1, 2, 3, 4, 5, 6, 7, 255));
  EXPECT_THAT(section.vl_arbitration.high, ElementsAre(testing::FieldsAre(1, 9)));
  EXPECT_THAT(section.vl_arbitration.low,
              ElementsAre(testing::FieldsAre(0, 4), testing::FieldsAre(2, 8)));
  EXPECT_EQ(section.vl_arbitration.high_limit, 3);
  EXPECT_EQ(section.hardware_ports, 16U);
  EXPECT_EQ(section.hardware.width_bits, 1024U);
}

void expect_everything(const Scenario& scenario) {
  expect_fabric_and_switch_of_everything(scenario);
  EXPECT_THAT(scenario.nic, testing::FieldsAre(testing::_, Encapsulation::roce_v1, 100, 1ms, 3U, 8U,
                                               12, 5U, 16U, Psn{0xFF'FFF0}, Bytes{65536}, gbps(10),
                                               300ns, testing::_, std::nullopt, std::nullopt));
  EXPECT_EQ(scenario.seed, 42U);
  EXPECT_EQ(scenario.time_limit, 2s);
  EXPECT_FALSE(scenario.expect.lossless);
  const std::map<std::string, double> bounds{
      {"max_fct", 1001}, {"min_goodput", 97.3}, {"max_peak_queue", 1024}, {"min_drops", 2}};
  EXPECT_EQ(scenario.expect.bounds, bounds);

  ASSERT_EQ(scenario.traffic.size(), 3U);
  EXPECT_THAT(std::get<PatternSettings>(scenario.traffic[0]),
              testing::FieldsAre(Pattern::flow, HostId{4}, HostId{5}, 1U, Service::uc,
                                 Verb::write_immediate, Bytes{0}, 1000U, 2U, 3us, Priority{9},
                                 Bytes{64}, 7U, 6U, 5U, MemoryPlace::gpu));
  EXPECT_EQ(std::get<PatternSettings>(scenario.traffic[1]).shift, 3U);
  EXPECT_EQ(std::get<PatternSettings>(scenario.traffic[1]).verb, Verb::compare_swap);
  const auto& replay = std::get<ReplaySettings>(scenario.traffic[2]);
  EXPECT_THAT(replay.files, ElementsAre("/a \"b\"\\c, d.pcap", "/e.pcap"));
  EXPECT_EQ(replay.mode, ReplayMode::wire);
  EXPECT_EQ(replay.start, 5us);
}

template <typename Load>
std::string refusal_of(const Load& load) {
  try {
    load();
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

std::string refusal(std::string_view text, const Overrides& overrides = {}) {
  return refusal_of([&] { parse_scenario(text, {overrides}); });
}

PatternSettings first_pattern(std::string_view text, const Overrides& overrides) {
  return std::get<PatternSettings>(parse_scenario(text, {overrides}).traffic.at(0));
}

TEST(Scenario, EveryKeyReachesItsField) { expect_everything(parse_scenario(everything)); }

TEST(Scenario, WrittenTextLoadsToTheSameScenario) {
  expect_everything(parse_scenario(scenario_toml(parse_scenario(everything))));
}

TEST(Scenario, AutoSurvivesWritingAndUndoesASetting) {
  const Scenario scenario = parse_scenario(scenario_toml(
      parse_scenario(everything, {{"fabric.hosts=auto", "switch.pfc.xoff=AUTO", "switch.alpha=off",
                                   "switch.lifetime=auto", "expect.max_fct=off"}})));
  EXPECT_EQ(scenario.fabric.hosts, std::nullopt);
  EXPECT_EQ(scenario.switches.pfc.xoff, std::nullopt);
  EXPECT_EQ(scenario.switches.alpha_log2, std::nullopt);
  EXPECT_EQ(scenario.switches.lifetime, 4096ns * (1 << 18));
  EXPECT_FALSE(scenario.expect.bounds.contains("max_fct"));
}

TEST(Scenario, SeedsBeyondTomlsIntegersRoundTrip) {
  const Scenario scenario = parse_scenario("", {.seed = "18446744073709551615"});
  EXPECT_EQ(parse_scenario(scenario_toml(scenario)).seed, ~0ULL);
  EXPECT_THAT(refusal("", {"run.seed=18446744073709551616"}), HasSubstr("whole number"));
  EXPECT_THAT(refusal("run.seed = 9007199254740993.0"), HasSubstr("whole number"));
}

TEST(Scenario, ByteOrderMarkCrlfAndLetterCaseChangeNothing) {
  const auto saved =
      "\xEF\xBB\xBF[Fabric]\r\nLINK = 'InfiniBand'\r\n\r\n[switch]\r\n"
      "forwarding = 'Store_And_Forward'\r\n[switch.dscp_map]\r\n[nic]";
  const auto clean = "fabric.link = 'infiniband'\nswitch.forwarding = 'store-and-forward'";
  EXPECT_EQ(scenario_toml(parse_scenario(saved)), scenario_toml(parse_scenario(clean)));
}

TEST(Scenario, OverridesNeedNoQuotesAndTheLastOneWins) {
  const Scenario scenario =
      parse_scenario(everything, {{"fabric.rate=1G", "fabric.rate = 200 Gb/s",
                                   "fabric.link=\"roce\"", "switch.pfc.priorities=[0,2]",
                                   "switch.scheduler.strict=5,6", "switch.vl_arbitration.high=[]",
                                   "switch.dscp_map={10=7}", "traffic.2.file=[/x.pcap,/y.pcap]"}});
  EXPECT_EQ(scenario.fabric.rate, gbps(200));
  EXPECT_EQ(scenario.fabric.link, LinkType::roce);
  EXPECT_EQ(scenario.switches.pfc.priorities, std::bitset<8>{0b101});
  EXPECT_THAT(scenario.switches.ets.strict, ElementsAre(0, 0, 0, 0, 0, 1, 1, 0));
  EXPECT_TRUE(scenario.switches.vl_arbitration.high.empty());
  EXPECT_EQ(scenario.switches.classes.dscp_to_priority[10], 7);
  EXPECT_EQ(scenario.switches.classes.dscp_to_priority[26], 5);
  EXPECT_THAT(std::get<ReplaySettings>(scenario.traffic[2]).files,
              ElementsAre("/x.pcap", "/y.pcap"));
}

TEST(Scenario, AnOverrideMakesATrafficEntryWithDefaults) {
  EXPECT_THAT(first_pattern("", {"traffic.0.size=10MB"}),
              testing::FieldsAre(Pattern::flow, HostId{0}, HostId{1}, 1U, Service::rc, Verb::write,
                                 Bytes{10'000'000}, 1U, 128U, 0us, Priority{3}, std::nullopt, 1U,
                                 1U, 1U, MemoryPlace::host));
  EXPECT_EQ(first_pattern("", {"traffic.0.size=1", "traffic.0.pattern=incast"}).destination,
            HostId{0});
  EXPECT_THAT(refusal("", {"traffic.0.count=2"}), HasSubstr("traffic.0.size is missing"));
  EXPECT_THAT(refusal("", {"traffic.0.pattern=trace"}), HasSubstr("traffic.0.file is missing"));
  EXPECT_THAT(refusal(incast, {"traffic.2.size=1"}), EndsWith("the next new one is traffic.1"));
}

TEST(Scenario, OverridingPatternOrOpLetsGoOfTheFilesKeysForTheOldOne) {
  EXPECT_EQ(first_pattern(incast, {"traffic.0.pattern=uniform"}).pattern, Pattern::uniform);
  EXPECT_EQ(first_pattern(incast, {"traffic.0.op=fetch-add"}).verb, Verb::fetch_add);
  EXPECT_THAT(refusal(incast, {"traffic.0.pattern=uniform", "traffic.0.dst=1"}),
              HasSubstr("does not apply to pattern \"uniform\""));
}

TEST(Scenario, AnUnknownKeyGivesItsLineAndTheNearestKnownOne) {
  EXPECT_THAT(refusal("[fabric]\n\nhots = 4"),
              AllOf(StartsWith("scenario:3: fabric.hots: unknown"), EndsWith(" fabric.hosts")));
  EXPECT_THAT(refusal("[switch]\nheadroom = 1"), EndsWith(" switch.pfc.headroom"));
  EXPECT_THAT(refusal("[Fabric]\nMUT = 256"), EndsWith(" fabric.mtu"));
  EXPECT_THAT(refusal("[[traffic]]\nsise = 1"), EndsWith(" traffic.0.size"));
  EXPECT_THAT(refusal("[[trafic]]\nsize = 1"), EndsWith(" traffic.0.size"));
  EXPECT_THAT(refusal("[swich]"), HasSubstr("unknown key"));
  EXPECT_THAT(refusal("", {"expect.max_ftc=1us"}),
              AllOf(StartsWith("--set expect.max_ftc=1us: "), EndsWith(" expect.max_fct")));
}

TEST(Scenario, MalformedTextGivesItsLineAndTheCause) {
  EXPECT_THAT(refusal("[fabric]\nrate = 100Gbps"),
              AllOf(StartsWith("scenario:2: "), HasSubstr("need quotes")));
  EXPECT_THAT(refusal("[fabric]\nlink = roce"), HasSubstr("need quotes"));
  EXPECT_THAT(refusal("[traffic]\nsize = 1"), HasSubstr("[[traffic]]"));
  EXPECT_THAT(refusal("'run.seed' = 1\nrun.seed = 2"), HasSubstr("set twice"));
  EXPECT_THAT(refusal("", {"fabric.hosts"}), HasSubstr("KEY=VALUE"));
}

TEST(Scenario, ValuesOutOfRangeAreRefusedWithTheirLine) {
  for (const std::string line : {"fabric.hosts = 0",
                                 "fabric.hosts = 49152",
                                 "fabric.hosts = 2.5",
                                 "fabric.hosts = [2]",
                                 "fabric.mtu = 1500",
                                 "fabric.rate = '0.9G'",
                                 "fabric.rate = '1601G'",
                                 "fabric.rate = 100",
                                 "fabric.delay = '11ms'",
                                 "fabric.link = 'token-ring'",
                                 "switch.speedup = 0.99",
                                 "switch.speedup = nan",
                                 "switch.alpha = 3",
                                 "switch.alpha = 256",
                                 "switch.ecn.pmax = 20",
                                 "switch.ecn.kmin = '2MB'",
                                 "switch.ecn.enabled = 'maybe'",
                                 "switch.pfc.priorities = [8]",
                                 "switch.sl_to_vl.0 = 8",
                                 "switch.pcp_map = [1]",
                                 "switch.scheduler.weights = [0,1,1,1,1,1,1,1]",
                                 "switch.vl_arbitration.low = [1, 2]",
                                 "nic.first_psn = 0x1000000",
                                 "run.seed = -1",
                                 "expect.max_fct = 5",
                                 "run.time_limit = 07:32:00"}) {
    EXPECT_THAT(refusal("\n" + line),
                StartsWith("scenario:2: " + line.substr(0, line.find(' ')) + ": "));
  }
  for (const std::string line : {"size = '3GiB'", "count = 0", "depth = 0", "priority = 16",
                                 "dst = -1", "shift = 2", "mode = 'wire'"}) {
    EXPECT_THAT(refusal("[[traffic]]\n" + line), StartsWith("scenario:2: traffic.0.")) << line;
  }
}

TEST(Scenario, TrafficKeysMustAgree) {
  EXPECT_THAT(refusal(incast, {"traffic.0.transport=ud"}), HasSubstr("ud cannot carry op write"));
  EXPECT_THAT(refusal("[[traffic]]\nop = 'fetch-add'\nsize = 64"), HasSubstr("8 bytes"));
}

TEST(Scenario, HardwareThatTheRtlLacksIsRefused) {
  EXPECT_THAT(refusal(incast, {"switch.hardware.queueing=lifo"}), HasSubstr("voq, fifo or shared"));
  EXPECT_THAT(refusal(incast, {"switch.hardware.iterations=5"}), HasSubstr("4"));
  EXPECT_THAT(refusal(incast, {"switch.hardware.width=768"}), HasSubstr("256, 512, 1024 or 2048"));
  EXPECT_EQ(refusal(incast, {"switch.hardware.queueing=FIFO", "switch.hardware.iterations=4",
                             "switch.hardware.width=256"}),
            "accepted");
}

using ScenarioFile = InScratchFolder;

std::vector<std::string> files_of(const Scenario& scenario, std::size_t entry) {
  return std::get<ReplaySettings>(scenario.traffic.at(entry)).files;
}

TEST_F(ScenarioFile, TracePathsStartFromWhereTheyWereWritten) {
  write("sub/s.toml", "[[traffic]]\npattern = 'trace'\nfile = 'a.pcap'");
  const Scenario scenario = load_scenario("sub/s.toml", {.captures = {"b.pcap"}});
  EXPECT_THAT(files_of(scenario, 0), ElementsAre(folder / "sub/a.pcap"));
  EXPECT_THAT(files_of(scenario, 1), ElementsAre(folder / "b.pcap"));
  EXPECT_THAT(files_of(load_scenario("sub/s.toml", {{"traffic.0.file=c,d.pcap"}}), 0),
              ElementsAre(folder / "c,d.pcap"));
}

TEST_F(ScenarioFile, OverridesReachTheEntryThatReplayAdds) {
  const Scenario scenario =
      parse_scenario("", {{"traffic.0.start=1ms"}, {"a.pcap"}, {{"mode", "Timed"}}});
  EXPECT_EQ(std::get<ReplaySettings>(scenario.traffic.at(0)).start, 1ms);
  EXPECT_EQ(std::get<ReplaySettings>(scenario.traffic.at(0)).mode, ReplayMode::timed);
}

TEST_F(ScenarioFile, AFileHidesAnExampleButAFolderDoesNot) {
  write("incast/result.json", "");
  write("ecn", "run.seed = 7");
  EXPECT_EQ(load_scenario("incast").traffic.size(), 1U);
  EXPECT_EQ(load_scenario("ecn").seed, 7U);
}

TEST_F(ScenarioFile, AnExamplesBoundsLapseWhenItIsChangedButAFilesDoNot) {
  const Amendments change{{"fabric.hosts=4", "expect.max_drops=1"}};
  EXPECT_THAT(load_scenario("incast", change).expect.bounds,
              ElementsAre(testing::Key("max_drops")));
  EXPECT_TRUE(load_scenario("incast", {.seed = "2"}).expect.bounds.contains("max_fct"));
  write("mine.toml", "expect.max_fct = '1us'");
  EXPECT_TRUE(load_scenario("mine.toml", change).expect.bounds.contains("max_fct"));
}

TEST_F(ScenarioFile, LineEndsLetterCaseAndUnitsChangeNothingInTomlOrInHpccsConfig) {
  const auto resolved = [](std::string_view text) {
    write("s", text);
    return scenario_toml(load_scenario("s"));
  };
  EXPECT_EQ(resolved("\uFEFF[Fabric]\r\rRate = '200 Gb/s'\r[[TRAFFIC]]\rSize = '1 kB'\r"),
            resolved("fabric.rate = '200Gbps'\n[[traffic]]\nsize = 1000\n"));
  EXPECT_THAT(resolved("VXLAN.Tenants.Blue.Hosts = [1]"), HasSubstr("[vxlan.tenants.Blue]"));
  EXPECT_THAT(refusal("[[traffic]]\nop = 'send'\n[[Traffic]]\nsize = 1"),
              HasSubstr("letter cases"));
  EXPECT_THAT(refusal("run.seed = 1\nRun.Seed = 2"), HasSubstr("set twice"));

  write("t", "2 1 1\n1\n0 1 100Gbps 1us 0\n");
  EXPECT_EQ(resolved("\uFEFFtopology_file t\r\n\r\nFlow_File t\r\nrp_timer 0.9 ms\r\n"
                     "RATE_AI 50 Mb/s\r\nkmin_map 1 100G 0.1 MB\r\n"),
            resolved("TOPOLOGY_FILE t\nFLOW_FILE t\nRP_TIMER 900\nRATE_AI 50Mb/s\n"
                     "KMIN_MAP 1 100000000000 100\n"));
}

TEST_F(ScenarioFile, HasALargestDepthSizeAndNumberOfEntries) {
  const auto repeated = [](std::string_view text, std::size_t times) {
    std::string all;
    while (times-- > 0) all += text;
    return all;
  };
  const std::string deep = ": keys and values nest at most 32 deep";
  EXPECT_EQ(refusal("\n" + repeated("a.", 100'000) + "a = 1"), "scenario:2" + deep);
  EXPECT_EQ(refusal("a = " + repeated("[", 33)), "scenario:1" + deep);
  EXPECT_EQ(refusal("", {"a={" + repeated("a.", 100'000) + "a=1}"}), "--set a" + deep);
  EXPECT_THAT(refusal(repeated("[[fault]]\n", 50'001)),
              StartsWith("scenario:50001: fault.50000: a scenario has at most 50000 entries"));
  write("s", repeated(std::string(1 << 20, '#') + '\n', 17));
  EXPECT_EQ(refusal_of([] { load_scenario("s"); }), "s:16: a file of this kind has at most 16 MiB");
}

TEST_F(ScenarioFile, TellingItsKindTakesNothingOutOfAPipe) {
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  write("/dev/fd/" + std::to_string(ends[1]), "run.seed = 7");
  close(ends[1]);
  const std::string name = "/dev/fd/" + std::to_string(ends[0]);
  EXPECT_FALSE(is_recording(name));
  EXPECT_EQ(load_scenario(name).seed, 7U);
  close(ends[0]);
}

TEST_F(ScenarioFile, WhatCannotBeReadIsNamed) {
  write("sub/capture", std::string{"\xD4\xC3\xB2\xA1\x02\x00", 6});
  EXPECT_THAT(refusal_of([] { load_scenario("incast.toml"); }),
              HasSubstr("incast.toml: No such file"));
  EXPECT_THAT(refusal_of([] { load_scenario("sub"); }), HasSubstr("sub: Is a directory"));
  EXPECT_THAT(refusal_of([] { load_scenario("sub/capture"); }), HasSubstr("weir replay"));
}

TEST_F(ScenarioFile, EveryExampleLoadsAndBoundsItsAnswer) {
  ASSERT_FALSE(examples().empty());
  for (const Example& example : examples()) {
    if (!example.is_scenario()) continue;
    EXPECT_FALSE(load_scenario(std::string{example.name()}).expect.bounds.empty()) << example.file;
  }
}

}  // namespace
}  // namespace weir
