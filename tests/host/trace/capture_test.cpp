// File formats: what is read, what is refused, and what is written.
#include <gtest/gtest.h>
#include <zlib.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "sniffer.hpp"
#include "weir/trace/capture_writer.hpp"
#include "weir/trace/inspect.hpp"
#include "weir/wire/flow_control.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/random.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

constexpr Path native{.encapsulation = Encapsulation::infiniband};

Octets joined(Octets head, ByteView tail) {
  head.insert(head.end(), tail.begin(), tail.end());
  return head;
}

Octets erf_record(std::uint8_t type, std::uint64_t stamp, const Octets& body) {
  Octets header(16);
  for (int i = 0; i < 8; ++i) header[i] = stamp >> 8 * i;
  header[8] = type;
  return joined(header, body);
}

testing::AssertionResult refused(const std::vector<CaptureSource>& sources, const char* words) {
  try {
    load_trace(sources);
  } catch (const InputError& error) {
    const bool named = std::string_view{error.what()}.find(words) != std::string_view::npos;
    return testing::AssertionResult{named} << error.what();
  }
  return testing::AssertionFailure() << "it was accepted";
}

std::string read_file(const std::filesystem::path& path) {
  return (std::ostringstream{} << std::ifstream{path}.rdbuf()).str();
}

/// A pcapng file with an Ethernet interface for each snap length, and a SEND of 1000 bytes on each.
Octets pcapng(bool big_endian, const std::vector<std::uint32_t>& snap_lengths) {
  Octets file;
  const auto word = [&](std::uint32_t value) {
    for (int i = 0; i < 4; ++i) file.push_back(value >> 8 * (big_endian ? 3 - i : i));
  };
  const auto block = [&](std::uint32_t type, const std::vector<std::uint32_t>& words, Octets data) {
    data.resize((data.size() + 3) / 4 * 4);
    const std::uint32_t length = 12 + 4 * words.size() + data.size();
    word(type);
    word(length);
    std::ranges::for_each(words, word);
    file.insert(file.end(), data.begin(), data.end());
    word(length);
  };
  const std::uint32_t one_and_zero = big_endian ? 1 << 16 : 1;
  block(0x0A0D0D0A, {0x1A2B3C4D, one_and_zero, ~0U, ~0U}, {});
  for (std::uint32_t i = 0; i < snap_lengths.size(); ++i) {
    block(1, {one_and_zero, snap_lengths[i]}, {});
    Octets frame = packet({}, send_only, i, 1000);
    const std::uint32_t whole = frame.size(), kept = std::min(whole, snap_lengths[i]);
    frame.resize(kept);
    block(6, {i, 0, i, kept, whole}, frame);
  }
  return file;
}

TEST(Capture, ThePcapngInterfacesOfMergedFilesMayDifferInSnapLength) {
  // Enough of them for blocks to straddle the reads.
  std::vector<std::uint32_t> snap_lengths{128};
  for (std::uint32_t i = 0; i < 99; ++i) snap_lengths.push_back(2000 + i);
  const TemporaryFolder folder;
  for (const bool big_endian : {false, true}) {
    const Octets file = pcapng(big_endian, snap_lengths);
    std::ofstream{folder.path / "merged"} << std::string(file.begin(), file.end());
    const Trace trace = load_trace({{folder.path / "merged"}});
    EXPECT_EQ(message_sizes(trace), Sizes(100, 1000));
    EXPECT_EQ(trace.findings.cut_frames, 1U);
    EXPECT_EQ(trace.findings.icrc_bad, 0U);
  }
}

TEST(Capture, APcapngFileIsNotTakenForTextWhateverTheLengthOfItsHeader) {
  for (std::uint8_t length = 28; length >= 28; length += 4) {
    Octets file = pcapng(false, {2000});
    file[4] = file[24] = length;
    file.insert(file.begin() + 24, length - 28, 0);
    EXPECT_EQ(message_sizes(load_files({file})), Sizes{1000}) << +length;
  }
}

