#include "weir/replay/message_replay.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "weir/nic/nic.hpp"
#include "weir/replay/replay_plan.hpp"
#include "weir/traffic/messenger.hpp"
#include "weir/wire/packet.hpp"
#include "weir/wire/quantity.hpp"

namespace weir {
namespace {

/// The receives that a flow keeps posted, at most.
constexpr std::uint64_t receive_window = 128;

class MessageReplay final : public Workload, FlowClient {
 public:
  MessageReplay(const Trace& trace, const ReplaySettings& settings, const ClassMap& classes,
                const WorkloadContext& context)
      : trace_(trace),
        patience_(settings.patience),
        plan_(trace, settings.mode, context.nics.size()),
        messenger_(context, *this),
        flow_messages_(trace.flows.size()) {
    open_flows(classes);
    for (Nic* nic : context.nics) {
      const auto id = static_cast<HostId>(hosts_.size());
      hosts_.push_back({.id = id, .nic = nic, .last_post = settings.start});
    }
    for (Host& host : hosts_) advance(host);
  }

  std::uint64_t planned() const override { return trace_.messages.size(); }
  std::uint64_t finished() const override { return finished_; }

  std::vector<std::string> waiting_for() const override {
    std::vector<std::string> lines = messenger_.waiting_for();
    for (const Host& host : hosts_) {
      const auto message = next_of(host);
      if (!message || lines.size() == most_waiting_lines) continue;
      if (const std::uint32_t arrivals = plan_.step(*message).arrivals; arrivals != 0) {
        lines.push_back(
            fmt::format("host {} waits for {} of the messages to it", index(host.id), arrivals));
      }
    }
    return lines;
  }

  std::vector<std::string> warnings() const override {
    if (given_up_ == 0) return {};
    return {fmt::format("causal replay went on without {} of the messages, after waiting {}",
                        given_up_, pretty(patience_))};
  }

 private:
  /// A host waits for the events of its next step, thinks, and posts once its wire is clear.
  enum class Phase : std::uint8_t { waiting, thinking, ready };

  struct Host {
    HostId id{};
    Nic* nic = nullptr;
    std::size_t posted = 0;
    Phase phase = Phase::waiting;
    Time last_post{}, last_event{};
    /// When the timer that ends a wait in vain is set for.
    Time watched_until = never;
  };

  void open_flows(const ClassMap& classes) {
    std::vector<std::uint64_t> receives(trace_.flows.size());
    for (std::size_t message = 0; message < trace_.messages.size(); ++message) {
      const TraceMessage& captured = trace_.messages[message];
      flow_messages_[captured.flow].push_back(message);
      if (consumes_receive(captured.verb)) ++receives[captured.flow];
    }
    for (std::size_t i = 0; i < trace_.flows.size(); ++i) {
      const TraceFlow& flow = trace_.flows[i];
      messenger_.add_flow({flow.source, flow.destination, flow.service,
                           flow_priority(trace_, flow, classes),
                           std::min(receives[i], receive_window)});
    }
  }

  std::optional<std::size_t> next_of(const Host& host) const {
    const std::vector<std::size_t>& posts = plan_.posts(host.id);
    if (host.posted == posts.size()) return std::nullopt;
    return posts[host.posted];
  }

  /// Takes the host as far as what has happened allows.
  void advance(Host& host) {
    const auto message = next_of(host);
    if (!message) return;
    const ReplayStep& step = plan_.step(*message);
    if (host.phase == Phase::ready && step.departures == 0) return post(host, *message);
    if (host.phase != Phase::waiting || step.completions != 0) return;

    const Time thought = std::max(host.last_post, host.last_event) + step.think;
    if (step.arrivals == 0) return think_until(host, thought);

    // A host cannot see that the fabric lost a message, only that it is long overdue.
    const Time deadline = std::max(host.last_post + step.gap, thought) + patience_;
    if (now() < deadline) return watch_until(host, deadline);
    given_up_ += std::exchange(plan_.step(*message).arrivals, 0);
    think_until(host, now());
  }

  void think_until(Host& host, Time time) {
    host.phase = Phase::thinking;
    host.nic->call_at(time, [this, &host] {
      host.phase = Phase::ready;
      advance(host);
    });
  }

  // A timer cannot be cancelled, so one that is set early enough is left to set the next.
  void watch_until(Host& host, Time deadline) {
    if (host.watched_until <= deadline) return;
    host.watched_until = deadline;
    host.nic->call_at(deadline, [this, &host] {
      if (host.watched_until != now()) return;
      host.watched_until = never;
      advance(host);
    });
  }

  void post(Host& host, std::size_t message) {
    ++host.posted;
    host.phase = Phase::waiting;
    host.last_post = now();
    messenger_.post(static_cast<FlowId>(trace_.messages[message].flow));
    advance(host);
  }

  /// Counts off an event that the post of `waiter` waits for, unless the host has given it up.
  void happened(HostId at, std::size_t waiter, std::uint32_t ReplayStep::*kind) {
    std::uint32_t& missing = plan_.step(waiter).*kind;
    if (missing == 0) return;
    --missing;
    Host& host = hosts_[index(at)];
    if (next_of(host) != waiter) return;
    if (kind != &ReplayStep::departures) host.last_event = now();
    advance(host);
  }

  MessageShape shape(FlowId flow, std::uint64_t number) const override {
    const TraceMessage& captured = trace_.messages[flow_messages_[index(flow)][number]];
    return {captured.verb, captured.size};
  }

  void completed(FlowId flow, std::uint64_t number) override {
    ++finished_;
    const std::size_t message = flow_messages_[index(flow)][number];
    if (const auto waiter = plan_.after_completion(message)) {
      happened(trace_.flows[index(flow)].source, *waiter,
               completes_as_posted(trace_.messages[message]) ? &ReplayStep::departures
                                                             : &ReplayStep::completions);
    }
  }

  void arrived(FlowId flow, std::uint64_t number, HostId host) override {
    if (const auto waiter = plan_.after_arrival(flow_messages_[index(flow)][number], host)) {
      happened(host, *waiter, &ReplayStep::arrivals);
    }
  }

  const Trace& trace_;
  Time patience_;
  ReplayPlan plan_;
  Messenger messenger_;
  /// Each flow's messages, as places in the trace.
  std::vector<std::vector<std::size_t>> flow_messages_;
  std::vector<Host> hosts_;
  std::uint64_t finished_ = 0, given_up_ = 0;
};

}  // namespace

Priority flow_priority(const Trace& trace, const TraceFlow& flow, const ClassMap& classes) {
  const ByteView frame = trace.packets[flow.first_packet].bytes;
  if (trace.link == LinkType::roce) {
    return static_cast<Priority>(classes.lane_of(trace.link, frame).value_or(Lane{0}));
  }
  const std::optional<Packet> packet = decode(trace.link, frame);
  return packet ? Priority{packet->envelope.sl} : Priority{0};
}

std::unique_ptr<Workload> start_replay(const Trace& trace, const ReplaySettings& settings,
                                       const ClassMap& classes, const WorkloadContext& context) {
  return std::make_unique<MessageReplay>(trace, settings, classes, context);
}

}  // namespace weir
