#include "weir/compare/divergence.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "weir/compare/capture_difference.hpp"
#include "weir/compare/child_run.hpp"
#include "weir/compare/message_difference.hpp"
#include "weir/scenario/document.hpp"
#include "weir/tools/files.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/quantity.hpp"

namespace weir::compare {
namespace {

namespace fs = std::filesystem;
using Tell = std::function<void(const std::string&)>;

// Twice the longest frame on the slowest link, and more: a capture that is cut off at a time is
// whole up to half of it.
constexpr Time least_horizon = std::chrono::microseconds{100};
constexpr int horizon_growth = 8, horizon_steps = 3;

char letter_of(std::size_t side) { return side == 0 ? 'A' : 'B'; }

/// A run keeps an older capture that it replays, which says nothing of that run.
bool replays_own_captures(const fs::path& folder) {
  const fs::path file = folder / "scenario.toml";
  std::error_code ignored;
  if (!fs::exists(file, ignored)) return false;
  const auto is_own = [&](const Value& value) {
    return fs::equivalent(fs::path{value.text}.parent_path(), folder / "pcap", ignored);
  };
  const Document scenario{read_file(file), file, folder};
  return std::ranges::any_of(scenario.settings(), [&](const Setting* setting) {
    return std::ranges::any_of(setting->value.items.value_or(std::vector{setting->value}), is_own);
  });
}

/// Empty unless there is one for each link.
LinkCaptures captures_in(const fs::path& folder, std::size_t links) {
  LinkCaptures captures;
  for (const fs::path& file : files_of_run(folder)) {
    if (file.extension() == ".pcap") captures[file.stem()] = file;
  }
  if (captures.size() != links || replays_own_captures(folder)) captures.clear();
  return captures;
}

/// Gets the captures of both runs, for ever more of their time. Throws InputError when it cannot.
class CaptureSupply {
 public:
  CaptureSupply(const std::array<RunInFolder, 2>& runs, const RerunLimits& limits, Tell tell)
      : runs_(runs), limits_(limits), tell_(std::move(tell)) {
    for (std::size_t side = 0; side < 2; ++side) {
      const auto& [folder, run] = runs[side];
      captures_[side] = captures_in(folder, run.links);
      whole_[side] = stored_[side] = !captures_[side].empty();
      if (whole_[side]) continue;
      if (run.live_programs) give_up(side, "has no pcap/, and its live programs cannot be rerun");
      if (run.interrupted()) give_up(side, "has no pcap/, and was interrupted");
      if (!limits.allowed) give_up(side, "has no pcap/, and --no-rerun is given");
    }
  }

  /// Each run that has no captures is run again without any, unless that would take long.
  void check_digests() {
    for (std::size_t side = 0; side < 2; ++side) {
      if (!whole_[side] && runs_[side].run.cpu_seconds < limits_.time.count() / 8) {
        rerun(side, never, false);
      }
    }
  }

  /// They cover `horizon` at least.
  const std::array<LinkCaptures, 2>& until(Time horizon) {
    for (std::size_t side = 0; side < 2; ++side) {
      if (whole_[side]) continue;
      const bool all = horizon >= runs_[side].run.sim_time;
      captures_[side] =
          captures_in(rerun(side, all ? never : horizon, true), runs_[side].run.links);
      if (captures_[side].empty()) give_up(side, "has other links when it is run again");
      whole_[side] = all;
    }
    return captures_;
  }

  bool whole() const { return whole_[0] && whole_[1]; }

  std::string origin() const {
    const auto of = [&](std::size_t side) {
      return stored_[side] ? "its pcap/"
             : checked_[side]
                 ? "a rerun, which gives the same digest"
                 : "a rerun of its start; its digest is too long to check in --max-time";
    };
    return fmt::format("A: {}\nB: {}", of(0), of(1));
  }

 private:
  [[noreturn]] static void give_up(std::size_t side, const std::string& cause) {
    throw InputError(fmt::format("{} {}", letter_of(side), cause));
  }

