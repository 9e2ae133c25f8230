// `weir regress` as a user runs it, on a build that takes no time.
#include <algorithm>
#include <set>

#include "fake_build.hpp"
#include "weir/tools/locations.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using Regress = FakeBuild;

std::multiset<std::string> lines(const std::string& text) {
  std::multiset<std::string> all;
  std::istringstream stream{text};
  for (std::string line; std::getline(stream, line);) all.insert(line);
  return all;
}

std::string waiver(const std::string& text, const std::string& file = "rtl/prim/gate.sv") {
  return "[[waiver]]\nfile = '" + file + "'\ntext = '''" + text + "'''\nreason = 'Tied <off>'\n";
}

TEST_F(Regress, RunsRandomSuitesOnceASeedAndSumsCoverageOverParameters) {
  const Outcome outcome = regress("--seeds 3 --seed 7");
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_THAT(
      outcome.out,
      AllOf(StartsWith("PASS"), HasSubstr("4 passed"), HasSubstr("Lines         100.0% (4 of 4)"),
            HasSubstr("Toggles       50.0% (1 of 2)"), HasSubstr("Cover points  100.0% (1 of 1)")));
  EXPECT_EQ(lines(read("seeds")), lines("7\n8\n9\n"));
  EXPECT_EQ(xpath("count(//testcase[@name='RandomGate.Opens [seed 8]'])"), "1");
  EXPECT_EQ(xpath("//testsuite/@tests = count(//testcase) and not(//failure)"), "true");

  // Verilator's own tool reads the sum: the block ran 3 times a seed, and 4 times more.
  EXPECT_EQ(shell("verilator_coverage --write again.dat weir-out/coverage.dat").status, 0);
  EXPECT_THAT(read("again.dat"), HasSubstr("block\1S\0022\1h\2gate' 13\n"));
}

TEST_F(Regress, TellsTestsTheHardware) {
  add_test("Gate.Hardware", "echo $WEIR_HARDWARE $OWN >hardware", "ENVIRONMENT OWN=too");
  EXPECT_THAT(regress("--set switch.hardware.ports=4 --set switch.hardware.width=1024").out,
              StartsWith("PASS: 4 ports of 1024 bits"));
  EXPECT_EQ(read("hardware"), "switch.hardware.ports=4 switch.hardware.width=1024 too\n");
}

TEST_F(Regress, ShardsAreDisjointAndMergeToTheWhole) {
  ASSERT_EQ(regress("--seeds 4 --out whole").status, 0);
  fs::remove("seeds");
  for (const std::string shard : {"1/3 --out s1", "2/3 --out s2", "3/3 --out s3"}) {
    const Outcome outcome = regress("--seeds 4 --shard " + shard);
    EXPECT_THAT(outcome.out, AllOf(StartsWith("PASS"), HasSubstr("not judged")));
  }
  EXPECT_EQ(lines(read("seeds")), lines("1\n2\n3\n4\n"));

  fs::remove_all("rtl");
  fs::remove("plan.toml");
  EXPECT_EQ(weir("regress --merge s3 s1 s2").status, 0);
  EXPECT_EQ(xpath("//testcase/@name"), xpath("//testcase/@name", "whole/junit.xml"));
  EXPECT_EQ(read("weir-out/coverage.dat"), read("whole/coverage.dat"));
}

TEST_F(Regress, AMergeJudgesCoverageAndTakesOnlyTheShardsOfOneRegression) {
  write("shuts.dat", counts("gate", 0, 0, 0));
  EXPECT_EQ(regress("--shard 1/2 --out s1").status, 0);
  EXPECT_EQ(regress("--shard 2/2 --out s2").status, 0);
  expect_failure(weir("regress --merge s1 s2"), "the else never ran");

  expect_refusal(weir("regress --merge s1"), "shard 2/2 is missing");
  EXPECT_FALSE(fs::exists("weir-out/junit.xml"));
  expect_refusal(weir("regress --merge s1 s2 s1"), "both shard 1/2");
  expect_refusal(weir("regress --merge s1 s2 --out s2"), "overwrite");
  expect_refusal(weir("regress --merge s1 s2 --seeds 2"), "only --out");
  write("rtl/prim/gate.sv", std::string{source} + "// Edited.\n");
  regress("--shard 2/2 --out s2");
  expect_refusal(weir("regress --merge s1 s2"), "different RTL");
  write("s2/regress.json", "{");
  expect_refusal(weir("regress --merge s1 s2"), "damaged");
}

