#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "as_user.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

// A RoCEv2 packet of 1024 bytes: what it takes of a link, and of the buffer's cells.
constexpr double wire_bytes = 1024 + 82, cell_bytes = 17 * 64;

constexpr std::string_view stalled_receiver = R"(
fabric.hosts = 2
switch.pfc.xoff = "16KiB"
traffic = [{size = "640KiB"}]
fault = [{kind = "pause-storm", link = "host1", until = "40us"}]
)";

constexpr std::string_view short_incast = R"(
fabric = {hosts = 3, delay = "200ns"}
switch.buffer = "64KiB"
traffic = [{pattern = "incast", size = "160KiB"}]
)";

class Size : public AsUser {
 protected:
  void SetUp() override {
    AsUser::SetUp();
    write("stalled.toml", stalled_receiver);
    write("incast.toml", short_incast);
  }

  static json size(const std::string& arguments, int status = 0) {
    weir("size " + arguments, status);
    return json::parse(read("weir-out/size.json"));
  }

  static json kept(const fs::path& name) {
    return json::parse(read("weir-out" / name / "result.json"));
  }
};

class Cables : public Size, public testing::WithParamInterface<std::tuple<int, int>> {};

TEST_P(Cables, TheHeadroomFoundLiesBetweenWhatTheCableHoldsAndAuto) {
  const auto [gbps, metres] = GetParam();
  const std::string link =
      fmt::format("--set fabric.rate={}Gbps --set fabric.delay={}m", gbps, metres);
  weir("run stalled.toml --out auto " + link);
  const json ran = json::parse(read("auto/result.json"));
  const double automatic = ran["switches"][0]["ports"][0]["lanes"][0].at("headroom_bytes");
  const double cable = gbps * 1e9 / 8 * metres / 1.98e8;

  const json answer = size("stalled.toml switch.pfc.headroom " + link);
  const double found = answer.at("value_bytes");
  EXPECT_LE(found, automatic);
  EXPECT_GE(found, cable);
  // Nothing drains, so it takes a whole round trip, less the gaps between frames.
  EXPECT_GE(found, 2 * cable * cell_bytes / wire_bytes);
  EXPECT_EQ(answer.at("formula_bytes"), automatic);
  EXPECT_NEAR(answer.at("cable_bytes"), cable, 1);
  EXPECT_EQ(answer.at("failing_bytes"), found - 64);
  EXPECT_EQ(kept("pass").at("drops"), 0);
  EXPECT_GT(kept("fail").at("drops"), 0);
}

INSTANTIATE_TEST_SUITE_P(Size, Cables,
                         testing::Combine(testing::Values(100, 400),
                                          testing::Values(3, 100, 1000)));

TEST_F(Size, TheValuePassesInAPlainRunAndThePrintedCommandFails) {
  const int found = size("incast.toml switch.pfc.headroom --out=weir-out --pcap").at("value_bytes");
  const std::string summary = read("out.txt");
  EXPECT_THAT(summary, AllOf(StartsWith(fmt::format("PASS: switch.pfc.headroom = {} B", found)),
                             HasSubstr("was dropped (overflow)")));
  EXPECT_TRUE(fs::exists("weir-out/fail/pcap/host1.pcap"));
  const std::size_t command = summary.rfind("\n  ");
  EXPECT_EQ(shell(summary.substr(command, summary.size() - command - 1)), 1);
  EXPECT_EQ(kept("fail/rerun").at("digest"), kept("fail").at("digest"));
  weir(fmt::format("run incast.toml --out x --set switch.pfc.headroom={}", found));
  weir(fmt::format("run incast.toml --out x --set switch.pfc.headroom={}", found - 64), 1);
}

