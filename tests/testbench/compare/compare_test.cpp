#include "as_user.hpp"
#include "weir/compare/figures.hpp"
#include "weir/compare/tolerance.hpp"
#include "weir/synth/synth.hpp"
#include "weir/wire/input_error.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;
using compare::FigurePair;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

TEST(Tolerance, IsAPercentageOrAFractionAndNeverABareWholeNumber) {
  EXPECT_DOUBLE_EQ(parse_tolerance("2%"), 0.02);
  EXPECT_DOUBLE_EQ(parse_tolerance("0.02"), 0.02);
  EXPECT_DOUBLE_EQ(parse_tolerance("150%"), 1.5);
  EXPECT_EQ(parse_tolerance("0"), 0);
  for (const char* text : {"2", "1", "-1%", "nan", "", "two"}) {
    EXPECT_THROW(parse_tolerance(text), InputError) << text;
  }
}

TEST(Tolerance, HoldsBothWaysAndIncludesItsOwnValue) {
  EXPECT_FALSE((FigurePair{"x", 0.7, 0.714}.past(0.02)));
  EXPECT_FALSE((FigurePair{"x", 100, 98}.past(0.02)));
  EXPECT_TRUE((FigurePair{"x", 100, 102.01}.past(0.02)));
  EXPECT_TRUE((FigurePair{"x", 100, 97.99}.past(0.02)));
}

TEST(Tolerance, AFigureThatLeavesZeroOrVanishesIsPastAny) {
  EXPECT_FALSE((FigurePair{"x", 0, 0}.past(0)));
  EXPECT_TRUE((FigurePair{"x", 0, 1}.past(1000)));
  EXPECT_TRUE((FigurePair{"x", 1, std::nullopt}.past(1000)));
  EXPECT_EQ((FigurePair{"x", 0, 1}.change()), "from 0");
}

class Compare : public AsUser {
 protected:
  /// Runs a WRITE of four packets into a/ and b/, each with further options.
  static void run_pair(const std::string& a, const std::string& b, int b_status = 0) {
    const std::string flow =
        "run /dev/null --set fabric.hosts=3 --set traffic.0.size=4KiB --set nic.first_psn=100 ";
    weir(flow + "--out a " + a);
    weir(flow + "--out b " + b, b_status);
  }

  static void synthesise_into(const fs::path& out, std::uint64_t ports, std::uint64_t luts,
                              unsigned depth) {
    const SynthReport report{.settings = {.parameters = {{"Ports", ports}}},
                             .blocks = {{.name = "core.allocator", .area = {.luts = luts / 10}}},
                             .total = {.luts = luts},
                             .depth = depth};
    write(out / "synth.json", synth_json(report));
  }

  static constexpr const char* longer_cable = "--set fabric.links.host1.delay=2us";
};

TEST_F(Compare, EqualDigestsAreIdenticalAndNothingIsRunAgain) {
  run_pair("", "--no-skip");
  EXPECT_THAT(weir("compare a b --tolerance 0"),
              AllOf(StartsWith("PASS: the runs are identical"), HasSubstr("no setting differs")));
  EXPECT_EQ(read("err.txt"), "");
}

TEST_F(Compare, ALongerCableDelaysTheFirstPacketThatCrossesItByItsLength) {
  for (const std::string link : {"roce", "infiniband"}) {
    const std::string both = "--set traffic.0.start=10us --set fabric.link=" + link + ' ';
    run_pair(both + "--pcap", both + longer_cable);
    EXPECT_THAT(
        weir("compare a b"),
        AllOf(StartsWith("COMPARED: the runs differ"),
              ContainsRegex("fabric.links.host1.delay +- +2us\n"),
              ContainsRegex("first packet +on host1 at 12... ns\n +A: RC WRITE First .* PSN "
                            "100\n +B: has it 1000 ns later\n"),
              HasSubstr("A: its pcap/"), HasSubstr("B: a rerun, which gives the same")));
  }
}

TEST_F(Compare, TheRunWithTheEarlierPacketIsNamedWhicheverComesFirst) {
  run_pair(longer_cable, "");
  EXPECT_THAT(weir("compare a b"),
              ContainsRegex("B: RC WRITE First .*\n +A: has it 1000 ns later"));
}

TEST_F(Compare, AMarkIsNamedAsTheFieldThatDiffers) {
  const std::string congested = "--set traffic.0.pattern=incast --pcap ";
  run_pair(congested, congested +
                          "--set switch.ecn.enabled=true --set switch.ecn.kmin=0 "
                          "--set switch.ecn.kmax=0");
  EXPECT_THAT(weir("compare a b --no-rerun"),
              ContainsRegex("on host0 .*B: has it at the same time, with ECN CE for ECT\\(0\\)"));
}

