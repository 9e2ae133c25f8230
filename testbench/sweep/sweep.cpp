#include "weir/sweep/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <ostream>
#include <set>

#include "weir/fabric/plan.hpp"
#include "weir/scenario/batch.hpp"
#include "weir/scenario/scenario_file.hpp"
#include "weir/scenario/source_kind.hpp"
#include "weir/sweep/fingerprint.hpp"
#include "weir/sweep/sweep_folder.hpp"
#include "weir/tools/folders.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/quantity.hpp"

namespace weir::sweep {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::size_t most_warnings = 10, most_causes = 5;

struct Point {
  Scenario scenario;
  std::string fingerprint;
  /// Places in the list of runs. Two points that mean the same, as 1MB and 1e6 do, share them.
  std::vector<std::size_t> runs;
};

struct Run {
  std::string name;
  std::size_t point = 0;
  std::uint64_t seed = 0;
  std::optional<Outcome> outcome;

  bool finished() const { return outcome && outcome->finished(); }
};

class Sweep {
 public:
  Sweep(const Options& options, const std::filesystem::path& program, std::ostream& progress)
      : options_(options),
        grid_(read_grid(options.varied)),
        shard_(read_shard(options.shard)),
        jobs_(read_jobs(options.jobs)),
        command_{program, "run"},
        fingerprints_(program, options.run_options),
        folder_(options.out),
        progress_(progress) {
    command_.insert(command_.end(), options.run_options.begin(), options.run_options.end());
    const std::uint64_t seeds = whole_option("--seeds", options.seeds, 1, most_runs);
    if (grid_.points.size() * seeds > most_runs) {
      throw InputError(fmt::format("--seeds {}: a sweep has at most {} runs", seeds, most_runs));
    }
    if (options.first_seed && std::ranges::count(grid_.keys, "run.seed") != 0) {
      throw InputError("--seed would replace each value of --vary run.seed; give only one of them");
    }
    std::error_code ignored;
    if (grid_.points.size() > 1 && std::filesystem::is_fifo(options.scenario, ignored)) {
      throw InputError(options.scenario + " is a pipe, but each point reads it; save it as a file");
    }
    for (const Values& values : grid_.points) points_.push_back({load(values)});
    for (std::size_t point = 0; point < points_.size(); ++point) list_runs(point, seeds);
    catch_up();
  }

  void simulate() {
    std::vector<Run*> pending;
    for (Run* run : own_runs()) {
      if (!run->finished()) pending.push_back(run);
    }
    check(pending);
    claim_folder();
    // A run of the resolved scenario no longer knows of them.
    for (const Run* run : pending) {
      for (const std::string& text : points_[run->point].scenario.import_warnings) warn(*run, text);
    }
    const std::size_t earlier = own_runs().size() - pending.size();
    tell(fmt::format("{} to do, {} at a time{}", counted(pending.size(), "run"), jobs_,
                     earlier == 0 ? "" : fmt::format("; {} finished earlier", earlier)));
    std::size_t done = 0;
    in_parallel(pending.size(), jobs_, [&](std::size_t number) {
      Outcome outcome = simulate(*pending[number]);
      const std::lock_guard lock{mutex_};
      pending[number]->outcome = std::move(outcome);
      for (const std::string& warning : folder_.warnings(pending[number]->name)) {
        warn(*pending[number], warning);
      }
      if (++done < pending.size()) show_progress(done, pending.size());
    });
  }

  void merge() {
    if (shard_.of != 1) throw InputError("--merge gathers all shards, and takes no --shard");
    for (const std::string& shard : options_.merge) {
      if (std::filesystem::is_directory(shard)) continue;
      throw InputError(fmt::format("--merge {}: there is no such folder", shard));
    }
    std::vector<std::pair<SweepFolder, Run*>> copies;
    std::vector<const Run*> missing;
    for (Run& run : runs_) {
      for (const std::string& shard : options_.merge) {
        if (run.finished()) break;
        const SweepFolder source{shard};
        const std::optional<Outcome> found = source.outcome(run.name);
        if (!found || (run.outcome && !found->finished())) continue;
        run.outcome = found;
        copies.emplace_back(source, &run);
      }
      if (!run.outcome) missing.push_back(&run);
    }
    if (!missing.empty()) {
      throw InputError(fmt::format(
          "--merge: the folders lack {} of {}, such as {}; each shard must have ended, with the "
          "same options, files and build of weir",
          missing.size(), counted(runs_.size(), "run"), label(*missing.front())));
    }
    claim_folder();
    for (const auto& [source, run] : copies) folder_.copy_run(source, run->name);
  }

