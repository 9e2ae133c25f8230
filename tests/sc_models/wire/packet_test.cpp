#include "weir/wire/packet.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <set>
#include <string>
#include <tuple>

#include "weir/wire/big_endian.hpp"
#include "weir/wire/crc.hpp"

namespace weir {
namespace {

using Octets = std::vector<std::uint8_t>;
using Offsets = std::set<std::size_t>;

Octets from_hex(const std::string& text) {
  Octets bytes;
  for (std::size_t i = 0; i < text.size(); i += 2) {
    bytes.push_back(std::stoi(text.substr(i, 2), nullptr, 16));
  }
  return bytes;
}

// From a decode posted to the linux-nfs list on 19 November 2018. Its VCRC is 87 36.
Octets hardware_read() {
  return from_hex(
      "0002000b000a00050c40ffff00000240809e782d9a195f87d879e0007001037a00000fafd492a3e1");
}

// A CNP that a ConnectX-4 Lx sent, behind an Ethernet header of no importance.
Octets hardware_cnp() {
  return from_hex(
      "0200000000020200000000010800"
      "45c2003c718c4000401191610a0011010a001201000012b700280000"
      "8100ffff40000118000000000000000000000000000000000000000082fd002a");
}

LinkType link_of(Encapsulation encapsulation) {
  return encapsulation == Encapsulation::infiniband ? LinkType::infiniband : LinkType::roce;
}

Envelope envelope_of(Encapsulation encapsulation) {
  return {.encapsulation = encapsulation,
          .source = host_address(encapsulation, HostId{0}),
          .destination = host_address(encapsulation, HostId{1})};
}

Octets sealed(const Envelope& envelope, const Transport& transport, std::size_t payload) {
  Octets frame(200, 0xEE);  // as a buffer that is used again holds old bytes
  const Packet packet = encode(envelope, transport, payload, frame);
  std::iota(&frame[packet.payload_offset], &frame[packet.payload_offset] + payload, 1);
  seal(packet, frame);
  return frame;
}

Packet decoded(LinkType link, ByteView frame) {
  const auto packet = decode(link, frame);
  EXPECT_TRUE(packet);
  return packet.value_or(Packet{.transport_offset = 8, .length = 24});
}

/// The bytes in which some bit can change without spoiling the ICRC.
Offsets unprotected_bytes(const Envelope& envelope) {
  Octets frame = sealed(envelope, {.opcode = Opcode{0x04}}, 8);
  const Packet packet = decoded(link_of(envelope.encapsulation), frame);
  Offsets offsets;
  for (std::size_t bit = 8 * packet.network_offset; bit < 8 * packet.length; ++bit) {
    frame[bit / 8] ^= 1 << bit % 8;
    if (icrc_good(packet, frame)) offsets.insert(bit / 8 - packet.network_offset);
    frame[bit / 8] ^= 1 << bit % 8;
  }
  return offsets;
}

constexpr std::array encapsulations{Encapsulation::infiniband, Encapsulation::roce_v1,
                                    Encapsulation::roce_v2_ipv4, Encapsulation::roce_v2_ipv6};

TEST(Crc, Crc32GivesTheCatalogueCheckValueInAnyNumberOfParts) {
  const Octets digits{'1', '2', '3', '4', '5', '6', '7', '8', '9'};
  const ByteView all{digits};
  EXPECT_EQ(crc32(all), 0xCBF43926);
  EXPECT_EQ(crc32(all.subspan(4), crc32({}, crc32(all.first(4)))), 0xCBF43926);
}

TEST(Packet, AHardwareReadRequestDecodesWithGoodIcrcAndVcrc) {
  const Octets frame = hardware_read();
  const Packet packet = decoded(LinkType::infiniband, frame);
  EXPECT_TRUE(icrc_good(packet, frame));
  EXPECT_EQ(crc16(frame), 0x3687);
  EXPECT_EQ(packet.transport.length, 0xFAFU);
  EXPECT_EQ(describe(LinkType::infiniband, frame),
            "RC READ Request LID 5 > LID 11 QP 576 PSN 10385453");
}

TEST(Packet, EncodingReproducesTheHardwareReadRequest) {
  const Envelope envelope{Encapsulation::infiniband, Address::lid(5), Address::lid(11)};
  const Transport transport{.opcode = request_opcode(Service::rc, Verb::read, true, true),
                            .ack_request = true,
                            .destination_qp = Qpn{0x240},
                            .psn = Psn{0x9E782D},
                            .address = 0x9A195F87D879E000,
                            .remote_key = 0x7001037A,
                            .length = 0xFAF};
  EXPECT_EQ(sealed(envelope, transport, 0), hardware_read());
}

TEST(Packet, AHardwareCnpDecodesWithAGoodIcrc) {
  const Octets frame = hardware_cnp();
  const Packet packet = decoded(LinkType::roce, frame);
  EXPECT_TRUE(icrc_good(packet, frame));
  EXPECT_EQ(packet.transport.opcode, Opcode::cnp);
  EXPECT_TRUE(packet.transport.becn);
  EXPECT_EQ(packet.envelope.dscp, 48);
  EXPECT_EQ(packet.envelope.ecn, Ecn::ect0);
  EXPECT_EQ(packet.envelope.source.text(), "10.0.17.1");
  EXPECT_EQ(packet.payload_size, cnp_payload_bytes);
}

TEST(Packet, EveryOpcodeSurvivesARoundTripInEveryEncapsulation) {
  Transport sent{{}, true, true, true, false, 0x8001, Qpn{0xABCDEF}, Psn{0xFEDCBA}};
  sent.address = 0x0102030405060708;
  sent.remote_key = 11;
  sent.length = 12;
  sent.swap_or_add = 13;
  sent.compare = 14;
  sent.syndrome = 15;
  sent.msn = 16;
  sent.original = 17;
  sent.queue_key = 18;
  sent.source_qp = Qpn{19};
  sent.immediate = 20;
  const auto base = [](const Transport& t) {
    return std::tuple{t.opcode, t.solicited,     t.ack_request,    t.fecn,
                      t.becn,   t.partition_key, t.destination_qp, t.psn.value()};
  };
  for (const Encapsulation encapsulation : encapsulations) {
    for (unsigned code = 0; code < 256; ++code) {
      sent.opcode = static_cast<Opcode>(code);
      const auto info = describe(sent.opcode);
      if (!info) continue;
      SCOPED_TRACE(name(sent.opcode));
      const Envelope envelope = envelope_of(encapsulation);
      const Octets frame = sealed(envelope, sent, code % 7);
      const Packet packet = decoded(link_of(encapsulation), frame);
      const Transport& got = packet.transport;
      EXPECT_TRUE(icrc_good(packet, frame));
      EXPECT_EQ(frame.size(), encoded_size(envelope, sent.opcode, code % 7));
      EXPECT_EQ(packet.payload_size, code % 7);
      EXPECT_TRUE(packet.envelope.source == envelope.source &&
                  packet.envelope.destination == envelope.destination);
      EXPECT_TRUE(base(got) == base(sent));
      EXPECT_EQ(got.address == sent.address && got.remote_key == 11,
                info->reth || info->atomic_eth);
      EXPECT_EQ(got.length == 12, info->reth);
      EXPECT_EQ(got.swap_or_add == 13 && got.compare == 14, info->atomic_eth);
      EXPECT_EQ(got.syndrome == 15 && got.msn == 16, info->aeth);
      EXPECT_EQ(got.original == 17, info->atomic_ack_eth);
      EXPECT_EQ(got.queue_key == 18 && got.source_qp == Qpn{19}, info->deth);
      EXPECT_EQ(got.immediate == 20, info->immediate || info->ieth);
    }
  }
}

TEST(Packet, SizesAreTheSumsOfTheHeaders) {
  const auto size = [](Encapsulation encapsulation, unsigned code, std::size_t payload) {
    return encoded_size(envelope_of(encapsulation), static_cast<Opcode>(code), payload);
  };
  EXPECT_EQ(size(Encapsulation::infiniband, 0x07, 4096), 8U + 12 + 4096 + 4);
  EXPECT_EQ(size(Encapsulation::infiniband, 0x0B, 1), 8U + 12 + 16 + 4 + 1 + 3 + 4);
  EXPECT_EQ(size(Encapsulation::infiniband, 0x13, 0), 8U + 12 + 28 + 4);
  EXPECT_EQ(size(Encapsulation::infiniband, 0x12, 0), 8U + 12 + 4 + 8 + 4);
  EXPECT_EQ(size(Encapsulation::infiniband, 0x65, 0), 8U + 12 + 8 + 4 + 4);
  EXPECT_EQ(size(Encapsulation::roce_v1, 0x11, 0), 14U + 40 + 12 + 4 + 4);
  EXPECT_EQ(size(Encapsulation::roce_v2_ipv6, 0x17, 0), 14U + 40 + 8 + 12 + 4 + 4);
  EXPECT_EQ(size(Encapsulation::roce_v2_ipv4, 0x81, cnp_payload_bytes), 74U);
}

TEST(Packet, PaddingIsZerosAndLeavesTheLengthAlone) {
  const Envelope envelope = envelope_of(Encapsulation::roce_v2_ipv4);
  const Octets empty = sealed(envelope, {.opcode = Opcode{0x04}}, 0);
  ASSERT_EQ(empty.size(), 60U);
  EXPECT_EQ(decoded(LinkType::roce, empty).length, 58U);
  EXPECT_EQ(load_field<2>(empty, 58), 0U);
  EXPECT_EQ(load_field<4>(sealed(envelope, {.opcode = Opcode{0x04}}, 1), 54), 0x01000000U);
}

TEST(Packet, TheIcrcIgnoresOnlyWhatMayChangeOnTheWay) {
  EXPECT_EQ(unprotected_bytes(envelope_of(Encapsulation::infiniband)), (Offsets{0, 8 + 4}));
  EXPECT_EQ(unprotected_bytes(envelope_of(Encapsulation::roce_v1)),
            (Offsets{0, 1, 2, 3, 7, 40 + 4}));
  EXPECT_EQ(unprotected_bytes(envelope_of(Encapsulation::roce_v2_ipv4)),
            (Offsets{1, 8, 10, 11, 26, 27, 28 + 4}));
  EXPECT_EQ(unprotected_bytes(envelope_of(Encapsulation::roce_v2_ipv6)),
            (Offsets{0, 1, 2, 3, 7, 46, 47, 48 + 4}));
  Envelope global = envelope_of(Encapsulation::infiniband);
  global.destination = all_hosts_address(Encapsulation::infiniband);
  EXPECT_EQ(unprotected_bytes(global), (Offsets{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 15, 48 + 4}));
}

TEST(Packet, TheIpv4HeaderSumsToOnesAndForbidsFragments) {
  Envelope envelope{.source = Address::ipv4(0xC0A8FFFE), .destination = Address::ipv4(0xDFFFFFFF)};
  envelope.dscp = 63;
  const Octets frame = sealed(envelope, {}, 4096);
  std::uint32_t sum = 0;
  for (std::size_t i = 14; i < 34; i += 2) sum += load_field<2>(frame, i);
  EXPECT_EQ(sum % 0xFFFF, 0U);
  EXPECT_EQ(load_field<2>(frame, 20), 0x4000U);
  EXPECT_EQ(load_field<2>(frame, 38), frame.size() - 34);
}

TEST(Packet, MulticastGoesToTheMacOfItsGroup) {
  Envelope envelope = envelope_of(Encapsulation::roce_v2_ipv4);
  envelope.destination = Address::ipv4(0xEF81'0203);
  EXPECT_EQ(load_field<6>(sealed(envelope, {}, 0), 0), 0x01005E'010203U);  // RFC 1112
  envelope = envelope_of(Encapsulation::roce_v2_ipv6);
  envelope.destination = all_hosts_address(Encapsulation::roce_v2_ipv6);
  EXPECT_EQ(load_field<6>(sealed(envelope, {}, 0), 0), 0x3333'00000001U);  // RFC 2464
}

TEST(Packet, MarksAndLanesSurviveARoundTrip) {
  for (const Encapsulation encapsulation : encapsulations) {
    Envelope sent = envelope_of(encapsulation);
    if (encapsulation == Encapsulation::infiniband) {
      sent.vl = 5;
      sent.sl = 13;
    } else {
      sent.vlan_tag = 0x6064;
      sent.dscp = 26;
      sent.ecn = Ecn::ce;
      if (encapsulation != Encapsulation::roce_v1) sent.udp_source = 0xD234;
    }
    const auto marks = [](const Envelope& e) {
      return std::tuple{e.encapsulation, e.vl, e.sl, e.vlan_tag, e.dscp, e.ecn, e.udp_source};
    };
    EXPECT_TRUE(marks(decoded(link_of(encapsulation), sealed(sent, {}, 0)).envelope) ==
                marks(sent));
  }
}

TEST(Packet, TwoTagsAreSkippedAndAThirdIsNot) {
  Octets frame = hardware_cnp();
  frame.insert(frame.begin() + 12, {0x88, 0xA8, 0xA0, 0x07, 0x81, 0x00, 0x20, 0x09});
  const Packet packet = decoded(LinkType::roce, frame);
  EXPECT_EQ(packet.envelope.vlan_tag, 0xA007);
  EXPECT_TRUE(icrc_good(packet, frame));
  frame.insert(frame.begin() + 12, {0x81, 0x00, 0x00, 0x01});
  EXPECT_FALSE(decode(LinkType::roce, frame));
}

TEST(Packet, Ipv4OptionsAreSkippedAndCoveredByTheIcrc) {
  Octets frame = hardware_cnp();
  frame.insert(frame.begin() + 34, 40, 1);
  frame[14] = 0x4F;
  frame[17] += 40;
  const Packet packet = decoded(LinkType::roce, frame);
  EXPECT_EQ(packet.transport.destination_qp, Qpn{0x118});
  seal(packet, frame);
  EXPECT_TRUE(icrc_good(packet, frame));
  frame[73] = 0;
  EXPECT_FALSE(icrc_good(packet, frame));
}

TEST(Packet, OtherTrafficAndContradictoryLengthsDoNotDecode) {
  const auto with = [](std::size_t offset, std::uint8_t value) {
    Octets frame = hardware_cnp();
    frame[offset] = value;
    return decode(LinkType::roce, frame).has_value();
  };
  EXPECT_FALSE(with(13, 0x06));  // ARP
  EXPECT_FALSE(with(14, 0x44));  // an IP header of 16 bytes
  EXPECT_FALSE(with(17, 43));    // no room for the ICRC
  EXPECT_TRUE(with(17, 44));
  EXPECT_FALSE(with(20, 0x20));  // more fragments
  EXPECT_FALSE(with(21, 0x01));  // a later fragment
  EXPECT_FALSE(with(23, 6));     // TCP
  EXPECT_FALSE(with(37, 0xB5));  // VXLAN
}

TEST(Packet, ACutFrameDecodesOnceItsBthIsWhole) {
  for (const Encapsulation encapsulation : encapsulations) {
    const LinkType link = link_of(encapsulation);
    const Octets whole =
        sealed(envelope_of(encapsulation), {.opcode = Opcode{0x0A}, .length = 7}, 7);
    const std::size_t bth_end = decoded(link, whole).transport_offset + bth_bytes;
    for (std::size_t size = 0; size < whole.size(); ++size) {
      const Octets cut(whole.begin(), whole.begin() + size);
      ASSERT_EQ(decode(link, cut).has_value(), size >= bth_end);
      if (size < bth_end) continue;
      const Packet packet = decoded(link, cut);
      EXPECT_EQ(packet.length, whole.size());
      EXPECT_EQ(packet.payload_size, 7U);
      EXPECT_EQ(packet.transport.length, size >= bth_end + 16 ? 7U : 0U);
    }
    EXPECT_TRUE(claims_rdma(link, ByteView{whole}.first(bth_end - 1)));
  }
}

TEST(Opcode, RequestsHaveTheirStandardNumbers) {
  const auto code = [](Service service, Verb verb, bool first, bool last) {
    return index(request_opcode(service, verb, first, last));
  };
  EXPECT_EQ(code(Service::rc, Verb::send_immediate, true, false), 0x00U);
  EXPECT_EQ(code(Service::rc, Verb::send_immediate, false, true), 0x03U);
  EXPECT_EQ(code(Service::rc, Verb::write_immediate, false, false), 0x07U);
  EXPECT_EQ(code(Service::rc, Verb::write, false, true), 0x08U);
  EXPECT_EQ(code(Service::rc, Verb::compare_swap, true, true), 0x13U);
  EXPECT_EQ(code(Service::rc, Verb::fetch_add, true, true), 0x14U);
  EXPECT_EQ(code(Service::uc, Verb::write_immediate, true, true), 0x2BU);
  EXPECT_EQ(code(Service::ud, Verb::send, true, true), 0x64U);
  EXPECT_EQ(index(read_response_opcode(true, false)), 0x0DU);
  EXPECT_EQ(index(read_response_opcode(false, false)), 0x0EU);
  EXPECT_EQ(index(read_response_opcode(false, true)), 0x0FU);
  EXPECT_EQ(index(read_response_opcode(true, true)), 0x10U);
}

TEST(Opcode, EachKnownRequestIsMadeFromItsOwnDescription) {
  unsigned known = 0;
  for (unsigned code = 0; code < 256; ++code) {
    const auto info = describe(static_cast<Opcode>(code));
    known += info.has_value();
    if (!info || info->role != Role::request || info->ieth) continue;
    EXPECT_EQ(index(request_opcode(info->service, info->verb, info->first, info->last)), code);
  }
  EXPECT_EQ(known, 23U + 12 + 2 + 2);  // RC, UC, UD, CNPs
  EXPECT_EQ(name(Opcode{0x26}), "UC WRITE First");
  EXPECT_EQ(name(Opcode{0x46}), "opcode 0x46");
}

TEST(Psn, ArithmeticWrapsAtTwentyFourBits) {
  EXPECT_EQ((Psn{0xFFFFFE} + 3).value(), 1U);
  EXPECT_EQ((Psn{0} + -1).value(), 0xFFFFFFU);
  EXPECT_EQ(Psn{1} - Psn{0xFFFFFE}, 3);
  EXPECT_EQ(Psn{0xFFFFFE} - Psn{1}, -3);
}

TEST(Address, MulticastRangesEndWhereTheStandardsSay) {
  EXPECT_FALSE(Address::lid(0xBFFF).multicast());
  EXPECT_TRUE(Address::lid(0xC000).multicast());
  EXPECT_FALSE(Address::lid(0xFFFF).multicast());
  EXPECT_FALSE(Address::ipv4(0xDFFFFFFF).multicast());
  EXPECT_TRUE(Address::ipv4(0xE0000000).multicast());
  EXPECT_FALSE(Address::ipv4(0xF0000000).multicast());
  EXPECT_TRUE(Address::ipv4(0xFFFFFFFF).multicast());
}

TEST(Address, HostsAreUnicastAndSortByNumber) {
  for (const Encapsulation encapsulation : encapsulations) {
    EXPECT_TRUE(all_hosts_address(encapsulation).multicast());
    EXPECT_FALSE(host_address(encapsulation, HostId{255}).multicast());
    EXPECT_TRUE(host_address(encapsulation, HostId{254}) <
                host_address(encapsulation, HostId{255}));
  }
  EXPECT_EQ(host_address(Encapsulation::roce_v2_ipv6, HostId{15}).text(), "fd00::10");
}

// 80 ps a byte at 100 Gb/s, and 80 / 3 at 300. The arithmetic changes width at 1,152,922 bytes.
TEST(WireTime, IsRoundedUpToAPicosecondAtAnySize) {
  for (const std::int64_t size : {1LL, 1'152'921LL, 1'152'922LL, 1LL << 40}) {
    const Bytes bytes{static_cast<std::uint64_t>(size)};
    EXPECT_EQ(gbps(100).time_for(bytes).count(), 80 * size);
    EXPECT_EQ(gbps(300).time_for(bytes).count(), (80 * size + 2) / 3);
  }
}

}  // namespace
}  // namespace weir
