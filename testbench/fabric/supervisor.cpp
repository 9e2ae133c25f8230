#include "weir/fabric/supervisor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <utility>

#include "weir/wire/flow_control.hpp"
#include "weir/wire/quantity.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;

constexpr Time ethernet_window = 16us;
constexpr Time least_patience = 10ms;
constexpr std::size_t most_waiting_lines = 8;

// On InfiniBand, the period that all links' keep-alives share.
Time window_of(const Plan& plan) {
  if (plan.common.link == LinkType::roce) return ethernet_window;
  Time window{};
  for (const LinkSettings& link : plan.links) window = std::max(window, link.keepalive);
  return window;
}

// How long a healthy fabric with work to do may go without a packet crossing the switch.
Time patience_of(const Plan& plan) {
  Time longest{};
  for (const LinkSettings& link : plan.links) {
    const Time pause = link.rate.time_for(pause_quantum * 0xFFFF);
    longest = std::max(longest, 2 * link.delay + pause);
  }
  if (const auto& rate = plan.endpoint.receive_rate) {
    longest += rate->time_for(plan.endpoint.receive_buffer * data_lanes);
  }
  return least_patience + 2 * (longest + plan.endpoint.pause_response);
}

// How long the PFC watchdog may let a queue stand; zero if there is none.
Time watchdog_wait(const Plan& plan) {
  const SwitchSettings& settings = plan.common;
  return settings.link == LinkType::roce && settings.watchdog.enabled ? settings.watchdog.detect
                                                                      : Time{};
}

// How long after a loss a keep-alive and its answer have surely crossed their link.
Time settling_of(const Plan& plan) {
  Time longest{};
  for (const LinkSettings& link : plan.links) {
    const Time frame = link.occupancy(plan.common.max_frame.count, link.slowest());
    longest = std::max(longest, 3 * link.delay + 2 * frame);
  }
  return 2 * window_of(plan) + longest;
}

class Supervisor {
 public:
  Supervisor(Fabric& fabric, const RunOptions& options)
      : fabric_(fabric),
        options_(options),
        window_(window_of(fabric.plan())),
        patience_(patience_of(fabric.plan())),
        settling_(settling_of(fabric.plan())),
        limit_(fabric.plan().scenario.time_limit.value_or(never)) {}

  Result run() {
    const Verdict verdict = run_to_end();
    Result result = fabric_.finish(verdict == Verdict::pass);
    result.verdict = verdict;
    if (verdict == Verdict::deadlock) {
      std::ranges::move(fabric_.deadlock_cycle(), std::back_inserter(result.notes));
      std::ranges::move(unfinished_reductions(fabric_.plan(), result.switches, result.sim_time),
                        std::back_inserter(result.failures));
    }
    if (verdict == Verdict::pass) check_bounds(result);
    if (verdict == Verdict::pass && !result.failures.empty()) result.verdict = Verdict::fail;
    std::stable_sort(result.failures.begin(), result.failures.end(),
                     [](const Failure& a, const Failure& b) { return a.time < b.time; });
    return result;
  }

 private:
  // `pass` says only that the run came to its end.
  Verdict run_to_end() {
    for (bool done = false;;) {
      // Once the work is done, credits may come home after the limit.
      fabric_.run_until(std::min((now() / window_ + 1) * window_, done ? never : limit_));
      if (options_.progress) options_.progress(fabric_.progress());
      if (fabric_.halted()) return Verdict::fail;

      done = fabric_.done();
      const bool settled = repaired(), quiet = settled && fabric_.quiet();
      if (const auto verdict = fabric_.review_programs(quiet)) return *verdict;
      if (done && quiet) return Verdict::pass;
      if (!done && now() >= limit_) return report(Verdict::timeout);
      if (options_.stop != nullptr && *options_.stop != 0) return interrupted(*options_.stop);
      if (quiet ? fabric_.next_timer() == never : stalled()) {
        // With no work left, what is missing is for the end-of-run checks to name.
        return done && !fabric_.stalled_for_good() ? Verdict::pass : report(Verdict::deadlock);
      }
      const Time limit = done ? never : limit_;
      const Time thaw = frozen_until();
      if (quiet || (settled && thaw > now())) rest(quiet ? never : thaw, limit);
    }
  }

  // The pins cannot show credit that was lost on a cable. A keep-alive and its answer repair it.
  bool repaired() {
    const std::pair trouble{fabric_.link_losses(), fabric_.faults().last_recovery()};
    if (std::exchange(trouble_, trouble) != trouble) repaired_at_ = now() + settling_;
    return now() >= repaired_at_;
  }

  // When something may end a wait that a fault has caused. Behind a dead link, packets outlive
  // their lifetime and senders run out of retries.
  Time next_relief() const {
    const Time recovery = fabric_.faults().next_recovery();
    if (!fabric_.faults().has_dead_link()) return recovery;
    const SwitchSettings& settings = fabric_.plan().common;
    const bool expiring =
        settings.link == LinkType::infiniband && settings.lifetime && fabric_.holds_packets();
    return std::min(
        {recovery, fabric_.next_timeout(), expiring ? now() + *settings.lifetime : never});
  }

