#include <cmath>

#include "rig.hpp"

namespace weir::test {
namespace {

using testing::SizeIs;

Ecn ecn_of(const Flight& flight) {
  return decode(LinkType::roce, flight.frame.bytes).value_or(Packet{}).envelope.ecn;
}

// RFC 1071: a good header sums to all ones.
bool checksum_good(ByteView header) {
  unsigned sum = 0;
  for (std::size_t i = 0; i < 20; i += 2) sum += header[i] * 256U + header[i + 1];
  return sum % 0xFFFF == 0;
}

// The queue is filled behind a pause, so packet i of n leaves n - 1 - i behind it.
void drain_a_full_queue(Rig& rig, const std::vector<Frame>& frames) {
  rig.pause(1, 3, 0xFFFF);
  rig.run_until(1us);
  for (const Frame& frame : frames) rig.send(0, frame);
  rig.pause(1, 3, 0, 150us);
  rig.run_until(400us);
}

TEST(Ecn, MarksNoneToKminInALineToKmaxAndAllAbove) {
  constexpr int count = 12000, kmin = 2000, kmax = 10000;
  constexpr double pmax = 0.4;
  Rig rig(ethernet({"switch.ecn.enabled=true", "switch.ecn.kmin=128000", "switch.ecn.kmax=640000",
                    "switch.ecn.pmax=0.4"}));
  std::vector<Frame> frames(count);
  for (Frame& frame : frames) frame = rig.packet(rig.envelope(0, 1), 62);
  drain_a_full_queue(rig, frames);
  ASSERT_THAT(rig.data(1), SizeIs(count));

  const auto marks = [&](int from_depth, int to_depth) {
    int marked = 0;
    for (int depth = from_depth; depth < to_depth; ++depth) {
      marked += ecn_of(rig.data(1)[count - 1 - depth]) == Ecn::ce ? 1 : 0;
    }
    return marked;
  };
  EXPECT_EQ(marks(0, kmin + 1), 0);
  EXPECT_EQ(marks(kmax + 1, count), count - kmax - 1);
  for (int depth = kmin; depth < kmax; depth += 2000) {
    const double expected = 2000 * pmax * (depth + 1000 - kmin) / (kmax - kmin);
    EXPECT_NEAR(marks(depth, depth + 2000), expected, 4 * std::sqrt(expected)) << depth;
  }
  EXPECT_EQ(rig.finish()[1].lanes[3].ecn_marks, static_cast<std::uint64_t>(marks(0, count)));
}

TEST(Ecn, OnlyCapablePacketsAreMarkedAndTheirChecksumsStayGood) {
  for (const std::string encapsulation : {"ipv4", "ipv6", "rocev1"}) {
    Rig rig(ethernet({"switch.ecn.enabled=true", "switch.ecn.kmin=0", "switch.ecn.kmax=0",
                      "nic.encapsulation=" + encapsulation}));
    std::vector<Frame> frames;
    for (unsigned i = 0; i < 4096; ++i) {
      Envelope envelope = rig.envelope(0, 1);
      envelope.ecn = static_cast<Ecn>(i % 4);
      if (i % 8 >= 4) envelope.vlan_tag = 1;
      frames.push_back(rig.packet(envelope, 102));
    }
    drain_a_full_queue(rig, frames);
    ASSERT_THAT(rig.data(1), SizeIs(frames.size()));

    for (std::size_t i = 0; i < frames.size(); ++i) {
      const ByteView bytes = rig.data(1)[i].frame.bytes;
      const Packet packet = decode(LinkType::roce, bytes).value_or(Packet{});
      ASSERT_EQ(packet.envelope.ecn, i % 4 == 0 ? Ecn::not_ect : Ecn::ce) << encapsulation << i;
      ASSERT_TRUE(icrc_good(packet, bytes));
      ASSERT_TRUE(encapsulation != "ipv4" || checksum_good(bytes.subspan(packet.network_offset)));
    }
    EXPECT_EQ(rig.finish()[1].lanes[3].ecn_marks, frames.size() / 2);
  }
}

TEST(Ecn, TheChecksumIsRightAcrossItsWrap) {
  Rig rig(ethernet({"switch.ecn.enabled=true", "switch.ecn.kmin=0", "switch.ecn.kmax=0"}));
  std::vector<Frame> frames;
  for (const Ecn ecn : {Ecn::ect0, Ecn::ect1}) {
    for (const unsigned wanted : {0x0000, 0x0001, 0x0002, 0x0100, 0xFFFE}) {
      Envelope envelope = rig.envelope(0, 1);
      envelope.ecn = ecn;
      std::vector<std::uint8_t>& bytes = frames.emplace_back(rig.packet(envelope, 62)).bytes;
      // The identification field, now zero, takes up the difference.
      const unsigned identification = (bytes[24] * 256U + bytes[25] + 0xFFFF - wanted) % 0xFFFF;
      bytes[18] = identification >> 8;
      bytes[19] = identification & 0xFF;
      bytes[24] = wanted >> 8;
      bytes[25] = wanted & 0xFF;
      ASSERT_TRUE(checksum_good(ByteView{bytes}.subspan(14)));
    }
  }
  frames.push_back(rig.packet(rig.envelope(0, 1), 62));
  drain_a_full_queue(rig, frames);
  for (const Flight& flight : rig.data(1)) {
    EXPECT_TRUE(checksum_good(ByteView{flight.frame.bytes}.subspan(14)));
  }
  EXPECT_EQ(rig.finish()[1].lanes[3].ecn_marks, frames.size() - 1);
}

TEST(Ecn, DepthIsSummedOverTheInputs) {
  Rig rig(ethernet({"switch.ecn.enabled=true", "switch.ecn.kmin=20KiB", "switch.ecn.kmax=20KiB"}));
  rig.pause(1, 3, 2000);
  rig.run_until(1us);
  for (const unsigned from : {0, 2, 3}) rig.burst(from, 1, 10, 1024);
  rig.run_until(20us);
  const LaneCounters lane = rig.finish()[1].lanes[3];
  EXPECT_EQ(lane.peak_queued, Bytes{30 * 1024});
  EXPECT_EQ(lane.ecn_marks, 30U - 21);
}

}  // namespace
}  // namespace weir::test
