#include <gmock/gmock.h>

#include <algorithm>
#include <optional>

#include "Vfree_list.h"
#include "Vinput_buffer.h"
#include "Vvoq.h"
#include "queues.hpp"

namespace weir::test {
namespace {

using testing::HasSubstr;

struct FreeList : testing::Test, Bench<Vfree_list> {
  static constexpr u64 cells = 16;

  FreeList() { reset(); }
};
using RandomFreeList = FreeList;

TEST_F(FreeList, RunsDryOnlyWhenAllButTheSpareAreTaken) {
  take_i = commit_i = 1;
  tick(cells - 1);
  EXPECT_EQ(in_use_o, cells - 1);
  take_i = 0;
  tick();
  take_i = 1;
  EXPECT_THAT(tick_for_assertion(), HasSubstr("no cell is free"));
}

TEST_F(RandomFreeList, NeverHandsOutACellThatIsInUseAndLosesNone) {
  Dice dice;
  for (int round = 0; round < 30; ++round) {
    // Sets of cells: those of whole frames, of the frame being written, and the one just given.
    u64 committed = 0, open = 0, cooling = 0;
    u64 spare = spare_o, first = spare;
    const u64 giving = dice.pick({10, 30, 80});
    for (int i = 0; i < 300; ++i) {
      ASSERT_EQ(spare_o, spare);
      ASSERT_EQ(first_o, first);
      ASSERT_EQ(in_use_o, std::popcount(committed | open));
      const u64 free = ones(cells) & ~(committed | open | cooling | bit(spare));
      ASSERT_TRUE(free == 0 || has(free, next_o)) << +next_o;

      take_i = free != 0 && dice.chance(60);
      undo_i = !take_i && dice.chance(20);
      commit_i = dice.chance(40);
      give_i = committed != 0 && dice.chance(giving);
      given_i = give_i ? dice.one_of(committed) : dice.below(cells);
      cooling = give_i ? bit(given_i) : 0;
      committed &= ~cooling;
      if (take_i) open |= bit(std::exchange(spare, next_o));
      if (take_i && commit_i) {
        committed |= std::exchange(open, 0);
        first = spare;
      }
      if (undo_i) {
        open = 0;
        spare = first;
      }
      tick();
    }
    reset();
  }
}

struct Voq : testing::Test, Bench<Vvoq> {
  Voq() { reset(); }

  void enqueue(const QueuedPacket& packet, bool valid = true) {
    put(enqueue_i, share_t{.length = packet.length, .lane = packet.lane, .valid = valid});
    multicast_i = packet.multicast;
    port_i = std::countr_zero(packet.ports);
    ports_i = packet.ports;
    held_lane_i = packet.held_lane;
    first_i = packet.tag;
  }

