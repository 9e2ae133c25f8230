// Follows packets from host to host, to learn where they waited.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "weir/wire/frame.hpp"
#include "weir/wire/random.hpp"
#include "weir/wire/units.hpp"

namespace weir {

class LinkMeter;
struct QueuePairMeter;

struct Journey {
  enum class Stage : std::uint8_t { on_link, in_switch };

  /// The link that it is on or came in by, and when its last bit is at the far end.
  const LinkMeter* link = nullptr;
  Time arrival = never;
  Stage stage = Stage::on_link;

  Time sent{};
  /// In the switches that it has left.
  Time queueing{}, stall{};
  /// How long its output had been stalled in all when it came in.
  Time earlier_stall{};

  /// The queue pair whose request it is or answers.
  QueuePairMeter* requester = nullptr;
  Qpn destination{};
  Psn psn;
  bool response = false, read = false;
  /// The serial of the reliable request that it ends.
  std::optional<std::uint64_t> ends;
};

/// A packet is known by its last bytes, which hold its ICRC and which no switch changes. Copies are
/// told apart by where they are and since when.
class Journeys {
 public:
  void add(ByteView frame, const Journey& journey) {
    if (spare_ == nullptr) grow();
    Node* node = std::exchange(spare_, spare_->next);
    node->key = key(frame);
    node->journey = journey;
    push(chain(node->key), node);
    ++size_;
  }

  /// The copy that was the last to come over `link` by `time`; null if there is none.
  Journey* find(ByteView frame, const LinkMeter& link, Journey::Stage stage, Time time) {
    Node** found = locate(frame, link, stage, time);
    return found == nullptr ? nullptr : &(*found)->journey;
  }
  std::optional<Journey> take(ByteView frame, const LinkMeter& link, Time time) {
    Node** found = locate(frame, link, Journey::Stage::on_link, time);
    if (found == nullptr) return std::nullopt;
    return remove(*found);
  }

  /// Nobody reports a lost packet, so the table is cleared of them whenever it has doubled.
  template <typename Lost>
  void prune(const Lost& lost) {
    if (size_ < prune_at_) return;
    for (Node*& first : chains_) {
      for (Node** at = &first; *at != nullptr;) {
        if (lost((*at)->journey)) {
          remove(*at);
        } else {
          at = &(*at)->next;
        }
      }
    }
    prune_at_ = std::max(2 * size_, fewest_pruned);
  }

 private:
  static constexpr std::size_t fewest_pruned = 4096;

  /// A standard map would allocate one for every packet, and divide to find it.
  struct Node {
    Node* next = nullptr;
    std::uint64_t key = 0;
    Journey journey;
  };

  static std::uint64_t key(ByteView frame) {
    std::uint64_t tail = 0;
    if (frame.size() >= sizeof tail)
      std::memcpy(&tail, frame.last(sizeof tail).data(), sizeof tail);
    return mix(tail + frame.size());
  }

  Node*& chain(std::uint64_t of_key) { return chains_[of_key & (chains_.size() - 1)]; }
  static void push(Node*& list, Node* node) { node->next = std::exchange(list, node); }

  /// What it returns lasts until the next `add`.
  const Journey& remove(Node*& link) {
    push(spare_, std::exchange(link, link->next));
    --size_;
    return spare_->journey;
  }

  /// Requires that every node is in use.
  void grow() {
    if (2 * nodes_.size() >= chains_.size()) {
      chains_.assign(2 * chains_.size(), nullptr);
      for (Node& node : nodes_) push(chain(node.key), &node);
    }
    spare_ = &nodes_.emplace_back();
  }

  /// The pointer that leads to it.
  Node** locate(ByteView frame, const LinkMeter& link, Journey::Stage stage, Time time) {
    const std::uint64_t wanted = key(frame);
    Node** best = nullptr;
    for (Node** at = &chain(wanted); *at != nullptr; at = &(*at)->next) {
      const Journey& journey = (*at)->journey;
      if ((*at)->key != wanted || journey.link != &link) continue;
      if (journey.stage != stage || journey.arrival > time) continue;
      if (best == nullptr || journey.arrival > (*best)->journey.arrival) best = at;
    }
    return best;
  }

  std::deque<Node> nodes_;
  /// A power of two of them.
  std::vector<Node*> chains_ = std::vector<Node*>(1024);
  Node* spare_ = nullptr;
  std::size_t size_ = 0, prune_at_ = fewest_pruned;
};

}  // namespace weir