TEST_F(Regress, ACrashOrAHangFailsOnlyItsJob) {
  add_test("Gate.Crashes", "kill -SEGV $$");
  add_test("Gate.Hangs", "sleep 600 & echo $! >child; wait", "TIMEOUT 1");
  add_test("Gate.WritesNonsense", "echo nonsense >$WEIR_COVERAGE_DIR/x.dat");
  add_test("Gate.SaysNo", "echo no", "FAIL_REGULAR_EXPRESSION n[o]");
  add_test("Gate.FailsAsItShould", "false", "WILL_FAIL TRUE");
  expect_failure(regress(), "3 passed, 4 failed");
  EXPECT_THAT(xpath("//failure/@message"),
              AllOf(HasSubstr("signal 11"), HasSubstr("no end within 1 s"), HasSubstr("x.dat")));
  EXPECT_TRUE(fs::exists("weir-out/logs/Gate.Hangs.log"));
  // Once ended, a process has no command line, whether or not it has been reaped.
  EXPECT_EQ(shell("cat /proc/$(cat child)/cmdline").out, "");
}

TEST_F(Regress, ASkippedProofIsShownAsSkipped) {
  add_test("Proof.fifo/depth=4", "echo no Yosys here; exit 77", "SKIP_RETURN_CODE 77");
  add_test("Gate.Skips", "echo '[  SKIPPED ]'", R"(SKIP_REGULAR_EXPRESSION [=[\[  SKIPPED \]]=])");
  extend_plan("proofs = ['fifo']\n");
  const Outcome outcome = regress();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, AllOf(StartsWith("PASS, with 2 skipped"), HasSubstr("1 with skips")));
  EXPECT_EQ(xpath("string(//testcase[@classname='Proof']/skipped/@message)"), "no Yosys here");
}

TEST_F(Regress, AFailureGivesOneCommandThatMakesItsWaves) {
  add_test("RandomGate.It's/\"$odd\" *", R"([ $WEIR_SEED = 2 ] || exit 0
      echo first bad cycle: 5000; [ -z "$WEIR_WAVES" ] || echo $WEIR_WAVES >"${WEIR_WAVES#*:*:}"
      exit 1)");
  const Outcome failed = regress("--seeds 3 --out \"it's here\"");
  expect_failure(failed, "[seed 2]: exit status 1, first bad cycle 5000");
  const std::size_t start = failed.out.rfind("\n  ") + 3;
  const std::string command = failed.out.substr(start, failed.out.size() - start - 1);
  EXPECT_THAT(xpath("string(//failure)", "it's here/junit.xml"),
              AllOf(HasSubstr(command), HasSubstr("it's here/rerun/test.fst")));

  fs::remove("seeds");
  const Outcome again = shell("cd / && " + command);
  EXPECT_EQ(again.status, 1);
  EXPECT_THAT(again.out, AllOf(HasSubstr("0 passed, 1 failed"), HasSubstr("rerun/test.fst")));
  EXPECT_THAT(read("it's here/rerun/test.fst"), StartsWith("4000:5100:"));
  EXPECT_FALSE(fs::exists("seeds"));
  EXPECT_TRUE(fs::exists("it's here/junit.xml"));
  EXPECT_THAT(regress("--test 'RandomGate.It*' --seeds 2").out, HasSubstr("weir-out/rerun "));
}

