// One run in several files, and one packet in several records.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "sniffer.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t ttl_offset = 22;

/// Three hosts, each with a sniffer. A packet takes 5 us, and loses one from its TTL.
struct Cluster {
  std::array<Sniffer, 3> hosts;
  std::vector<Sniffer::Entry> sent;

  void send(Nanoseconds time, const Path& path, unsigned opcode, std::uint32_t psn) {
    Octets frame = packet(path, opcode, psn, opcode == ack ? 0 : 100);
    sent.push_back({time, frame});
    hosts[path.from].see(time, frame);
    --frame[ttl_offset];
    hosts[path.to].see(time + 5us, frame);
  }
  void exchange(Nanoseconds time, unsigned from, unsigned to, std::uint32_t psn) {
    send(time, {from, to}, send_only, psn);
    send(time + 6us, {to, from}, ack, psn);
  }
  /// Hosts 0 and 2 talk to host 1, and so share no packet with each other.
  static Cluster chain() {
    Cluster cluster;
    for (std::uint32_t psn = 0; psn < 3; ++psn) {
      cluster.exchange(psn * 100us, 0, 1, psn);
      cluster.exchange(psn * 100us + 50us, 1, 2, psn);
    }
    return cluster;
  }
  Trace load() const { return load_files({hosts[0].file(), hosts[1].file(), hosts[2].file()}); }
};

void expect_as_sent(const Trace& trace, const Cluster& cluster) {
  ASSERT_EQ(trace.packets.size(), cluster.sent.size());
  for (std::size_t i = 0; i < cluster.sent.size(); ++i) {
    EXPECT_EQ(trace.packets[i].bytes, cluster.sent[i].bytes) << i;
    EXPECT_EQ(trace.packets[i].time, cluster.sent[i].time) << i;
  }
}

TraceFile file_named(const Trace& trace, const std::string& name) {
  const auto file = std::ranges::find(trace.files, name, &TraceFile::name);
  return file == trace.files.end() ? TraceFile{} : *file;
}

TEST(Merge, OffsetsAreFoundThroughOtherFilesAndTheSendersCopyIsKept) {
  Cluster cluster = Cluster::chain();
  cluster.hosts[1].clock += 40us;
  cluster.hosts[2].clock -= 23us;
  const Trace trace = cluster.load();
  expect_as_sent(trace, cluster);
  const auto offset = [&](const char* name) {
    return file_named(trace, name).clock_offset - file_named(trace, "a").clock_offset;
  };
  EXPECT_EQ(offset("b"), 40us);
  EXPECT_EQ(offset("c"), -23us);
  EXPECT_EQ(trace.findings.duplicates, cluster.sent.size());
  EXPECT_TRUE(warns_of(trace, "c (at 10.0.0.3)"));
  EXPECT_TRUE(warns_of(trace, "clock offset"));
}

TEST(Merge, APacketKeepsTheTimeAtWhichItsDestinationSawIt) {
  Cluster cluster = Cluster::chain();
  cluster.hosts[1].clock += 40us;
  for (const TracePacket& sent : cluster.load().packets) EXPECT_EQ(sent.flight, 5us);
  for (const TracePacket& seen : cluster.hosts[1].load().packets) EXPECT_EQ(seen.flight, 0us);
}

TEST(Merge, FilesThatDifferOnlyInWhatTheIcrcCoversAreBothUsed) {
  const auto file = [](unsigned from, unsigned qp) {
    return Sniffer{.link_type = 247}
        .see({packet({from, 3, qp, Encapsulation::infiniband}, send_only, 0, 8)})
        .file();
  };
  EXPECT_EQ(load_files({file(0, 17), file(1, 17), file(1, 18)}).messages.size(), 3U);
}

TEST(Merge, AClockThatWasNeverSetIsAlignedLikeAnyOther) {
  Cluster cluster = Cluster::chain();
  cluster.hosts[1].clock = 100s;
  expect_as_sent(cluster.load(), cluster);
}