  bool conclude(std::ostream& out) {
    // Of shards that end together, each writes until it has seen all that the others finished. So
    // whichever writes last writes the whole.
    catch_up();
    do {
      folder_.write_tables(table());
    } while (catch_up());

    std::vector<const Run*> bad;
    for (const Run* run : own_runs()) {
      if (run->outcome.value_or(Outcome{}).verdict != "pass") bad.push_back(run);
    }
    out << summary(bad) << std::flush;
    if (!out) throw InputError("cannot write to standard output");
    const bool passed = bad.empty();
    std::erase_if(bad, [](const Run* run) { return run->finished(); });
    if (bad.empty()) return passed;
    throw InputError(fmt::format("{} gave no result; {}: {}", counted(bad.size(), "run"),
                                 label(*bad[0]), bad[0]->outcome.value_or(Outcome{}).cause));
  }

 private:
  Scenario load(const Values& values) const {
    Amendments amendments{.overrides = options_.overrides, .seed = options_.first_seed};
    const std::vector<std::string> assignments = grid_.assignments(values);
    amendments.overrides.insert(amendments.overrides.end(), assignments.begin(), assignments.end());
    try {
      if (!is_recording(options_.scenario)) return load_scenario(options_.scenario, amendments);
      amendments.captures = {options_.scenario};
      return parse_scenario("", amendments);
    } catch (const InputError& error) {
      const std::string_view message = error.what(), set = "--set ";
      for (const std::string& assignment : assignments) {
        if (!message.starts_with(fmt::format("{}{}: ", set, assignment))) continue;
        throw InputError(fmt::format("--vary {}", message.substr(set.size())));
      }
      throw;
    }
  }

  void list_runs(std::size_t number, std::uint64_t seeds) {
    Point& point = points_[number];
    const std::uint64_t first = point.scenario.seed;
    if (seeds - 1 > std::numeric_limits<std::uint64_t>::max() - first) {
      throw InputError(fmt::format("--seeds {}: there are fewer from {} on", seeds, first));
    }
    point.fingerprint = fingerprints_.of(point.scenario);
    for (std::uint64_t i = 0; i < seeds; ++i) {
      const std::string name = SweepFolder::run_name(point.fingerprint, first + i);
      const auto [place, is_new] = places_.try_emplace(name, runs_.size());
      if (is_new) runs_.push_back({name, number, first + i, std::nullopt});
      point.runs.push_back(place->second);
    }
  }

  std::vector<Run*> own_runs() {
    std::vector<Run*> own;
    for (std::size_t place = 0; place < runs_.size(); ++place) {
      if (shard_.has(place)) own.push_back(&runs_[place]);
    }
    return own;
  }

  /// Reads the runs that have ended since it last looked; true if there were any.
  bool catch_up() {
    bool news = false;
    for (Run& run : runs_) {
      if (run.finished()) continue;
      std::optional<Outcome> found = folder_.outcome(run.name);
      if (!found || (run.outcome && !found->finished())) continue;
      run.outcome = std::move(found);
      news = true;
    }
    return news;
  }

  /// Reads the files of each point, and sets its keys against each other.
  void check(const std::vector<Run*>& pending) const {
    in_parallel(pending.size(), jobs_, [&](std::size_t number) {
      const std::size_t point = pending[number]->point;
      if (number != 0 && pending[number - 1]->point == point) return;
      try {
        check_plan(points_[point].scenario);
      } catch (const InputError& error) {
        if (grid_.keys.empty()) throw;
        throw InputError(fmt::format(
            "with {}: {}", fmt::join(grid_.assignments(grid_.points[point]), " "), error.what()));
      }
    });
  }

  void claim_folder() {
    for (const std::filesystem::path& moved : folder_.claim()) {
      tell("warning: " + set_aside_warning(moved));
    }
    const auto others = std::ranges::count_if(
        folder_.runs(), [&](const std::string& name) { return !places_.contains(name); });
    if (others == 0) return;
    tell(fmt::format("leaving out {} in {} of other settings, files or builds of weir",
                     counted(others, "run"), options_.out));
  }

