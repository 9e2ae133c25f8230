// The program itself, run through a shell as a user runs it.
#include <gmock/gmock.h>
#include <sys/wait.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "scratch_folder.hpp"
#include "weir/cli/progress_line.hpp"
#include "weir/examples/examples.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

// sample-source.toml: two WRITEs, four SENDs, two READs and an atomic.
constexpr int sample_messages = 2 + 4 + 2 + 1;
constexpr int sample_bytes = 2 * 4096 + 4 * 256 + 2 * 3000;
// Their requests, their ACKs and their responses, at an MTU of 1024.
constexpr int sample_packets = (2 * 4 + 4 + 2 + 1) + (2 + 4) + (2 * 3 + 1);

struct Outcome {
  int status;
  std::string out, err;
};

class Cli : public InScratchFolder {
 protected:
  static Outcome shell(const std::string& command) {
    const int status = std::system((command + " >stdout 2>stderr").c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read("stdout"), read("stderr")};
  }

  static Outcome weir(const std::string& arguments) {
    return shell("'" WEIR_PROGRAM "' " + arguments);
  }

  /// The result of a run that must pass.
  static json passing(const std::string& arguments) {
    const Outcome outcome = weir(arguments);
    EXPECT_EQ(outcome.status, 0) << arguments << "\n" << outcome.out << outcome.err;
    EXPECT_THAT(outcome.out, StartsWith("PASS"));
    return json::parse(read("weir-out/result.json"));
  }

  static void expect_refusal(const std::string& arguments, const std::string& cause) {
    const Outcome outcome = weir(arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, AllOf(StartsWith("weir: "), HasSubstr(cause)));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
  }

  static std::string_view sample() {
    return find_example_capture("sample").value_or(Example{}).text();
  }
};

std::vector<std::string> example_scenarios() {
  std::vector<std::string> names;
  for (const Example& example : examples()) {
    if (example.is_scenario()) names.emplace_back(example.name());
  }
  return names;
}

class EveryExample : public Cli, public testing::WithParamInterface<std::string> {};

TEST_P(EveryExample, MeetsItsOwnExpectationsWithoutAWarning) {
  EXPECT_EQ(passing("run " + GetParam()).at("verdict"), "pass");
  EXPECT_THAT(read("stderr"), testing::Not(HasSubstr("warning")));
}