  static u64 outputs_of(u64 requests) {
    u64 outputs = 0;
    for (u64 port = 0; port < 3; ++port)
      outputs |= (requests >> 9 * port & ones(9)) ? bit(port) : 0;
    return outputs;
  }
};
using RandomVoq = Voq;

TEST_F(Voq, RefusesAMatchForAnEmptyQueue) {
  put(match_i, grant_t{.credit = 9, .valid = 1});
  reset();
  EXPECT_THAT(tick_for_assertion(), HasSubstr("an empty queue was matched"));
}

TEST_F(Voq, RefusesMatchesInConsecutiveCycles) {
  for (u64 tag = 0; tag < 2; ++tag, tick()) enqueue({.tag = tag, .length = 64, .ports = 1});
  enqueue_i = 0;
  put(match_i, grant_t{.credit = 9, .valid = 1});
  tick();
  EXPECT_THAT(tick_for_assertion(), HasSubstr("an empty queue was matched"));
}

TEST_F(RandomVoq, KeepsEachQueueInOrderAndOffersMulticastToEachOfItsOutputs) {
  Dice dice;
  for (int round = 0; round < 30; ++round) {
    Queues queues;
    const u64 lanes = round % 3 == 0 ? ones(9) : bit(dice.below(9)) | bit(dice.below(9));
    const u64 load = dice.pick({15, 30, 60});
    // `late` are the requests of a multicast packet that has just come to the head of its queue.
    u64 free_cells = ones(32), late = 0;
    bool matched = false;
    for (int i = 0; i < 300; ++i) {
      const u64 before = requests_o, was_late = std::exchange(late, 0);
      matched = !matched && queues.requests() != 0 && dice.chance(70);
      const grant_t match = matched ? queues.any_match(dice) : grant_t{.port = dice.below(3)};
      put(match_i, match);
      const auto [offer, taken, is_taken, last_copy] = queues.answer(match);
      u64 may_change = outputs_of(was_late);
      if (matched && (taken.multicast || queues.queue(false, match.port, match.lane).empty())) {
        may_change |= bit(match.port);
      }
      if (const auto& rest = queues.queue(true, 0, match.lane);
          is_taken && last_copy && taken.multicast && !rest.empty()) {
        for (u64 port = 0; port < 3; ++port) {
          if (has(rest.front().ports, port)) late |= bit(9 * port + match.lane);
        }
      }

      QueuedPacket packet{.tag = dice.one_of(free_cells),
                          .length = dice.around(64 * dice.between(1, 68) - 2),
                          .lane = dice.one_of(lanes),
                          .held_lane = dice.below(9),
                          .multicast = dice.chance(35)};
      packet.ports = packet.multicast ? dice.between(1, 7) : bit(dice.below(3));
      const bool enqueued = std::popcount(free_cells) > 1 && dice.chance(load);
      enqueue(packet, enqueued);
      if (enqueued) {
        if (queues.queue(packet.multicast, port_i, packet.lane).empty()) may_change |= packet.ports;
        queues.push(packet);
        free_cells &= ~bit(packet.tag);
      }
      if (is_taken && last_copy) free_cells |= bit(taken.tag);

      eval();
      ASSERT_EQ(get_valid<offer_t>(offer_o), offer);
      ASSERT_EQ(get<offer_t>(offer_o).refused, offer.refused);
      const share_t share{.length = taken.length, .lane = taken.held_lane, .valid = 1};
      ASSERT_EQ(get_valid<share_t>(share_o), is_taken ? share : share_t{});
      if (is_taken) {
        ASSERT_EQ(first_o, taken.tag);
        ASSERT_EQ(last_copy_o, last_copy);
      }
      tick();
      ASSERT_EQ(requests_o | late, queues.requests());
      ASSERT_EQ(outputs_of(before ^ requests_o) & ~changed_o, 0) << "a change was not announced";
      ASSERT_EQ(changed_o & ~may_change, 0) << "an output was woken for nothing";
    }
    match_i = 0;
    reset();
    ASSERT_EQ(requests_o, 0);
  }
}

struct InputBuffer : testing::Test, Bench<Vinput_buffer> {
  static constexpr u64 cells = 128;
  /// From a match, or from a beat's arrival, to that beat on `out_o`.
  static constexpr u64 read_cycles = 2;
  /// From `done_o` to the first read of the next packet, at the soonest.
  static constexpr u64 match_cycles = 4;

  struct Frame {
    rx_beat_t header;
    route_t route;
    u64 ports = 0, length = 0, seed = 0;
    bool bad = false;
    /// The cycle in which each beat came.
    std::vector<u64> arrivals;

    u64 beats() const { return divide_up(length, 64); }
    bool whole() const { return arrivals.size() == beats(); }
    bool routed() const { return header.admitted && !route.drop; }
    bool cut_through() const { return route.cut_through && beats() > 1; }
    bool kept() const { return routed() && (cut_through() || !bad); }
    u64 queued_length() const { return cut_through() ? header.length.value : length; }
    beat_t beat(u64 index) const {
      const bool last = index + 1 == beats();
      return {.bytes = last ? length - 64 * index : 64,
              .error = last && bad,
              .eop = last,
              .sop = index == 0,
              .valid = 1};
    }
    std::vector<std::uint8_t> data(u64 index) const {
      std::vector<std::uint8_t> bytes(64);
      Random random(hash_of(seed, index));
      for (std::uint8_t& byte : bytes) byte = random.next();
      return bytes;
    }
  };

