#include "weir/replay/wire_player.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

#include "test_fabric.hpp"
#include "trace_builder.hpp"
#include "weir/wire/flow_control.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;

/// The far end of a link: it gives credit, and takes all that comes.
class Sink final : public Endpoint {
 public:
  Sink(const sc_core::sc_module_name& name, Link& link, const EndpointSettings& settings)
      : Endpoint(name, link.down, link.up, settings) {}

 private:
  void receive(const Frame& /*frame*/) override {}
  void transmit() override {}
  std::bitset<all_lanes> backlog() const override { return {}; }
};

struct Stage {
  explicit Stage(const Trace& trace, const EndpointSettings& settings = {}, Time start = {},
                 HostId host = HostId{0})
      : link("host", {.type = trace.link}),
        player("player", link, settings, trace, host, start),
        sink("sink", link, settings) {
    train(player, sink);
    link.up.on_send([this](const Flight& flight) {
      if (!flight.frame.link_packet) sent.push_back(flight);
    });
  }

  Kernel kernel;
  Link link;
  WirePlayer player;
  Sink sink;
  std::vector<Flight> sent;
};

TracePacket infiniband_packet(std::uint8_t vl, std::uint8_t sl) {
  return captured_packet(0us, {.encapsulation = Encapsulation::infiniband, .vl = vl, .sl = sl});
}

TEST(WirePlayer, SendsItsOwnFramesUnchangedAtTheirTimes) {
  Trace trace{.packets = {captured_packet(0us, {.dscp = 26}), captured_packet(1us, {}),
                          captured_packet(10min, {.vlan_tag = 0x6005}, 700)}};
  trace.packets[1].source = HostId{1};
  Stage stage{trace, {}, 5us};
  EXPECT_EQ(stage.player.unsent(), 2);
  stage.kernel.run_until(1s);
  EXPECT_EQ(stage.player.unsent(), 1);
  EXPECT_TRUE(stage.player.quiet());
  EXPECT_EQ(stage.player.next_timer(), 10min + 5us);

  stage.kernel.run_until(1h);
  EXPECT_EQ(stage.player.unsent(), 0);
  EXPECT_EQ(stage.player.next_timer(), never);
  ASSERT_EQ(stage.sent.size(), 2);
  EXPECT_EQ(stage.sent[0].start, 5us);
  EXPECT_EQ(stage.sent[0].frame.bytes, trace.packets[0].bytes);
  EXPECT_EQ(stage.sent[1].start, 10min + 5us);
  EXPECT_EQ(stage.sent[1].frame.bytes, trace.packets[2].bytes);
}

TEST(WirePlayer, SendsABurstBackToBackInCapturedOrder) {
  Trace trace;
  for (const std::uint8_t dscp : {48, 0, 26, 0, 48}) {
    trace.packets.push_back(captured_packet(0us, {.dscp = dscp}, 1024));
  }
  Stage stage{trace};
  stage.kernel.run_until(1s);
  ASSERT_EQ(stage.sent.size(), 5);
  for (std::size_t i = 0; i < 5; ++i) {
    // 1024 bytes of payload, 8 of DETH and 82 of other overhead, at 80 ps a byte.
    EXPECT_EQ(stage.sent[i].start.count(), i * (1024 + 8 + 82) * 80);
    EXPECT_EQ(stage.sent[i].frame.bytes, trace.packets[i].bytes);
  }
}

TEST(WirePlayer, PadsACutFrameWithZeros) {
  Trace trace{.packets = {captured_packet(0us, {}, 1024)}};
  std::vector<std::uint8_t> expected = trace.packets[0].bytes;
  std::fill(expected.begin() + 100, expected.end(), 0);
  trace.packets[0].bytes.resize(100);
  Stage stage{trace};
  stage.kernel.run_until(1s);
  EXPECT_EQ(stage.sent.at(0).frame.bytes, expected);
}