TEST_F(Size, XoffIsHeldWhereItWouldRiseOutOfTheTrafficsReach) {
  // 48 KiB fit in the buffer, but not below the XOFF that `auto` headroom leaves.
  const json answer = size(
      "stalled.toml switch.pfc.headroom --step 1KiB --set switch.pfc.xoff=auto --set "
      "switch.buffer=64KiB --set traffic.0.size=48KiB --set fabric.delay=200ns");
  const int xoff = 64 * 1024 - answer.at("formula_bytes").get<int>();
  EXPECT_EQ(answer.at("overrides"), json({fmt::format("switch.pfc.xoff={}B", xoff)}));
  EXPECT_GE(answer.at("value_bytes"), 2 * 2500 * cell_bytes / wire_bytes);
  EXPECT_THAT(read("out.txt"), HasSubstr("XOFF is held"));
}

TEST_F(Size, TrafficThatNeverPausesNeedsNoHeadroom) {
  for (const std::string recording : {"sample", "write-bw --set traffic.0.window=:20us"}) {
    EXPECT_EQ(size(recording + " switch.pfc.headroom").at("value_bytes"), 0);
    EXPECT_THAT(read("out.txt"), HasSubstr("No switch ever pauses"));
    EXPECT_FALSE(fs::exists("weir-out/fail"));
  }
}

TEST_F(Size, ACaptureNeedsWhatThePatternThatMadeItNeeds) {
  const double pattern = size("incast.toml switch.pfc.headroom --step 512").at("value_bytes");
  weir("run incast.toml --pcap --out source --set switch.buffer=auto");
  ASSERT_EQ(shell("mv source/pcap/host0.pcap 'a capture'"), 0);
  const double direct = size(
                            "'a capture' switch.pfc.headroom --step 512 --set switch.buffer=64KiB "
                            "--set fabric.delay=200ns --set traffic.0.mode=timed")
                            .at("value_bytes");
  EXPECT_NEAR(direct, pattern, 2 * cell_bytes);
  EXPECT_EQ(size("incast.toml switch.pfc.headroom --step 512 --set traffic.0.pattern=trace --set "
                 "'traffic.0.file=a capture' --set traffic.0.mode=timed")
                .at("value_bytes"),
            direct);
}

TEST_F(Size, CreditsNeedTheBandwidthDelayProductAndHalfOfItGivesHalfTheRate) {
  const std::string flow =
      "/dev/null switch.buffer --step 256 --max 64KiB --set fabric.link=infiniband --set "
      "fabric.hosts=2 --set traffic.0.size=512KiB";
  constexpr double round_trip = 100e9 / 8 * 2e-6, packet = 17 * 64;
  const json answer = size(flow);
  EXPECT_GE(answer.at("value_bytes"), 0.99 * round_trip);
  EXPECT_LE(answer.at("value_bytes"), round_trip + 4 * packet);
  EXPECT_NEAR(answer.at("formula_bytes"), round_trip + 2 * packet, 128);
  EXPECT_EQ(kept("fail").at("failures").at(0).at("check"), "expect.min_goodput");
  EXPECT_NEAR(size(flow + " --tolerance 50%").at("value_bytes"), round_trip / 2, 2 * packet);
}

TEST_F(Size, AnEthernetBufferKeepsTheGoodputOfAnAmpleOne) {
  const json answer = size("incast.toml switch.buffer --step 1KiB");
  EXPECT_LE(answer.at("value_bytes"), answer.at("formula_bytes"));
  weir("run incast.toml --set switch.buffer=auto --out ample");
  const double ample = json::parse(read("ample/result.json")).at("goodput_gbps");
  EXPECT_GE(kept("pass").at("goodput_gbps"), 0.99 * ample);
  EXPECT_TRUE(kept("fail").at("goodput_gbps") < 0.99 * ample || kept("fail").at("drops") > 0);
}

TEST_F(Size, WireReplayIsHeldToItsTime) {
  const json answer = size("sample switch.buffer --max 8KiB --set traffic.0.mode=wire");
  EXPECT_THAT(answer.at("overrides").at(0).get<std::string>(), StartsWith("expect.max_sim_time="));
  EXPECT_GT(answer.at("value_bytes"), cell_bytes);
}

