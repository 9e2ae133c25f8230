// From packets to work requests.
#include <gtest/gtest.h>

#include "sniffer.hpp"
#include "weir/wire/big_endian.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using Moments = std::vector<int>;

constexpr Path out{0, 1, 17}, back{1, 0, 33};
constexpr int unseen = -1;

Moments completions(const Trace& trace) {
  Moments moments;
  for (const TraceMessage& message : trace.messages) {
    moments.push_back(message.completed ? static_cast<int>(*message.completed) : unseen);
  }
  return moments;
}

TEST(Messages, AWriteIsPostedLandsAndCompletesAcrossThePsnWrap) {
  const Trace trace =
      trace_of({packet(out, write_first, 0xFFFFFE, 512, {.length = 1025}),
                packet(out, write_middle, 0xFFFFFF, 512), packet(back, ack, 0xFFFFFF),
                packet(out, write_last_immediate, 0, 1), packet(back, ack, 0)});
  ASSERT_EQ(message_sizes(trace), Sizes{1025});
  EXPECT_EQ(trace.messages[0].verb, Verb::write_immediate);
  EXPECT_EQ(trace.messages[0].posted, 0U);
  EXPECT_EQ(trace.messages[0].landed, 3U);
  EXPECT_EQ(trace.messages[0].completed, 4U);
  EXPECT_EQ(trace.mtu, Bytes{512});
  EXPECT_TRUE(trace.warnings.empty());
}

TEST(Messages, OneAckCompletesAllBeforeIt) {
  const Trace trace =
      trace_of({packet(out, send_only, 7, 1), packet(out, send_only_invalidate, 8, 2),
                packet(out, send_only, 9, 3), packet(back, ack, 8)});
  EXPECT_EQ(completions(trace), (Moments{3, 3, unseen}));
  EXPECT_EQ(trace.messages.at(1).verb, Verb::send);
  EXPECT_EQ(trace.mtu, Bytes{1024});
}

TEST(Messages, ReadsAndAtomicsCompleteWithTheirLastResponse) {
  const Trace trace =
      trace_of({packet(out, read_request, 0, 0, {.length = 600}), packet(out, fetch_add, 3),
                packet(out, read_request, 4), packet(back, response_first, 0, 256),
                packet(back, response_middle, 1, 256), packet(back, response_last, 2, 88),
                packet(back, atomic_ack, 3), packet(back, response_only, 4)});
  EXPECT_EQ(message_sizes(trace), (Sizes{600, 0, 0}));
  EXPECT_EQ(completions(trace), (Moments{5, 6, 7}));
  EXPECT_EQ(trace.messages.at(1).verb, Verb::fetch_add);
  EXPECT_TRUE(trace.warnings.empty());
}

TEST(Messages, AResponseThatRefusesARequestDoesNotCompleteIt) {
  const Trace trace =
      trace_of({packet(out, send_only, 0), packet(back, ack, 0), packet(out, fetch_add, 1),
                packet(back, atomic_ack, 1, 0, {.syndrome = 0x61})});
  EXPECT_EQ(completions(trace), (Moments{1, unseen}));
}

TEST(Messages, ThePsnsThatAnUnansweredReadReservesAreNoGap) {
  const Trace trace = trace_of({packet(out, read_request, 0, 0, {.length = 1 << 30}),
                                packet(out, send_only, (1 << 30) / 4096)});
  EXPECT_EQ(trace.flows.size(), 1U);
  EXPECT_EQ(trace.findings.psn_gaps, 0U);
}

TEST(Messages, AReadRetriedForItsTailIsOneMessage) {
  const Trace trace =
      trace_of({packet(out, read_request, 0, 0, {.address = 1000, .length = 600}),
                packet(back, response_first, 0, 256), packet(back, response_last, 2, 88),
                packet(out, read_request, 1, 0, {.address = 1256, .length = 344}),
                packet(back, response_first, 1, 256), packet(back, response_last, 2, 88)});
  EXPECT_EQ(message_sizes(trace), Sizes{600});
  EXPECT_EQ(completions(trace), Moments{5});
  EXPECT_EQ(trace.findings.retransmissions, 1U);
  EXPECT_EQ(trace.findings.moved_requests + trace.findings.orphan_acks, 0U);
}

