#include "weir/compare/stored_run.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "weir/tools/files.hpp"
#include "weir/tools/folders.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/quantity.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

Time time_of(const Json& ns) { return Time{std::llround(ns.get<double>() * 1e3)}; }

void add_numbers(const Json& json, const std::string& name, std::vector<NamedFigure>& figures) {
  if (json.is_number()) figures.push_back({name, json.get<double>()});
  if (!json.is_structured()) return;
  for (const auto& [key, child] : json.items()) {
    add_numbers(child, name.empty() ? key : fmt::format("{}.{}", name, key), figures);
  }
}

void read_switches(const Json& switches, StoredRun& run) {
  run.radix = switches.at(0).at("radix");
  run.width_bits = switches.at(0).at("width_bits");
  std::set<std::string> names;
  for (const Json& node : switches) names.insert(node.at("name").get<std::string>());
  std::size_t ends = 0;
  for (const Json& node : switches) {
    for (const Json& port : node.at("ports")) {
      ends += names.contains(port.at("peer").get<std::string>()) ? 1 : 2;
      for (const Json& lane : port.at("lanes")) {
        run.switch_pauses += lane.at("pauses_sent").get<std::uint64_t>();
      }
    }
  }
  run.links = std::max<std::size_t>(ends / 2, 1);
}

StoredRun run_from(Json json) {
  StoredRun run{.verdict = json.at("verdict"),
                .digest = json.at("digest"),
                .sim_time = time_of(json.at("sim_time_ns")),
                .cpu_seconds = json.at("cpu_s"),
                .goodput_gbps = json.at("goodput_gbps"),
                .live_programs = json.contains("programs")};
  for (const Json& failure : json.at("failures")) {
    const auto text = [&](const char* field) { return failure.at(field).get<std::string>(); };
    if (!run.failed_checks.insert(text("check")).second) continue;
    run.failures.push_back(fmt::format("{} at {}, {}: {}", text("check"),
                                       pretty(time_of(failure.at("time_ns"))), text("where"),
                                       text("message")));
  }
  read_switches(json.at("switches"), run);
  for (const char* other : {"format", "cpu_s", "rtl_cycles", "ranks", "failures", "switches",
                            "congestion_trees", "deadlock_cycle", "reroutes", "watchdog"}) {
    json.erase(other);
  }
  add_numbers(json, "", run.figures);
  return run;
}

StoredSynthesis synthesis_from(Json json) {
  StoredSynthesis synthesis{.verdict = json.at("verdict"), .top = json.at("top")};
  json.at("parameters").get_to(synthesis.parameters);
  const Json blocks = json.value("blocks", Json::array());
  for (const char* other : {"format", "parameters", "blocks"}) json.erase(other);
  add_numbers(json, "synth", synthesis.figures);
  for (const Json& block : blocks) {
    for (const char* field : {"luts", "logic_depth"}) {
      synthesis.figures.push_back(
          {fmt::format("block.{}.{}", block.at("name").get<std::string>(), field),
           block.at(field)});
    }
  }
  return synthesis;
}

template <typename Stored>
std::optional<Stored> read_json_as(const fs::path& file, Stored (*convert)(Json)) try {
  std::error_code ignored;
  if (fs::status(file, ignored).type() == fs::file_type::not_found) return std::nullopt;
  Json json = Json::parse(read_nested_file(file));
  if (json.at("format") != 1) {
    throw InputError(fmt::format("{} has format {}, and this weir reads format 1", file.string(),
                                 json.at("format").dump()));
  }
  return convert(std::move(json));
} catch (const Json::exception& error) {
  throw InputError(fmt::format("{} is not as weir writes it: {}", file.string(), error.what()));
}

}  // namespace

std::optional<StoredRun> read_stored_run(const fs::path& folder) {
  return read_json_as(folder / "result.json", run_from);
}

std::optional<StoredSynthesis> read_stored_synthesis(const fs::path& folder) {
  return read_json_as(folder / "synth.json", synthesis_from);
}

std::vector<fs::path> files_of_run(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const std::string& line : own_files(folder)) {
    const fs::path name = line;
    const bool inside = !name.has_parent_path() || name.parent_path() == "pcap";
    std::error_code ignored;
    if (inside && fs::is_regular_file(folder / name, ignored)) files.push_back(folder / name);
  }
  return files;
}

void remove_stored_run(const fs::path& folder, const std::vector<std::string>& kept) {
  std::error_code ignored;
  bool all_gone = true;
  for (const fs::path& file : files_of_run(folder)) {
    const auto is_it = [&](const std::string& path) { return fs::equivalent(path, file, ignored); };
    if (std::ranges::any_of(kept, is_it) || !fs::remove(file, ignored)) all_gone = false;
  }
  if (!all_gone || !fs::remove(folder / own_files_list, ignored)) return;
  rmdir((folder / "pcap").c_str());
  rmdir(folder.c_str());
}

}  // namespace weir
