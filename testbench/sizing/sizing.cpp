#include "weir/sizing/sizing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "weir/compare/child_run.hpp"
#include "weir/compare/tolerance.hpp"
#include "weir/scenario/document.hpp"
#include "weir/sizing/subject.hpp"
#include "weir/tools/files.hpp"
#include "weir/tools/folders.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/quantity.hpp"

namespace weir::sizing {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view headroom_key = "switch.pfc.headroom", buffer_key = "switch.buffer";
constexpr const char* trials_prefix = ".weir-trials-";
constexpr double usual_tolerance = 0.01;
// How far above the scenario's own value another key is tried.
constexpr std::uint64_t usual_reach = 16;
constexpr Time shortest_cut_off = std::chrono::microseconds{100},
               first_cut_off = std::chrono::milliseconds{1},
               longest_cut_off = std::chrono::hours{1};
constexpr int cut_off_growth = 8;

Trial trial_of(const ChildRun& child) {
  if (child.end == ChildRun::End::refused) return {Outcome::refused, child.refusal};
  StoredRun run = child.result;
  if (run.failures.size() > 1) {
    std::erase_if(run.failures,
                  [](const std::string& line) { return line.starts_with("time_limit"); });
  }
  return {run.verdict == "pass" ? Outcome::passes : Outcome::fails,
          fmt::format("{}", fmt::join(run.failures, "\n")), run.goodput_gbps, run.switch_pauses};
}

/// A search that was killed left its trials. Requires the folder's lock.
const fs::path& without_old_trials(const fs::path& folder) {
  for (const auto& entry : fs::directory_iterator{folder}) {
    if (entry.path().filename().string().starts_with(trials_prefix)) fs::remove_all(entry);
  }
  return folder;
}

Plan plan_for(const Subject& subject, const Options& options, const Warn& tell) {
  const bool has_auto = options.key == headroom_key || options.key == buffer_key;
  if (options.tolerance && options.key != buffer_key) {
    throw InputError("--tolerance is for switch.buffer; bound other keys with --set expect.*");
  }
  if (options.tolerance >= 1) throw InputError("--tolerance must be below 100%");
  const Scenario scenario = has_auto ? subject.load({options.key + "=auto"}) : subject.load();
  std::vector<std::string> warnings;
  Plan plan = make_plan(
      scenario, [&](const std::string& text) { warnings.push_back(text); }, 0, tell);
  if (options.key.starts_with("switch.pfc.") && tightest_pfc_lane(plan) == nullptr) {
    throw InputError(fmt::format("{} has no effect {}; size switch.buffer", options.key,
                                 plan.common.link == LinkType::infiniband
                                     ? "on InfiniBand, which has credits"
                                     : "where no priority has PFC"));
  }
  for (const std::string& text : warnings) tell("warning: " + text);
  return plan;
}

class Sizer {
 public:
  Sizer(const Options& options, const Warn& tell)
      : options_(options),
        tell_(tell),
        subject_(options.scenario, options.key, options.amendments),
        plan_(plan_for(subject_, options, tell)),
        lock_(options.out),
        scratch_(without_old_trials(options.out), trials_prefix),
        answer_{.key = options.key, .folder = options.out} {}

  Answer run() && {
    check_run_options();
    if (options_.key == headroom_key) {
      size_headroom();
    } else if (options_.key == buffer_key) {
      size_buffer();
    } else {
      size_other();
    }
    note_luck();
    publish();
    return std::move(answer_);
  }

 private:
  /// So that a slip in them does not show only after the search.
  void check_run_options() {
    if (options_.run_options.empty()) return;
    std::vector<std::string> arguments = subject_.arguments({"run.time_limit=1us"});
    arguments.insert(arguments.end(), options_.run_options.begin(), options_.run_options.end());
    const ChildRun child = run_child(arguments, scratch_ / "run", scratch_ / "log");
    if (child.refusal.starts_with("--")) throw InputError(child.refusal);
  }