  Outcome simulate(const Run& run) {
    const Point& point = points_[run.point];
    const auto expect_same_files = [&] {
      if (fingerprints_.of(point.scenario) == point.fingerprint) return;
      throw InputError(fmt::format(
          "weir, or a file that the run of {} reads, has changed; start the sweep again",
          label(run)));
    };
    Scenario scenario = point.scenario;
    scenario.seed = run.seed;
    expect_same_files();
    Outcome outcome = folder_.simulate(run.name, scenario_toml(scenario), command_);
    try {
      expect_same_files();
    } catch (const InputError&) {
      folder_.discard(run.name);
      throw;
    }
    return outcome;
  }

  void tell(const std::string& news) const { progress_ << "weir: " + news + '\n' << std::flush; }

  void warn(const Run& run, const std::string& warning) {
    if (warned_.size() > most_warnings || !warned_.insert(warning).second) return;
    tell(warned_.size() > most_warnings ? "further warnings are in each run's log.txt"
                                        : fmt::format("warning: {}: {}", label(run), warning));
  }

  /// Brings the tables up to date too, as often as costs little.
  void show_progress(std::size_t done, std::size_t all) {
    const Clock::time_point start = Clock::now();
    if (start < due_) return;
    tell(fmt::format("{} of {} runs done", done, all));
    catch_up();
    folder_.write_tables(table());
    due_ = start + std::max<Clock::duration>(2s, 20 * (Clock::now() - start));
  }

  std::string label(const Run& run) const {
    std::vector<std::string> words = grid_.assignments(grid_.points[run.point]);
    words.push_back(fmt::format("seed {}", run.seed));
    return fmt::format("{}", fmt::join(words, " "));
  }

  Table table() const {
    Table table{.keys = grid_.keys};
    for (std::size_t number = 0; number < points_.size(); ++number) {
      Table::Point point{.values = grid_.points[number]};
      table.planned += points_[number].runs.size();
      for (const std::size_t place : points_[number].runs) {
        const Run& run = runs_[place];
        if (run.outcome) point.rows.push_back({run.seed, run.name, *run.outcome});
      }
      if (!point.rows.empty()) table.points.push_back(std::move(point));
    }
    return table;
  }

  std::string summary(const std::vector<const Run*>& bad) {
    const std::filesystem::path out = options_.out;
    const std::string all = counted(own_runs().size(), "run");
    std::string text = bad.empty() ? "PASS: every check held in " + all
                                   : fmt::format("FAIL: {} of {} did not pass", bad.size(), all);
    if (shard_.of != 1) {
      text += fmt::format(
          "\nThis is shard {} of {}. The tables have {} of the sweep's {}.", shard_.number,
          shard_.of,
          std::ranges::count_if(runs_, [](const Run& run) { return run.outcome.has_value(); }),
          counted(runs_.size(), "run"));
    }
    text += "\n\n" + table_text(table()) + '\n';
    for (const Run* run : std::span{bad}.first(std::min(bad.size(), most_causes))) {
      const Outcome outcome = run->outcome.value_or(Outcome{});
      text += fmt::format("{}: {}, in {}\n  {}\n", label(*run), outcome.verdict,
                          (out / run->name).string(), outcome.cause);
    }
    if (bad.size() > most_causes) text += fmt::format("and {} more\n", bad.size() - most_causes);
    return fmt::format("{}{}files  {}: sweep.csv, summary.csv, runs/\n", text,
                       bad.empty() ? "" : "\n", out.string());
  }

  const Options& options_;
  Grid grid_;
  Shard shard_;
  unsigned jobs_;
  std::vector<std::string> command_;
  Fingerprints fingerprints_;
  SweepFolder folder_;
  std::ostream& progress_;
  /// In step with the grid's.
  std::vector<Point> points_;
  std::vector<Run> runs_;
  std::map<std::string, std::size_t> places_;
  /// While runs are under way, it guards their outcomes and all below.
  std::mutex mutex_;
  std::set<std::string> warned_;
  Clock::time_point due_{};
};

}  // namespace

bool run(const Options& options, const std::filesystem::path& program, std::ostream& out,
         std::ostream& progress) {
  try {
    Sweep sweep{options, program, progress};
    if (options.merge.empty()) {
      sweep.simulate();
    } else {
      sweep.merge();
    }
    return sweep.conclude(out);
  } catch (const std::filesystem::filesystem_error& error) {
    cannot_write_results(options.out, error.code().message());
  }
}

}  // namespace weir::sweep
