// What an input's queues are to do, as lists of packets.
#pragma once

#include <bit>
#include <deque>
#include <vector>

#include "bench.hpp"
#include "weir/wire/flow_control.hpp"

namespace weir::test {

struct QueuedPacket {
  /// Whatever tells the test which packet this is.
  u64 tag = 0;
  u64 length = 0, lane = 0, held_lane = 0;
  bool multicast = false;
  /// The outputs that still need it.
  u64 ports = 0;
};

class Queues {
 public:
  static constexpr u64 ports = 3, lanes = 9;

  void push(const QueuedPacket& packet) {
    queue(packet.multicast, std::countr_zero(packet.ports), packet.lane).push_back(packet);
  }

  /// Bit `lanes` x port + lane.
  u64 requests() {
    u64 all = 0;
    for (u64 i = 0; i < ports * lanes; ++i) {
      if (wants(false, i / lanes, i % lanes) || wants(true, i / lanes, i % lanes)) all |= bit(i);
    }
    return all;
  }

  /// A match for a request that stands. Now and then its credit is just enough, or just too little.
  grant_t any_match(Dice& dice) {
    const u64 request = dice.one_of(requests()), port = request / lanes, lane = request % lanes;
    const u64 cost = credit_blocks(next_queue(port, lane).front().length);
    return {.credit = dice.pick({cost - 1, cost, cost + 1, 2048, 4095}),
            .lane = lane,
            .port = port,
            .valid = 1};
  }

  struct Answer {
    offer_t offer;
    QueuedPacket packet;
    bool taken = false, last_copy = false;
  };

  Answer answer(const grant_t& match) {
    if (!match.valid) return {};
    const u64 port = match.port, lane = match.lane;
    std::deque<QueuedPacket>& from = next_queue(port, lane);
    const QueuedPacket packet = from.front();
    const bool taken = credit_blocks(packet.length) <= match.credit;
    const bool last_copy = packet.ports == bit(port);
    if (taken) {
      if (wants(false, port, lane) && wants(true, port, lane)) multicast_turns_ ^= turn(port, lane);
      from.front().ports &= ~bit(port);
      if (last_copy) from.pop_front();
    }
    return {{.length = packet.length, .multicast = packet.multicast, .refused = !taken, .valid = 1},
            packet,
            taken,
            last_copy};
  }

  std::deque<QueuedPacket>& queue(bool multicast, u64 port, u64 lane) {
    return queues_[(multicast ? ports : port) * lanes + lane];
  }

 private:
  static u64 turn(u64 port, u64 lane) { return bit(port * lanes + lane); }

  bool wants(bool multicast, u64 port, u64 lane) {
    const std::deque<QueuedPacket>& packets = queue(multicast, port, lane);
    return !packets.empty() && has(packets.front().ports, port);
  }

  /// Where both have a packet, unicast and multicast take turns.
  std::deque<QueuedPacket>& next_queue(u64 port, u64 lane) {
    const bool its_turn = (multicast_turns_ & turn(port, lane)) != 0 || !wants(false, port, lane);
    return queue(wants(true, port, lane) && its_turn, port, lane);
  }

  std::vector<std::deque<QueuedPacket>> queues_{(ports + 1) * lanes};
  u64 multicast_turns_ = 0;
};

}  // namespace weir::test