TEST(Merge, TheOrderAndNamesOfFilesChangeNothing) {
  Cluster cluster = Cluster::chain();
  cluster.exchange(1ms, 2, 0, 0);
  // Uneven delays, so that the ways round the triangle disagree.
  cluster.hosts[0].entries.back().time += 3us;
  cluster.hosts[1].entries.front().time -= 2us;
  const auto packets = [&](const std::array<int, 3>& order) {
    const auto& hosts = cluster.hosts;
    const Trace trace =
        load_files({hosts[order[0]].file(), hosts[order[1]].file(), hosts[order[2]].file()});
    std::vector<std::pair<std::int64_t, Octets>> result;
    result.reserve(trace.packets.size());
    for (const TracePacket& p : trace.packets) result.emplace_back(p.time.count(), p.bytes);
    return result;
  };
  std::array order{0, 1, 2};
  const auto first = packets(order);
  EXPECT_EQ(first.size(), cluster.sent.size());
  while (std::ranges::next_permutation(order).found) EXPECT_EQ(packets(order), first);
}

TEST(Merge, TheFormOfFilesDoesNotChangeTheirOrder) {
  const auto order = [](std::size_t snap_length, std::uint8_t vlan) {
    Cluster cluster = Cluster::chain();
    for (Sniffer& host : cluster.hosts) {
      host.snap_length = snap_length;
      for (auto& [time, bytes] : host.entries) {
        if (vlan != 0) bytes.insert(bytes.begin() + 12, {0x81, 0, 0, vlan});
      }
    }
    std::string names;
    for (const TraceFile& file : cluster.load().files) names += file.name;
    return names;
  };
  for (std::uint8_t form = 1; form <= 8; ++form) {
    EXPECT_EQ(order(65535, form), order(65535, 0));
    EXPECT_EQ(order(64 + form, 0), order(65535, 0));
  }
}

TEST(Merge, SniffersMergedIntoOneFileAreToldFromAProgramRunTwice) {
  const auto twice = [](Nanoseconds later, std::uint16_t next_number) {
    Sniffer sniffer;
    for (const auto& [start, number] : {std::pair{0ns, std::uint16_t{1}}, {later, next_number}}) {
      sniffer.see(start, numbered(packet({}, send_only, 0), number))
          .see({numbered(packet({}, send_only, 1), number + 1), packet({1, 0}, ack, 1)});
    }
    return sniffer.load();
  };
  for (const Nanoseconds offset : {3ms, 200ms}) {
    EXPECT_EQ(twice(offset, 1).findings.recurring_packets, 2U);
    EXPECT_TRUE(warns_of(twice(offset, 1), "give weir the separate files"));
  }
  EXPECT_EQ(twice(200ms, 3).messages.size(), 4U);
  EXPECT_TRUE(twice(200ms, 3).warnings.empty());
}

TEST(Merge, TimingTellsWhichEndOfADialogueAFileIsFromEvenIfOneIsCut) {
  Cluster cluster;
  cluster.exchange(0us, 0, 1, 0);
  cluster.hosts[1].clock -= 1s;
  cluster.hosts[1].snap_length = 64;
  const Trace trace = load_files({cluster.hosts[1].file(), cluster.hosts[0].file()});
  expect_as_sent(trace, cluster);
  EXPECT_TRUE(warns_of(trace, "a (at 10.0.0.2)"));
  EXPECT_TRUE(warns_of(trace, "b (at 10.0.0.1)"));
}

TEST(Merge, TrafficInOneDirectionIsEnough) {
  Cluster cluster;
  cluster.send(0us, {0, 2}, uc + send_only, 0);
  cluster.send(20us, {1, 2}, uc + send_only, 0);
  cluster.hosts[0].clock += 1h;
  expect_as_sent(cluster.load(), cluster);
}

TEST(Merge, WhatAHostDidAfterAPacketArrivedStaysAfterItWhenClocksDrift) {
  Cluster cluster;
  for (std::uint32_t psn = 0; psn < 10; ++psn) {
    cluster.exchange(psn * 1s, 0, 1, psn);
    cluster.exchange(psn * 1s + 20us, 1, 0, psn);
  }
  for (Sniffer::Entry& entry : cluster.hosts[1].entries) entry.time += entry.time / 10'000;
  const Trace trace = load_files({cluster.hosts[0].file(), cluster.hosts[1].file()});
  ASSERT_EQ(trace.packets.size(), cluster.sent.size());
  for (std::size_t i = 0; i < cluster.sent.size(); ++i) {
    EXPECT_EQ(trace.packets[i].bytes, cluster.sent[i].bytes) << i;
  }
  EXPECT_TRUE(std::ranges::is_sorted(trace.packets, {}, &TracePacket::time));
}