TEST(Capture, EitherByteOrderKeepsNanosecondsFromTheFirstRdmaPacket) {
  for (const bool big_endian : {false, true}) {
    const Trace trace = Sniffer{.big_endian = big_endian}
                            .see(0s, Octets(60))
                            .see(100s + 1ns, packet({}, send_only, 0))
                            .see(101s + 4ns, packet({}, send_only, 1))
                            .load();
    ASSERT_EQ(trace.packets.size(), 2U);
    EXPECT_EQ(trace.packets[0].time, 0s);
    EXPECT_EQ(trace.packets[1].time, 1s + 3ns);
    EXPECT_EQ(trace.findings.other_frames, 1U);
  }
}

TEST(Capture, AnFcsIsStrippedAndAShortFrameIsPadded) {
  const Octets frame = packet({}, send_only, 0, 100), empty = packet({}, send_only, 1);
  const Trace trace =
      trace_of({joined(frame, Octets(4, 0xFC)), {empty.begin(), empty.begin() + 58}});
  EXPECT_EQ(trace.packets.at(0).bytes, frame);
  EXPECT_EQ(trace.packets.at(1).bytes, empty);
  EXPECT_EQ(trace.packets.at(1).size, 60U);
  EXPECT_TRUE(trace.warnings.empty());
}

TEST(Capture, CookedAndRawIpRecordsGetAnEthernetHeader) {
  for (const auto encapsulation : {Encapsulation::roce_v2_ipv4, Encapsulation::roce_v2_ipv6}) {
    const Octets frame = packet({.encapsulation = encapsulation}, send_only, 0, 100);
    const ByteView type = ByteView{frame}.subspan(12, 2), ip = ByteView{frame}.subspan(14);
    const std::vector<std::pair<std::uint32_t, Octets>> headers{
        {113, joined(Octets(14), type)}, {276, joined(joined({}, type), Octets(18))}, {101, {}}};
    for (const auto& [link_type, header] : headers) {
      const Trace trace = Sniffer{.link_type = link_type}.see({joined(header, ip)}).load();
      const ByteView bytes = trace.packets.at(0).bytes;
      EXPECT_TRUE(std::ranges::equal(bytes.subspan(12), joined(joined({}, type), ip))) << link_type;
    }
  }
}

TEST(Capture, ErfRecordsGiveTheirOwnTimesAndMayHaveExtensionHeaders) {
  const Octets frame = packet(native, send_only, 0, 4), next = packet(native, send_only, 1);
  Octets extensions(16);
  extensions[0] = 0x80;
  constexpr std::uint64_t second = std::uint64_t{1} << 32;
  const Trace trace =
      Sniffer{.link_type = 197}
          .see({erf_record(21, 5 * second, joined(frame, Octets(2))),
                erf_record(25, 5 * second, Octets(64, 2)),
                erf_record(0x80 | 21, 5 * second + second / 4, joined(extensions, next))})
          .load();
  EXPECT_EQ(trace.link, LinkType::infiniband);
  EXPECT_EQ(trace.packets.at(0).bytes, frame);
  EXPECT_EQ(trace.packets.at(1).bytes, next);
  EXPECT_EQ(trace.packets.at(1).time, 250ms);
  EXPECT_EQ(trace.findings.credit_packets, 1U);
}

TEST(Capture, EthernetInErfAndBareInfinibandAreRead) {
  const Octets roce = packet({}, send_only, 0, 4), frame = packet(native, send_only, 0, 4);
  const Trace erf =
      Sniffer{.link_type = 197}.see({erf_record(2, 1, joined(Octets(2), roce))}).load();
  EXPECT_EQ(erf.packets.at(0).bytes, roce);
  const Trace bare = Sniffer{.link_type = 247}.see({joined(frame, Octets(2))}).load();
  EXPECT_EQ(bare.packets.at(0).bytes, frame);
}

