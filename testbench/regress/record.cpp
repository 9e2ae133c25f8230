#include "weir/regress/record.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <tuple>

#include "weir/tools/files.hpp"
#include "weir/wire/input_error.hpp"

namespace weir {

NLOHMANN_JSON_SERIALIZE_ENUM(TestStatus, {{TestStatus::failed, "failed"},
                                          {TestStatus::skipped, "skipped"},
                                          {TestStatus::passed, "passed"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Job, test, seeded, seed, status, seconds, cause, log)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Setup, plan_text, ports, width, hardware, first_seed, seeds,
                                   shards, picked_features, picked_tests, tests, rtl)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TestRecord, setup, shard, plan_file, build_folder, jobs,
                                   cover_sources)

namespace {

using nlohmann::json;

constexpr int format = 1;

TestRecord read_record(const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / record_name;
  try {
    const json document = json::parse(read_nested_file(file));
    if (document.at("format") == format) return document.get<TestRecord>();
  } catch (const json::exception&) {
    // Said below.
  }
  throw InputError(file.string() + " is damaged, or is not from this version of `weir regress`");
}

/// What sets two regressions apart, or nothing.
const char* difference(const Setup& a, const Setup& b) {
  if (a.shards != b.shards) return "numbers of shards";
  if (a.first_seed != b.first_seed || a.seeds != b.seeds) return "seeds";
  if (a.ports != b.ports || a.width != b.width) return "hardware";
  if (a.plan_text != b.plan_text) return "plans";
  if (a.rtl != b.rtl) return "RTL";
  if (json(a) != json(b)) return "tests";
  return nullptr;
}

}  // namespace

std::string record_json(const TestRecord& record) {
  json document = record;
  document["format"] = format;
  return document.dump(1, ' ', false, json::error_handler_t::replace) + '\n';
}

TestRecord merge_shards(const Names& folders) {
  TestRecord whole;
  std::map<unsigned, std::string> seen;
  for (const std::string& folder : folders) {
    TestRecord part = read_record(folder);
    if (part.shard == 0) throw InputError(folder + " holds merged results, not those of a shard");
    if (seen.empty()) {
      whole = {part.setup, 0, part.plan_file, part.build_folder};
    } else if (const char* what = difference(whole.setup, part.setup)) {
      throw InputError(fmt::format("{} and {} ran with different {}", folders[0], folder, what));
    }
    if (!seen.emplace(part.shard, folder).second) {
      throw InputError(fmt::format("{} and {} are both shard {}/{}", seen[part.shard], folder,
                                   part.shard, part.setup.shards));
    }
    whole.jobs.insert(whole.jobs.end(), part.jobs.begin(), part.jobs.end());
    whole.cover_sources.merge(part.cover_sources);
    const std::filesystem::path coverage = std::filesystem::path{folder} / coverage_name;
    add_coverage(whole.coverage, read_file(coverage), coverage);
  }
  for (unsigned shard = 1; shard <= whole.setup.shards; ++shard) {
    if (seen.contains(shard)) continue;
    throw InputError(fmt::format("--merge: shard {}/{} is missing", shard, whole.setup.shards));
  }
  std::ranges::sort(whole.jobs, {}, [](const Job& job) { return std::tie(job.test, job.seed); });
  return whole;
}

}  // namespace weir