  // A fabric that waits for a fault to end is not quiet, but once all is still, it too does nothing
  // but repeat its keep-alives. This gives how long that holds, timers aside; zero if it does not.
  Time frozen_until() {
    const Time recovery = next_relief(), expiry = next_expiry();
    // A watchdog may set the fabric going at any time.
    if (recovery == never || watchdog_wait(fabric_.plan()) != Time{}) return {};
    if (std::exchange(timer_, fabric_.next_timer()) <= now()) last_timer_ = now();
    if (now() < std::max(last_timer_, fabric_.last_movement()) + settling_) return {};
    if (fabric_.cables_carry_packets()) return {};
    return std::min(recovery, expiry);
  }

  // A lifetime starts when a packet comes, leaves or is dropped, so it can run out only one
  // lifetime after some movement. Must be called in every window.
  Time next_expiry() {
    const SwitchSettings& settings = fabric_.plan().common;
    if (settings.link != LinkType::infiniband || !settings.lifetime) return never;
    if (!fabric_.holds_packets()) {
      bursts_.clear();
      return never;
    }
    const Time moved = fabric_.last_movement();
    if (bursts_.empty() || moved > bursts_.back().to + settling_) {
      bursts_.push_back({moved - window_, moved});
    }
    bursts_.back().to = moved;
    while (bursts_.size() > 1 && bursts_.front().to + *settings.lifetime + settling_ < now()) {
      bursts_.pop_front();
    }
    return bursts_.front().from + *settings.lifetime - settling_;
  }

  bool stalled() const {
    if (next_relief() != never) return false;
    const SwitchSettings& settings = fabric_.plan().common;
    // Waiting for a lifetime to run out makes sense only where its drops are allowed.
    const bool expiring = settings.link == LinkType::infiniband && fabric_.holds_packets() &&
                          !fabric_.plan().scenario.expect.lossless;
    const Time lifetime = expiring ? settings.lifetime.value_or(Time{}) : Time{};
    const Time since =
        std::max({fabric_.last_movement(), last_quiet_, fabric_.faults().last_recovery()});
    return now() - since > patience_ + lifetime + watchdog_wait(fabric_.plan());
  }

  // Jumps to a whole window before the next timer's, so that the keep-alives which could meet the
  // next packet are all there.
  void rest(Time until, Time limit) {
    const Time next =
        std::min({until, fabric_.next_timer(), fabric_.faults().next_recovery(), limit});
    const Time resume = (next / window_ - 1) * window_;
    if (options_.skip_idle && resume > now()) {
      if (fabric_.plan().common.link == LinkType::infiniband) fabric_.rest_until(resume);
      fabric_.run_until(resume);
    }
    last_quiet_ = now();
  }

  std::string work_done() const {
    const Progress progress = fabric_.progress();
    return fmt::format("{} of {} {} done", progress.finished, progress.planned,
                       fabric_.plan().traffic.wire ? "packets" : "messages");
  }

  Verdict interrupted(int signal) {
    fabric_.log().add({"interrupt", now(), "fabric",
                       fmt::format("weir was stopped by signal {} ({}) with {}", signal,
                                   strsignal(signal), work_done())});
    return Verdict::fail;
  }

  Verdict report(Verdict verdict) {
    std::vector<std::string> lines = fabric_.waiting_for();
    if (lines.size() > most_waiting_lines) {
      const std::size_t more = lines.size() - most_waiting_lines;
      lines.resize(most_waiting_lines);
      lines.push_back(fmt::format("and {} more", more));
    }
    const std::string state =
        fmt::format("{}{}{}", work_done(), lines.empty() ? "" : ": ", fmt::join(lines, "; "));
    if (verdict == Verdict::timeout) {
      fabric_.log().add({"time_limit", now(), "fabric", "run.time_limit came with " + state});
    } else {
      fabric_.log().add({"progress", fabric_.last_movement(), "fabric",
                         fmt::format("nothing has moved for {}, with {}",
                                     pretty(now() - fabric_.last_movement()), state)});
    }
    return verdict;
  }

  Fabric& fabric_;
  const RunOptions& options_;
  Time window_, patience_, settling_, limit_;
  Time last_quiet_{}, repaired_at_{};
  /// The cables' losses, and the faults' last recovery.
  std::pair<std::uint64_t, Time> trouble_{};
  /// The hosts' next timer as of the last window, and the last window in which one rang.
  Time timer_{}, last_timer_{};
  struct Burst {
    Time from{}, to{};
  };
  /// When packets moved, since the switch was last empty and for one lifetime back.
  std::deque<Burst> bursts_;
};

}  // namespace

Result supervise(Fabric& fabric, const RunOptions& options) {
  return Supervisor(fabric, options).run();
}

}  // namespace weir
