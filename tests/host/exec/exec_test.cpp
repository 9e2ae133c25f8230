// Lock step and its failures, with programs that send nothing.
#include <gmock/gmock.h>

#include <csignal>

#include "harness.hpp"

namespace weir {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

Words shell(const std::string& script) { return {"sh", "-c", script}; }

class Exec : public ExecTest {
 protected:
  Words specimen(const std::string& act) {
    install(WEIR_SPECIMEN);
    return {"./exec_specimen", act};
  }

  /// What the programs of a run that passes print.
  std::string output_of(const std::vector<Words>& commands, const Words& options = {}) {
    const Execution run = exec(commands, options);
    EXPECT_EQ(run.status, 0) << run.out << run.err;
    return run.out.substr(0, run.out.find("PASS: "));
  }

  /// The message of a run that fails, which its summary and its result must hold too.
  static std::string failure_of(const Execution& run, const std::string& verdict) {
    EXPECT_EQ(run.status, 1) << run.out << run.err;
    EXPECT_EQ(run.result["verdict"], verdict);
    std::string message = run.result["failures"].at(0)["message"];
    EXPECT_THAT(run.out, HasSubstr(message));
    EXPECT_THAT(run.err, HasSubstr(message));
    return message;
  }
};

TEST_F(Exec, ClocksSleepsAndAlarmsAreSimulatedAndIdleTimeIsSkipped) {
  for (const std::string link : {"roce", "infiniband"}) {
    const Execution run = exec({specimen("clocks")}, {"--set", "fabric.link=" + link});
    // 100 s at 10 GHz. The sleep is cut short after 2 s of 10, less the instant that alarm took.
    EXPECT_THAT(run.out, StartsWith("gigacounts 1000 at 100000\nwatched 0 at 100005\n"
                                    "unslept 8 at 102005\ninterrupted 1 at 103005\nPASS"));
    // 103 s are 2.5 * 10^10 cycles.
    EXPECT_LT(run.result["rtl_cycles"], 1'000'000);
  }
}

TEST_F(Exec, APollingLoopCanCountOrWatchTheClock) {
  // An empty poll takes 10 ns.
  EXPECT_EQ(output_of({specimen("give-up")}), "counted 1000000 at 10\ntimed out 0 at 1010\n");
}

TEST_F(Exec, ThreadsWaitForEachOtherInSimulatedTime) {
  EXPECT_EQ(output_of({specimen("threads")}),
            "semaphore 0 at 10\nmutex 0 at 20\ntimed out 1 at 25\ncondition 0 at 30\n"
            "flag 0 at 40\njoined 0 at 50\nfuture timed out 1 at 54\nlocked 0 at 60\n");
  EXPECT_EQ(output_of({specimen("cancellation")}), "cancelled 1 at 3\n");
}

TEST_F(Exec, ProcessesWaitOnDescriptorsInSimulatedTime) {
  EXPECT_EQ(output_of({specimen("descriptors")}),
            "poll 0 at 4\npoll 1 at 10\nselect 1 at 20\nepoll 1 at 30\nfread 1048576 at 30\n"
            "child 7 at 30\n");
}

TEST_F(Exec, ChildrenStayInLockStepHoweverTheyAreStarted) {
  EXPECT_EQ(output_of({specimen("children")}),
            "system 3 at 1000\npopen 1 at 2000\nspawned 1 at 3000\n");
}

// Their channels run past the descriptor that a new program is handed, and past 1024.
TEST_F(Exec, HundredsOfThreadsKeepTheirChannelsWhenAChildStartsAndAllIsClosed) {
  EXPECT_EQ(output_of({specimen("crowd")}), "system 3 at 1000\nwoken 300 at 2000\n");
}

TEST_F(Exec, ScriptsPipelinesAndEnvWork) {
  write("script",
        "#!/bin/bash\nsleep 1000 & sleep 2; kill $!; wait\n"
        "echo \"$(env -i LD_PRELOAD= date -u +%S)\" | sed s/^/at/\n");
  std::filesystem::permissions("script", std::filesystem::perms::all);
  EXPECT_EQ(output_of({{"./script"}, {"env", "A=[b,c]", "sh", "-c", "sleep 1 & wait; echo $A"}}),
            "[b,c]\nat02\n");
}

TEST_F(Exec, TimeoutCountsSimulatedTime) {
  EXPECT_EQ(output_of({shell("timeout 3000.5 sleep 3500; echo $?; date -u +%M:%S.%1N")}),
            "124\n50:00.5\n");
}

TEST_F(Exec, AProgramKeepsItsOwnFaultHandler) {
  EXPECT_EQ(output_of({specimen("own-handler")}), "counter 1 at 0\ncaught 0 at 0\n");
}

TEST_F(Exec, ProgramsStartInOrderWithAHostEach) {
  const Execution run = exec(
      {shell("echo a; sleep 2; echo e"), shell("/bin/echo b; sleep 1; echo d"), {"echo", "c"}});
  EXPECT_THAT(run.out, StartsWith("a\nb\nc\nd\ne\nPASS"));
  EXPECT_THAT(run.out, HasSubstr("3 hosts"));
  EXPECT_EQ(run.result["programs"][2]["command"], (Words{"echo", "c"}));
  EXPECT_THAT(exec({{"true"}}).out, HasSubstr("2 hosts"));
}

TEST_F(Exec, TwoRunsUseOnePortAtOnceAndStayOnLoopback) {
  const std::vector<Words> pair{specimen("server"), specimen("client")};
  const Words patient{"--patience", "600"};
  const Started first = start(pair, patient), second = start(pair, patient);
  for (const Started& run : {first, second}) await_output(run, "listening");
  write("go", "");
  for (const Started& run : {first, second}) {
    EXPECT_THAT(finish(run).out, StartsWith("listening in network 127 at 0\nserved 1 at 0\nPASS"));
  }
}

TEST_F(Exec, WhatAProgramLeavesRunningIsEnded) {
  EXPECT_EQ(output_of({shell("setsid sleep 1000 & sleep 1000 & sleep 1")}), "");
}

TEST_F(Exec, ACrashEndsTheRun) {
  EXPECT_EQ(failure_of(exec({{"sleep", "1000"}, specimen("crash")}), "fail"),
            "`./exec_specimen crash` on host1 was killed by signal 11 (Segmentation fault)");
}

TEST_F(Exec, AFailureEndsTheRunAndLetsWrappersTidyUp) {
  const Execution run =
      exec({shell("trap 'echo tidied; exit' TERM; sleep 1000"), shell("sleep 1; exit 3")});
  EXPECT_EQ(failure_of(run, "fail"), "`sh -c sleep 1; exit 3` on host1 exited with status 3");
  EXPECT_THAT(run.out, StartsWith("tidied\n"));
  EXPECT_THAT(run.out, HasSubstr(" exec --scenario run0/scenario.toml --waves "));
  EXPECT_THAT(run.out, HasSubstr(" ::: sh -c 'sleep 1; exit 3'\n"));
}

TEST_F(Exec, APeerThatIsLeftWaitingEndsTheRun) {
  write("go", "");
  EXPECT_THAT(failure_of(exec({specimen("server"), {"true"}}), "deadlock"),
              HasSubstr("server` on host0 is waiting for a connection; `true` on host1 exited"));
}

TEST_F(Exec, WaitingForEverEndsTheRun) {
  EXPECT_THAT(failure_of(exec({specimen("await-completion")}), "deadlock"),
              HasSubstr("on host0 is polling a completion queue"));
  EXPECT_THAT(failure_of(exec({specimen("spin")}), "deadlock"), HasSubstr("spinning on memory"));
  EXPECT_THAT(failure_of(exec({specimen("poll")}), "deadlock"), HasSubstr("nothing is on its way"));
  EXPECT_THAT(failure_of(exec({shell("while sleep 600; do :; done")}), "deadlock"),
              HasSubstr("no verb has been called"));
}

TEST_F(Exec, AProgramThatIsStuckInRealTimeEndsTheRun) {
  EXPECT_THAT(failure_of(exec({specimen("count")}, {"--patience", "0.5"}), "fail"),
              StartsWith("`./exec_specimen count` on host0 hangs: for 0.5 s of real time"));
}

TEST_F(Exec, TheTimeLimitHolds) {
  const Execution run = exec({{"sleep", "2"}}, {"--set", "run.time_limit=1s"});
  EXPECT_EQ(run.status, 1);
  EXPECT_EQ(run.result["verdict"], "timeout");
  EXPECT_THAT(run.out, HasSubstr("`sleep 2` on host0 is asleep"));
}

TEST_F(Exec, AnInterruptEndsTheRun) {
  const Started run = start({shell("sleep 1000; :"), specimen("count")}, {"--patience", "600"});
  await_output(run, "counting");
  kill(run.pid, SIGINT);
  EXPECT_EQ(failure_of(finish(run), "fail"), "weir was stopped by signal 2 (Interrupt)");
}

TEST_F(Exec, KillingWeirKillsThePrograms) {
  specimen("count");
  const Started run = start({shell("sleep 1000; :"), shell("setsid ./exec_specimen count; :")},
                            {"--patience", "600"});
  await_output(run, "counting");
  kill(run.pid, SIGKILL);
  EXPECT_EQ(finish(run).status, 128 + SIGKILL);
}

TEST_F(Exec, BadInputRunsNothing) {
  const auto refusal = [this](const std::vector<Words>& commands, const Words& options = {}) {
    const Execution run = exec(commands, options);
    EXPECT_EQ(run.status, 2);
    EXPECT_EQ(run.out, "");
    EXPECT_TRUE(run.result.is_null());
    return run.err;
  };
  const Words echo{"echo", "ran"};
  write("plain", "");
  EXPECT_EQ(refusal({echo, {"./absent"}}),
            "weir: cannot run ./absent: No such file or directory\n");
  EXPECT_EQ(refusal({echo, {"./plain"}}), "weir: cannot run ./plain: Permission denied\n");
  EXPECT_THAT(refusal({}), HasSubstr("host0 has no command"));
  EXPECT_THAT(refusal({echo, {}}), HasSubstr("host1 has no command"));
  EXPECT_THAT(refusal({}, echo), HasSubstr("the commands go after --"));
  EXPECT_THAT(refusal({echo}, {"--patience", "0"}), HasSubstr("--patience 0"));
  EXPECT_THAT(refusal({echo, echo, echo}, {"--set", "fabric.hosts=2"}), HasSubstr("3 commands"));
  std::filesystem::remove_all("lib");
  EXPECT_THAT(refusal({echo}), HasSubstr("libweir-runtime.so is missing"));
}

}  // namespace
}  // namespace weir