TEST(Messages, AReadWhoseRethWasCutIsSizedByItsResponses) {
  const Trace trace =
      Sniffer{.snap_length = 64}
          .see({packet(out, read_request, 0, 0, {.length = 300}),
                packet(back, response_first, 0, 256), packet(back, response_last, 1, 44)})
          .load();
  EXPECT_EQ(message_sizes(trace), Sizes{300});
}

TEST(Messages, UnreliableMessagesCompleteWithTheirLastPacket) {
  const Trace trace =
      trace_of({packet(out, uc + send_first, 0, 2048), packet({0, 2}, datagram, 9, 10),
                packet(out, uc + send_last, 1, 5), packet({0, 2}, datagram, 9, 20),
                packet({3, everyone, 0xFFFFFF}, datagram, 0, 30)});
  EXPECT_EQ(message_sizes(trace), (Sizes{2053, 10, 20, 30}));
  EXPECT_EQ(completions(trace), (Moments{2, 1, 3, 4}));
  EXPECT_EQ(trace.hosts.size(), 4U);
  EXPECT_EQ(trace.flows.at(0).service, Service::uc);
  EXPECT_EQ(trace.flows.at(1).destination, HostId{2});
  EXPECT_FALSE(trace.flows.at(2).destination);
  EXPECT_TRUE(trace.warnings.empty());
}

TEST(Messages, ManagementCnpsAndUnknownOpcodesArePacketsOnly) {
  const Trace trace =
      trace_of({packet({0, 1, 0}, datagram, 0, 256), packet({0, 1, 1}, datagram, 0, 256),
                packet(back, cnp, 0, 16), packet(back, cnp, 0, 16), packet(out, 0x46, 0)});
  EXPECT_EQ(trace.packets.size(), 5U);
  EXPECT_TRUE(trace.messages.empty());
  EXPECT_EQ(trace.findings.management_packets, 2U);
  EXPECT_EQ(trace.findings.cnps, 2U);
  EXPECT_EQ(trace.findings.unknown_opcodes, 1U);
  EXPECT_EQ(trace.findings.skipped_packets, 5U);
}

TEST(Messages, GoBackNIsTheFabricsLossAndNoNewMessage) {
  const Octets middle = packet(out, send_middle, 1, 256), last = packet(out, send_last, 2, 4);
  const Trace trace =
      trace_of({packet(out, send_first, 0, 256), last, packet(back, ack, 1, 0, {.syndrome = 0x60}),
                middle, last, packet(back, ack, 2)});
  ASSERT_EQ(message_sizes(trace), Sizes{516});
  EXPECT_EQ(trace.packets.size(), 6U);
  EXPECT_EQ(trace.messages[0].landed, 4U);
  EXPECT_EQ(trace.messages[0].completed, 5U);
  EXPECT_EQ(trace.findings.sequence_naks, 1U);
  EXPECT_EQ(trace.findings.retransmissions, 1U);
  EXPECT_EQ(trace.findings.out_of_order, 1U);
  EXPECT_EQ(trace.findings.psn_gaps + trace.findings.repaired_messages, 0U);
}

TEST(Messages, AReceiverThatIsNotReadyCompletesNothing) {
  const Octets first = packet(out, send_only, 0, 4), second = packet(out, send_only, 1, 8);
  const Trace trace = Sniffer{}
                          .see({first, second, packet(back, ack, 0, 0, {.syndrome = 0x20})})
                          .see(655ms, first)
                          .see({second, packet(back, ack, 1)})
                          .load();
  EXPECT_EQ(completions(trace), (Moments{5, 5}));
  EXPECT_EQ(trace.findings.other_naks, 1U);
  EXPECT_EQ(trace.findings.orphan_acks, 0U);
}