TEST_F(Compare, APacketUnderAnotherNumberIsStillFound) {
  run_pair("", "--set nic.first_psn=7");
  EXPECT_THAT(weir("compare a b"),
              ContainsRegex("on host0 at 0 ns.*in its place one with PSN 7 for 100\n"));
}

TEST_F(Compare, ASmallerBufferShowsFirstInTheCredit) {
  // A block of credit is 64 bytes, and the first update comes before the traffic.
  const std::string both = "--set fabric.link=infiniband --set traffic.0.start=10us ";
  run_pair(both + "--set switch.buffer=6400", both + "--set switch.buffer=1280");
  EXPECT_THAT(weir("compare a b"), ContainsRegex("first packet.*flow control.*FCCL 20 for 100"));
}

TEST_F(Compare, RerunsGrowUntilALateDifferenceAndLeaveNothingBehind) {
  run_pair("", "--set traffic.1.size=8 --set traffic.1.src=2 --set traffic.1.start=1ms");
  fs::create_directory("tmp");
  ASSERT_EQ(shell("TMPDIR=tmp '" WEIR_PROGRAM "' compare a b"), 0);
  EXPECT_THAT(read("out.txt"), ContainsRegex("on host2 at 1000000 ns\n +B: RC WRITE Only .*\n +A: "
                                             "does not have it there\n"));
  EXPECT_THAT(read("err.txt"), HasSubstr("b again up to 100 us"));
  EXPECT_TRUE(fs::is_empty("tmp"));
  EXPECT_FALSE(fs::exists("b/pcap"));
}

TEST_F(Compare, WithoutCapturesTheFirstMessageStandsInAndItSaysWhy) {
  run_pair("--set traffic.0.size=64KiB", "--set traffic.0.size=65KiB");
  const auto falls_back = [](const char* cause) {
    return AllOf(HasSubstr(cause), Not(HasSubstr("first packet")),
                 ContainsRegex("first message +row 1 of flows.csv.*B: bytes 66560 for 65536"));
  };
  EXPECT_THAT(weir("compare a b --no-rerun"), falls_back("--no-rerun"));
  EXPECT_THAT(weir("compare a b --max-disk 200kB"), falls_back("more than --max-disk"));
  EXPECT_THAT(weir("compare a b --max-time 0"), falls_back("more than --max-time"));

  fs::copy_file("b/scenario.toml", "a/scenario.toml", fs::copy_options::overwrite_existing);
  EXPECT_THAT(weir("compare a b"), falls_back("A now runs to the digest"));
  write("a/scenario.toml", "[fabric]\nhost = 2\n");
  EXPECT_THAT(weir("compare a b"), falls_back("A cannot be run again"));

  // As a spreadsheet saves it.
  ASSERT_EQ(shell("sed -i -e '1s/^/\\xEF\\xBB\\xBF/' -e 's/$/\\r/' a/flows.csv"), 0);
  EXPECT_THAT(weir("compare a b --no-rerun"), falls_back("--no-rerun"));
}

TEST_F(Compare, OnlyRunsThatFailTheSameChecksFailAlike) {
  const std::string slow = "run /dev/null --set traffic.0.size=4KiB --set expect.max_fct=1us ";
  weir(slow + "--out a", 1);
  weir(slow + "--out b --set expect.max_packets=1", 1);
  EXPECT_THAT(weir("compare a a --tolerance 1%"), StartsWith("PASS"));
  EXPECT_THAT(weir("compare a b --tolerance 1%", 1), StartsWith("FAIL: past 1%: failures"));
}

TEST_F(Compare, AnInterruptedRunPassesNoGateAndIsNotRunAgain) {
  run_pair("", "--set traffic.0.size=8KiB --set expect.max_fct=1us", 1);
  ASSERT_EQ(shell("sed -i 's/expect.max_fct/interrupt/' b/result.json"), 0);
  EXPECT_THAT(weir("compare b b --tolerance 1%", 1), StartsWith("FAIL: past 1%: interrupted"));
  EXPECT_THAT(weir("compare a b"), HasSubstr("B has no pcap/, and was interrupted"));
}

