#include "weir/sweep/sweep_folder.hpp"

#include <fmt/core.h>

#include <cstring>
#include <fstream>

#include "weir/tools/files.hpp"
#include "weir/tools/folders.hpp"
#include "weir/tools/process.hpp"

namespace weir::sweep {
namespace {

namespace fs = std::filesystem;

constexpr const char *runs_name = "runs", *sweep_name = "sweep.csv", *summary_name = "summary.csv",
                     *result_name = "result.json", *log_name = "log.txt", *error_name = "error.txt",
                     *input_name = "input.toml";
/// It says that the tables beside it are weir's, and how many rows sweep.csv is to have.
constexpr const char* mark_name = ".weir-sweep";

/// Nothing if there is no such file, even if there was a moment ago.
std::optional<std::string> contents_of(const fs::path& file) {
  std::ifstream stream{file, std::ios::binary};
  if (!stream) return std::nullopt;
  return std::string{std::istreambuf_iterator<char>{stream}, {}};
}

/// The lines of `log` that start with `prefix`, without it.
std::vector<std::string> lines_after(const fs::path& log, std::string_view prefix) {
  std::vector<std::string> lines;
  std::ifstream stream{log};
  for (std::string line; std::getline(stream, line);) {
    if (line.starts_with(prefix)) lines.push_back(line.substr(prefix.size()));
  }
  return lines;
}

std::string cause_of_error(int status, const fs::path& log) {
  if (status > 128) {
    return fmt::format("ended by signal {} ({})", status - 128, strsignal(status - 128));
  }
  const std::vector<std::string> said = lines_after(log, "weir: ");
  if (status == 2 && !said.empty()) return said.back();
  return fmt::format("ended with status {} and no result", status);
}

}  // namespace

std::string SweepFolder::run_name(const std::string& fingerprint, std::uint64_t seed) {
  return fmt::format("{}/{}-{}", runs_name, fingerprint, seed);
}

std::vector<fs::path> SweepFolder::claim() const {
  expect_writable(path_);
  fs::create_directories(path_ / runs_name);
  std::vector<fs::path> moved;
  for (const char* name : {sweep_name, summary_name}) {
    // In this order, since another shard writes the mark before its tables.
    if (!exists(symlink_status(path_ / name)) || exists(path_ / mark_name)) continue;
    try {
      moved.push_back(set_aside(path_ / name));
    } catch (const fs::filesystem_error& error) {
      // Another shard may have moved it first.
      if (error.code() != std::errc::no_such_file_or_directory) throw;
    }
  }
  write_file(path_ / mark_name, "", std::ios::app);
  return moved;
}

std::optional<Outcome> SweepFolder::outcome(const std::string& run) const {
  if (const auto result = contents_of(path_ / run / result_name)) {
    if (auto whole = read_outcome(*result)) return whole;
  }
  const auto cause = contents_of(path_ / run / error_name);
  if (!cause) return std::nullopt;
  return Outcome{std::string{error_verdict}, {}, cause->substr(0, cause->find('\n'))};
}

std::vector<std::string> SweepFolder::runs() const {
  std::vector<std::string> names;
  for (const fs::path& run : fs::directory_iterator{path_ / runs_name}) {
    if (exists(run / log_name)) names.push_back(runs_name / run.filename());
  }
  return names;
}

std::vector<std::string> SweepFolder::warnings(const std::string& run) const {
  return lines_after(path_ / run / log_name, "weir: warning: ");
}

Outcome SweepFolder::simulate(const std::string& run, const std::string& toml,
                              std::vector<std::string> command) const {
  const fs::path folder = path_ / run;
  const FolderLock lock{folder};
  if (const auto found = outcome(run); found && found->finished()) return *found;

  discard(run);
  write_file(folder / input_name, toml);
  command.insert(command.end(), {folder / input_name, "--out", folder});
  // A limit of zero never comes, but still ends the run with us.
  const int status = run_process(
      {.words = std::move(command), .time_limit = std::chrono::seconds{0}}, folder / log_name);
  if (const auto found = outcome(run)) {
    fs::remove(folder / input_name);
    return *found;
  }
  const std::string cause = cause_of_error(status, folder / log_name);
  replace_file(folder / error_name, cause + '\n');
  return {std::string{error_verdict}, {}, cause};
}

void SweepFolder::discard(const std::string& run) const {
  for (const char* name : {result_name, error_name}) fs::remove(path_ / run / name);
}

/// As in a run, result.json comes last.
void SweepFolder::copy_run(const SweepFolder& from, const std::string& run) const {
  const fs::path source = from.path_ / run, target = path_ / run;
  const FolderLock lock{target};
  discard(run);
  for (const fs::path& file : fs::directory_iterator{source}) {
    if (file.filename() == result_name) continue;
    fs::copy(file, target / file.filename(),
             fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  }
  if (const auto result = contents_of(source / result_name)) {
    replace_file(target / result_name, *result);
  }
}

void SweepFolder::write_tables(const Table& table) const {
  // `weir report` lists its page there, and that page is of the old tables.
  if (own_files(path_).contains("report.html")) fs::remove(path_ / "report.html");
  replace_file(path_ / mark_name, fmt::format("{}\n", table.planned));
  replace_file(path_ / summary_name, summary_csv(table));
  replace_file(path_ / sweep_name, sweep_csv(table));
}

}  // namespace weir::sweep
