// The program under mpirun, against the same run in one process.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include <map>
#include <nlohmann/json.hpp>

#include "scratch_folder.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

const std::string program = " '" WEIR_PROGRAM "' ";
// Open MPI leaks. After a bad status mpirun would add a notice of its own, and wait two seconds.
const std::string mpirun =
    "LSAN_OPTIONS=detect_leaks=0 mpirun -q --allow-run-as-root --oversubscribe --timeout 300 "
    "--mca oob_tcp_if_include lo --mca odls_base_sigkill_timeout 0 ";

/// `settings` is KEY=VALUE with spaces between.
std::string run_with(const std::string& settings) {
  std::string arguments = "run /dev/null";
  std::istringstream words(settings);
  for (std::string word; words >> word;) arguments += fmt::format(" --set {}", word);
  return arguments;
}

const std::string leaves =
    "fabric.topology=leaf-spine fabric.hosts=6 fabric.leaves=3 fabric.spines=2 ";
// An incast whose pauses or lack of credit hold up a permutation.
const std::string crowd = leaves +
                          "traffic.0.pattern=incast traffic.0.dst=0 traffic.0.size=100KB "
                          "traffic.1.pattern=permutation traffic.1.shift=3 traffic.1.size=50KB "
                          "switch.buffer=48KiB fabric.delay=200ns ";

class UnderMpirun : public InScratchFolder {
 protected:
  struct Outcome {
    int status;
    std::string out, err;
  };

  static Outcome shell(const std::string& command) {
    const int status = std::system((command + " </dev/null >stdout 2>stderr").c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read("stdout"), read("stderr")};
  }

  static Outcome on_ranks(unsigned ranks, const std::string& arguments,
                          const std::string& options = "") {
    return shell(fmt::format("{}{} -n {}{}{}", mpirun, options, ranks, program, arguments));
  }

  /// All that a run has printed and written, but for its CPU time and ranks.
  static std::map<std::string, std::string> take_outputs(const Outcome& outcome, unsigned ranks) {
    std::map<std::string, std::string> all{{"status", std::to_string(outcome.status)}};
    std::istringstream lines(outcome.out);
    for (std::string line; std::getline(lines, line);) {
      if (!line.starts_with("simulated")) all["summary"].append(line).push_back('\n');
    }
    for (const auto& entry : fs::recursive_directory_iterator{"weir-out"}) {
      if (entry.is_regular_file()) all[entry.path()] = read(entry.path());
    }
    json result = json::parse(all["weir-out/result.json"]);
    EXPECT_EQ(result["ranks"], ranks);
    result.erase("ranks");
    result.erase("cpu_s");
    all["weir-out/result.json"] = result.dump(1);
    fs::remove_all("weir-out");
    return all;
  }

  /// Gives the result that they share.
  static json same_on(const std::vector<unsigned>& counts, const std::string& arguments,
                      const std::string& options = "") {
    const auto alone = take_outputs(shell(program + arguments), 1);
    for (const unsigned ranks : counts) {
      const Outcome outcome = on_ranks(ranks, arguments, options);
      auto split = take_outputs(outcome, ranks);
      EXPECT_THAT(outcome.err, testing::Not(HasSubstr("rank")));
      EXPECT_EQ(split.size(), alone.size());
      for (const auto& [name, contents] : alone) {
        EXPECT_TRUE(split[name] == contents) << name << " differs on " << ranks << " ranks";
      }
    }
    return json::parse(alone.at("weir-out/result.json"));
  }

  static void expect_one_error(const Outcome& outcome, const std::string& start) {
    EXPECT_EQ(outcome.status, 2);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, StartsWith("weir: " + start));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
    EXPECT_FALSE(fs::exists("weir-out/result.json"));
  }
};

TEST_F(UnderMpirun, PausesMarksAndTheirTelemetryAreTheSame) {
  const json result = same_on(
      {2, 4}, run_with(crowd + "nic.congestion=dcqcn switch.ecn.enabled=true switch.ecn.kmin=5KB "
                               "switch.ecn.kmax=50KB") +
                  " --pcap");
  EXPECT_EQ(result["verdict"], "pass");
  EXPECT_GT(result["pause_frames"], 0);
  EXPECT_GT(result["cnps"], 0);
  EXPECT_FALSE(result["congestion_trees"].empty());
}

// Window by window, the idle 10 s would take ten million exchanges or more.
TEST_F(UnderMpirun, InfiniBandTrainsAndSkipsIdleTimeOverTcp) {
  const json result =
      same_on({3}, run_with(crowd + "fabric.link=infiniband traffic.1.start=10s") + " --pcap",
              "--mca btl self,tcp --mca btl_tcp_if_include lo");
  EXPECT_EQ(result["verdict"], "pass");
  EXPECT_GT(result["sim_time_ns"], 1e10);
}