TEST(Capture, AGzippedFileIsReadAsItsContents) {
  const TemporaryFolder folder;
  const std::string path = folder.path / "a.pcap.gz";
  const Octets contents = Sniffer{}.see({packet({}, send_only, 0, 100)}).file();
  gzFile file = gzopen(path.c_str(), "wb");
  gzwrite(file, contents.data(), contents.size());
  gzclose(file);
  EXPECT_EQ(message_sizes(load_trace({{path}})), Sizes{100});
}

TEST(Capture, ACutFrameTakesItsSizeFromItsHeadersAndIsNotJudgedByItsIcrc) {
  Octets spoilt = packet({}, send_only, 1, 4);
  spoilt.back() ^= 1;
  const Trace trace =
      Sniffer{.snap_length = 64}.see({packet({}, send_only, 0, 1000), spoilt}).load();
  EXPECT_EQ(trace.packets.at(0).bytes.size(), 64U);
  EXPECT_EQ(trace.packets.at(0).size, 54U + 1000 + 4);
  EXPECT_EQ(message_sizes(trace), (Sizes{1000, 4}));
  EXPECT_EQ(trace.findings.cut_frames, 1U);
  EXPECT_EQ(trace.findings.icrc_bad, 1U);
}

TEST(Capture, AFrameCutInsideItsBthIsReported) {
  const Trace trace = Sniffer{.snap_length = 53}.see({packet({}, send_only, 0)}).load();
  EXPECT_TRUE(trace.packets.empty());
  EXPECT_EQ(trace.findings.unreadable_frames, 1U);
  EXPECT_TRUE(warns_of(trace, "BTH"));
}

TEST(Capture, AFileThatEndsInsideAPacketWarnsAndGivesTheRest) {
  const Octets whole =
      Sniffer{}.see({packet({}, send_only, 0, 8), packet({}, send_only, 1)}).file();
  for (const std::size_t missing : {1, 60, 70}) {
    const Trace trace = load_files({{whole.begin(), whole.end() - missing}});
    EXPECT_EQ(message_sizes(trace), Sizes{8});
    EXPECT_TRUE(warns_of(trace, "middle of a packet"));
  }
}

TEST(Capture, AFileThatCannotBeReadIsRefusedWithTheCause) {
  const TemporaryFolder folder;
  std::ofstream{folder.path / "empty"}.close();
  std::ofstream{folder.path / "text"} << "This is no capture, however long one looks at it.";
  EXPECT_TRUE(refused({{folder.path / "missing"}}, "No such file"));
  EXPECT_TRUE(refused({{folder.path}}, "directory"));
  EXPECT_TRUE(refused({{folder.path / "empty"}}, "is empty"));
  EXPECT_TRUE(refused({{"a", ByteView{}}}, "is empty"));
  EXPECT_TRUE(refused({{folder.path / "text"}}, "editcap"));
  EXPECT_TRUE(refused({{"a", Sniffer{.link_type = 105}.file()}}, "802.11"));
}

TEST(Capture, InfinibandAndRoceDoNotMix) {
  const Octets roce = Sniffer{}.see({packet({}, send_only, 0)}).file();
  const Octets infiniband = Sniffer{.link_type = 247}.see({packet(native, send_only, 0)}).file();
  EXPECT_TRUE(refused({{"a", roce}, {"b", infiniband}}, "b holds InfiniBand and a holds RoCE"));
}

TEST(Capture, ASpanOfMoreThanADayIsRefused) {
  const auto spanning = [](Nanoseconds span) {
    return Sniffer{}.see(0s, packet({}, send_only, 0)).see(span, packet({}, send_only, 1)).file();
  };
  EXPECT_EQ(load_files({spanning(24h)}).packets.at(1).time, 24h);
  EXPECT_TRUE(refused({{"a", spanning(25h)}}, "25.0 hours"));
  EXPECT_TRUE(refused({{"a", spanning(-24h * 365 * 40)}}, "350400.0 hours"));
}