TEST(WirePlayer, APausedPriorityHoldsUpNoOther) {
  const Trace trace{.packets = {captured_packet(2us, {.dscp = 26}, 100),
                                captured_packet(3us, {.dscp = 26}, 200),
                                captured_packet(4us, {.dscp = 0})}};
  Stage stage{trace};
  Time paused{};
  stage.link.down.on_send([&](const Flight& flight) { paused = flight.arrival; });
  stage.sink.call_at(0us, [&] {
    encode(PauseRequest{1U << 3, {0, 0, 0, 1000}}, stage.link.down.open(now()));
    stage.link.down.close();
  });
  stage.kernel.run_until(1s);

  ASSERT_EQ(stage.sent.size(), 3);
  EXPECT_EQ(stage.sent[0].start, 4us);
  EXPECT_EQ(stage.sent[1].start, paused + gbps(100).time_for(pause_quantum * 1000));
  EXPECT_EQ(stage.sent[1].frame.bytes, trace.packets[0].bytes);
  EXPECT_EQ(stage.sent[2].frame.bytes, trace.packets[1].bytes);
}

TEST(WirePlayer, ALaneWithoutCreditHoldsUpNoOther) {
  const Trace trace{.link = LinkType::infiniband,
                    .packets = {infiniband_packet(1, 1), infiniband_packet(0, 0)}};
  Stage stage{trace, {.lossless = 1}};
  stage.kernel.run_until(1s);
  ASSERT_EQ(stage.sent.size(), 1);
  EXPECT_EQ(stage.sent[0].frame.bytes, trace.packets[1].bytes);
  EXPECT_EQ(stage.player.unsent(), 1);
  EXPECT_EQ(stage.player.waiting_for(), "credit on VL 1");
}

TEST(WirePlayer, ChangesOnlyTheVirtualLane) {
  EndpointSettings settings;
  settings.classes.sl_to_vl[2] = 6;
  settings.classes.sl_to_vl[3] = 15;
  const Trace trace{
      .link = LinkType::infiniband,
      .packets = {infiniband_packet(9, 2), infiniband_packet(15, 2), infiniband_packet(4, 3)}};
  EXPECT_EQ(wire_lane(trace.link, trace.packets[0], settings.classes), Lane{6});
  EXPECT_EQ(wire_lane(trace.link, trace.packets[1], settings.classes), management_lane);
  EXPECT_EQ(wire_lane(trace.link, trace.packets[2], settings.classes), Lane{0});

  Stage stage{trace, settings};
  stage.kernel.run_until(1s);
  ASSERT_EQ(stage.sent.size(), 3);
  EXPECT_EQ(stage.sent[0].frame.bytes, infiniband_packet(6, 2).bytes);
  EXPECT_EQ(stage.sent[1].frame.bytes, infiniband_packet(15, 2).bytes);
  EXPECT_EQ(stage.sent[2].frame.bytes, infiniband_packet(0, 3).bytes);
}

TEST(RealCaptures, GiveEveryPacketToTheWire) {
  const char* data = std::getenv("WEIR_TEST_DATA");
  if (data == nullptr) GTEST_SKIP() << "WEIR_TEST_DATA is not set";
  for (const char* file : {"hw_ib_erf_rping.pcap", "hw_cnp_and_rocev1_from_hex.pcap",
                           "mirror_rocev2_uccl_uc_write_cut.pcap"}) {
    const Trace trace = load_trace({{std::filesystem::path{data} / "captures" / file}});
    std::size_t captured = 0, sent = 0;
    for (const TracePacket& packet : trace.packets) captured += packet.size;
    for (std::uint32_t host = 0; host < trace.hosts.size(); ++host) {
      Stage stage{trace, {}, {}, HostId{host}};
      stage.kernel.run_until(24h);
      for (const Flight& flight : stage.sent) sent += flight.frame.bytes.size();
    }
    EXPECT_GT(sent, 0) << file;
    EXPECT_EQ(sent, captured) << file;
  }
}

}  // namespace
}  // namespace weir
