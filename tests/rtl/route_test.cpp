// Parsing, classes and the forwarding table.
#include "rig.hpp"
#include "weir/wire/input_error.hpp"

namespace weir::test {
namespace {

using testing::IsEmpty;
using testing::SizeIs;

Frame with_outer_tag(Frame frame) {
  frame.bytes.insert(frame.bytes.begin() + 12, {0x88, 0xA8, 0x00, 0x07});
  return frame;
}

TEST(Route, EveryEthernetEncapsulationReachesItsHostUnchanged) {
  for (const char* encapsulation : {"ipv4", "ipv6", "rocev1"}) {
    SCOPED_TRACE(encapsulation);
    Rig rig(ethernet({std::string("nic.encapsulation=") + encapsulation}));
    Envelope tagged = rig.envelope(0, 2);
    tagged.vlan_tag = 5;
    const std::vector<Frame> frames{rig.packet(rig.envelope(0, 2), 200), rig.packet(tagged, 200),
                                    with_outer_tag(rig.packet(tagged, 200))};
    for (const Frame& frame : frames) rig.send(0, frame);
    rig.run_until(1us);

    ASSERT_THAT(rig.data(2), SizeIs(frames.size()));
    for (std::size_t i = 0; i < frames.size(); ++i) {
      EXPECT_EQ(rig.data(2)[i].frame.bytes, frames[i].bytes);
    }
    EXPECT_EQ(rig.finish()[0].lanes[3].rx_packets, 3U);
  }
}

TEST(Route, AHostMaySendToItself) {
  Rig rig(infiniband());
  rig.burst(1, 1, 3, 512);
  rig.run_until(1us);
  EXPECT_THAT(rig.data(1), SizeIs(3));
  rig.finish();
}

TEST(Route, TheTrustedFieldChoosesThePriorityThroughItsMap) {
  const Words maps{"switch.dscp_map.9=5", "switch.pcp_map=[0,1,6,3,4,5,6,7]"};
  for (const auto& [trust, lane] : {std::pair{"dscp", 5}, {"pcp", 6}}) {
    Words overrides = maps;
    overrides.push_back(std::string("switch.trust=") + trust);
    Rig rig(ethernet(overrides, {5, 6}));
    Envelope envelope = rig.envelope(0, 1);
    envelope.dscp = 9;
    envelope.vlan_tag = 2 << 13;
    rig.send(0, rig.packet(envelope, 100));
    rig.run_until(1us);
    EXPECT_EQ(rig.finish()[1].lanes[lane].tx_packets, 1U) << trust;
  }
}

TEST(Route, AnUnknownAddressIsDroppedAndCounted) {
  for (const auto make : {ethernet, infiniband}) {
    Rig rig(make({}, {3}));
    rig.burst(0, 99, 2, 1000);
    rig.burst(0, 1, 1, 1000);
    rig.run_until(1us);
    EXPECT_THAT(rig.data(1), SizeIs(1));
    EXPECT_EQ(drops(rig.finish()[0], DropReason::no_route), 2U);
  }
}

TEST(Route, MulticastFloodsAllButItsInput) {
  for (const auto make : {ethernet, infiniband}) {
    Rig rig(make({}, {3}));
    Envelope envelope = rig.envelope(1, 0);
    envelope.destination = all_hosts_address(envelope.encapsulation);
    for (int i = 0; i < 5; ++i) {
      rig.send(1, rig.packet(envelope, 700));
      rig.burst(1, 2, 1, 300);
    }
    rig.run_until(3us);
    EXPECT_THAT(rig.data(0), SizeIs(5));
    EXPECT_THAT(rig.data(1), IsEmpty());
    EXPECT_THAT(rig.data(2), SizeIs(10));
    EXPECT_THAT(rig.data(3), SizeIs(5));
    rig.finish();
  }
}

TEST(Route, AMulticastGroupReachesOnlyItsMembers) {
  Plan plan = ethernet();
  const Address group = Address::ipv4(0xEF01'0203);
  plan.switch_settings.routes.push_back({group, {PortId{0}, PortId{3}}});
  Rig rig(std::move(plan));
  Envelope envelope = rig.envelope(1, 0);
  envelope.destination = group;
  rig.send(1, rig.packet(envelope, 100));
  rig.run_until(1us);
  EXPECT_THAT(rig.data(0), SizeIs(1));
  EXPECT_THAT(rig.data(2), IsEmpty());
  EXPECT_THAT(rig.data(3), SizeIs(1));
  rig.finish();
}

TEST(Route, ABroadcastThatIsNotIpFloods) {
  Rig rig(ethernet({}, {0}));
  Frame arp{.bytes = std::vector<std::uint8_t>(150, 0xFF)};
  arp.bytes[12] = 0x08;
  arp.bytes[13] = 0x06;
  rig.send(0, arp);
  rig.run_until(1us);
  ASSERT_THAT(rig.data(3), SizeIs(1));
  EXPECT_EQ(rig.data(3)[0].frame.bytes, arp.bytes);
  rig.finish();
}

TEST(Route, TheTableHoldsAsManyConsecutiveAddressesAsItHasEntries) {
  constexpr unsigned entries = 2048;
  const auto with_routes = [](unsigned count) {
    Plan plan = infiniband();
    plan.switch_settings.routes.clear();
    for (unsigned lid = 0; lid < count; ++lid) {
      plan.switch_settings.routes.push_back(
          {Address::lid(0x800 + lid), {static_cast<PortId>(lid % 4)}});
    }
    return plan;
  };
  {
    Rig rig(with_routes(entries));
    Envelope envelope = rig.envelope(0, 0);
    for (unsigned lid = 0; lid < entries; ++lid) {
      envelope.destination = Address::lid(0x800 + lid);
      rig.send(0, rig.packet(envelope, 32));
    }
    rig.run_until(50us);
    for (unsigned port = 0; port < 4; ++port) EXPECT_THAT(rig.data(port), SizeIs(entries / 4));
    rig.finish();
  }
  EXPECT_THROW(Rig{with_routes(entries + 1)}, InputError);
}

TEST(Route, AServiceLevelLeavesOnItsVlWithAGoodIcrc) {
  Rig rig(infiniband({"switch.sl_to_vl=[0,1,2,5,15,5,6,7,0,1,2,3,4,5,6,7]"}, {1, 3}));
  Envelope envelope = rig.envelope(0, 1, 3);
  envelope.vl = 1;
  rig.send(0, rig.packet(envelope, 256));
  envelope.sl = 4;
  rig.send(0, rig.packet(envelope, 256));
  rig.run_until(1us);

  ASSERT_THAT(rig.data(1), SizeIs(1));
  EXPECT_EQ(vl_of(rig.data(1)[0]), 5U);
  const ByteView bytes = rig.data(1)[0].frame.bytes;
  EXPECT_TRUE(icrc_good(decode(LinkType::infiniband, bytes).value_or(Packet{}), bytes));
  EXPECT_EQ(drops(rig.finish()[0], DropReason::bad_lane), 1U);
}

}  // namespace
}  // namespace weir::test