TEST(Capture, AZeroAmongDatesTakesTheTimeBeforeIt) {
  Sniffer sniffer;
  sniffer.see({packet({}, send_only, 0), packet({}, send_only, 1)});
  sniffer.see(-sniffer.clock, packet({}, send_only, 2));
  EXPECT_EQ(sniffer.load().packets.at(2).time, 1us);
}

TEST(Capture, WhenTheClockStepsBackEachQueuePairKeepsItsOrder) {
  const Octets first = packet({}, send_first, 0, 256), last = packet({}, send_last, 1, 4);
  const Octets other = packet({.qp = 18}, send_only, 0);
  const Trace trace = Sniffer{}.see(9us, first).see(5us, last).see(7us, other).load();
  EXPECT_EQ(trace.packets.at(0).bytes, other);
  EXPECT_EQ(trace.packets.at(1).bytes, first);
  EXPECT_EQ(trace.packets.at(2).time, 2us);
  EXPECT_EQ(trace.findings.backward_steps, 1U);
}

TEST(Capture, NeitherAStrayStampNorAnAppendedFileIsAClockThatWasSetBack) {
  const auto send = [](unsigned qp, std::uint32_t psn) {
    return packet({.qp = qp}, send_only, psn);
  };
  const auto span = [&](unsigned qp, Nanoseconds last) {
    Sniffer sniffer;
    sniffer.see(0s, send(17, 0)).see(5s, send(17, 1)).see(1s, send(qp, 2)).see(last, send(qp, 3));
    return sniffer.load().packets.back().time;
  };
  EXPECT_EQ(span(17, 2s), 6s);
  EXPECT_EQ(span(17, 7s), 7s);
  EXPECT_EQ(span(18, 2s), 5s);
}

TEST(Capture, AClockSetBackBetweenRequestsAndTheirResponsesIsUndone) {
  const auto answered_at = [](Nanoseconds first, Nanoseconds second) {
    return Sniffer{}
        .see(5s, packet({}, fetch_add, 7))
        .see(6s, packet({}, fetch_add, 8))
        .see(first, packet({1, 0}, atomic_ack, 7))
        .see(second, packet({1, 0}, atomic_ack, 8))
        .load();
  };
  const Trace stepped = answered_at(2s, 2s + 3us);
  EXPECT_EQ(stepped.packets.back().time, 1s + 3us);
  EXPECT_EQ(stepped.findings.orphan_acks, 0U);
  EXPECT_TRUE(warns_of(stepped, "by up to 4 s; taken as a clock set back"));
  // The other direction of a tap, appended.
  const Trace appended = answered_at(5s + 1us, 6s + 1us);
  EXPECT_EQ(appended.packets.at(1).time, 1us);
  EXPECT_TRUE(warns_of(appended, "packets are sorted"));
}

TEST(Capture, TheSecondsOfAClassicFileAreUnsigned) {
  Sniffer sniffer{.clock = std::chrono::seconds{(1LL << 31) - 1}};
  sniffer.see(0s, packet({}, send_only, 0)).see(2s, packet({}, send_only, 1));
  EXPECT_EQ(sniffer.load().packets.at(1).time, 2s);
}

TEST(Capture, OtherPackersThanGzipAreNamed) {
  EXPECT_TRUE(
      refused({{"a", Octets{0xFD, '7', 'z', 'X', 'Z', 0}}}, "xz, and weir unpacks only gzip"));
  EXPECT_TRUE(refused({{"a", Octets{'B', 'Z', 'h', '9'}}}, "bzip2 -dc"));
  EXPECT_TRUE(refused({{"a", Octets{0x28, 0xB5, 0x2F, 0xFD}}}, "zstd -dc"));
  EXPECT_TRUE(refused({{"a", Octets{'B', 'y', 'e'}}}, "editcap"));
}

Octets tagged(Octets frame, std::uint8_t type) {
  frame.insert(frame.begin() + 12, {type, 0, 0, 5});
  return frame;
}

