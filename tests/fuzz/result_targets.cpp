// What weir and its tools leave behind, and weir reads again.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "targets.hpp"
#include "weir/compare/stored_run.hpp"
#include "weir/regress/coverage.hpp"
#include "weir/regress/record.hpp"
#include "weir/report/report.hpp"
#include "weir/sweep/outcome.hpp"
#include "weir/synth/design.hpp"
#include "weir/synth/figures.hpp"
#include "weir/tools/files.hpp"

namespace weir::fuzz {
namespace {

/// Each file of the input starts with a form feed and a line that has its name.
class ResultFolder {
 public:
  explicit ResultFolder(std::string_view input) {
    create_directories(path);
    for (const std::string& name : std::vector<std::string>{
             "result.json", "scenario.toml", "flows.csv", "links.csv", "senders.csv", "sweep.csv",
             "summary.csv", "synth.json", record_name, coverage_name}) {
      const std::string head = fmt::format("\f{}\n", name);
      const std::size_t at = input.find(head);
      if (at == std::string_view::npos) continue;
      const std::string_view rest = input.substr(at + head.size());
      write_file(path / name, rest.substr(0, rest.find('\f')));
    }
  }
  ~ResultFolder() { remove_all(path); }
  ResultFolder(const ResultFolder&) = delete;
  ResultFolder& operator=(const ResultFolder&) = delete;

  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / fmt::format("weir-fuzz-{}", getpid());
};

void read_results(std::string_view input) {
  const ResultFolder folder{input};
  if (exists(folder.path / record_name)) {
    require(!record_json(merge_shards({folder.path})).empty(), "shards are written again");
    return;
  }
  if (read_stored_synthesis(folder.path)) return;
  if (read_stored_run(folder.path)) sweep::read_outcome(read_file(folder.path / "result.json"));
  require(!report::write_report(folder.path).files.empty(), "a report has a page");
}

void read_yosys(std::string_view input) {
  const std::string log{input};
  for (const Part& part : find_parts(log)) {
    require(!part.instances.empty(), "a part has an instance");
  }
  longest_paths(log);
}

void read_coverage(std::string_view input) {
  Coverage first, second;
  add_coverage(first, input, "first");
  for (const auto& [point, count] : first) point.lines(1000);
  read_back([&] { add_coverage(second, coverage_text(first), "second"); });
  require(first.size() == second.size(), "coverage keeps its points when it is written");
}

}  // namespace

std::vector<Target> result_targets() {
  return {{"results", read_results}, {"yosys", read_yosys}, {"coverage", read_coverage}};
}

}  // namespace weir::fuzz