TEST_F(Regress, AnyBytesInALogStayText) {
  using namespace std::string_literals;
  const std::string markup = "]]></failure><script>&amp;\"é";
  write("bytes", markup + "\0\33\xff\xc0\x80\xed\xa0\x80\xef\xbf\xbf\xe2\x82"s);
  add_test("Gate.<b>&", "cat bytes; head -c 2000000 /dev/zero; echo the end; false");
  EXPECT_EQ(regress().status, 1);
  EXPECT_THAT(xpath("string(//testcase[@name='Gate.<b>&']/failure)"),
              AllOf(HasSubstr(markup + "\uFFFD"), testing::EndsWith("the end")));
  EXPECT_LT(fs::file_size("weir-out/junit.xml"), 100'000U);
  EXPECT_EQ(xpath("count(//script | //b)", "weir-out/regress.html"), "0");
}

TEST_F(Regress, AHoleInThePlanFails) {
  add_test("Latch.Holds", "true");
  add_test("Proof.latch", "true");
  write("opens.dat", read("opens.dat") + point("../covers.sv", 1, "v_user/covers", "more", "", 1));
  extend_plan("[[feature]]\nname = 'empty'\nproofs = ['lost']\ncovers = ['gone']\n");
  extend_plan("[[feature]]\nname = 'typo'\ntests = ['Gate.*', 'Gaet.*']\n");
  expect_failure(regress(), "2 failed, 1 passed");
  EXPECT_EQ(lines(xpath("string(//failure)")),
            lines("plan.toml:8: empty: it has no test\n"
                  "plan.toml:8: empty: nothing matches the proof lost\n"
                  "plan.toml:8: empty: nothing matches the cover point gone\n"
                  "plan.toml:12: typo: nothing matches the test Gaet.*\n"
                  "no feature claims Latch.Holds\nno feature claims Proof.latch\n"
                  "no feature claims the cover point more\n"));
  expect_failure(regress("--shard 1/2"), "no feature claims Latch.Holds");
}

TEST_F(Regress, AHoleInCoverageFails) {
  write("opens.dat", counts("gate", 1, 0, 0));
  write("shuts.dat", counts("gate", 0, 0, 0));
  write("rtl/prim/unused.sv", "// Unused.\nmodule unused;\nendmodule\n");
  const Outcome outcome = regress();
  expect_failure(outcome, "25.0% (1 of 4)");
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("rtl/prim/gate.sv:3: the else never ran: if (a < b"),
                                 HasSubstr("rtl/prim/unused.sv: no test simulates it"),
                                 HasSubstr("nothing hit opens")));
  EXPECT_EQ(xpath("count(//failure)"), "2");
}

TEST_F(Regress, AWaiverHoldsByItsTextAndIsShownWithItsReason) {
  write("shuts.dat", counts("gate", 0, 0, 0));
  extend_plan(waiver("if (a<b && c)\n  q <= 1;"));
  EXPECT_THAT(regress().out, AllOf(StartsWith("PASS"), HasSubstr("100.0% (1 of 1), 3 waived")));

  const char* page = "weir-out/regress.html";
  EXPECT_THAT(xpath("string(//tr[@class='waived'])", page),
              AllOf(HasSubstr("if (a < b && c) q <= 1;"), HasSubstr("Tied <off>")));
  EXPECT_EQ(xpath("string(//summary)", page), "Opens & <shuts>");
  EXPECT_EQ(xpath("string((//th)[2])", page), "Status");
  EXPECT_EQ(xpath("count(//@src | //@href[not(starts-with(., '#'))])", page), "0");
}

TEST_F(Regress, AStaleWaiverFails) {
  extend_plan(waiver("if (a < b") + waiver("if (d)") + waiver("q <=") + waiver("q", "gone.sv"));
  const Outcome outcome = regress();
  for (const char* cause : {"nothing on its lines was missed", "its text is not in",
                            "more than once", "has no file gone.sv"}) {
    expect_failure(outcome, cause);
  }
}

TEST_F(Regress, PickedFeaturesRunAloneAndCoverageIsNotJudged) {
  extend_plan("[[feature]]\nname = 'shutting'\ntests = 'Gate.Shuts'\n");
  EXPECT_THAT(regress("--feature 'shut*'").out, AllOf(StartsWith("PASS"), HasSubstr("not judged")));
  EXPECT_EQ(xpath("count(//testcase)"), "1");
  EXPECT_FALSE(fs::exists("seeds"));
}

TEST_F(Regress, OldResultsGoAndOtherFilesStay) {
  write("weir-out/junit.xml", "mine");
  write("weir-out/logs/notes.log", "notes");
  add_test("Gate.Fails", "test -e mended");
  EXPECT_THAT(regress().err, HasSubstr("junit.xml.old1"));
  EXPECT_TRUE(fs::exists("weir-out/logs/Gate.Fails.log"));
  write("mended", "");
  EXPECT_EQ(regress().status, 0);
  EXPECT_FALSE(fs::exists("weir-out/logs/Gate.Fails.log"));

  fs::remove_all("build/tests");
  expect_refusal(regress(), "has no tests in");
  EXPECT_EQ(lines(shell("find weir-out -type f ! -name '.*'").out),
            lines("weir-out/junit.xml.old1\nweir-out/logs/notes.log\n"));
  EXPECT_EQ(read("weir-out/junit.xml.old1"), "mine");
}

