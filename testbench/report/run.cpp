#include "weir/report/run.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <sstream>

#include "weir/tools/files.hpp"
#include "weir/wire/input_error.hpp"

namespace weir::report {
namespace {

Json tables_of(const std::string& text, const std::filesystem::path& file) {
  try {
    std::stringstream json;
    json << toml::json_formatter{toml::parse(text)};
    return Json::parse(json);
  } catch (const toml::parse_error& error) {
    throw InputError(
        fmt::format("{}:{}: {}", file.string(), error.source().begin.line, error.description()));
  }
}

/// A failed export leaves no rows, and so do lines that end in CR alone.
void expect_rows(const std::filesystem::path& file, std::uint64_t found, const Json& carried) {
  if (found != 0 || carried == 0) return;
  throw InputError(fmt::format(
      "{} has no rows, though the run had traffic; save it as ordinary CSV, or remove it",
      file.string()));
}

}  // namespace

Run::Run(const std::filesystem::path& folder)
    : result(Json::parse(read_nested_file(folder / "result.json"))) {
  if (result.at("format") != 1) {
    throw InputError(fmt::format("{} has format {}, and this weir reads format 1",
                                 (folder / "result.json").string(), compact(result["format"])));
  }
  if (const auto file = folder / "scenario.toml"; exists(file)) {
    scenario_text = read_nested_file(file);
    scenario = tables_of(scenario_text, file);
  }
  if (const auto file = folder / "links.csv"; exists(file)) {
    links = read_links(file, result.at("bottleneck").at("where"));
    expect_rows(file, links.series.size(), result.at("packets"));
  }
  if (const auto file = folder / "senders.csv"; exists(file)) senders = read_senders(file);
  if (const auto file = folder / "flows.csv"; exists(file)) {
    messages = read_messages(file);
    expect_rows(file, messages.rows, result.at("messages"));
  }
}

}  // namespace weir::report
