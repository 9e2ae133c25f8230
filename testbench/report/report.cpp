#include "weir/report/report.hpp"

#include <fmt/core.h>

#include <map>
#include <sstream>

#include "weir/report/page.hpp"
#include "weir/report/page_data.hpp"
#include "weir/report/perfetto.hpp"
#include "weir/tools/files.hpp"
#include "weir/tools/folders.hpp"
#include "weir/wire/input_error.hpp"

namespace weir::report {
namespace {

namespace fs = std::filesystem;

/// By name.
using Contents = std::map<std::string, std::string>;

std::string page_of(const fs::path& folder, const char* kind, Json data) {
  return page_html(
      compact({{"title", canonical(folder).filename().string()}, {kind, std::move(data)}}));
}

Contents report_of_run(const fs::path& folder) try {
  const Run run{folder};
  std::ostringstream trace;
  write_trace_events(trace, run);
  return {{"report.html", page_of(folder, "run", run_data(run))},
          {"timeline.json", std::move(trace).str()}};
} catch (const Json::exception& error) {
  const std::string_view cause = error.what();
  throw InputError(fmt::format("{} is not as a run writes it:{}", (folder / "result.json").string(),
                               cause.substr(cause.find(']') + 1)));
}

Contents report_of(const fs::path& folder) {
  if (!is_directory(folder)) {
    throw InputError(
        fmt::format("{} is no folder; give the --out of a run or a sweep", folder.string()));
  }
  const fs::path run = folder / "result.json", sweep = folder / "sweep.csv";
  // A run and a sweep may have shared the default folder.
  if (exists(sweep) && (!exists(run) || last_write_time(sweep) > last_write_time(run))) {
    return {{"report.html", page_of(folder, "sweep", sweep_data(folder))}};
  }
  if (exists(run)) return report_of_run(folder);
  if (exists(folder / "size.json")) {
    throw InputError(
        fmt::format("{} is from `weir size`; give its pass/ or fail/", folder.string()));
  }
  throw InputError(
      fmt::format("{} has neither result.json nor sweep.csv; give the --out of a run or a sweep",
                  folder.string()));
}

/// A name is in the list of weir's own files before the file is there.
void publish_file(const fs::path& file, const std::string& contents, Written& written) {
  const std::string name = file.filename();
  if (!own_files(file.parent_path()).contains(name)) {
    if (exists(symlink_status(file))) written.set_aside.push_back(set_aside(file));
    write_file(file.parent_path() / own_files_list, name + '\n', std::ios::app);
  }
  replace_file(file, contents);
  written.files.push_back(file);
}

}  // namespace

Written write_report(const fs::path& folder) try {
  const Contents contents = report_of(folder);
  const FolderLock lock{folder};
  Written written;
  for (const auto& [name, text] : contents) publish_file(folder / name, text, written);
  return written;
} catch (const fs::filesystem_error& error) {
  cannot_write_results(folder, error.code().message());
}

}  // namespace weir::report
