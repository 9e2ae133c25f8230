#include "weir/regress/suite.hpp"

#include <fmt/core.h>
#include <regex.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <mutex>
#include <nlohmann/json.hpp>

#include "weir/scenario/batch.hpp"
#include "weir/tools/files.hpp"
#include "weir/wire/input_error.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using Seconds = std::chrono::duration<double>;

/// CTest's own.
constexpr Seconds default_time_limit{1500};
constexpr std::uintmax_t longest_log = 1 << 20;

Test read_test(const std::string& name, const json& description) {
  if (!description.contains("command")) {
    throw InputError(fmt::format("the program of test {} is not built", name));
  }
  Test test{.command = {.words = description.at("command"), .time_limit = default_time_limit}};
  for (const json& property : description.value("properties", json::array())) {
    const std::string key = property.at("name");
    const json& value = property.at("value");
    if (key == "ENVIRONMENT") test.command.environment = value;
    if (key == "WORKING_DIRECTORY") test.command.folder = value.get<std::string>();
    if (key == "TIMEOUT" && value > 0) test.command.time_limit = Seconds{value.get<double>()};
    if (key == "SKIP_RETURN_CODE") test.skip_status = value.get<int>();
    if (key == "SKIP_REGULAR_EXPRESSION") test.skip_output = value;
    if (key == "PASS_REGULAR_EXPRESSION") test.pass_output = value;
    if (key == "FAIL_REGULAR_EXPRESSION") test.fail_output = value;
    if (key == "DISABLED") test.disabled = value;
    if (key == "WILL_FAIL") test.must_fail = value;
    if (key == "DEPENDS" || key == "FIXTURES_REQUIRED" || key == "ENVIRONMENT_MODIFICATION") {
      throw InputError(fmt::format("test {} has {}, which a regression cannot honour", name, key));
    }
  }
  return test;
}

/// GoogleTest puts the name of an instantiation, and a slash, before that of the suite.
bool is_random(const std::string& test) {
  return ('/' + test.substr(0, test.find('.'))).find("/Random") != std::string::npos;
}

/// The start and the end, if it is long.
std::string read_log(const fs::path& path) {
  const std::uintmax_t size = fs::file_size(path);
  if (size <= longest_log) return read_file(path);
  std::ifstream file{path, std::ios::binary};
  std::string start(longest_log / 2, '\0'), end = start;
  const auto half = static_cast<std::streamsize>(start.size());
  file.read(start.data(), half).seekg(-half, std::ios::end).read(end.data(), half);
  return fmt::format("{}\n[{} bytes left out]\n{}", start, size - longest_log, end);
}

bool says(std::string log, const Names& expressions) {
  std::erase(log, '\0');
  return std::ranges::any_of(expressions, [&](const std::string& expression) {
    regex_t compiled;
    if (regcomp(&compiled, expression.c_str(), REG_EXTENDED | REG_NOSUB) != 0) {
      throw InputError("a test has a bad regular expression: " + expression);
    }
    const bool found = regexec(&compiled, log.c_str(), 0, nullptr, 0) == 0;
    regfree(&compiled);
    return found;
  });
}

/// As CTest decides, except that a skip in the output does not excuse a failure.
std::pair<TestStatus, std::string> outcome(const Test& test, int status, const Job& job) {
  const double limit = test.command.time_limit.value_or(default_time_limit).count();
  if (status != 0 && job.seconds >= limit) {
    return {TestStatus::failed, fmt::format("no end within {} s", limit)};
  }
  if (status == test.skip_status || (status == 0 && says(job.log, test.skip_output))) {
    return {TestStatus::skipped, "skipped"};
  }
  if (status > 128 && status < 128 + NSIG) {
    return {TestStatus::failed, fmt::format("crashed with signal {}", status - 128)};
  }
  const bool right = test.pass_output.empty() ? status == 0 : says(job.log, test.pass_output);
  if ((right && !says(job.log, test.fail_output)) != test.must_fail)
    return {TestStatus::passed, ""};
  return {TestStatus::failed,
          status != 0 ? fmt::format("exit status {}", status) : "wrong outcome"};
}