TEST(Messages, PacketsThatTheSnifferMissedAreFilledInByPsnAndReth) {
  const Trace trace = trace_of({packet(out, send_first, 0, 256), packet(out, send_last, 3, 4),
                                packet(out, write_first, 4, 256, {.length = 700}),
                                packet(out, write_middle, 8, 256), packet(out, write_last, 9, 8)});
  EXPECT_EQ(message_sizes(trace), (Sizes{3 * 256 + 4, 700, 256 + 8}));
  EXPECT_FALSE(trace.messages.at(1).landed);
  EXPECT_EQ(trace.findings.psn_gaps, 2U);
  EXPECT_EQ(trace.findings.missing_packets, 2U + 3);
  EXPECT_EQ(trace.findings.repaired_messages, 3U);
  EXPECT_TRUE(warns_of(trace, "sniffer's loss"));
}

TEST(Messages, TheMsnTellsWhetherAGapHidesTheEndOfASend) {
  const auto sizes = [](std::uint32_t msn) {
    return message_sizes(
        trace_of({packet(out, send_only, 0, 1), packet(back, ack, 0, 0, {.msn = 1}),
                  packet(out, send_first, 1, 256), packet(out, send_last, 4, 4),
                  packet(back, ack, 4, 0, {.msn = msn})}));
  };
  EXPECT_EQ(sizes(2), (Sizes{1, 3 * 256 + 4}));
  EXPECT_EQ(sizes(3), (Sizes{1, 256, 4}));
}