  ChildRun run_at(Bytes value, std::optional<Time> cut_off, const fs::path& out,
                  const std::vector<std::string>& extras = {}) {
    std::vector<std::string> overrides = answer_.overrides;
    overrides.push_back(subject_.assignment(value));
    if (cut_off) overrides.push_back("run.time_limit=" + exact(*cut_off));
    std::vector<std::string> arguments = subject_.arguments(overrides);
    arguments.insert(arguments.end(), extras.begin(), extras.end());
    return run_child(arguments, out, scratch_ / "log");
  }

  /// A run that drops may send the same packets again for ever. So it has a time limit, which grows
  /// only while it may yet pass.
  std::pair<ChildRun, std::optional<Time>> run_until_known(Bytes value) {
    const Time own_limit = plan_.scenario.time_limit.value_or(longest_cut_off);
    for (Time limit = usual_time_; limit < own_limit; limit *= cut_off_growth) {
      ChildRun child = run_at(value, limit, scratch_ / "run");
      if (child.result.verdict != "timeout") return {child, std::nullopt};
      if (child.result.failures.size() > 1 || limit >= too_slow_) return {child, limit};
    }
    return {run_at(value, std::nullopt, scratch_ / "run"), std::nullopt};
  }

  ChildRun attempt(Bytes value) {
    auto [child, cut_off] = run_until_known(value);
    Trial& trial = answer_.trials[value] = trial_of(child);
    trial.cut_off = cut_off;
    if (trial.outcome == Outcome::passes && !std::exchange(any_passed_, true)) {
      usual_time_ = std::max(2 * child.result.sim_time, shortest_cut_off);
    }
    constexpr const char* words[] = {"passes", "fails", "is refused"};
    tell_(fmt::format("{} {}", subject_.assignment(value), words[index(trial.outcome)]));
    return child;
  }

  const Trial& trial_at(Bytes value) {
    if (!answer_.trials.contains(value)) attempt(value);
    return answer_.trials.at(value);
  }

  Bytes on_scale(Bytes size) const {
    return answer_.scale[answer_.scale.place_of(std::min(size, options_.most.value_or(size)))];
  }

  void search(std::vector<Bytes> guesses, Bytes most) {
    const Bytes likeliest = on_scale(guesses.front());
    if (const auto own = subject_.own_value()) guesses.push_back(*own);
    const SearchRange range{answer_.scale, std::move(guesses), options_.most.value_or(most)};
    answer_.least = find_threshold(range, [&](Bytes at) { return trial_at(at).outcome; }).least;
    for (const auto& [value, trial] : answer_.trials) {
      const bool nearer =
          answer_.least ? value < *answer_.least : value <= likeliest || !answer_.failing;
      if (trial.outcome == Outcome::fails && nearer) answer_.failing = value;
    }
    if (answer_.least || answer_.failing) return;
    throw InputError(fmt::format("every value of {} is refused; at {}: {}", options_.key,
                                 exact(likeliest), trial_at(likeliest).cause));
  }

