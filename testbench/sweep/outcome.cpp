#include "weir/sweep/outcome.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "weir/wire/text.hpp"

namespace weir::sweep {
namespace {

using Json = nlohmann::ordered_json;

/// The lists that have an entry for each job or size. The others have no place in one row.
constexpr std::array<std::string_view, 5> job_lists{"collectives", "replays", "ping_pongs",
                                                    "copies", "remote_gpus"};

void flatten(const Json& value, const std::string& name, std::vector<Field>& fields) {
  if (value.is_object()) {
    for (const auto& item : value.items()) {
      flatten(item.value(), name.empty() ? item.key() : name + '.' + item.key(), fields);
    }
  } else if (value.is_array()) {
    if (value.empty() || std::ranges::count(job_lists, name) == 0) return;
    flatten(value.back(), name, fields);
  } else if (value.is_string()) {
    fields.push_back({name, value.get<std::string>(), std::nullopt});
  } else if (value.is_boolean()) {
    fields.push_back({name, value.dump(), value.get<bool>() ? 1 : 0});
  } else if (value.is_number()) {
    fields.push_back({name, value.dump(), value.get<double>()});
  }
}

}  // namespace

std::optional<Outcome> read_outcome(const std::string& text) {
  if (line_nested_too_deep(punctuation_of(text))) return std::nullopt;
  try {
    Json result = Json::parse(text);
    Outcome outcome{.verdict = result.at("verdict").get<std::string>()};
    for (const Json& failure : result.at("failures")) {
      if (failure.at("check") == "interrupt") return std::nullopt;
    }
    if (const Json& failures = result.at("failures"); !failures.empty()) {
      outcome.cause = failures.at(0).at("check").get<std::string>() + ": " +
                      failures.at(0).at("message").get<std::string>();
    }
    result.erase("format");
    result.erase("verdict");
    // With nothing to time these are 0, which would pass for the best of the sweep.
    for (const char* spread : {"fct_ns", "switch_latency_ns"}) {
      if (result.contains(spread) && result[spread].value("max", 1.0) == 0) result.erase(spread);
    }
    flatten(result, "", outcome.fields);
    return outcome;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace weir::sweep
