#include "weir/wire/flow_control.hpp"

#include <gtest/gtest.h>

#include "weir/wire/class_map.hpp"
#include "weir/wire/packet.hpp"

namespace weir {
namespace {

using Octets = std::vector<std::uint8_t>;

Octets packet_with(const Envelope& envelope) {
  Octets frame;
  encode(envelope, {}, 0, frame);
  return frame;
}

TEST(CreditUpdate, FieldsLieAsOpFctbsVlFccl) {
  Frame frame;
  encode(CreditUpdate{.op = 1, .vl = 7, .fctbs = 0xABC, .fccl = 4096 + 0xDEF}, frame);
  EXPECT_EQ(frame.bytes, (Octets{0x1A, 0xBC, 0x7D, 0xEF}));
  EXPECT_TRUE(is_link_control(LinkType::infiniband, frame));
  const CreditUpdate update = decode_credit_update(frame).value_or(CreditUpdate{});
  EXPECT_EQ(update.op, 1);
  EXPECT_EQ(update.vl, 7);
  EXPECT_EQ(update.fctbs, 0xABC);
  EXPECT_EQ(update.fccl, 0xDEF);
  frame.link_packet = false;
  EXPECT_FALSE(decode_credit_update(frame));
}

TEST(CreditUpdate, APacketPaysForItsVcrc) {
  EXPECT_EQ(credit_blocks(8 + 12 + 4096 + 4), 65U);
  EXPECT_EQ(credit_blocks(60), 1U);
  EXPECT_EQ(credit_blocks(64), 2U);
}

TEST(PauseRequest, IsAMinimalMacControlFrame) {
  const PauseRequest sent{.priorities = 0x82, .quanta = {0, 0x1234, 0, 0, 0, 0, 0, 0xFFFF}};
  Frame frame;
  encode(sent, frame);
  Octets expected{0x01, 0x80, 0xC2, 0, 0, 0x01, 0x02, 0, 0, 0,    0,
                  0,    0x88, 0x08, 1, 1, 0,    0x82, 0, 0, 0x12, 0x34};
  expected.resize(60);
  expected[32] = expected[33] = 0xFF;
  EXPECT_EQ(frame.bytes, expected);
  EXPECT_TRUE(is_link_control(LinkType::roce, frame));
  const PauseRequest got = decode_pause_request(frame.bytes).value_or(PauseRequest{});
  EXPECT_EQ(got.priorities, sent.priorities);
  EXPECT_EQ(got.quanta, sent.quanta);
}

TEST(PauseRequest, OtherFramesAreNotOne) {
  Frame frame;
  encode(PauseRequest{}, frame);
  EXPECT_FALSE(decode_pause_request(ByteView{frame.bytes}.first(33)));
  frame.bytes[14] = 0;  // the PAUSE of IEEE 802.3x
  EXPECT_FALSE(decode_pause_request(frame.bytes));
  EXPECT_TRUE(is_link_control(LinkType::roce, frame));
  EXPECT_FALSE(is_link_control(LinkType::roce, {packet_with({})}));
}

TEST(PeerResponse, ARateBetweenTwoGetsTheQuantaOfTheHigher) {
  const auto picoseconds = [](std::uint64_t rate) {
    return peer_response_time(gbps(rate)).count();
  };
  EXPECT_EQ(picoseconds(1), 67 * 512'000);
  EXPECT_EQ(picoseconds(100), 394 * 512'000 / 100);
  EXPECT_EQ(picoseconds(128), 453 * 512'000 / 128);
  EXPECT_EQ(picoseconds(1600), 905 * 512'000 / 1600);
}

TEST(ClassMap, TheTrustedFieldDecidesWhenAFrameHasBoth) {
  for (const auto encapsulation :
       {Encapsulation::roce_v1, Encapsulation::roce_v2_ipv4, Encapsulation::roce_v2_ipv6}) {
    const Octets both =
        packet_with({.encapsulation = encapsulation, .vlan_tag = 5 << 13, .dscp = 26});
    const Octets untagged = packet_with({.encapsulation = encapsulation, .dscp = 26});
    EXPECT_EQ(ClassMap{}.lane_of(LinkType::roce, both), Lane{3});
    EXPECT_EQ(ClassMap{.trust = Trust::pcp}.lane_of(LinkType::roce, both), Lane{5});
    EXPECT_EQ(ClassMap{.trust = Trust::pcp}.lane_of(LinkType::roce, untagged), Lane{3});
  }
}

TEST(ClassMap, AFrameWithoutADscpGoesByItsTagOrOnPriorityZero) {
  Octets tagged = packet_with({.vlan_tag = 5 << 13, .dscp = 26}), bare = packet_with({.dscp = 26});
  EXPECT_FALSE(ClassMap{}.lane_of(LinkType::roce, ByteView{bare}.first(15)));
  tagged[17] = bare[13] = 0x06;  // ARP
  EXPECT_EQ(ClassMap{}.lane_of(LinkType::roce, tagged), Lane{5});
  EXPECT_EQ(ClassMap{}.lane_of(LinkType::roce, bare), Lane{0});
}

TEST(ClassMap, InfinibandGoesByItsVl) {
  const auto lane = [](std::uint8_t vl) {
    return ClassMap{}.lane_of(LinkType::infiniband,
                              packet_with({.encapsulation = Encapsulation::infiniband, .vl = vl}));
  };
  EXPECT_EQ(lane(7), Lane{7});
  EXPECT_FALSE(lane(8));
  EXPECT_EQ(lane(15), management_lane);
}

TEST(ClassMap, ASenderFindsAHeaderThatSelectsItsPriority) {
  ClassMap map;
  EXPECT_EQ(map.dscp_for(Priority{3}), 26);
  EXPECT_EQ(map.pcp_for(Priority{3}), 3);
  EXPECT_EQ(map.lane_for(LinkType::infiniband, Priority{11}), Lane{3});
  EXPECT_FALSE(map.lane_for(LinkType::roce, Priority{8}));
  map.dscp_to_priority.fill(0);
  map.dscp_to_priority[9] = 3;
  map.sl_to_vl[11] = 15;
  EXPECT_EQ(map.dscp_for(Priority{3}), 9);
  EXPECT_EQ(map.lane_for(LinkType::roce, Priority{3}), Lane{3});
  EXPECT_FALSE(map.lane_for(LinkType::roce, Priority{4}));
  EXPECT_FALSE(map.lane_for(LinkType::infiniband, Priority{11}));
}

}  // namespace
}  // namespace weir