  void size_headroom() {
    const LaneBuffer& lane = *tightest_pfc_lane(plan_);
    const Bytes cell = plan_.hardware().beat;
    answer_.goal = "stays lossless";
    answer_.scale = {options_.step.value_or(cell)};
    answer_.formula = headroom_formula(plan_);
    if (!plan_.scenario.expect.lossless) answer_.overrides.emplace_back("expect.lossless=true");

    const Bytes start = on_scale(lane.headroom);
    const Trial usual = trial_at(start);
    if (usual.outcome == Outcome::passes && trial_at({}).outcome == Outcome::passes) {
      if (usual.switch_pauses == 0 || plan_.scenario.switches.pfc.xoff || lane.alpha_log2) {
        answer_.least = Bytes{};
        answer_.notes.emplace_back(
            usual.switch_pauses == 0
                ? "No switch ever pauses a sender, so this traffic needs no headroom. That says "
                  "nothing of heavier traffic: try a smaller switch.buffer, or a slower receiver."
                : "What arrives after a pause fits without any headroom.");
        return;
      }
      hold_xoff(lane.limit);
    }
    const Bytes frame = cell * divide_up(plan_.common.max_frame.count + 2, cell.count);
    const Bytes share = std::min(lane.limit + lane.headroom, plan_.common.buffer);
    search({start},
           plan_.scenario.switches.pfc.xoff ? plan_.common.buffer : std::max(share, frame) - frame);
    if (answer_.least && *answer_.least < answer_.formula->cable) {
      answer_.notes.emplace_back(
          "That is less than the cable holds: this traffic ends or drains before a cable's worth "
          "piles up behind a pause. Longer messages or a stalled receiver need more.");
    }
    if (lane.headroom < answer_.formula->size) {
      answer_.notes.push_back(fmt::format(
          "A priority's share of switch.buffer has room for only {} of headroom, less than the "
          "formula's.",
          pretty(lane.headroom)));
    }
  }

  /// `auto` XOFF rises by what the headroom gives up, which may put it out of the traffic's reach.
  void hold_xoff(Bytes xoff) {
    answer_.overrides.push_back(fmt::format("switch.pfc.xoff={}B", xoff.count));
    answer_.trials.clear();
    tell_("again, with " + answer_.overrides.back());
    answer_.notes.push_back(fmt::format(
        "XOFF is held at {}, where `auto` headroom puts it. Left to rise as the headroom shrinks, "
        "it lets this traffic pass with none, since the buffer holds it all.",
        pretty(xoff)));
  }

  void size_buffer() {
    const double tolerance = options_.tolerance.value_or(usual_tolerance);
    answer_.goal =
        options_.most ? "keeps the pace of " + pretty(*options_.most) : "holds line rate";
    answer_.scale = {options_.step.value_or(plan_.hardware().beat)};
    answer_.formula = buffer_formula(plan_);

    const Bytes ample = on_scale(options_.most.value_or(plan_.common.buffer));
    if (ample == Bytes{}) throw InputError("--step is larger than the largest buffer to be tried");
    const ChildRun reference = attempt(ample);
    if (reference.end == ChildRun::End::refused) throw InputError(reference.refusal);
    demand_pace_of(reference.result, ample, tolerance);
    too_slow_ = Time{std::llround(std::min(
        2.0 * reference.result.sim_time.count() / (1 - tolerance), 1.0 * longest_cut_off.count()))};
    search({ample}, ample);
    if (credit_falls_short(plan_)) {
      answer_.notes.emplace_back(
          "A VL's credit is at most 128 KiB, which is less than this round trip, so no buffer lets "
          "one VL fill the link.");
    }
  }

  /// As a bound of the scenario's, so that a run that falls short fails by itself.
  void demand_pace_of(const StoredRun& reference, Bytes ample, double tolerance) {
    const auto& bounds = plan_.scenario.expect.bounds;
    const auto own = [&](const char* name, double otherwise) {
      return bounds.contains(name) ? bounds.at(name) : otherwise;
    };
    std::string pace;
    if (reference.goodput_gbps > 0) {
      const double least = reference.goodput_gbps * (1 - tolerance);
      if (least > own("min_goodput", 0)) {
        answer_.overrides.push_back(fmt::format(
            "expect.min_goodput={}", exact(Rate{static_cast<std::uint64_t>(least * 1e9)})));
      }
      pace = fmt::format("goodput of {}",
                         pretty(Rate{static_cast<std::uint64_t>(reference.goodput_gbps * 1e9)}));
    } else {
      // Wire replay has no messages.
      const double most = nanoseconds(reference.sim_time) / (1 - tolerance);
      if (most < own("max_sim_time", INFINITY)) {
        answer_.overrides.push_back("expect.max_sim_time=" + exact(Time{std::llround(most * 1e3)}));
      }
      pace = fmt::format("time of {}", pretty(reference.sim_time));
    }
    answer_.notes.push_back(fmt::format("That means within {} of the {} that a buffer of {} gives.",
                                        percent(tolerance), pace, pretty(ample)));
  }

