#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "test_fabric.hpp"
#include "weir/wire/random.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;
using PairCounts = std::map<std::pair<std::size_t, std::size_t>, unsigned>;

/// Runs a pattern to its end, at which it must have broken no check.
void run(TestFabric& fabric, const PatternSettings& settings, const WorkloadContext& context) {
  const auto workload = start_pattern(settings, context);
  fabric.run_until(100s);
  EXPECT_EQ(workload->finished(), workload->planned());
  EXPECT_EQ(fabric.seen.messages.size(), workload->planned());
  EXPECT_TRUE(workload->waiting_for().empty());
  EXPECT_EQ(fabric.seen.violations, "");
}
void run(TestFabric& fabric, const PatternSettings& settings) {
  run(fabric, settings, fabric.context());
}

PairCounts pairs_of(const PatternSettings& settings, unsigned hosts, std::uint64_t seed = 1) {
  TestFabric fabric{{.hosts = hosts}};
  run(fabric, settings, fabric.context(seed));
  PairCounts pairs;
  for (const MessageRecord& message : fabric.seen.messages) {
    ++pairs[{index(message.source), index(message.destination.value_or(HostId{hosts}))}];
  }
  return pairs;
}

std::size_t count_of(const Recorder& seen, Status status) {
  return std::ranges::count(seen.messages, status, &MessageRecord::status);
}

TEST(Pattern, FlowJoinsItsTwoHosts) {
  EXPECT_EQ(pairs_of({.source = HostId{2}, .destination = HostId{0}, .count = 5}, 3),
            (PairCounts{{{2, 0}, 5}}));
}

TEST(Pattern, FlowMayEndWhereItStarts) {
  EXPECT_EQ(pairs_of({.destination = HostId{0}, .verb = Verb::send, .size = {3000}}, 1),
            (PairCounts{{{0, 0}, 1}}));
}

TEST(Pattern, IncastComesFromAllOthers) {
  EXPECT_EQ(pairs_of({.pattern = Pattern::incast, .destination = HostId{1}, .count = 2}, 4),
            (PairCounts{{{0, 1}, 2}, {{2, 1}, 2}, {{3, 1}, 2}}));
}

TEST(Pattern, PermutationShiftsModuloHosts) {
  EXPECT_EQ(pairs_of({.pattern = Pattern::permutation, .shift = 5}, 3),
            (PairCounts{{{0, 2}, 1}, {{1, 0}, 1}, {{2, 1}, 1}}));
}

TEST(Pattern, UniformSpreadsEvenlyOverTheOthers) {
  const PairCounts pairs =
      pairs_of({.pattern = Pattern::uniform, .verb = Verb::send, .count = 900, .depth = 4}, 4);
  EXPECT_EQ(pairs.size(), 12);
  const double deviation = std::sqrt(900 * (1.0 / 3) * (2.0 / 3));
  for (const auto& [pair, count] : pairs) {
    EXPECT_NE(pair.first, pair.second);
    EXPECT_NEAR(count, 300, 4 * deviation);
  }
}

TEST(Pattern, UniformFollowsItsSeed) {
  const PatternSettings settings{.pattern = Pattern::uniform, .verb = Verb::send, .count = 3};
  EXPECT_EQ(pairs_of(settings, 8, 7), pairs_of(settings, 8, 7));
  EXPECT_NE(pairs_of(settings, 8, 7), pairs_of(settings, 8, 8));
}

TEST(Pattern, ALoneHostHasNobodyToSendTo) {
  EXPECT_TRUE(pairs_of({.pattern = Pattern::uniform}, 1).empty());
  EXPECT_TRUE(pairs_of({.pattern = Pattern::all_to_all}, 1).empty());
}

TEST(Pattern, AllToAllRotatesFromTheNextHost) {
  TestFabric fabric{{.hosts = 4}};
  run(fabric, {.pattern = Pattern::all_to_all, .size = {64}, .count = 2, .depth = 1});
  for (unsigned host = 0; host < 4; ++host) {
    const auto sent = fabric.seen.from(host);
    ASSERT_EQ(sent.size(), 6);
    for (unsigned i = 0; i < 6; ++i) {
      EXPECT_EQ(sent[i].destination, HostId{(host + 1 + i % 3) % 4});
      EXPECT_EQ(sent[i].start, i * fabric.round_trip(Verb::write, 64));
    }
  }
}

TEST(Pattern, DepthBoundsWhatIsOutstanding) {
  TestFabric fabric;
  run(fabric, {.size = {256}, .count = 12, .depth = 3, .start = 5us, .priority = Priority{5}});
  const auto& sent = fabric.seen.messages;
  EXPECT_EQ(sent.at(0).finish, 5us + fabric.round_trip(Verb::write, 256));
  for (std::size_t i = 0; i < 12; ++i) {
    EXPECT_EQ(sent.at(i).start, i < 3 ? 5us : sent[i - 3].finish);
    EXPECT_EQ(sent[i].priority, Priority{5});
  }
}

TEST(Pattern, WaitingForNamesAFewStuckFlows) {
  TestFabric fabric{{.hosts = 8}};
  const auto workload = start_pattern({.pattern = Pattern::permutation}, fabric.context());
  fabric.run_until(1us);
  EXPECT_EQ(workload->finished(), 0);
  EXPECT_EQ(workload->waiting_for().size(), Workload::most_waiting_lines);
}