/// Gives the job's coverage, if it passes. `folder` is its own.
Coverage run_job(const Test& test, const Names& environment, const fs::path& folder, Job& job) {
  if (test.disabled) {
    job.status = TestStatus::skipped;
    job.cause = "disabled";
    return {};
  }
  const fs::path counts = folder / "coverage", log = folder / "log";
  fs::create_directories(counts);
  Command command = test.command;
  Names& variables = command.environment;
  variables.insert(variables.begin(), environment.begin(), environment.end());
  variables.push_back(fmt::format("WEIR_SEED={}", job.seed));
  variables.push_back("WEIR_COVERAGE_DIR=" + counts.string());

  Coverage coverage;
  try {
    const auto start = std::chrono::steady_clock::now();
    const int status = run_process(command, log);
    job.seconds = Seconds{std::chrono::steady_clock::now() - start}.count();
    job.log = read_log(log);
    std::tie(job.status, job.cause) = outcome(test, status, job);
    for (const fs::path& file : fs::directory_iterator{counts}) {
      if (job.status == TestStatus::passed)
        add_coverage(coverage, read_file(file), file.filename());
    }
  } catch (const InputError& error) {
    job.status = TestStatus::failed;
    job.cause = error.what();
    coverage.clear();
  }
  fs::remove_all(folder);
  return coverage;
}

}  // namespace

Suite list_tests(const fs::path& build, const Names& folders, const fs::path& scratch) {
  Suite suite;
  for (const std::string& folder : folders) {
    // Listing writes files in the build, so it waits for other shards, and for ./dev.
    const Command command{
        {"flock", build / ".lock", "ctest", "--show-only=json-v1"}, {}, build / folder};
    if (!fs::exists(command.folder / "CTestTestfile.cmake")) {
      throw InputError(fmt::format("the build in {} has no tests in {}", build.string(), folder));
    }
    const int status = run_process(command, scratch / "tests.json");
    const std::string text = read_file(scratch / "tests.json");
    const json listing = json::parse(text, nullptr, false);
    if (status != 0 || !listing.contains("tests")) {
      throw InputError(fmt::format("CTest cannot list the tests of {}:\n{}", folder, text));
    }
    for (const json& description : listing.at("tests")) {
      const std::string name = description.at("name");
      const Test test = read_test(name, description);
      if (suite.emplace(name, test).first->second.command.words != test.command.words) {
        throw InputError("two tests are named " + name);
      }
    }
  }
  return suite;
}

std::vector<Job> deal_jobs(const Names& tests, const Setup& setup, unsigned shard) {
  std::vector<Job> jobs;
  const Shard own{shard, setup.shards};
  std::uint64_t dealt = 0;
  for (const std::string& test : tests) {
    const bool seeded = is_random(test);
    for (std::uint64_t i = 0; i < (seeded ? setup.seeds : 1); ++i) {
      if (!own.has(dealt++)) continue;
      jobs.push_back({test, seeded, seeded ? setup.first_seed + i : 1});
    }
  }
  return jobs;
}

void run_jobs(const Suite& suite, const Batch& batch, TestRecord& record) {
  std::vector<Job*> order;
  order.reserve(record.jobs.size());
  for (Job& job : record.jobs) order.push_back(&job);
  // The long ones go first, so that no core is left alone with one at the end.
  std::stable_partition(order.begin(), order.end(),
                        [](Job* job) { return job->seeded || is_proof(job->test); });

  std::mutex results;
  in_parallel(order.size(), batch.at_a_time, [&](std::size_t i) {
    Job& job = *order[i];
    const Coverage coverage =
        run_job(suite.at(job.test), batch.environment, batch.scratch / std::to_string(i), job);
    if (job.status == TestStatus::passed && order.size() > 1) job.log = std::string{};
    const std::lock_guard lock{results};
    for (const auto& [point, count] : coverage) record.coverage[point] += count;
    batch.done(job);
  });
}

}  // namespace weir