  fs::path rerun(std::size_t side, Time horizon, bool capture) {
    const auto& [folder, run] = runs_[side];
    if (!scratch_) scratch_.emplace(fs::temp_directory_path(), "weir-compare-");
    fs::path out = *scratch_ / std::string(1, letter_of(side));
    fs::remove_all(out);
    std::vector<std::string> arguments{"run", fs::absolute(folder / "scenario.toml")};
    if (horizon != never) arguments.push_back("--set=run.time_limit=" + exact(horizon));
    ChildLimits left{limits_.time - (std::chrono::steady_clock::now() - start_)};
    if (capture) {
      arguments.emplace_back("--pcap");
      left.file_size = limits_.disk / 2 / run.links;
    }
    tell_(fmt::format("running {} again{}{}", folder.string(),
                      horizon == never ? "" : " up to " + pretty(horizon),
                      capture ? ", with captures" : ", for its digest"));
    // To `timeout`, no time at all means no limit.
    const ChildRun child = *left.time < std::chrono::milliseconds{1}
                               ? ChildRun{ChildRun::End::out_of_time}
                               : run_child(arguments, out, *scratch_ / "log", left);
    switch (child.end) {
      case ChildRun::End::refused: give_up(side, "cannot be run again: " + child.refusal);
      case ChildRun::End::out_of_time: give_up(side, "needs more than --max-time to run again");
      case ChildRun::End::out_of_disk: give_up(side, "needs more than --max-disk for its captures");
      case ChildRun::End::finished: break;
    }
    if (horizon != never) return out;
    if (child.result.digest != run.digest) {
      give_up(side, fmt::format("now runs to the digest {}, so weir or a file that it reads has "
                                "changed; keep captures with --pcap",
                                child.result.digest));
    }
    checked_[side] = true;
    return out;
  }

  const std::array<RunInFolder, 2>& runs_;
  RerunLimits limits_;
  Tell tell_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::optional<TrialFolder> scratch_;
  std::array<LinkCaptures, 2> captures_;
  std::array<bool, 2> stored_{}, whole_{}, checked_{};
};

std::string moment(Time time) { return fmt::format("{} ns", time.count() / 1000); }

/// `searched` is how far the captures reach.
std::string difference_text(const FrameDifference& found, Time searched) {
  const char other = letter_of(1 - found.side);
  std::string text = fmt::format("on {} at {}\n{}: {}\n{}: ", found.link, moment(found.frame.time),
                                 letter_of(found.side), frame_text(found.frame), other);
  if (found.counterpart && found.stand_in) {
    text += "has in its place one with " + changed_fields(found.frame, *found.counterpart);
  } else if (found.counterpart) {
    const Time lag = found.counterpart->time - found.frame.time;
    const std::string fields = changed_fields(found.frame, *found.counterpart);
    text += lag == Time{} ? "has it at the same time" : fmt::format("has it {} later", moment(lag));
    if (!fields.empty()) text += ", with " + fields;
  } else {
    text += "does not have it there" + (searched == never ? "" : " by " + pretty(searched));
  }
  if (found.instead) {
    text += fmt::format("\n{}: next has {}, at {}", other, frame_text(*found.instead),
                        moment(found.instead->time));
  }
  return text;
}

/// Gives whether it found the first packet.
bool search_captures(CaptureSupply& supply, Time longest, std::vector<Finding>& findings) {
  Time horizon = longest;
  for (int step = 0; step < horizon_steps; ++step) horizon = horizon / horizon_growth + Time{1};
  for (horizon = std::max(horizon, least_horizon);; horizon *= horizon_growth) {
    const auto [packet, control] = first_difference(supply.until(horizon));
    const Time searched = supply.whole() ? never : horizon, sure = searched / 2;
    const bool found = packet && packet->frame.time < sure;
    findings.clear();
    if (found) {
      findings.push_back({"first packet", difference_text(*packet, searched)});
    } else {
      findings.push_back({"packets", supply.whole() ? "all are the same, to the nanosecond"
                                                    : "all are the same up to " + pretty(sure)});
    }
    if (control && control->frame.time <= (found ? packet->frame.time : sure)) {
      findings.push_back({"flow control", difference_text(*control, searched)});
    }
    findings.push_back({"captures", supply.origin()});
    // A packet that the other run lacks so far may yet come.
    if (supply.whole() || (found && packet->counterpart)) return found;
  }
}

}  // namespace

std::vector<Finding> find_divergence(const std::array<RunInFolder, 2>& runs,
                                     const RerunLimits& limits, const Tell& tell) {
  std::vector<Finding> findings;
  try {
    CaptureSupply supply{runs, limits, tell};
    supply.check_digests();
    const Time longest = std::max(runs[0].run.sim_time, runs[1].run.sim_time);
    if (search_captures(supply, longest, findings)) return findings;
  } catch (const std::runtime_error& error) {
    findings.push_back({findings.empty() ? "no captures" : "no further", error.what()});
    if (findings.front().label == "first packet") return findings;
  }
  try {
    const auto message = first_different_message({runs[0].folder, runs[1].folder});
    findings.push_back({"first message", message.value_or("none differs in flows.csv")});
  } catch (const InputError& error) {
    findings.push_back({"no messages", error.what()});
  }
  return findings;
}

}  // namespace weir::compare