INSTANTIATE_TEST_SUITE_P(Cli, EveryExample, testing::ValuesIn(example_scenarios()),
                         [](const auto& test) {
                           std::string name = test.param;
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

TEST_F(Cli, ARunWritesARowAMessageAndAFileALink) {
  const json result = passing("run --set run.seed=5 sample-source --pcap --waves 1us:2us");
  EXPECT_EQ(result.at("packets"), sample_packets);
  EXPECT_EQ(std::ranges::count(read("weir-out/flows.csv"), '\n'), 1 + sample_messages);
  for (const char* name : {"pcap/host0.pcap", "pcap/host1.pcap", "pcap/host2.pcap", "waves.fst"}) {
    EXPECT_GT(fs::file_size(fs::path{"weir-out"} / name), 0U);
  }
}

TEST_F(Cli, TheResolvedScenarioRerunsToTheSameDigestFromAnotherFolder) {
  write("in.pcap", sample());
  const std::string uniform =
      "run permutation --set traffic.0.pattern=uniform --set traffic.0.count=9"
      " --set traffic.0.size=2kB --set fabric.link=infiniband";
  for (const std::string& arguments :
       {uniform + " --seed 18446744073709551615", std::string{"replay in.pcap --mode timed"}}) {
    const json first = passing(arguments);
    write("elsewhere/again.toml", read("weir-out/scenario.toml"));
    EXPECT_EQ(passing("run elsewhere/again.toml --no-skip").at("digest"), first.at("digest"));
  }
  EXPECT_NE(passing(uniform + " --seed 1").at("digest"),
            passing(uniform + " --seed 2").at("digest"));
}

TEST_F(Cli, AFailureExitsWithOneAndPrintsACommandThatMakesWaves) {
  const Outcome failed = weir(
      "run incast --set switch.pfc.headroom=1KiB --set traffic.0.size=256KiB --out \"it's here\"");
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(failed.out, AllOf(StartsWith("FAIL"), HasSubstr("expect.lossless")));
  EXPECT_THAT(failed.err, StartsWith("weir: warning: "));

  const std::size_t last_line = failed.out.rfind('\n', failed.out.size() - 2) + 1;
  EXPECT_EQ(shell(failed.out.substr(last_line, failed.out.size() - last_line - 1)).status, 1);
  EXPECT_GT(fs::file_size("it's here/rerun/waves.fst"), 0U);
  EXPECT_EQ(json::parse(read("it's here/rerun/result.json")).at("failures"),
            json::parse(read("it's here/result.json")).at("failures"));
}

TEST_F(Cli, ATimeLimitExitsWithOne) {
  EXPECT_EQ(weir("run incast --set run.time_limit=5us").status, 1);
  EXPECT_EQ(json::parse(read("weir-out/result.json")).at("verdict"), "timeout");
}

TEST_F(Cli, TheSampleReplaysInEveryModeAsItsSourceRan) {
  for (const std::string mode : {"causal", "timed"}) {
    const json result = passing("replay sample --mode " + mode);
    EXPECT_EQ(result.at("messages"), sample_messages);
    EXPECT_EQ(result.at("bytes"), sample_bytes);
  }
  EXPECT_EQ(passing("replay sample --set traffic.0.mode=wire").at("packets"), sample_packets);
}

TEST_F(Cli, AHostSendsToItselfWhereItIsToldTo) {
  const std::string flow = "run /dev/null --set traffic.0.size=3kB --set traffic.0.src=1";
  passing(flow);
  EXPECT_THAT(read("weir-out/flows.csv"), HasSubstr("\n1,0,3000,"));
  for (const char* more : {"traffic.0.op=write", "traffic.0.op=read", "fabric.link=infiniband"}) {
    passing(flow + " --set traffic.0.dst=1 --set " + more);
    EXPECT_THAT(read("weir-out/flows.csv"), HasSubstr("\n1,1,3000,"));
  }
  passing("run permutation --set traffic.0.size=3kB --set traffic.0.shift=0");
  EXPECT_THAT(read("weir-out/flows.csv"), HasSubstr("\n7,7,3000,"));
}

TEST_F(Cli, ARunsOwnCapturesReplayWithItsMessagesInAboutItsTime) {
  for (const std::string traffic :
       {"pattern=flow --set traffic.0.depth=1", "op=read --set traffic.0.depth=1",
        "pattern=all-to-all --set fabric.link=infiniband",
        "pattern=permutation --set traffic.0.depth=4",
        "pattern=uniform --set traffic.0.transport=ud --set traffic.0.op=send"}) {
    passing(
        "run /dev/null --pcap --set traffic.0.size=1000 --set traffic.0.count=20 --set traffic.0." +
        traffic);
    const json run = json::parse(read("weir-out/result.json"));
    const json replay = passing("replay weir-out/pcap/*.pcap");
    EXPECT_EQ(replay.at("messages"), run.at("messages")) << traffic;
    EXPECT_EQ(replay.at("bytes"), run.at("bytes")) << traffic;
    EXPECT_NEAR(replay.at("sim_time_ns").get<double>() / run.at("sim_time_ns").get<double>(), 1,
                0.1)
        << traffic;
    fs::remove_all("weir-out");
  }
}

TEST_F(Cli, ReplayRunsBesideAScenariosOwnTraffic) {
  write("beside.toml", "[[traffic]]\nsize = 100\ncount = 3\n");
  EXPECT_EQ(passing("replay sample --scenario beside.toml").at("bytes"), sample_bytes + 3 * 100);
}

TEST_F(Cli, ACaptureThatEndsInsideAPacketWarnsAndReplaysTheRest) {
  write("cut.pcap", sample().substr(0, sample().size() - 60));
  EXPECT_EQ(passing("replay cut.pcap --mode wire").at("packets"), sample_packets - 1);
  EXPECT_THAT(read("stderr"), AllOf(StartsWith("weir: warning: "), HasSubstr("cut.pcap")));
}

TEST_F(Cli, InspectPrintsNothingButJson) {
  const Outcome outcome = weir("inspect sample --json");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(json::parse(outcome.out).at("messages"), sample_messages);
  EXPECT_EQ(outcome.err, "");
}

TEST_F(Cli, ExamplesAreListedAndPrinted) {
  EXPECT_THAT(weir("examples").out, AllOf(HasSubstr("\ncredit-loop "), HasSubstr("\nsample ")));
  EXPECT_EQ(weir("examples ecn").out, find_example_scenario("ecn").value_or(Example{}).text());
  EXPECT_THAT(weir("examples h100").out, HasSubstr("gpus = 8"));
  EXPECT_EQ(weir("help run").out, weir("run --help").out);
  EXPECT_THAT(weir("--version").out, testing::MatchesRegex("weir [0-9.]+\n"));
}

TEST_F(Cli, BadInputGetsOneMessageAndStatusTwo) {
  write("typo.toml", "[fabric]\nhots = 4\n");
  write("text.pcap", "This is not a capture at all.\n");
  expect_refusal("run typo.toml", "typo.toml:2");
  expect_refusal("run missing.toml", "missing.toml");
  write("far.txt", "1\n0 49151 3 100 10 0\n");
  expect_refusal("run /dev/null --set traffic.0.pattern=file --set traffic.0.file=far.txt",
                 "at most 49151 hosts");
  expect_refusal("run sample", "weir replay sample");
  expect_refusal("examples sample", "weir inspect sample");
  expect_refusal("run incast --out --pcap", "looks like an option; see `weir run --help`");
  expect_refusal("run incast --set switch.pfc=false", "known key is switch.pfc.enabled");
  expect_refusal("run incast --set fabric.bandwidth=1G", "known key is fabric.rate");
  EXPECT_LT(weir("run incast --set fabric.rate=" + std::string(50'000, 'a')).err.size(), 5000);
  expect_refusal("run incast --set traffic.0.dst=8", "dst");
  expect_refusal("run incast --seed x", "--seed");
  expect_refusal("run incast --waves 2us:1us", "before");
  expect_refusal("run incast --out typo.toml/below", "cannot write");
  expect_refusal("run incast --frobnicate", "--frobnicate");
  expect_refusal("run", "SCENARIO");
  expect_refusal("replay text.pcap", "text.pcap");
  expect_refusal("replay sample --mode fast", "causal, timed or wire");
  expect_refusal("inspect missing.pcap", "missing.pcap");
  expect_refusal("examples nothing", "nothing");
  expect_refusal("simulate incast", "\"simulate\" is no command");
  EXPECT_FALSE(fs::exists("weir-out/result.json"));
}

std::string progress_text(bool terminal, std::initializer_list<std::chrono::seconds> calls) {
  std::ostringstream text;
  {
    ProgressLine line{text, terminal};
    for (const auto elapsed : calls) line.update({5us, 1, 4, 99}, elapsed);
  }
  return text.str();
}

TEST(ProgressLine, AShortRunPrintsNothing) { EXPECT_EQ(progress_text(true, {0s, 1s}), ""); }

TEST(ProgressLine, ALogGetsAPlainLineEveryTenSeconds) {
  EXPECT_EQ(progress_text(false, {1s, 2s, 3s, 11s, 12s}),
            "weir: 2 s: simulated 5 us, 1 of 4 done, 99 packets\n"
            "weir: 12 s: simulated 5 us, 1 of 4 done, 99 packets\n");
}

TEST(ProgressLine, ATerminalGetsOneLineThatIsErasedAtTheEnd) {
  const std::string text = progress_text(true, {2s, 3s});
  EXPECT_EQ(std::ranges::count(text, '\r'), 3);
  EXPECT_THAT(text, AllOf(testing::Not(HasSubstr("\n")), testing::EndsWith("\r\033[K")));
}

}  // namespace
}  // namespace weir