TEST(Messages, NoMessageExceedsTwoGibibytes) {
  const Trace trace = trace_of({packet(out, write_first, 0, 1024, {.length = 0xFFFF'FFFF})});
  EXPECT_EQ(message_sizes(trace), Sizes{1U << 31});
}

TEST(Messages, ACaptureMayStartInMidConversation) {
  const Trace trace = trace_of({packet(back, ack, 98), packet(out, write_middle, 100, 1024),
                                packet(out, write_last, 101, 6), packet(back, ack, 101),
                                packet({2, 0}, response_only, 5, 8)});
  EXPECT_EQ(message_sizes(trace), Sizes{1030});
  EXPECT_EQ(completions(trace), Moments{3});
  EXPECT_EQ(trace.findings.orphan_acks, 2U);
  EXPECT_EQ(trace.findings.skipped_packets, 2U);
  EXPECT_EQ(trace.findings.repaired_messages, 1U);
}

TEST(Pairing, QueuePairsThatAllStartAtPsnZeroAreToldApartByTheirWholeRuns) {
  constexpr Path out2{0, 1, 18}, back2{1, 0, 34};
  const Trace trace =
      trace_of({packet(out, send_only, 0), packet(out2, send_only, 0), packet(back2, ack, 0),
                packet(back, ack, 0), packet(out2, send_only, 1), packet(back2, ack, 1)});
  EXPECT_EQ(completions(trace), (Moments{3, 2, 5}));
}

TEST(Pairing, APairingLearnedOneWayHoldsTheOtherWay) {
  constexpr Path out2{0, 1, 18}, back2{1, 0, 34};
  const Trace trace =
      trace_of({packet(out, send_only, 0), packet(back, ack, 0), packet(back2, send_only, 0),
                packet(back, send_only, 0), packet(out, ack, 0), packet(out2, ack, 0)});
  EXPECT_EQ(completions(trace), (Moments{1, 5, 4}));
}

/// Checks that each message completed with a response to its own queue pair's number plus `shift`.
void expect_paired(const Trace& trace, std::size_t messages, unsigned shift) {
  const auto qp = [&](std::size_t i) {
    return index(
        decode(trace.link, trace.packets[i].bytes).value_or(Packet{}).transport.destination_qp);
  };
  ASSERT_EQ(trace.messages.size(), messages);
  for (const TraceMessage& message : trace.messages) {
    ASSERT_EQ(qp(message.completed.value_or(message.posted)), qp(message.posted) + shift);
  }
}

TEST(Pairing, ThousandsOfQueuePairsAtOnePsnAreAnsweredInTurn) {
  constexpr unsigned count = 16'000;
  Sniffer sniffer;
  for (unsigned i = 0; i < count; ++i) sniffer.see({packet({0, 1, 2 + i}, send_only, 0)});
  for (unsigned i = 0; i < count; ++i) sniffer.see({packet({1, 0, 2 + i + count}, ack, 0)});
  expect_paired(sniffer.load(), count, count);
}

TEST(Pairing, InACrowdThePsnOrElseTheUdpPortTellsWhoIsAnswered) {
  constexpr unsigned count = 600;
  for (const bool by_port : {false, true}) {
    const auto frame = [&](const Path& path, unsigned opcode, unsigned i) {
      Octets bytes = packet(path, opcode, by_port ? 0 : i * 7919 % 10'007);
      if (by_port) store_field<2>(bytes, 34, i);
      return bytes;
    };
    Sniffer sniffer;
    for (unsigned i = 0; i < count; ++i) sniffer.see({frame({0, 1, 2 + i}, send_only, i)});
    for (unsigned turn = 0; turn < count; ++turn) {
      const unsigned i = turn * 77 % count;
      sniffer.see({frame({1, 0, 2 + i + count}, ack, i)});
    }
    expect_paired(sniffer.load(), count, count);
  }
}

TEST(Pairing, DifferentHostsMayUseTheSameQueuePairNumbers) {
  const Trace trace = trace_of({packet({0, 2}, send_only, 0), packet({1, 2}, send_only, 0),
                                packet({2, 2}, send_only, 0), packet({2, 2}, ack, 0),
                                packet({2, 1}, ack, 0), packet({2, 0}, ack, 0)});
  EXPECT_EQ(completions(trace), (Moments{5, 4, 3}));
}

TEST(Pairing, AQueuePairUsedAgainIsANewFlow) {
  for (const std::uint32_t psn : {0x500000U, 0xF00000U, 100U}) {
    const Trace trace = trace_of({packet(out, send_only, 100, 4), packet(back, ack, 100),
                                  packet(out, send_only, psn, 8), packet(back, ack, psn)});
    EXPECT_EQ(trace.flows.size(), 2U);
    EXPECT_EQ(completions(trace), (Moments{1, 3}));
    EXPECT_TRUE(trace.warnings.empty());
  }
}

TEST(Pairing, AProgramRunTwiceIsNoRetransmission) {
  const Octets first = packet(out, send_only, 0);
  const std::vector rest{packet(out, send_only, 1), packet(back, ack, 1)};
  const Trace trace = Sniffer{}.see(0s, first).see(rest).see(2s, first).see(rest).load();
  EXPECT_EQ(completions(trace), (Moments{2, 2, 5, 5}));
}

TEST(Pairing, ARequestStampedAfterItsResponseIsMovedBeforeIt) {
  const Octets request = packet(out, send_only, 5);
  const auto stamped_after = [&](Nanoseconds delay) {
    return Sniffer{}.see(0s, packet(back, ack, 5)).see(delay, request).load();
  };
  const Trace close = stamped_after(30us), apart = stamped_after(1s);
  EXPECT_EQ(close.packets.at(0).bytes, request);
  EXPECT_EQ(completions(close), Moments{1});
  EXPECT_EQ(close.findings.moved_requests, 1U);
  EXPECT_EQ(completions(apart), Moments{unseen});
  EXPECT_EQ(apart.findings.orphan_acks, 1U);
}

}  // namespace
}  // namespace weir::test