TEST(Capture, ATagOfType9100IsAServiceTag) {
  const Octets frame = packet({}, send_only, 0, 8);
  for (const Octets& inner : {frame, tagged(frame, 0x81), tagged(frame, 0x91)}) {
    const Trace trace = trace_of({tagged(inner, 0x91)});
    EXPECT_EQ(message_sizes(trace), Sizes{8});
    EXPECT_TRUE(trace.warnings.empty());
  }
}

TEST(Capture, WithoutRdmaTheCommonestKindsOfFrameAreNamed) {
  const Octets frame = packet({}, send_only, 0, 8);
  const auto with = [&](std::size_t offset, std::uint8_t value) {
    Octets changed = frame;
    changed[offset] = value;
    return changed;
  };
  const Trace mixed = trace_of({with(13, 6), with(37, 0xB8), with(37, 0xB8), with(23, 50)});
  EXPECT_EQ(mixed.frame_kinds, "2 to UDP port 4792, 1 of EtherType 0x0806, 1 of IP protocol 50");
  EXPECT_NE(inspection_text(mixed).find(mixed.frame_kinds), std::string::npos);
  EXPECT_EQ(trace_of({tagged(tagged(tagged(frame, 0x81), 0x81), 0x81)}).frame_kinds,
            "1 under more than two VLAN tags");
  for (std::size_t length = 1; length < 54; ++length) {
    EXPECT_EQ(Sniffer{.snap_length = length}.see({frame}).load().frame_kinds,
              "1 cut to " + std::to_string(length) + " bytes (raise the snap length)");
  }
  EXPECT_EQ(trace_of({with(13, 6), frame}).frame_kinds, "");
}

TEST(Capture, PausesOfBothKindsAndCnpsAreCountedAndSaidNotToBeReplayed) {
  Frame pfc;
  encode(PauseRequest{.priorities = 8}, pfc);
  Octets whole_link = pfc.bytes;
  whole_link[14] = 0;
  const Trace trace = trace_of({pfc.bytes, whole_link, packet({}, cnp, 0, 16)});
  EXPECT_NE(inspection_text(trace).find("1 PFC frame, 1 link pause\n"), std::string::npos);
  EXPECT_TRUE(warns_of(trace, "2 pause frames and 1 CNP captured and not replayed"));
}

TEST(Capture, DamagedHeadersNeverBreakTheOrderOfATrace) {
  Sniffer intact;
  for (std::uint32_t psn = 0; psn < 20; psn += 5) {
    intact.see({packet({}, write_first, psn, 256, {.length = 600}),
                packet({}, write_middle, psn + 1, 256), packet({}, write_last, psn + 2, 88),
                packet({}, read_request, psn + 3, 0, {.length = 300}), packet({1, 0}, ack, psn + 2),
                packet({1, 0}, response_first, psn + 3, 256),
                packet({1, 0}, response_last, psn + 4, 44)});
  }
  Random random{1};
  const auto damaged = [&] {
    Sniffer sniffer = intact;
    for (int i = 0; i < 30; ++i) {
      Sniffer::Entry& entry = sniffer.entries[random.below(sniffer.entries.size())];
      entry.bytes[12 + random.below(50)] ^= 1 << random.below(8);
      entry.time += Nanoseconds{random.below(5000)};
    }
    return sniffer.file();
  };
  for (int round = 0; round < 300; ++round) {
    const Trace trace =
        round % 2 == 0 ? load_files({damaged()}) : load_files({damaged(), damaged()});
    ASSERT_TRUE(std::ranges::is_sorted(trace.packets, {}, &TracePacket::time));
    ASSERT_LE(trace.findings.skipped_packets, trace.packets.size());
    for (const TraceMessage& message : trace.messages) {
      const std::size_t landed = message.landed.value_or(message.posted);
      const std::size_t completed = message.completed.value_or(landed);
      ASSERT_TRUE(message.posted <= landed && landed <= completed) << round;
      ASSERT_LT(completed, trace.packets.size());
      ASSERT_LE(message.size.count, 1U << 31);
    }
    ASSERT_FALSE(inspection_text(trace).empty());
  }
}

