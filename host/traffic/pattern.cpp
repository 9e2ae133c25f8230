#include "weir/traffic/pattern.hpp"

#include <algorithm>
#include <utility>

#include "weir/nic/nic.hpp"
#include "weir/traffic/messenger.hpp"

namespace weir {
namespace {

/// The hosts that `source` may send to, in the order of its rotation.
std::vector<HostId> peers_of(const PatternSettings& settings, HostId source, std::size_t hosts) {
  const auto after = [&](std::size_t steps) {
    return static_cast<HostId>((index(source) + steps) % hosts);
  };
  std::vector<HostId> peers;
  switch (settings.pattern) {
    case Pattern::flow:
      if (source == settings.source) peers.push_back(settings.destination);
      break;
    case Pattern::incast:
      if (source != settings.destination) peers.push_back(settings.destination);
      break;
    case Pattern::permutation: peers.push_back(after(settings.shift)); break;
    case Pattern::uniform:
    case Pattern::all_to_all:
      for (std::size_t steps = 1; steps < hosts; ++steps) peers.push_back(after(steps));
      break;
  }
  return peers;
}

class PatternWorkload final : public Workload, FlowClient {
 public:
  PatternWorkload(const PatternSettings& settings, const WorkloadContext& context)
      : settings_(settings), messenger_(context, *this) {
    for (std::uint32_t number = 0; number < context.nics.size(); ++number) {
      const HostId host{number};
      // Flows are seeded with one word after the run's seed, so two keep these streams apart.
      Sender& sender = senders_.emplace_back(Sender{Random{hash_of(context.seed, host, 0)}});
      open_flows(sender, host, peers_of(settings, host, context.nics.size()));
      if (sender.planned == 0) continue;
      planned_ += sender.planned;
      context.nics[number]->call_at(settings.start, [this, number] { top_up(senders_[number]); });
    }
  }

  std::uint64_t planned() const override { return planned_; }
  std::uint64_t finished() const override { return finished_; }
  std::vector<std::string> waiting_for() const override { return messenger_.waiting_for(); }

 private:
  struct Sender {
    Random random;
    /// By peer; a peer that is never drawn has none.
    std::vector<FlowId> flows;
    std::uint64_t planned = 0, posted = 0, finished = 0;
    bool posting = false;
  };

  bool is_uniform() const { return settings_.pattern == Pattern::uniform; }

  /// The most messages that can be outstanding to each peer.
  std::vector<std::uint64_t> windows(Random random, std::size_t peers) const {
    std::vector<std::uint64_t> window(peers, 0);
    if (!is_uniform()) {
      std::ranges::fill(window, std::min(settings_.count, settings_.depth));
      return window;
    }
    // A rehearsal of the sender's draws, which has nothing to add once every window is full.
    std::size_t full = 0;
    for (std::uint64_t i = 0; i < settings_.count && full < peers; ++i) {
      std::uint64_t& drawn = window[random.below(peers)];
      if (drawn < settings_.depth && ++drawn == settings_.depth) ++full;
    }
    return window;
  }

  void open_flows(Sender& sender, HostId host, const std::vector<HostId>& peers) {
    if (peers.empty()) return;
    sender.planned = settings_.count * (is_uniform() ? 1 : peers.size());
    sender.flows.resize(peers.size());
    const std::vector<std::uint64_t> window = windows(sender.random, peers.size());
    for (std::size_t peer = 0; peer < peers.size(); ++peer) {
      if (window[peer] == 0) continue;
      sender.flows[peer] =
          messenger_.add_flow({host, peers[peer], settings_.service, settings_.priority,
                               consumes_receive(settings_.verb) ? window[peer] : 0});
    }
  }

  void top_up(Sender& sender) {
    // A failed queue pair may flush a request as it is posted, which must not nest.
    if (std::exchange(sender.posting, true)) return;
    while (sender.posted < sender.planned && sender.posted - sender.finished < settings_.depth) {
      const std::size_t peers = sender.flows.size();
      const std::size_t peer = is_uniform() ? sender.random.below(peers) : sender.posted % peers;
      ++sender.posted;
      messenger_.post(sender.flows[peer]);
    }
    sender.posting = false;
  }

  MessageShape shape(FlowId /*flow*/, std::uint64_t /*message*/) const override {
    return {settings_.verb, is_atomic(settings_.verb) ? Bytes{} : settings_.size};
  }

  void completed(FlowId flow, std::uint64_t /*message*/) override {
    Sender& sender = senders_[index(messenger_.flow(flow).settings.source)];
    ++sender.finished;
    ++finished_;
    top_up(sender);
  }

  PatternSettings settings_;
  Messenger messenger_;
  std::vector<Sender> senders_;
  std::uint64_t planned_ = 0, finished_ = 0;
};

}  // namespace

std::unique_ptr<Workload> start_pattern(const PatternSettings& settings,
                                        const WorkloadContext& context) {
  return std::make_unique<PatternWorkload>(settings, context);
}

}  // namespace weir