  void size_other() {
    answer_.goal = "passes";
    const auto own = subject_.own_value();
    const Bytes start = options_.most.value_or(own.value_or(plan_.hardware().buffer));
    answer_.scale = options_.step                             ? Scale{options_.step}
                    : options_.key.starts_with("switch.pfc.") ? Scale{plan_.hardware().beat}
                                                              : subject_.scale_near(start);
    search({start}, std::max(start, plan_.common.max_frame) * (own ? usual_reach : 1));
    if (answer_.least && !answer_.failing && plan_.scenario.expect.bounds.empty()) {
      answer_.notes.emplace_back(
          "No smaller value fails. Say what must hold with a bound, such as --set "
          "expect.max_fct=1ms.");
    }
  }

  void note_luck() {
    if (!answer_.least) return;
    std::vector<std::uint64_t> lucky, unlucky;
    for (const auto& [value, trial] : answer_.trials) {
      if (trial.outcome == Outcome::passes && value < *answer_.least) lucky.push_back(value.count);
      if (trial.outcome == Outcome::fails && value > *answer_.least) unlucky.push_back(value.count);
    }
    if (!lucky.empty()) {
      answer_.notes.push_back(fmt::format(
          "Outcomes are not monotonic: {} B passes too, but {} B does not. Leave a margin.",
          lucky.front(), answer_.failing->count));
    }
    if (!unlucky.empty()) {
      answer_.notes.push_back(fmt::format("More is not always better: {} B fails. {}",
                                          unlucky.front(),
                                          answer_.trials.at({unlucky.front()}).cause));
    }
  }

  /// The two runs are made again in their own folders, whose guards then keep the user's files.
  /// size.json is there only beside the runs that it describes.
  void publish() {
    const fs::path file = options_.out / "size.json";
    const std::vector<std::string> inputs = subject_.inputs();
    if (exists(symlink_status(file))) {
      const bool ours = is_regular_file(file) && [&] {
        const auto old = nlohmann::json::parse(read_file(file), nullptr, false);
        return old.contains("format") && old.contains("trials");
      }();
      if (ours) {
        fs::remove(file);
      } else {
        tell_("warning: " + set_aside_warning(set_aside(file)));
      }
    }
    keep(answer_.least, Answer::passing_name, inputs);
    keep(answer_.failing, Answer::failing_name, inputs);
    replace_file(file, answer_json(answer_));
  }

  void keep(std::optional<Bytes> value, const char* name, const std::vector<std::string>& inputs) {
    if (!value) return remove_stored_run(options_.out / name, inputs);
    const ChildRun child = run_at(*value, answer_.trials.at(*value).cut_off, options_.out / name,
                                  options_.run_options);
    if (child.end == ChildRun::End::refused) throw InputError(child.refusal);
    if (trial_of(child).outcome == answer_.trials.at(*value).outcome) return;
    throw InputError(fmt::format("{} ended otherwise when it was run again; did {} change?",
                                 subject_.assignment(*value), options_.scenario));
  }

  const Options& options_;
  const Warn& tell_;
  Subject subject_;
  Plan plan_;
  FolderLock lock_;
  TrialFolder scratch_;
  Answer answer_;
  /// A trial's first time limit, and one that it cannot reach and still pass.
  Time usual_time_ = first_cut_off, too_slow_ = never;
  bool any_passed_ = false;
};

}  // namespace

Answer size_key(const Options& options, const Warn& tell) try {
  Options plain = options;
  plain.key = plain_key(trimmed(options.key));
  return Sizer{plain, tell}.run();
} catch (const fs::filesystem_error& error) {
  cannot_write_results(options.out, error.code().message());
}

}  // namespace weir::sizing