/// A packet at 1 s and 7 ns, its link's flow control, and another packet 1001 ns later.
void write_sample(const std::filesystem::path& path, const Path& hosts, LinkType link) {
  Frame control;
  if (link == LinkType::roce) {
    encode(PauseRequest{.priorities = 8, .quanta = {0, 0, 0, 500}}, control);
  } else {
    encode(CreditUpdate{.vl = 3, .fctbs = 4095, .fccl = 77}, control);
  }
  CaptureWriter writer{path, link};
  writer.write(1s + 7ns, {packet(hosts, write_only, 5, 3, {.length = 3})});
  writer.write(1s + 7ns, control);
  writer.write(1s + 1008ns, {packet(hosts, write_only, 6)});
  writer.finish();
}

TEST(CaptureWriter, WhatItWritesLoadsBack) {
  const TemporaryFolder folder;
  for (const auto& [hosts, link] :
       {std::pair{Path{}, LinkType::roce}, std::pair{native, LinkType::infiniband}}) {
    write_sample(folder.path / "a", hosts, link);
    const Trace trace = load_trace({{folder.path / "a"}});
    EXPECT_EQ(trace.link, link);
    EXPECT_EQ(trace.packets.at(1).bytes, packet(hosts, write_only, 6));
    EXPECT_EQ(trace.packets.at(1).time, 1001ns);
    EXPECT_EQ(link == LinkType::roce ? trace.findings.pause_frames : trace.findings.credit_packets,
              1U);
  }
}

TEST(CaptureWriter, TsharkDecodesItWithoutComplaint) {
  if (std::system("tshark --version >/dev/null 2>&1") != 0) GTEST_SKIP() << "tshark is missing";
  const TemporaryFolder folder;
  const auto decoded = [&](const Path& hosts, LinkType link, const std::string& fields) {
    write_sample(folder.path / "in", hosts, link);
    const std::string command = "cd '" + folder.path.string() +
                                "' && tshark -r in --disable-protocol rpcordma -T fields "
                                "-o ip.check_checksum:TRUE -E separator=, -e frame.time_epoch "
                                "-e _ws.expert.message -e infiniband.bth.psn " +
                                fields + " >out 2>/dev/null";
    EXPECT_EQ(std::system(command.c_str()), 0);
    return read_file(folder.path / "out");
  };
  EXPECT_EQ(decoded({}, LinkType::roce, "-e ip.checksum.status -e macc.cbfc.pause_time.c3"),
            "1.000000007,,5,1,\n1.000000007,,,,500\n1.000001008,,6,1,\n");
  EXPECT_EQ(
      decoded(native, LinkType::infiniband, "-e infiniband_link.fctbs -e infiniband_link.fccl"),
      "1.000000007,,5,,\n1.000000007,,,4095,77\n1.000001008,,6,,\n");
}

TEST(CaptureWriter, AnInfinibandRecordEndsInTheVcrcThatHardwareSent) {
  const TemporaryFolder folder;
  CaptureWriter writer{folder.path / "a", LinkType::infiniband};
  // The READ request of the wire library's tests.
  const Transport read{.ack_request = true,
                       .address = 0x9A195F87D879E000,
                       .remote_key = 0x7001037A,
                       .length = 0xFAF};
  writer.write(
      {}, {packet({4, 10, 0x240, Encapsulation::infiniband}, read_request, 0x9E782D, 0, read)});
  writer.finish();
  EXPECT_TRUE(read_file(folder.path / "a").ends_with("\xD4\x92\xA3\xE1\x87\x36"));
}

TEST(CaptureWriter, AFileThatCannotBeMadeIsAnInputError) {
  const TemporaryFolder folder;
  EXPECT_THROW(CaptureWriter(folder.path / "missing" / "a", LinkType::roce), InputError);
}

}  // namespace
}  // namespace weir::test