// A frame takes 330 ns, so it crosses in over thirty parts. Some turn out bad at their end.
TEST_F(UnderMpirun, FramesCrossWhileTheyGrow) {
  const json result =
      same_on({2}, run_with(leaves + "fabric.delay=10ns fabric.mtu=4096 nic.ack_timeout=100us "
                                     "traffic.0.pattern=permutation traffic.0.shift=2 "
                                     "traffic.0.size=60KB fault.0.kind=packet-errors "
                                     "fault.0.link=host0 fault.0.probability=0.2"));
  EXPECT_EQ(result["verdict"], "pass");
  EXPECT_GT(result["link_losses"], 0);
  EXPECT_LT(result["switch_latency_ns"]["min"], 330);
}

TEST_F(UnderMpirun, ReroutesCollectivesAndReplaysAreTheSame) {
  EXPECT_FALSE(same_on({2}, "run reroute --set traffic.0.count=5")["reroutes"].empty());
  const json reduced = same_on({2}, run_with(leaves + "traffic.0.pattern=all-reduce "
                                                      "traffic.0.algorithm=in-network "
                                                      "traffic.0.size=16KiB"));
  EXPECT_EQ(reduced["collectives"].size(), 1);
  EXPECT_GT(same_on({2}, "replay sample --mode wire")["packets"], 0);
}

TEST_F(UnderMpirun, FailuresOnSeveralRanksAreTheSame) {
  const json drops = same_on({4}, run_with(crowd + "switch.pfc.enabled=false switch.buffer=8KiB"));
  EXPECT_EQ(drops["verdict"], "fail");
  EXPECT_GT(drops["drops"], drops["failures"].size());

  const json unruly = same_on(
      {2}, run_with(crowd + "traffic.0.size=200KB fault.0.kind=ignore-pause fault.0.link=host1"));
  EXPECT_THAT(unruly["failures"].dump(), HasSubstr("; fault 0, ignore-pause on host1, sent "));
  EXPECT_EQ(same_on({2}, run_with(crowd + "run.time_limit=10.3us"))["verdict"], "timeout");
}

TEST_F(UnderMpirun, ADeadlockRoundSeveralRanksIsDiagnosed) {
  std::string ring = "10 5 10\n5 6 7 8 9\n";
  for (int i = 0; i < 5; ++i) ring += fmt::format("{} {} 100Gbps 1us 0\n", i, 5 + i);
  for (int i = 0; i < 5; ++i) ring += fmt::format("{} {} 100Gbps 1us 0\n", 5 + i, 5 + (i + 1) % 5);
  write("ring.txt", ring);
  const json result = same_on(
      {3}, run_with("fabric.file=ring.txt fabric.link=infiniband fabric.manager.routes=shortest "
                    "switch.buffer=16KiB traffic.0.pattern=permutation traffic.0.shift=2 "
                    "traffic.0.size=1MB"));
  EXPECT_EQ(result["verdict"], "deadlock");
  EXPECT_EQ(result["deadlock_cycle"].size(), 5);
}

TEST_F(UnderMpirun, SpareRanksGetAWarning) {
  const Outcome outcome = on_ranks(3, "run sample-source");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, AllOf(StartsWith("PASS"), HasSubstr("s of CPU on 3 ranks")));
  EXPECT_EQ(outcome.err,
            "weir: warning: only 2 of 3 ranks have work, as a switch cannot be split\n");
}

TEST_F(UnderMpirun, AnErrorOnAnyRankEndsAllAndIsToldOnce) {
  expect_one_error(on_ranks(3, "run incast --set fabric.rate=fast"), "--set fabric.rate=fast");
  write("file", "");
  expect_one_error(on_ranks(2, "run incast --out file/below"), "cannot write");

  const auto with_rank_1 = [](const std::string& arguments) {
    return on_ranks(1, "run incast : -n 1" + program + arguments);
  };
  const Outcome missing = with_rank_1("run missing.toml");
  expect_one_error(missing, "rank 1: ");
  EXPECT_THAT(missing.err, HasSubstr("missing.toml"));
  expect_one_error(with_rank_1("run incast --seed 2"), "ranks 0 and 1 have different scenarios");
  expect_one_error(with_rank_1("examples"), "the ranks were not all given the same command");
}

TEST_F(UnderMpirun, OtherCommandsRunOnce) {
  const Outcome examples = on_ranks(2, "examples");
  EXPECT_EQ(examples.out, shell(program + "examples").out);
  EXPECT_THAT(examples.err, HasSubstr("rank 0 does this alone"));
  // The runs that it starts must not take themselves for ranks.
  const Outcome sweep = on_ranks(2, "sweep sample-source --vary fabric.rate=100Gbps,200Gbps");
  EXPECT_EQ(sweep.status, 0) << sweep.err;
  EXPECT_EQ(std::ranges::count(read("weir-out/sweep.csv"), '\n'), 1 + 2);
}

}  // namespace
}  // namespace weir