  struct Transfer {
    u64 frame = 0, matched_at = 0, beats_read = 0;
    bool last_copy = false, done = false;
  };

  /// What the registered outputs are to show.
  struct Outputs {
    rx_event_t event;
    share_t sent, discarded, enqueued;
    QueuedPacket packet;
    beat_t out;
    std::vector<std::uint8_t> out_data;
    share_t leaving;
    bool freeing = false, refused = false;
  };

  Dice dice;
  Queues queues;
  std::deque<Frame> frames;
  std::optional<Transfer> transfer;
  Outputs now, next;
  u64 in_use = 0, promised = 0, next_match = 0, frames_sent = 0;

  InputBuffer() { reset(); }

  void restart() {
    match_i = 0;
    reset();
    queues = {};
    frames.clear();
    transfer.reset();
    now = next = {};
    in_use = promised = next_match = 0;
  }

  void plan_frame() {
    Frame frame{.seed = dice.next()};
    const u64 beats = dice.chance(4) ? 68 : dice.between(1, 9);
    const u64 announced = 64 * beats - dice.pick({0, 1, 2, 30, 63});
    const bool admitted = promised + beats < cells && dice.chance(95), multicast = dice.chance(20);
    frame.bad = !admitted || dice.chance(20);
    frame.length = frame.bad && dice.chance(50) ? dice.between(1, announced) : announced;
    frame.header = {.length = announced,
                    .reason = dice.bits(3),
                    .admitted = admitted,
                    .multicast = multicast,
                    .rdma = dice.bits(1),
                    .lane = dice.below(9),
                    .number = dice.bits(8)};
    frame.route = {.drop = dice.chance(10),
                   .reason = dice.bits(3),
                   .cut_through = !multicast && dice.chance(50),
                   .lane = dice.pick({0, 7, 8}),
                   .port = dice.below(3)};
    frame.ports = multicast ? dice.between(1, 7) : bit(frame.route.port);
    if (frame.kept()) promised += frame.beats();
    frames.push_back(frame);
  }

  void receive(bool valid) {
    if (frames.empty() || frames.back().whole()) plan_frame();
    Frame& frame = frames.back();
    const u64 index = frame.arrivals.size();
    const beat_t plain = frame.beat(index);
    rx_beat_t beat = frame.header;
    std::tie(beat.bytes, beat.drop, beat.eop, beat.sop, beat.valid) =
        std::tuple(plain.bytes, plain.error, plain.eop, plain.sop, valid);
    if (beat.eop) beat.length = frame.length;
    put(beat_i, beat);
    put(route_i, frame.route);
    ports_i = frame.ports;
    std::ranges::copy(frame.data(index), bytes_of(data_i).begin());
    if (!valid) return;

    frame.arrivals.push_back(cycle());
    if (frame.routed()) in_use = beat.eop && !frame.kept() ? in_use - index : in_use + 1;
    if (frame.kept() && (frame.cut_through() ? beat.sop : beat.eop)) {
      next.enqueued = {.length = frame.queued_length(), .lane = frame.route.lane, .valid = 1};
      next.packet = {frames.size() - 1, frame.queued_length(), frame.route.lane,
                     beat.lane,         beat.multicast != 0,   frame.ports};
    }
    if (!beat.eop) return;
    next.event = {.length = frame.length,
                  .rdma = beat.rdma,
                  .lane = beat.lane,
                  .number = beat.number,
                  .reason = frame.bad ? beat.reason : frame.route.reason,
                  .drop = frame.bad || frame.route.drop,
                  .valid = 1};
    if (beat.admitted && !frame.kept()) next.discarded = {frame.length, beat.lane, 1};
  }

