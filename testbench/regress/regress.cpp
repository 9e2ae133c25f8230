#include "weir/regress/regress.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <ostream>

#include "weir/regress/reports.hpp"
#include "weir/regress/result_folder.hpp"
#include "weir/regress/suite.hpp"
#include "weir/scenario/batch.hpp"
#include "weir/scenario/names.hpp"
#include "weir/scenario/nearest.hpp"
#include "weir/scenario/scenario_file.hpp"
#include "weir/tools/files.hpp"
#include "weir/tools/locations.hpp"
#include "weir/wire/input_error.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr unsigned default_ports = 8, default_width = 512;
constexpr std::uint64_t most_seeds = 100'000,
                        any_number = std::numeric_limits<std::uint64_t>::max();

void read_hardware(const Names& overrides, Setup& setup) {
  const SwitchSection section = parse_scenario("", {.overrides = overrides}).switches;
  for (const std::string& setting : overrides) {
    if (setting.substr(0, setting.find('=')).find("switch.hardware") != std::string::npos) continue;
    throw InputError(fmt::format(
        "--set {}: a regression takes only switch.hardware keys; its tests set the rest", setting));
  }
  setup.ports = section.hardware_ports.value_or(default_ports);
  setup.width = section.hardware.width_bits;
  const Variant& variant = section.hardware;
  if (setup.ports == default_ports && variant == Variant{}) return;
  setup.hardware = {fmt::format("switch.hardware.ports={}", setup.ports),
                    fmt::format("switch.hardware.width={}", setup.width)};
  const auto add = [&](const char* key, const auto& value) {
    setup.hardware.push_back(fmt::format("switch.hardware.{}={}", key, value));
  };
  if (variant.queueing != Queueing::voq) add("queueing", name_in(queueing_names, variant.queueing));
  if (variant.iterations != 1) add("iterations", variant.iterations);
  if (!variant.rtl.empty()) add("rtl", variant.rtl);
}

TestRecord read_options(const RegressOptions& options) {
  TestRecord record;
  Setup& setup = record.setup;
  setup.seeds = whole_option("--seeds", options.seeds, 1, most_seeds);
  setup.first_seed = whole_option("--seed", options.first_seed, 0, any_number - (setup.seeds - 1));
  const Shard shard = read_shard(options.shard);
  setup.shards = shard.of;
  record.shard = shard.number;
  read_hardware(options.overrides, setup);
  setup.picked_features = options.features;
  setup.picked_tests = options.tests;
  if (options.plan) record.plan_file = fs::absolute(*options.plan);
  if (options.build) record.build_folder = fs::absolute(*options.build);
  setup.plan_text =
      read_file(options.plan ? fs::path{*options.plan} : source_folder() / "tests/plan.toml");
  return record;
}

/// FROM:TO, in plain digits.
std::string wave_cycles(const std::string& text) {
  const std::string where = "--waves " + text;
  const std::size_t colon = text.find(':');
  if (colon == std::string::npos)
    throw InputError(where + ": expected FROM:TO in cycles, such as 900:1100");
  const std::string from = text.substr(0, colon), to = text.substr(colon + 1);
  const std::uint64_t first = whole_option(where, from, 0, any_number);
  return fmt::format("{}:{}", first, whole_option(where, to, first, any_number));
}

void expect_matches(const char* what, const Names& patterns, const Names& known) {
  for (const std::string& pattern : patterns) {
    if (std::ranges::any_of(known, [&](const auto& name) { return matches(pattern, name); })) {
      continue;
    }
    throw InputError(
        fmt::format("--{} {}: there is no such {}{}", what, pattern, what,
                    known.empty() ? "" : "; the nearest is " + nearest_key(pattern, known)));
  }
}

Names pick_tests(const Setup& setup, const TestPlan& plan) {
  if (setup.picked_features.empty() && setup.picked_tests.empty()) return setup.tests;
  expect_matches("test", setup.picked_tests, setup.tests);
  Names tests = setup.tests;
  std::erase_if(tests, [&](const std::string& test) {
    return !matches_any(setup.picked_tests, test) &&
           std::ranges::none_of(plan.features, [&](const Feature& feature) {
             return matches_any(setup.picked_features, feature.name) && feature.claims(test);
           });
  });
  return tests;
}

fs::path build_tests(const Setup& setup, const TestPlan& plan, unsigned jobs,
                     std::ostream& progress) {
  // With more than a radix and a width the tests build their switch on demand, without coverage.
  const bool linked = setup.hardware.size() <= 2;
  std::string preset = fmt::to_string(linked ? setup.ports : default_ports);
  if (linked && setup.width != default_width) preset += fmt::format("x{}", setup.width);
  const fs::path root = source_folder();
  fs::path build = root / ("build-coverage-" + preset);
  Command command{{root / "dev", "coverage", preset}, {fmt::format("WEIR_JOBS={}", jobs)}};
  for (const std::string& folder : plan.folders) {
    if (!fs::exists(root / folder / "CMakeLists.txt")) {
      throw InputError(
          fmt::format("the plan's folder {} is no folder of tests in {}", folder, root.string()));
    }
    command.words.push_back((fs::path{folder} / "all").lexically_normal());
  }
  progress << fmt::format("weir: building the tests with coverage in {}{}\n", build.string(),
                          fs::exists(build) ? "" : "; the first time takes minutes")
           << std::flush;
  if (run_process(command) != 0) throw InputError("the tests did not build; the cause is above");
  return build;
}

