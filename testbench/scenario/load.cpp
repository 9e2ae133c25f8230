#include <fmt/core.h>

#include <algorithm>

#include "weir/examples/examples.hpp"
#include "weir/peers/hpcc_config.hpp"
#include "weir/scenario/reader.hpp"
#include "weir/scenario/scenario_file.hpp"
#include "weir/scenario/source_kind.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/text.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;

std::string read_scenario_file(const std::string& path) {
  if (std::error_code error; !fs::exists(fs::status(path, error))) {
    if (find_example_capture(path)) {
      throw InputError(fmt::format("{0} is no scenario; try `weir replay {0}`", path));
    }
    throw InputError(
        fmt::format("cannot read scenario {}: {}; `weir examples` lists the built-in ones", path,
                    error.message()));
  }
  try {
    return read_text(path, largest_scenario);
  } catch (const InputError& error) {
    if (!is_recording(path)) throw;
    throw InputError(fmt::format("{}; if it is a capture, use `weir replay`", error.what()));
  }
}

void amend(Document& document, const Amendments& amendments) {
  if (!amendments.captures.empty()) {
    const std::string prefix = traffic_prefix(count_traffic(document));
    std::vector<Value> files;
    files.reserve(amendments.captures.size());
    for (const std::string& file : amendments.captures) files.push_back({file});
    document.set(prefix + "pattern", {"trace"}, "weir replay");
    document.set(prefix + "file", {{}, files}, "weir replay");
    for (const auto& [key, value] : amendments.replay_options) {
      std::string option = "--" + key;
      std::ranges::replace(option, '_', '-');
      if (value) document.set(prefix + key, {*value}, option);
    }
  }
  for (const std::string& assignment : amendments.overrides) document.assign(assignment);
  if (amendments.seed) document.set("run.seed", {*amendments.seed}, "--seed");
}

/// An example's bounds are the answer to the example as it stands. Once its fabric or traffic has
/// been changed, they would fail a run that is right.
void drop_outdated_bounds(Document& example) {
  bool changed = false;
  std::vector<std::string> bounds;
  for (const Setting* setting : example.settings()) {
    const std::string& key = setting->key;
    if (setting->origin.layer > 0) {
      changed = changed || !(key.starts_with("expect.") || key.starts_with("run."));
    } else if (key.starts_with("expect.min_") || key.starts_with("expect.max_")) {
      bounds.push_back(key);
    }
  }
  if (!changed) return;
  for (const std::string& key : bounds) example.erase(key);
}

Scenario read_document(Document document, const Amendments& amendments) {
  amend(document, amendments);
  return scenario_of(document);
}

Scenario read_hpcc_config(const std::string& text, const std::string& path,
                          const Amendments& amendments) {
  Document document{"", path, {}}, amended = document;
  for (const std::string& assignment : amendments.overrides) amended.assign(assignment);
  ImportedConfig config = import_hpcc_config(text, path, amended.find("nic.congestion") != nullptr);
  for (const auto& [key, value, origin] : config.entries) document.set(key, {value}, origin);
  Scenario scenario = read_document(std::move(document), amendments);
  scenario.import_warnings = std::move(config.warnings);
  return scenario;
}

}  // namespace

Scenario load_scenario(const std::string& file_or_example, const Amendments& amendments) {
  if (const auto example = built_in(find_example_scenario, file_or_example)) {
    Document document{example->text(), file_or_example, {}};
    amend(document, amendments);
    drop_outdated_bounds(document);
    return scenario_of(document);
  }
  const fs::path folder = fs::path{file_or_example}.parent_path();
  const std::string text = read_scenario_file(file_or_example);
  if (is_hpcc_config(text)) return read_hpcc_config(text, file_or_example, amendments);
  return read_document({text, file_or_example, folder}, amendments);
}

Scenario parse_scenario(std::string_view text, const Amendments& amendments) {
  return read_document({text, "scenario", {}}, amendments);
}

std::vector<CaptureSource> capture_sources(const std::vector<std::string>& files) {
  std::vector<CaptureSource> sources;
  for (const std::string& file : files) {
    CaptureSource& source = sources.emplace_back(CaptureSource{path_of(file), std::nullopt});
    if (const auto example = built_in(find_example_capture, file))
      source.contents = example->contents;
  }
  return sources;
}

}  // namespace weir