  /// Reads the next beat if it has come. Returns whether `done_o` is due.
  bool cross(Transfer& moving) {
    const Frame& frame = frames[moving.frame];
    const u64 left = divide_up(frame.queued_length(), 64) - moving.beats_read;
    const bool ended = moving.beats_read == frame.beats();
    const bool all_here = frame.whole() && (frame.arrivals.back() < moving.matched_at ||
                                            frame.arrivals.back() + read_cycles <= cycle());
    EXPECT_EQ(active_o, left != 0);
    if (moving.beats_read < frame.arrivals.size()) {
      next.out = frame.beat(moving.beats_read);
      next.out_data = frame.data(moving.beats_read++);
      next.freeing = moving.last_copy;
      if (next.out.eop && moving.last_copy) next.leaving = {frame.length, frame.header.lane, 1};
    }
    const bool done = !moving.done && (ended || (all_here && left <= match_cycles));
    moving.done |= done;
    if (ended) transfer.reset();
    return done;
  }

  void step(u64 load, u64 drain) {
    ASSERT_EQ(get_valid<rx_event_t>(event_o), now.event);
    ASSERT_EQ(get_valid<share_t>(discarded_o), now.discarded);
    ASSERT_EQ(get_valid<share_t>(enqueued_o), now.enqueued);
    ASSERT_TRUE(!now.enqueued.valid || enqueued_ports_o == now.packet.ports);
    ASSERT_EQ(get_valid<share_t>(sent_o), now.sent);
    ASSERT_EQ(get_valid<beat_t>(out_o), now.out);
    ASSERT_TRUE(!now.out.valid || std::ranges::equal(bytes_of(out_data_o), now.out_data));
    ASSERT_EQ(cells_in_use_o, in_use);
    in_use -= now.freeing;
    next.sent = now.leaving;
    promised -= divide_up(now.sent.length.value, 64);
    frames_sent += now.sent.valid;

    ASSERT_TRUE(transfer || !active_o);
    const bool done = (transfer && cross(*transfer)) || now.refused;
    ASSERT_EQ(done_o, done);
    if (done) next_match = cycle() + match_cycles - 1;

    grant_t match;
    if (cycle() >= next_match && queues.requests() != 0 && dice.chance(drain)) {
      ASSERT_EQ(requests_o, queues.requests());
      match = queues.any_match(dice);
      next_match = never;
    }
    put(match_i, match);
    const Queues::Answer answer = queues.answer(match);
    next.refused = answer.offer.refused;
    if (answer.taken)
      transfer = {.frame = answer.packet.tag, .matched_at = cycle(), .last_copy = answer.last_copy};
    if (now.enqueued.valid) queues.push(now.packet);

    receive(dice.chance(load));
    eval();
    ASSERT_EQ(get_valid<offer_t>(offer_o), answer.offer);
    tick();
    now = std::exchange(next, {});
  }
};
using RandomInputBuffer = InputBuffer;
using CellReader = InputBuffer;

TEST_F(RandomInputBuffer, GivesBackEveryKeptFrameBeatForBeatAndFreesEveryCell) {
  for (int round = 0; round < 60; ++round) {
    const u64 load = dice.pick({20, 50, 100}), drain = dice.pick({10, 100, 100});
    for (int i = round % 4 == 0 ? 700 : 60; i > 0 && !HasFailure(); --i) step(load, drain);
    restart();
  }
  EXPECT_GT(frames_sent, 100);
}

TEST_F(CellReader, RefusesAMatchBeforeTheLastReadOfThePacketThatIsCrossing) {
  constexpr u64 beats = 5;
  ports_i = 1;
  for (u64 i = 0; i < 3 * beats; ++i, tick()) {
    put(beat_i, rx_beat_t{.bytes = 64,
                          .length = 64 * beats,
                          .eop = i % beats == beats - 1,
                          .sop = i % beats == 0,
                          .admitted = 1,
                          .valid = 1});
  }
  put(beat_i, rx_beat_t{});
  for (const u64 apart : {beats, beats - 1}) {
    put(match_i, grant_t{.credit = 99, .valid = 1});
    tick();
    match_i = 0;
    tick(apart - 1);
  }
  put(match_i, grant_t{.credit = 99, .valid = 1});
  EXPECT_THAT(tick_for_assertion(), HasSubstr("a packet was matched before the last had crossed"));
}

}  // namespace
}  // namespace weir::test