TEST_F(Compare, LiveProgramsAreNotRunAgain) {
  weir("exec --set traffic.0.size=8 --out a -- true");
  weir("exec --set traffic.0.size=16 --out b -- true");
  EXPECT_THAT(weir("compare a b"),
              AllOf(HasSubstr("live programs cannot be rerun"), HasSubstr("bytes 16 for 8")));
}

TEST_F(Compare, CapturesThatARunOnlyReplayedAreNotTakenForItsOwn) {
  run_pair("--pcap", "");
  weir("replay a/pcap/host0.pcap a/pcap/host1.pcap --set fabric.hosts=2 --out a");
  EXPECT_THAT(weir("compare a b"), HasSubstr("A: a rerun"));
}

TEST_F(Compare, TheToleranceGatesOnTheFiguresThatAreNamed) {
  // The round trip of four cables, a little over 4 us, grows by 2 us.
  run_pair("", longer_cable);
  EXPECT_THAT(weir("compare a b --no-rerun --tolerance 50%"), StartsWith("PASS"));
  EXPECT_THAT(
      weir("compare a b --no-rerun --tolerance 40%", 1),
      AllOf(StartsWith("FAIL: past 40%"), ContainsRegex("\nfct_ns.p99[ 0-9.]+\\+4[0-9.]+% !")));
  weir("compare a b --no-rerun --tolerance 0 --gate bytes --gate drops");
  EXPECT_THAT(weir("compare a b --no-rerun --tolerance 0 --gate bytes --gate 'fct_ns.p*'", 1),
              StartsWith("FAIL: past 0%: fct_ns.p50, fct_ns.p99\n"));
  EXPECT_THAT(refusal("compare a b --tolerance 1% --gate godput_gbps"),
              HasSubstr("the nearest is goodput_gbps"));
  EXPECT_THAT(refusal("compare a b --tolerance 1% --gate FCT"), HasSubstr("nearest is fct_ns."));
}

TEST_F(Compare, AChangedVerdictGatesAlthoughEveryFigureIsTheSame) {
  run_pair("", "--set expect.max_fct=1ns", 1);
  weir("compare a b");
  EXPECT_THAT(weir("compare a b --tolerance 100%", 1),
              AllOf(StartsWith("FAIL: past 100%: verdict\n"), HasSubstr("failed expect.max_fct")));
}

TEST_F(Compare, AreaAndDepthStandAloneOrBesideTheRuns) {
  synthesise_into("a", 8, 1000, 16);
  synthesise_into("b", 4, 900, 20);
  const auto has_area = AllOf(ContainsRegex("synth.luts +1000 +900 +-10.0%"),
                              ContainsRegex("synth.logic_depth +16 +20 +\\+25.0%"),
                              ContainsRegex("block.core.allocator.luts +100 +90"),
                              ContainsRegex("synth.Ports +8 +4"));
  EXPECT_THAT(weir("compare a b --tolerance 20%", 1),
              AllOf(StartsWith("FAIL: past 20%: synth.logic_depth\n"), has_area));

  run_pair("", "");
  EXPECT_THAT(weir("compare a b"), AllOf(has_area, HasSubstr("fct_ns.p99")));
  EXPECT_THAT(read("err.txt"), HasSubstr("b was synthesised with Ports=4, but ran with 8"));

  fs::remove("b/synth.json");
  EXPECT_THAT(weir("compare a b"), Not(HasSubstr("synth.luts")));
  EXPECT_THAT(read("err.txt"), HasSubstr("only a has a synth.json"));
  fs::remove("a/result.json");
  EXPECT_THAT(refusal("compare a b"), HasSubstr("b holds only a run and a only a synthesis"));
}

TEST_F(Compare, WhatIsNoResultIsRefusedByName) {
  run_pair("", "");
  EXPECT_THAT(refusal("compare a c"), HasSubstr("c is not a folder"));
  EXPECT_THAT(refusal("compare a ."), HasSubstr(". has no result.json"));
  EXPECT_THAT(refusal("compare a b --tolerance 2"), HasSubstr("such as 2%"));
  write("b/result.json", read("a/result.json").substr(0, 200));
  EXPECT_THAT(refusal("compare a b"), HasSubstr("b/result.json is not as weir writes it"));
  write("b/result.json", std::string(1'000'000, '[') + std::string(1'000'000, ']'));
  EXPECT_THAT(refusal("compare a b"), HasSubstr("b/result.json:1: values nest at most 32 deep"));
  write("b/result.json", R"({"format": 2})");
  EXPECT_THAT(refusal("compare a b"), HasSubstr("has format 2"));
}

}  // namespace
}  // namespace weir
