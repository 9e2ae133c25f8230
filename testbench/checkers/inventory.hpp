// The packets that are inside a switch, as the pins tell it.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <list>
#include <memory_resource>
#include <span>
#include <vector>

#include "weir/checkers/forwarding.hpp"

namespace weir {

/// How long after a frame's last beat its drop may be told.
inline constexpr std::int64_t drop_notice_cycles = 64;

/// A copy of a frame that entered.
struct Resident {
  enum class State : std::uint8_t { inside, delivered, dropped, consumed };

  /// As it is to leave, marks aside: only the stub, if it has been trimmed.
  std::vector<std::uint8_t> bytes;
  /// As it entered.
  std::size_t size = 0;
  PortId input{};
  std::uint64_t number = 0;
  Time first_beat{}, last_beat{};
  Decision decision;
  State state = State::inside;
  /// The outputs that have yet to send it.
  unsigned owed = 0;
  /// It has left by one of them.
  bool seen_leaving = false;
  /// A fault of the scenario corrupted it on the cable, where it has been counted as lost.
  bool lost_on_cable = false;
};

/// Packets for one output that must leave in order.
struct OrderedQueue {
  struct Key {
    PortId input;
    Lane lane;
    bool multicast;
    /// Packets that have been overtaken wait apart, so that each is blamed only once.
    bool overtaken = false;

    friend bool operator==(const Key&, const Key&) = default;
  };

  Key key;
  /// Oldest first, and never empty.
  std::list<Resident*> packets;
};

class Inventory {
 public:
  explicit Inventory(const CheckedSwitch& checked);

  /// Keeps a copy and, unless it has a fault, is consumed or its decision is open, queues it.
  Resident& admit(const PinFrame& seen, const Decision& decision);
  /// Queues a packet for each of its outputs.
  void enqueue(Resident& packet);
  /// Takes `packet` off one output's queue. It takes `state` if that was the last.
  void release(Resident& packet, PortId output, Resident::State state);
  /// Takes `packet` off every queue.
  void discard(Resident& packet);
  /// Sets aside what is ahead of `packet` in its queue.
  void let_overtake(const Resident& packet, PortId output);

  bool empty() const { return inside_ == 0; }
  /// Valid until the next change.
  std::span<const OrderedQueue> queues(PortId output) const { return outputs_[index(output)]; }
  /// In whole cells, over all inputs.
  Bytes waiting(PortId output, Lane lane) const { return waiting_[slot(output, lane)]; }
  /// One of the last frames of `input`; null if it was link control or is forgotten.
  Resident* recent(PortId input, std::uint64_t number);
  /// Everything inside and, for diagnosis, some packets that have gone.
  std::deque<Resident>& known() { return pool_; }

  /// What an input's buffer holds on a lane at most, and at least. A packet's cells are freed when
  /// it has crossed the crossbar, which the pins do not show.
  Bytes possibly_held(PortId input, Lane lane) const { return holdings_[slot(input, lane)].total; }
  Bytes certainly_held(PortId input, Lane lane) const;
  /// The most that all inputs together may have held so far.
  Bytes peak_held() const { return peak_held_; }

 private:
  static constexpr std::size_t recent_frames = 64;
  /// How many packets are remembered after they have gone.
  static constexpr std::size_t remembered = 16;

  struct Share {
    Bytes unicast, multicast;
  };
  struct Holding {
    Bytes total, largest_packet;
    std::vector<Share> by_output;
  };

  static std::size_t slot(PortId port, Lane lane) { return index(port) * all_lanes + index(lane); }
  Holding& holding(const Resident& packet);
  Bytes& share(const Resident& packet, PortId output);
  OrderedQueue& queue(PortId output, const OrderedQueue::Key& key);
  bool unqueue(Resident& packet, PortId output);
  void retire(Resident& packet, Resident::State state);

  const CheckedSwitch& switch_;
  std::deque<Resident> pool_;
  std::pmr::unsynchronized_pool_resource nodes_;
  std::pmr::deque<Resident*> gone_{&nodes_};
  /// Consumed, and kept while their drop may yet be told.
  std::pmr::deque<Resident*> consumed_{&nodes_};
  std::vector<std::vector<OrderedQueue>> outputs_;
  /// The queues' nodes are used again, so that a packet costs no allocation.
  std::list<Resident*> spare_places_;
  std::vector<std::array<Resident*, recent_frames>> recent_;
  std::vector<Holding> holdings_;
  std::vector<Bytes> waiting_;
  Bytes all_held_, peak_held_;
  std::size_t inside_ = 0;
};

}  // namespace weir
