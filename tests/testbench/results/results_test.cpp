#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "scratch_folder.hpp"
#include "weir/results/formats.hpp"
#include "weir/results/output_folder.hpp"
#include "weir/results/totals.hpp"
#include "weir/scenario/scenario_file.hpp"
#include "weir/wire/input_error.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

/// 200 messages of 1000 bytes start at 10 us, and message n takes n us. One more has failed.
Result made_up_result() {
  Result result;
  result.scenario =
      parse_scenario("", {{"fabric.hosts=2", "fabric.mtu=1024", "traffic.0.size=1kB"}});
  for (int n = 200; n > 0; --n) {
    result.messages.add(
        {.destination = HostId{1}, .size = {1000}, .start = 10us, .finish = 10us + n * 1us});
  }
  result.messages.add({.status = Status::retry_exceeded, .size = {5}, .finish = 1s});
  result.digest = 0xAB;
  result.sim_time = 210us;
  result.packets = 400;
  result.drops = 5;
  result.pause_frames = 6;
  result.ecn_marks = 7;
  result.cnps = 8;
  result.retransmits = 9;
  result.peak_queue = {4096};
  result.switch_latency = Spread{60ns, 70ns, 80ns, 90ns};
  result.switches.push_back({.name = "switch0", .peers = {"host0", "host1"}});
  result.switches[0].settings.clock_period = 4ns;
  result.switches[0].settings.ports.resize(2);
  result.switches[0].settings.ports[1].lanes[3] = {true, {30'000}, {20'000}, {10'000}};
  result.switches[0].counters.resize(2);
  result.switches[0].counters[0].drops[index(DropReason::overflow)] = 2;
  result.switches[0].counters[1].drops[index(DropReason::overflow)] = 3;
  result.switches[0].counters[1].lanes[3] = {.rx_packets = 200, .peak_held = {36'000}};
  return result;
}

std::vector<std::string> broken(Result result, const std::vector<std::string>& bounds) {
  result.scenario = parse_scenario("", {bounds});
  check_bounds(result);
  EXPECT_EQ(result.verdict, result.failures.empty() ? Verdict::pass : Verdict::fail);
  std::vector<std::string> checks;
  checks.reserve(result.failures.size());
  for (const Failure& failure : result.failures) checks.push_back(failure.check);
  return checks;
}

TEST(Totals, CountOnlyWhatSucceededAndUseNearestRanks) {
  const Totals sum = totals(made_up_result());
  EXPECT_EQ(sum.messages, 200U);
  EXPECT_EQ(sum.bytes, Bytes{200'000});
  EXPECT_THAT(sum.fct, testing::Optional(testing::FieldsAre(1us, 100us, 198us, 200us)));
  EXPECT_DOUBLE_EQ(sum.goodput_gbps, 200'000 * 8 / 200e3);
}

TEST(Bounds, HoldAtTheirLimitAndBreakJustPastIt) {
  const std::string cases[][3] = {{"min_fct", "1us", "1000.001ns"},
                                  {"max_fct", "200us", "199.999999us"},
                                  {"min_switch_latency", "60ns", "61ns"},
                                  {"max_switch_latency", "90ns", "89ns"},
                                  {"max_sim_time", "210us", "209us"},
                                  {"min_goodput", "8G", "8.001G"},
                                  {"min_messages", "200", "201"},
                                  {"max_bytes", "200kB", "199999"},
                                  {"min_packets", "400", "401"},
                                  {"max_drops", "5", "4"},
                                  {"min_pause_frames", "6", "7"},
                                  {"max_ecn_marks", "7", "6"},
                                  {"min_cnps", "8", "9"},
                                  {"max_retransmits", "9", "8"},
                                  {"max_peak_queue", "4KiB", "4095"}};
  for (const auto& [name, limit, past] : cases) {
    const std::string key = "expect." + name, assign = key + "=";
    EXPECT_THAT(broken(made_up_result(), {assign + limit}), IsEmpty());
    EXPECT_THAT(broken(made_up_result(), {assign + past}), ElementsAre(key));
  }
}

TEST(Bounds, FailWhenThereWasNothingToMeasure) {
  EXPECT_THAT(broken({}, {"expect.max_fct=1s"}), ElementsAre("expect.max_fct"));
}

TEST(Bounds, LeaveADeadlockItsVerdict) {
  Result result{.scenario = parse_scenario("expect.min_messages = 1"),
                .verdict = Verdict::deadlock};
  check_bounds(result);
  EXPECT_EQ(result.failures.size(), 1U);
  EXPECT_EQ(result.verdict, Verdict::deadlock);
}

TEST(ResultJson, HoldsTotalsFailuresAndTheLanesInUse) {
  Result result = made_up_result();
  result.verdict = Verdict::fail;
  result.failures.push_back({"pause", 1002ns, "host1", "a \"quoted\"\nline"});
  const json all = json::parse(result_json(result));
  const json expected = json::parse(R"({
    "format": 1, "verdict": "fail", "digest": "00000000000000ab", "sim_time_ns": 210000, "ranks": 1,
    "messages": 200, "bytes": 200000, "packets": 400, "drops": 5, "link_losses": 0,
    "pause_frames": 6, "ecn_marks": 7, "cnps": 8, "retransmits": 9, "peak_queue_bytes": 4096,
    "goodput_gbps": 8, "collectives": [], "drops_by_reason": {"overflow": 5},
    "fct_ns": {"min": 1000, "p50": 100000, "p99": 198000, "max": 200000},
    "switch_latency_ns": {"min": 60, "p50": 70, "p99": 80, "max": 90},
    "failures": [{"check": "pause", "time_ns": 1002, "cycle": 250, "where": "host1",
                  "message": "a \"quoted\"\nline"}]})");
  for (const auto& field : expected.items())
    EXPECT_EQ(all.at(field.key()), field.value()) << field.key();

  const json& ports = all.at("switches").at(0).at("ports");
  EXPECT_TRUE(ports.at(0).at("lanes").empty());
  ASSERT_EQ(ports.at(1).at("lanes").size(), 1U);
  EXPECT_EQ(ports.at(1).at("lanes").at(0).at("lane"), 3);
  EXPECT_EQ(ports.at(1).at("lanes").at(0).at("headroom_bytes"), 10'000);
}

TEST(ResultJson, KeepsItsShapeWhenNothingRan) {
  const json all = json::parse(result_json({}));
  EXPECT_EQ(all.at("fct_ns").size(), 4U);
  EXPECT_EQ(all.at("switch_latency_ns").size(), 4U);
  EXPECT_EQ(all.at("goodput_gbps"), 0);
}

TEST(FlowsCsv, KeepsPicosecondsAfterHours) {
  const Time start = 10h + Time{1};
  Result result;
  MessageRecord message{HostId{2},       std::nullopt, Service::ud, Verb::send,        Priority{3},
                        Status::success, Bytes{64},    start,       start + Time{1050}};
  message.split = {Time{1}, Time{2}, Time{3}, Time{1000}, Time{4}, Time{40}};
  result.messages.add(message);
  message.recorded = 2us;
  result.messages.add(message);
  std::ostringstream text;
  write_flows_csv(text, result);
  const std::string row =
      "2,-1,64,36000000000000.001,1.050,send,ud,3,success,0.001,0.002,0.003,1.000,0.004,0.040,";
  EXPECT_EQ(text.str(),
            "src,dst,bytes,start_ns,fct_ns,op,transport,priority,status,host_ns,pcie_ns,nic_ns,"
            "wire_ns,queueing_ns,stall_ns,recorded_fct_ns,standalone_ns,slowdown\n" +
                row + ",,\n" + row + "2000.000,,\n");
}

TEST(Reports, GiveTheSplitTheRecordedTimesTheBottleneckAndNotes) {
  Result result{.switches = {SwitchReport{}}};
  result.messages.add({.finish = 3us, .recorded = 5us, .split = {.pcie = 1us, .wire = 2us}});
  result.messages.add({.finish = 8us, .split = {.wire = 2us, .stall = 6us}});
  result.messages.add(
      {.status = Status::flushed, .finish = 1s, .recorded = 1s, .split = {.stall = 1s}});
  result.bottleneck = {"pcie", "host1", "host1 is PCIe-bound"};
  result.notes = {{"program", "first", "programs", {{"status", std::uint64_t{3}}}},
                  {"", "", "programs", {{"name", std::string{"second"}}}}};
  const std::string text = summary(result, {"out"}, "weir");
  for (const char* line :
       {"\nmean latency    PCIe 500 ns + wire 2 us + stall 3 us\n", "\nas recorded     min 5 us,",
        "\nthose, replayed min 3 us,", "\nbottleneck      host1 is PCIe-bound\n",
        "\nprogram         first\n"}) {
    EXPECT_THAT(text, HasSubstr(line));
  }
  const json all = json::parse(result_json(result));
  EXPECT_EQ(all.at("latency_split_ns"), json::parse(R"(
    {"host": 0, "pcie": 1000, "nic": 0, "wire": 4000, "queueing": 0, "stall": 6000})"));
  EXPECT_EQ(all.at("recorded").at("messages"), 1);
  EXPECT_EQ(all.at("recorded").at("recorded_fct_ns").at("max"), 5000);
  EXPECT_EQ(all.at("recorded").at("fct_ns").at("max"), 3000);
  EXPECT_EQ(all.at("bottleneck").at("kind"), "pcie");
  EXPECT_EQ(all.at("programs"), json::parse(R"([{"status": 3}, {"name": "second"}])"));
}

TEST(Summary, SaysHowFullALosslessPriorityGotAndWhyPacketsDropped) {
  Result result = made_up_result();
  result.switches[0].settings.buffer = {36'000};
  EXPECT_THAT(summary(result, {"out"}, "weir"), HasSubstr("peak 36 kB (100% full)"));
  result.switches[0].settings.buffer = {100'000};
  const std::string text = summary(result, {"out"}, "weir");
  EXPECT_THAT(text, StartsWith("PASS"));
  EXPECT_THAT(text, HasSubstr("XOFF 30 kB + headroom 10 kB; peak 36 kB (90% full) on port 1"));
  EXPECT_THAT(text, HasSubstr("5 packets (5 overflow)"));
  EXPECT_THAT(text, HasSubstr("1 more message failed"));
  EXPECT_THAT(text, testing::Not(HasSubstr("--waves")));
}

TEST(Summary, GivesTheBufferAsItWasAskedForAndNotAsProgrammed) {
  Result result = made_up_result();
  result.switches[0].hardware.buffer = {1 << 20};
  result.switches[0].settings.buffer = {(1 << 20) - 64};
  EXPECT_THAT(summary(result, {"out"}, "weir"), HasSubstr("1 MiB a port"));
  result.scenario.switches.buffer = Bytes{100'000};
  EXPECT_THAT(summary(result, {"out"}, "weir"), HasSubstr("100 kB a port"));
}

TEST(Summary, GivesOnlyWhatALinkHasOfItsOwn) {
  Result result = made_up_result();
  result.scenario.fabric.uplink_delay = 5us;
  result.scenario.fabric.links["host1"] = {gbps(25), 2us};
  result.scenario.fabric.links["leaf0-spine0"].rate = gbps(50);
  const std::string text = summary(result, {"out"}, "weir");
  EXPECT_THAT(text, HasSubstr(" host1: 25 Gb/s, 2 us\n"));
  EXPECT_THAT(text, HasSubstr(" leaf0-spine0: 50 Gb/s\n"));
}

TEST(Summary, EndsAFailureWithAQuotedCommandForWavesAroundIt) {
  Result result = made_up_result();
  result.verdict = Verdict::fail;
  result.failures = {{"credit", 20us, "switch0 port 1", "too much"}, {"pause", 90us, "", "late"}};
  const std::string text = summary(result, {"it's $here"}, "weir");
  EXPECT_THAT(text, StartsWith("FAIL: credit, pause\n"));
  EXPECT_THAT(text, HasSubstr("credit failed at 20us (cycle 5000), switch0 port 1"));
  EXPECT_THAT(text, HasSubstr(R"(weir run 'it'\''s $here/scenario.toml' --waves 12us:20.8us )"));
}

class Output : public InScratchFolder {
 protected:
  static void run(const OutputFolder::Extras& extras, const Scenario& scenario = {}) {
    OutputFolder output{"out", scenario, extras};
    if (extras.pcap) write(output.pcap_folder() / "host0.pcap", "frames");
    if (extras.waves) write(output.waves_file(), "waves");
    output.save(made_up_result());
  }

  static std::set<std::string> contents() {
    std::set<std::string> names;
    for (const auto& entry : fs::recursive_directory_iterator{"out"}) {
      names.insert(entry.path().lexically_relative("out"));
    }
    return names;
  }
};

TEST_F(Output, ALaterRunRemovesTheEarlierOnesExtras) {
  run({.pcap = true, .waves = true});
  EXPECT_EQ(read("out/pcap/host0.pcap"), "frames");
  EXPECT_EQ(read("out/waves.fst"), "waves");
  run({});
  EXPECT_THAT(contents(), ElementsAre(".weir-files", "flows.csv", "result.json", "scenario.toml"));
}

TEST_F(Output, FilesThatWeirDidNotWriteAreNeitherRemovedNorReplaced) {
  for (const char* name : {"out/notes.txt", "out/pcap/host9.pcap", "out/waves.fst"})
    write(name, "mine");
  run({});
  run({});
  for (const char* name : {"out/notes.txt", "out/pcap/host9.pcap", "out/waves.fst"})
    EXPECT_EQ(read(name), "mine");
}

TEST_F(Output, OtherFilesInTheWayAreSetAsideUnderFreeNames) {
  const std::vector<std::string> names{"out/result.json", "out/flows.csv", "out/scenario.toml",
                                       "out/pcap/host0.pcap", "out/waves.fst"};
  for (const std::string& name : names) {
    write(name, "mine");
    write(name + ".old1", "older");
  }
  run({.pcap = true, .waves = true});
  for (const std::string& name : names) {
    EXPECT_NE(read(name), "mine");
    EXPECT_EQ(read(name + ".old1"), "older");
    EXPECT_EQ(read(name + ".old2"), "mine");
  }
}

TEST_F(Output, TheScenarioBeingRunIsReplacedOnlyIfWeirWroteIt) {
  const OutputFolder::Extras in_place{.scenario_file = "./out/scenario.toml"};
  write("out/scenario.toml", "mine");
  EXPECT_THROW(run(in_place), InputError);
  EXPECT_EQ(read("out/scenario.toml"), "mine");
  run({});
  EXPECT_NO_THROW(run(in_place));
}

TEST_F(Output, AScenarioThatWasEditedSinceIsTheUsers) {
  run({});
  const std::string edited = read("out/scenario.toml") + "# Mine\n";
  write("out/scenario.toml", edited);
  EXPECT_THROW(run({.scenario_file = "out/scenario.toml"}), InputError);
  run({});
  EXPECT_EQ(read("out/scenario.toml.old1"), edited);
  run({});
  EXPECT_FALSE(fs::exists("out/scenario.toml.old2"));
}

TEST_F(Output, ACaptureThatIsBeingReplayedStays) {
  run({.pcap = true});
  const Scenario replay = parse_scenario("", {.captures = {"out/pcap/host0.pcap"}});
  run({}, replay);
  EXPECT_THROW(run({.pcap = true}, replay), InputError);
  EXPECT_EQ(read("out/pcap/host0.pcap"), "frames");
}

TEST_F(Output, ARunThatDoesNotFinishLeavesTheEarlierOneWhole) {
  run({.pcap = true});
  const auto before = contents();
  {
    const OutputFolder output{"out", {}, {.pcap = true}};
    write(output.pcap_folder() / "host0.pcap", "half");
  }
  EXPECT_EQ(contents(), before);
  EXPECT_EQ(read("out/pcap/host0.pcap"), "frames");
}

TEST_F(Output, WhatAKilledRunLeftIsClearedAway) {
  write("out/.weir-partial-2147483647/waves.fst", "half");  // Past the largest process id.
  run({});
  EXPECT_FALSE(fs::exists("out/.weir-partial-2147483647"));
}

TEST_F(Output, AFolderThatCannotBeMadeIsRefusedAtOnce) {
  write("out", "a file");
  EXPECT_THROW((OutputFolder{"out/below", {}, {}}), InputError);
}

}  // namespace
}  // namespace weir
