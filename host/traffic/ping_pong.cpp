#include "weir/traffic/ping_pong.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "weir/nic/nic.hpp"
#include "weir/traffic/messenger.hpp"
#include "weir/wire/quantity.hpp"

namespace weir {
namespace {

class PingPong final : public Workload, FlowClient {
 public:
  PingPong(const PatternSettings& settings, const WorkloadContext& context)
      : settings_(settings), messenger_(context, *this) {
    Nic& nic = *context.nics.at(index(settings.source));
    // A CPU cannot copy from a GPU's memory into a WQE.
    const bool on_host = settings.memory == MemoryPlace::host;
    inline_size_ = settings.inline_size.value_or(on_host ? nic.software().inline_size : Bytes{});
    ping_ = open(settings.source, settings.destination);
    if (is_answered()) pong_ = open(settings.destination, settings.source);
    nic.call_at(settings.start, [this] { serve(); });
  }

  // After a failure nothing more is sent, as a program would give up.
  std::uint64_t planned() const override {
    return failed_ ? posted_ : settings_.count * (is_answered() ? 2 : 1);
  }
  std::uint64_t finished() const override { return messenger_.finished(); }

  std::vector<std::string> waiting_for() const override {
    std::vector<std::string> lines = messenger_.waiting_for();
    if (lines.empty() && finished() != planned() && posted_ != 0) {
      lines.push_back(
          fmt::format("a ping-pong waits for a message of round trip {}", round_trips_.size()));
    }
    return lines;
  }

  std::vector<Note> notes() const override {
    if (round_trips_.empty()) return {};
    std::vector<Time> sorted = round_trips_;
    std::sort(sorted.begin(), sorted.end());
    const auto half = [&](std::uint64_t percent) {
      return sorted[std::max<std::uint64_t>(divide_up(sorted.size() * percent, 100), 1) - 1] / 2;
    };
    return {{"half round trip",
             fmt::format("min {}, median {}, p99 {}, max {}", pretty(half(0)), pretty(half(50)),
                         pretty(half(99)), pretty(half(100))),
             "ping_pongs",
             {{"src", std::uint64_t{index(settings_.source)}},
              {"dst", std::uint64_t{index(settings_.destination)}},
              {"round_trips", std::uint64_t{sorted.size()}},
              {"half_min_ns", nanoseconds(half(0))},
              {"half_p50_ns", nanoseconds(half(50))},
              {"half_p99_ns", nanoseconds(half(99))},
              {"half_max_ns", nanoseconds(half(100))}}}};
  }

 private:
  /// A READ or an atomic is a round trip by itself.
  bool is_answered() const { return !is_fetch(settings_.verb); }

  FlowId open(HostId from, HostId to) {
    return messenger_.add_flow({.source = from,
                                .destination = to,
                                .service = settings_.service,
                                .priority = settings_.priority,
                                .receives = consumes_receive(settings_.verb) ? 1U : 0U,
                                .memory = settings_.memory});
  }

  void post(FlowId flow) {
    if (failed_) return;
    ++posted_;
    messenger_.post(flow);
  }

  void serve() {
    served_ = now();
    post(ping_);
  }

  void returned() {
    round_trips_.push_back(now() - served_);
    if (round_trips_.size() < settings_.count) serve();
  }

  MessageShape shape(FlowId /*flow*/, std::uint64_t message) const override {
    return {.verb = settings_.verb,
            .size = is_atomic(settings_.verb) ? Bytes{} : settings_.size,
            .signalled = !is_answered() || (message + 1) % settings_.signal_every == 0 ||
                         message + 1 == settings_.count,
            .inlined = inline_size_ != Bytes{} && settings_.size <= inline_size_};
  }

  void completed(FlowId flow, std::uint64_t /*message*/) override {
    failed_ = failed_ || messenger_.flow(flow).failed;
    if (!is_answered() && !failed_) returned();
  }

  void arrived(FlowId flow, std::uint64_t /*message*/, HostId /*host*/) override {
    if (flow == ping_) return post(pong_);
    returned();
  }

  PatternSettings settings_;
  Messenger messenger_;
  Bytes inline_size_;
  FlowId ping_{}, pong_{};
  std::uint64_t posted_ = 0;
  bool failed_ = false;
  Time served_{};
  std::vector<Time> round_trips_;
};

}  // namespace

std::unique_ptr<Workload> start_ping_pong(const PatternSettings& settings,
                                          const WorkloadContext& context) {
  return std::make_unique<PingPong>(settings, context);
}

}  // namespace weir