std::vector<std::uint32_t> request_psns(std::uint64_t seed, std::optional<Psn> first) {
  TestFabric fabric;
  std::vector<std::uint32_t> psns;
  fabric.filter = [&](const Packet& packet, Frame&) {
    if (packet.payload_size != 0) psns.push_back(packet.transport.psn.value());
    return true;
  };
  WorkloadContext context = fabric.context(seed);
  context.first_psn = first;
  run(fabric, {.size = {3000}}, context);
  return psns;
}

TEST(Pattern, StartsAtTheGivenPsnOrOneFromTheSeed) {
  EXPECT_EQ(request_psns(1, Psn{0xFF'FFFE}), (std::vector<std::uint32_t>{0xFF'FFFE, 0xFF'FFFF, 0}));
  EXPECT_EQ(request_psns(1, std::nullopt), request_psns(1, std::nullopt));
  EXPECT_NE(request_psns(1, std::nullopt), request_psns(2, std::nullopt));
}

TEST(Pattern, EndsWhenItsQueuePairFails) {
  TestFabric fabric;
  fabric.filter = [](const Packet&, Frame&) { return false; };
  run(fabric, {.verb = Verb::send, .size = {64}, .count = 100'000, .depth = 2});
  EXPECT_EQ(count_of(fabric.seen, Status::retry_exceeded), 1);
  EXPECT_EQ(count_of(fabric.seen, Status::flushed), 99'999);
}

TEST(Pattern, CatchesAByteThatChangedUnderAGoodIcrc) {
  TestFabric fabric;
  unsigned packets = 0;
  fabric.filter = [&](const Packet& packet, Frame& frame) {
    if (packet.payload_size != 0 && ++packets == 6) {
      frame.bytes[packet.payload_offset + 10] ^= 0x40;
      seal(packet, frame.bytes);
    }
    return true;
  };
  const auto workload = start_pattern({.size = {4096}, .count = 3}, fabric.context());
  fabric.run_until(1s);
  // The sixth packet is the second of the second message.
  EXPECT_TRUE(fabric.seen.violations.starts_with(
      "host 1: message 1 of flow 0 (host 0 to host 1): the byte at offset 1034 is"))
      << fabric.seen.violations;
  EXPECT_EQ(workload->finished(), 3);
}

struct Operation {
  Service service;
  Verb verb;
};

std::vector<Operation> all_operations() {
  std::vector<Operation> operations;
  for (const Service service : {Service::rc, Service::uc, Service::ud}) {
    for (std::size_t number = 0; number <= index(Verb::compare_swap); ++number) {
      const auto verb = static_cast<Verb>(number);
      if (supports(service, verb)) operations.push_back({service, verb});
    }
  }
  return operations;
}

std::string name_of(const testing::TestParamInfo<Operation>& info) {
  std::string text = name(request_opcode(info.param.service, info.param.verb, true, true));
  std::erase_if(text, [](unsigned char c) { return std::isalnum(c) == 0; });
  return text;
}

class EveryOperation : public testing::TestWithParam<Operation> {
 protected:
  static constexpr std::uint64_t count = 200;

  /// Empty, shorter than a signature, one signature, one packet and several.
  static std::vector<Bytes> sizes() {
    if (GetParam().service == Service::ud) return {{0}, {1}, {8}, {1024}};
    return {{0}, {1}, {8}, {1024}, {3001}};
  }
  static PatternSettings pattern(Bytes size) {
    return {.service = GetParam().service,
            .verb = GetParam().verb,
            .size = size,
            .count = count,
            .depth = 4};
  }
};

TEST_P(EveryOperation, DeliversAllOnBothLinkTypes) {
  const Verb verb = GetParam().verb;
  for (const TestFabricSettings& settings :
       {TestFabricSettings{}, TestFabricSettings{.link = {.type = LinkType::infiniband},
                              .transport = {.encapsulation = Encapsulation::infiniband}}}) {
    for (const Bytes size : sizes()) {
      TestFabric fabric{settings};
      run(fabric, pattern(size));
      EXPECT_EQ(count_of(fabric.seen, Status::success), count);
      EXPECT_EQ(fabric.seen.messages.back().size, is_atomic(verb) ? Bytes{} : size);
      EXPECT_EQ(std::ranges::count(fabric.seen.receives, size, &Recorder::Receive::size),
                consumes_receive(verb) ? count : 0);
    }
  }
}

TEST_P(EveryOperation, BreaksNoCheckWhenPacketsAreLost) {
  const bool reliable = GetParam().service == Service::rc;
  for (const Bytes size : sizes()) {
    TestFabric fabric;
    Random random{size.count};
    // Unreliable requests pass in order, so each one's place says which message it is of.
    const std::uint64_t packets_a_message = std::max<std::uint64_t>(1, divide_up(size.count, 1024));
    std::uint64_t packets = 0;
    std::set<std::uint64_t> damaged;
    fabric.filter = [&](const Packet&, Frame&) {
      const std::uint64_t message = packets++ / packets_a_message;
      if (random.below(20) != 0) return true;
      damaged.insert(message);
      return false;
    };
    run(fabric, pattern(size));
    EXPECT_FALSE(damaged.empty());
    EXPECT_EQ(count_of(fabric.seen, Status::success), count);
    const std::uint64_t whole = reliable ? count : count - damaged.size();
    EXPECT_EQ(fabric.seen.receives.size(), consumes_receive(GetParam().verb) ? whole : 0);
  }
}

INSTANTIATE_TEST_SUITE_P(Pattern, EveryOperation, testing::ValuesIn(all_operations()), name_of);

}  // namespace
}  // namespace weir
