#include "weir/results/output_folder.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "weir/results/slowdown.hpp"
#include "weir/scenario/scenario_file.hpp"
#include "weir/tools/files.hpp"
#include "weir/tools/folders.hpp"
#include "weir/wire/input_error.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;

const std::string result_name = "result.json", flows_name = "flows.csv", links_name = "links.csv",
                  senders_name = "senders.csv", scenario_name = "scenario.toml",
                  fct_name = "fct.txt", waves_name = "waves.fst", pcap_name = "pcap",
                  staging_prefix = ".weir-partial-";
/// What `weir report` makes of a run, and adds to the list.
const std::string page_name = "report.html", trace_name = "timeline.json";

/// What is in `folder` under a name that some run or its report could write.
std::set<std::string> output_names(const fs::path& folder) {
  std::set<std::string> names;
  for (const std::string& name : {result_name, flows_name, links_name, senders_name, scenario_name,
                                  fct_name, waves_name, page_name, trace_name}) {
    if (fs::exists(fs::symlink_status(folder / name))) names.insert(name);
  }
  if (!fs::is_directory(folder / pcap_name)) return names;
  for (const auto& entry : fs::directory_iterator{folder / pcap_name}) {
    const std::string name = entry.path().filename();
    const bool of_a_link = name.starts_with("host") || name.find('-') != std::string::npos;
    if (of_a_link && name.ends_with(".pcap")) names.insert(fs::path{pcap_name} / name);
  }
  return names;
}

bool has_captures(const std::set<std::string>& names) {
  return std::ranges::any_of(names,
                             [](const std::string& name) { return name.starts_with(pcap_name); });
}

/// A run that was killed leaves its staging folder, which ends in its process id.
void remove_abandoned_staging(const fs::path& folder) {
  for (const auto& entry : fs::directory_iterator{folder}) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(staging_prefix)) continue;
    const pid_t owner = std::atoi(name.c_str() + staging_prefix.size());
    const bool gone = owner > 0 && kill(owner, 0) != 0 && errno == ESRCH;
    if (gone || owner == getpid()) fs::remove_all(entry.path());
  }
}

}  // namespace

OutputFolder::OutputFolder(fs::path path, const Scenario& scenario, Extras extras)
    : path_(std::move(path)),
      staging_(path_ / (staging_prefix + std::to_string(getpid()))),
      extras_(std::move(extras)) {
  for (const Traffic& traffic : scenario.traffic) {
    if (const auto* replay = std::get_if<ReplaySettings>(&traffic)) {
      inputs_.insert(inputs_.end(), replay->files.begin(), replay->files.end());
    }
  }
  try {
    fs::create_directories(path_);
    refuse_to_overwrite();
    remove_abandoned_staging(path_);
    expect_writable(path_);
    if (extras_.pcap || has_captures(own_files(path_))) expect_writable(path_ / pcap_name);
    if (extras_.pcap) fs::create_directories(path_ / pcap_name);
    fs::create_directories(pcap_folder());
  } catch (const fs::filesystem_error& error) {
    cannot_write_results(path_, error.code().message());
  }
}

OutputFolder::~OutputFolder() {
  std::error_code ignored;
  fs::remove_all(staging_, ignored);
}

fs::path OutputFolder::pcap_folder() const { return staging_ / pcap_name; }
fs::path OutputFolder::waves_file() const { return staging_ / waves_name; }

SavedRun OutputFolder::save(const Result& result) {
  SavedRun saved{path_, {result_name, flows_name, scenario_name}};
  try {
    write_file(staging_ / result_name, result_json(result));
    write_file(staging_ / flows_name, [&](std::ostream& out) { write_flows_csv(out, result); });
    write_file(staging_ / scenario_name, scenario_toml(result.scenario));
    if (const Timeline* timeline = result.timeline.get()) {
      write_file(staging_ / links_name,
                 [&](std::ostream& out) { write_links_csv(out, *timeline); });
      write_file(staging_ / senders_name,
                 [&](std::ostream& out) { write_senders_csv(out, *timeline); });
      saved.names.insert(saved.names.end() - 1, {links_name, senders_name});
    }
    if (result.standalone) {
      write_file(staging_ / fct_name, [&](std::ostream& out) { write_fct_txt(out, result); });
      saved.names.push_back(fct_name);
    }
    if (extras_.pcap) saved.names.push_back(pcap_name + "/");
    if (fs::exists(waves_file())) saved.names.push_back(waves_name);
    publish(saved);
  } catch (const fs::filesystem_error& error) {
    cannot_write_results(path_, error.code().message());
  }
  return saved;
}

void OutputFolder::refuse_to_overwrite() const {
  const Names present = output_names(path_), ours = own_files(path_);
  for (const std::string& name : present) {
    if (name.starts_with(pcap_name) && !extras_.pcap) continue;
    if (name == waves_name && !extras_.waves) continue;
    if (name == page_name || name == trace_name) continue;
    std::error_code ignored;
    const bool users_scenario =
        !ours.contains(name) && fs::equivalent(extras_.scenario_file, path_ / name, ignored);
    if (!users_scenario && !is_input(name)) continue;
    throw InputError(
        fmt::format("this run would overwrite {}, which it reads; choose another --out",
                    (path_ / name).string()));
  }
}

/// The old result.json goes first and the new one comes last, so that whenever there is one, the
/// files beside it are of its run.
void OutputFolder::publish(SavedRun& saved) {
  const Names earlier = own_files(path_);
  Names fresh = output_names(staging_), ours = fresh;
  if (earlier.contains(result_name)) fs::remove(path_ / result_name);
  for (const std::string& name : output_names(path_)) {
    if (!earlier.contains(name)) {
      if (fresh.contains(name))
        saved.set_aside.push_back(set_aside(path_ / name).lexically_relative(path_));
    } else if (is_input(name)) {
      ours.insert(name);
    } else {
      fs::remove(path_ / name);
    }
  }
  write_list(ours);
  fresh.erase(result_name);
  for (const std::string& name : fresh) fs::rename(staging_ / name, path_ / name);
  fs::rename(staging_ / result_name, path_ / result_name);

  if (has_captures(earlier)) rmdir((path_ / pcap_name).c_str());  // Only if that left it empty.
}

void OutputFolder::write_list(const Names& names) const {
  replace_file(path_ / own_files_list, fmt::format("{}\n{}\n", fmt::join(names, "\n"),
                                                   until_edited(staging_ / scenario_name)));
}

bool OutputFolder::is_input(const std::string& name) const {
  return std::ranges::any_of(inputs_, [&](const std::string& input) {
    std::error_code ignored;
    return fs::equivalent(input, path_ / name, ignored);
  });
}

}  // namespace weir