fs::path rtl_folder(const fs::path& build) {
  if (auto rtl = cached_path(build, "WEIR_RTL_DIR:PATH")) return *rtl;
  throw InputError(build.string() + " is no build of weir");
}

/// Tells of each failure at once, and of the count now and then.
auto progress_reporter(std::size_t jobs, std::ostream& progress) {
  using Clock = std::chrono::steady_clock;
  return [&progress, jobs, done = 0U, due = Clock::now() + 10s](const Job& job) mutable {
    ++done;
    if (job.status == TestStatus::failed)
      progress << "weir: " << job.name() << " failed" << std::endl;
    if (Clock::now() < due) return;
    due = Clock::now() + 10s;
    progress << fmt::format("weir: {} of {} jobs done", done, jobs) << std::endl;
  };
}

RegressOutcome publish(const TestRecord& record, const TestPlan& plan, const std::string& out,
                       ResultFolder& folder) {
  const Judgement judgement = judge(record, plan);
  const Report report{record, plan, judgement, own_program(), fs::canonical(out)};
  for (const Job& job : record.jobs) {
    if (job.status == TestStatus::failed)
      folder.write(report.log_name(job), report.failure_text(job));
  }
  folder.write(coverage_name, coverage_text(record.coverage));
  folder.write(html_name, html_view(report));
  folder.write(record_name, record_json(record));
  folder.write(junit_name, junit_xml(report));
  return {judgement.passed(), summary_text(report)};
}

RegressOutcome merge(const RegressOptions& options, std::ostream& progress) {
  if (options != RegressOptions{.out = options.out, .merge = options.merge}) {
    throw InputError("--merge takes only --out; the shards' results say the rest");
  }
  for (const std::string& shard : options.merge) {
    std::error_code ignored;
    if (!fs::equivalent(shard, options.out, ignored)) continue;
    throw InputError(
        fmt::format("this would overwrite the shard in {}; choose another --out", shard));
  }
  // First, so that a missing shard leaves no earlier verdict standing.
  ResultFolder folder{options.out, progress};
  folder.claim(junit_name);
  const TestRecord record = merge_shards(options.merge);
  const std::string plan_name = record.plan_file.empty() ? "tests/plan.toml" : record.plan_file;
  return publish(record, parse_test_plan(record.setup.plan_text, plan_name), options.out, folder);
}

RegressOutcome run(const RegressOptions& options, std::ostream& progress) {
  TestRecord record = read_options(options);
  Setup& setup = record.setup;
  const TestPlan plan = parse_test_plan(setup.plan_text, options.plan.value_or("tests/plan.toml"));
  Names features;
  for (const Feature& feature : plan.features) features.push_back(feature.name);
  expect_matches("feature", setup.picked_features, features);
  const unsigned at_a_time = read_jobs(options.jobs);
  const std::string cycles = options.waves ? wave_cycles(*options.waves) : "";
  if (options.waves && options.tests.empty()) throw InputError("--waves needs a --test");
  // A wrong --build is refused while the last results are still there.
  if (options.build) rtl_folder(record.build_folder);

  ResultFolder folder{options.out, progress};
  folder.claim(junit_name);
  const fs::path build =
      options.build ? fs::path{record.build_folder} : build_tests(setup, plan, at_a_time, progress);
  const fs::path rtl = rtl_folder(build);
  for (const fs::path& file : fs::recursive_directory_iterator{rtl}) {
    if (file.extension() == ".sv") setup.rtl[file.lexically_relative(rtl)] = read_file(file);
  }
  const Suite suite = list_tests(build, plan.folders, folder.scratch());
  for (const auto& [name, test] : suite) setup.tests.push_back(name);
  record.jobs = deal_jobs(pick_tests(setup, plan), setup, record.shard);
  if (options.waves && record.jobs.size() != 1) {
    throw InputError(fmt::format("--waves is for one test and seed, not {}", record.jobs.size()));
  }

  const fs::path waves = options.waves ? folder.claim(waves_name) : "";
  run_jobs(suite,
           {{fmt::format("WEIR_HARDWARE={}", fmt::join(setup.hardware, "\n")),
             "WEIR_WAVES=" + (options.waves ? cycles + ':' + waves.string() : "")},
            folder.scratch(),
            at_a_time,
            progress_reporter(record.jobs.size(), progress)},
           record);
  for (const auto& [point, count] : record.coverage) {
    if (!point.is_functional() || setup.rtl.contains(point.file)) continue;
    record.cover_sources[point.file] = read_file(rtl / point.file);
  }

  RegressOutcome outcome = publish(record, plan, options.out, folder);
  if (!options.tests.empty() && record.jobs.size() == 1) {
    outcome.summary = record.jobs.front().log + '\n' + outcome.summary;
  }
  if (fs::exists(waves)) {
    outcome.summary +=
        fmt::format("\nTo see the waves:\n  {}\n",
                    shell_line({"gtkwave", waves, source_folder() / "verilated/weir.gtkw"}));
  } else if (options.waves) {
    progress << "weir: warning: the test recorded no waves\n";
  }
  return outcome;
}

}  // namespace

RegressOutcome regress(const RegressOptions& options, std::ostream& progress) {
  try {
    return options.merge.empty() ? run(options, progress) : merge(options, progress);
  } catch (const fs::filesystem_error& error) {
    throw InputError(
        fmt::format("cannot use \"{}\": {}", error.path1().string(), error.code().message()));
  }
}

}  // namespace weir