TEST_F(Regress, TwoRegressionsCannotShareAFolder) {
  add_test("Gate.Intrudes", shell_line({WEIR_PROGRAM}) + " regress --merge elsewhere 2>said; true");
  EXPECT_EQ(regress().status, 0);
  EXPECT_THAT(read("said"), HasSubstr("another weir is using it"));
}

TEST_F(Regress, APlanSavedOnWindowsReadsTheSame) {
  write("shuts.dat", counts("gate", 0, 0, 0));
  std::string text = "\xEF\xBB\xBF";
  for (const char c : std::string{whole_plan} + waiver("q <= 1;\n    else")) {
    text += c == '\n' ? "\r\n" : std::string{c};
  }
  write("plan.toml", text);
  EXPECT_THAT(regress().out, AllOf(StartsWith("PASS"), HasSubstr("3 waived")));
}

TEST_F(Regress, BadInputGetsOneMessageAndStatusTwo) {
  for (const auto& [arguments, cause] : std::vector<std::pair<std::string, std::string>>{
           {"--seeds 0", "--seeds"},
           {"--shard 0/2", "--shard 0/2"},
           {"--shard 3/2", "--shard 3/2"},
           {"--shard 2", "K/N"},
           {"--set fabric.hosts=4", "only switch.hardware"},
           {"--set switch.hardware.prots=4", "switch.hardware.ports"},
           {"--set switch.hardware.width=64", "512, 1024 or 2048"},
           {"--feature gaet", "the nearest is gate"},
           {"--test Gate.Shut", "the nearest is Gate.Shuts"},
           {"--test '*' --waves 1:2", "one test"},
           {"--plan missing.toml", "missing.toml"},
           {"--out plan.toml/below", "cannot write"}}) {
    expect_refusal(regress(arguments), cause);
  }
  for (const auto& [plan, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "at least one [[feature]]"},
           {"[feature]\nname = 'a'", "double brackets"},
           {"[[feature]]\nname = 'a'\ntest = []", "plan.toml:3"},
           {"[[feature]]\ntests = ['a']", "needs a name"},
           {"[[feature]]\nname = 'a'\n[[feature]]\nname = 'a'", "already a feature named a"},
           {"[[feature]]\nname = 'a'\n[[waiver]]\nfile = 'a'\ntext = 'b'", "and a reason"}}) {
    write("plan.toml", plan);
    expect_refusal(regress(), cause);
  }
  EXPECT_FALSE(fs::exists("weir-out/junit.xml"));
}

/// As GTKWave names them.
std::set<std::string> signals(const std::string& vcd) {
  std::set<std::string> names;
  std::vector<std::string> scopes{""};
  std::istringstream words{vcd};
  for (std::string word, name, range; words >> word;) {
    if (word == "$upscope") scopes.pop_back();
    if (word == "$scope" && words >> word >> name) scopes.push_back(scopes.back() + name + '.');
    if (word == "$var" && words >> word >> word >> word >> name >> range) {
      names.insert(scopes.back() + name + (range == "$end" ? "" : range));
    }
  }
  return names;
}

using SaveFile = FakeBuild;

TEST_F(SaveFile, NamesOnlySignalsThatARunAndATestBothRecord) {
  std::vector<std::string> wanted;
  for (const std::string& line : lines(read(source_folder() / "verilated/weir.gtkw"))) {
    if (line.find_first_of("[@-") != 0) wanted.push_back(line);
  }
  ASSERT_THAT(wanted, Not(testing::IsEmpty()));

  ASSERT_EQ(weir("run sample-source --waves 1us:1010ns").status, 0);
  const Command test{{WEIR_RTL_TEST, "--gtest_filter=Route.AHostMaySendToItself"},
                     {"WEIR_WAVES=0:10:test.fst"}};
  ASSERT_EQ(run_process(test, "log"), 0);
  for (const std::string file : {"weir-out/waves.fst", "test.fst"}) {
    const auto recorded = signals(shell("fst2vcd " + file + " | sed /enddefinitions/q").out);
    for (const std::string& name : wanted) {
      EXPECT_TRUE(recorded.contains(name)) << name << " is not in " << file;
    }
  }
}

}  // namespace
}  // namespace weir
