#include "weir/fabric/supervisor.hpp"

#include <fmt/format.h>

#include <algorithm>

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
  if (plan.switch_settings.link == LinkType::roce) return ethernet_window;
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

class Supervisor {
 public:
  Supervisor(Fabric& fabric, const RunOptions& options)
      : fabric_(fabric),
        options_(options),
        window_(window_of(fabric.plan())),
        patience_(patience_of(fabric.plan())),
        limit_(fabric.plan().scenario.time_limit.value_or(never)) {}

  Result run() {
    const Verdict verdict = run_to_end();
    Result result = fabric_.finish(verdict == Verdict::pass);
    result.verdict = verdict;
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
      fabric_.run_until((now() / window_ + 1) * window_, done ? never : limit_);
      if (options_.progress) options_.progress(fabric_.progress());
      if (fabric_.halted()) return Verdict::fail;

      done = fabric_.done();
      const bool quiet = repaired() && fabric_.quiet();
      if (done && quiet) return Verdict::pass;
      if (!done && now() >= limit_) return report(Verdict::timeout);
      if (quiet ? fabric_.next_timer() == never : stalled()) {
        // With no work left, what is missing is for the end-of-run checks to name.
        return done ? Verdict::pass : report(Verdict::deadlock);
      }
      if (quiet) rest();
    }
  }

  // The pins cannot show credit that was lost on a cable. A keep-alive and its answer repair it.
  bool repaired() {
    if (const std::uint64_t losses = fabric_.link_losses(); losses != losses_) {
      losses_ = losses;
      for (const LinkSettings& link : fabric_.plan().links) {
        repaired_at_ = std::max(repaired_at_, now() + 2 * window_ + 3 * link.delay);
      }
    }
    return now() >= repaired_at_;
  }

  bool stalled() const {
    const SwitchSettings& settings = fabric_.plan().switch_settings;
    // Waiting for a lifetime to run out makes sense only where its drops are allowed.
    const bool expiring = settings.link == LinkType::infiniband && fabric_.holds_packets() &&
                          !fabric_.plan().scenario.expect.lossless;
    const Time lifetime = expiring ? settings.lifetime.value_or(Time{}) : Time{};
    return now() - std::max(fabric_.last_movement(), last_quiet_) > patience_ + lifetime;
  }

  // Jumps to a whole window before the next timer's, so that the keep-alives which could meet the
  // next packet are all there.
  void rest() {
    const Time resume = (std::min(fabric_.next_timer(), limit_) / window_ - 1) * window_;
    if (options_.skip_idle && resume > now()) {
      if (fabric_.plan().switch_settings.link == LinkType::infiniband) fabric_.rest_until(resume);
      fabric_.run_until(resume, limit_);
    }
    last_quiet_ = now();
  }

  Verdict report(Verdict verdict) {
    std::vector<std::string> lines = fabric_.waiting_for();
    if (lines.size() > most_waiting_lines) {
      const std::size_t more = lines.size() - most_waiting_lines;
      lines.resize(most_waiting_lines);
      lines.push_back(fmt::format("and {} more", more));
    }
    const Progress progress = fabric_.progress();
    const std::string state =
        fmt::format("{} of {} {} done{}{}", progress.finished, progress.planned,
                    fabric_.plan().traffic.wire ? "packets" : "messages", lines.empty() ? "" : ": ",
                    fmt::join(lines, "; "));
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
  Time window_, patience_, limit_;
  Time last_quiet_{}, repaired_at_{};
  std::uint64_t losses_ = 0;
};

}  // namespace

Result supervise(Fabric& fabric, const RunOptions& options) {
  return Supervisor(fabric, options).run();
}

}  // namespace weir