TEST_F(Size, OtherKeysAreHeldToTheScenariosBounds) {
  const std::string flow = "/dev/null --set fabric.hosts=2 --set traffic.0.size=4KiB ";
  // Two packets and their ACK.
  const json mtu = size(flow + "fabric.mtu --set expect.max_packets=3");
  EXPECT_EQ(mtu.at("value_bytes"), 2048);
  EXPECT_EQ(mtu.at("failing_bytes"), 1024);
  EXPECT_EQ(size(flow + "traffic.0.size --set expect.min_packets=3").at("value_bytes"), 1025);

  EXPECT_EQ(size(flow + "fabric.mtu").at("value_bytes"), 256);
  EXPECT_THAT(read("out.txt"), AllOf(HasSubstr("is refused"), HasSubstr("No smaller value fails")));
}

TEST_F(Size, ATrialThatWouldRetransmitForEverIsCutOff) {
  // With room for one frame, every attempt loses its second.
  const json answer =
      size("write-bw switch.buffer --step 2KiB --max 8KiB --set traffic.0.window=:20us");
  EXPECT_EQ(answer.at("failing_bytes"), 2048);
  EXPECT_EQ(kept("fail").at("verdict"), "timeout");
  EXPECT_THAT(read("out.txt"), HasSubstr("was dropped"));
}

TEST_F(Size, WhenNoValuePassesTheOldAnswerGoesAndTheUsersFilesStay) {
  write("weir-out/size.json", "mine");
  write("weir-out/pass/notes.txt", "mine too");
  size("sample switch.pfc.headroom");
  EXPECT_EQ(read("weir-out/size.json.old1"), "mine");

  const json answer = size("sample switch.pfc.headroom --step 16KiB --set expect.max_fct=1ns", 1);
  EXPECT_THAT(read("out.txt"), AllOf(StartsWith("FAIL: no switch.pfc.headroom from 0 B"),
                                     HasSubstr("expect.max_fct")));
  EXPECT_EQ(answer.at("value_bytes"), nullptr);
  EXPECT_EQ(kept("fail").at("verdict"), "fail");
  std::vector<std::string> names;
  for (const auto& entry : fs::recursive_directory_iterator{"weir-out"}) {
    if (entry.path().parent_path() != "weir-out/fail") names.push_back(entry.path().filename());
  }
  EXPECT_THAT(names, testing::UnorderedElementsAre("size.json", "size.json.old1", "fail", "pass",
                                                   "notes.txt"));
}

TEST_F(Size, BadInputIsRefusedBeforeAnyTrial) {
  const std::pair<const char*, const char*> cases[] = {
      {"incast switch.bufer", "the nearest known key is switch.buffer"},
      {"incast fabric.rate", "no size in bytes"},
      {"incast fabric.file", "no size in bytes"},
      {"incast switch.buffer=1MB", "give the key alone"},
      {"credit-loop switch.pfc.headroom", "no effect on InfiniBand"},
      {"lossy switch.pfc.headroom", "no priority has PFC"},
      {"incast switch.pfc.headroom --tolerance 1%", "--tolerance is for switch.buffer"},
      {"incast Switch.Buffer --tolerance 100%", "below 100%"},
      {"incast switch.buffer --step 0", "--step 0: it must be above 0"},
      {"missing.toml switch.buffer", "cannot read scenario missing.toml"}};
  for (const auto& [arguments, cause] : cases) {
    EXPECT_THAT(refusal(std::string{"size "} + arguments), HasSubstr(cause));
  }
  EXPECT_FALSE(fs::exists("weir-out"));
  EXPECT_THAT(refusal("size incast switch.buffer --waves 1us"), StartsWith("weir: --waves 1us"));
}

}  // namespace
}  // namespace weir