TEST(Merge, APacketLostOnTheWayAndItsRetransmissionBothStay) {
  Cluster cluster = Cluster::chain();
  cluster.send(1ms, {0, 1}, send_only, 3);
  cluster.hosts[1].entries.pop_back();
  cluster.exchange(2ms, 0, 1, 3);
  const Trace trace = cluster.load();
  expect_as_sent(trace, cluster);
  EXPECT_EQ(trace.messages.size(), 7U);
  EXPECT_EQ(trace.findings.retransmissions, 1U);
}

TEST(Merge, APacketThatItsSendersSnifferMissedIsTakenFromTheReceiver) {
  Cluster cluster = Cluster::chain();
  cluster.hosts[0].entries.erase(cluster.hosts[0].entries.begin() + 2);
  const Trace trace = cluster.load();
  EXPECT_EQ(trace.packets.size(), cluster.sent.size());
  EXPECT_EQ(trace.findings.psn_gaps, 0U);
}

TEST(Merge, AFileGivenTwiceCountsOnce) {
  const Octets file = Sniffer{}.see({Octets(60), packet({}, send_only, 0, 8)}).file();
  const Trace trace = load_files({file, file});
  EXPECT_EQ(trace.packets.size(), 1U);
  EXPECT_EQ(trace.findings.other_frames, 1U);
  EXPECT_TRUE(warns_of(trace, "counts once"));
}

TEST(Merge, FilesThatShareNoPacketKeepTheirOwnClocks) {
  const Octets notice = packet({1, 0}, cnp, 0, 16);
  const Trace trace =
      load_files({Sniffer{}.see(7ms, packet({}, send_last, 1, 4)).see({notice}).file(),
                  Sniffer{}.see(3ms, packet({}, send_first, 0, 256)).see({notice}).file()});
  ASSERT_EQ(trace.packets.size(), 4U);
  EXPECT_EQ(trace.packets[2].time, 4ms);
  EXPECT_EQ(message_sizes(trace), Sizes{260});
  EXPECT_TRUE(warns_of(trace, "keeps its own clock"));
}

TEST(Mirror, TheIpIdentificationTellsACopyFromARetransmission) {
  const Octets frame = packet({}, send_only, 0, 8);
  const Trace trace = trace_of({numbered(frame, 7), numbered(frame, 7), numbered(frame, 8)});
  EXPECT_EQ(trace.packets.size(), 2U);
  EXPECT_EQ(trace.findings.duplicates, 1U);
  EXPECT_EQ(trace.findings.retransmissions, 1U);
}

TEST(Mirror, WithoutIdentificationsOnlyAFileThatHoldsEverythingTwiceHasCopies) {
  Sniffer mirror, resender;
  for (std::uint32_t psn = 0; psn < 4; ++psn) {
    const Octets request = packet({}, send_only, psn), response = packet({1, 0}, ack, psn);
    mirror.see({request, request, response, response});
    resender.see({request, request, response});
  }
  EXPECT_EQ(mirror.load().packets.size(), 8U);
  EXPECT_EQ(resender.load().packets.size(), 12U);
}

TEST(Mirror, UcAndUdNeverRetransmitSoOneSendersEqualPacketsAreCopies) {
  for (const unsigned opcode : {datagram, uc + send_only}) {
    Sniffer mirror;
    for (std::uint32_t psn = 0; psn < 3; ++psn)
      mirror.see(std::vector(2, packet({}, opcode, psn, 8)));
    const Trace trace = mirror.load();
    EXPECT_EQ(message_sizes(trace), Sizes(3, 8));
    EXPECT_EQ(trace.findings.duplicates, 3U);
    EXPECT_EQ(trace.findings.retransmissions, 0U);
  }
}

TEST(Mirror, DatagramsThatMayReallyBeAlikeAllStay) {
  Sniffer one_psn, management, notices, in_step{.snap_length = 54};
  for (std::uint32_t psn = 0; psn < 3; ++psn) {
    one_psn.see(std::vector(2, packet({}, datagram, 0, 8)));
    management.see(std::vector(2, packet({.qp = 1}, datagram, psn, 256)));
    notices.see(std::vector(2, packet({}, cnp, 0, 16)));
    for (const Qpn qp : {Qpn{5}, Qpn{6}})
      in_step.see({packet({}, datagram, psn, 8, {.source_qp = qp})});
  }
  for (const Sniffer& sniffer : {one_psn, management, notices, in_step}) {
    EXPECT_EQ(sniffer.load().packets.size(), 6U);
  }
}

}  // namespace
}  // namespace weir::test
