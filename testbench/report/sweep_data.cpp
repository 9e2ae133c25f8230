#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <vector>

#include "weir/report/page_data.hpp"
#include "weir/tools/csv.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/text.hpp"

namespace weir::report {
namespace {

using Words = std::vector<std::string>;

/// Of those that passed, and again of the others.
constexpr std::size_t most_runs = 2000;

/// What the table of runs shows, of those that sweep.csv has.
constexpr const char* run_columns[] = {"goodput_gbps",
                                       "fct_ns.p50",
                                       "fct_ns.p99",
                                       "measured.accepted_gbps",
                                       "measured.latency_ns.mean",
                                       "collectives.busbw_gbytes_s",
                                       "peak_queue_bytes",
                                       "pause_frames",
                                       "drops"};

bool has(const Words& columns, const std::string& name) {
  return std::ranges::any_of(columns,
                             [&](const std::string& column) { return same_letters(column, name); });
}

/// A spreadsheet's user may have moved columns, and added some to either file. So the varied keys
/// are those that both have.
Words shared_keys(const CsvRow& summary, const Words& of_runs) {
  summary.text("metric");
  const Words fixed{"metric", "runs", "mean", "ci95_low", "ci95_high"};
  Words keys;
  for (const std::string& column : summary.header) {
    if (!column.empty() && !has(fixed, column) && has(of_runs, column)) {
      keys.push_back(column);
    } else if (column.find('.') != std::string::npos && column.find(' ') == std::string::npos) {
      throw InputError(fmt::format("its key {} is not in sweep.csv", column));
    }
  }
  return keys;
}

std::string verdict_in(const CsvRow& row) {
  for (const char* verdict : {"pass", "fail", "deadlock", "timeout", "error"}) {
    if (row.says("verdict", verdict)) return verdict;
  }
  throw InputError(fmt::format("verdict is \"{}\", so this row is no run", row.text("verdict")));
}

/// Without the apostrophe that keeps a spreadsheet from taking it for a formula.
std::string as_typed(const std::string& cell) {
  return cell.substr(cell.starts_with('\'') && cell.find_first_of("=+-@\t\r", 1) == 1 ? 1 : 0);
}

Words values_in(const CsvRow& row, const Words& keys) {
  Words values;
  values.reserve(keys.size());
  for (const std::string& key : keys) values.push_back(as_typed(row.text(key)));
  return values;
}

Json number_or_null(const CsvRow& row, const std::string& column) {
  return row.text(column).empty() ? Json() : Json(row.number(column));
}

void add_runs(Json& data, const std::filesystem::path& file) {
  const Words keys = data["keys"];
  Json runs = Json::array();
  std::map<std::string, std::size_t> verdicts;
  std::size_t passed = 0, others = 0;
  read_rows(file, [&](const CsvRow& row) {
    const std::string verdict = verdict_in(row);
    ++verdicts[verdict];
    if (++(verdict == "pass" ? passed : others) > most_runs) return;
    Json figures = Json::object();
    for (const std::string column : run_columns) {
      if (has(row.header, column)) figures[column] = number_or_null(row, column);
    }
    runs.push_back({{"values", values_in(row, keys)},
                    {"seed", row.text("seed")},
                    {"run", row.text("run")},
                    {"verdict", verdict},
                    {"cause", as_typed(row.text("cause"))},
                    {"figures", figures}});
  });
  data["runs"] = runs;
  data["verdicts"] = verdicts;
  data["columns"] = run_columns;
}

/// A point for each combination of values, with [runs, mean, low, high] for each metric's number.
Json points_data(const std::filesystem::path& file, const Words& columns_of_runs) {
  Json points = Json::array();
  Words keys, metrics;
  std::map<Words, std::size_t> places;
  read_rows(file, [&](const CsvRow& row) {
    if (points.empty()) keys = shared_keys(row, columns_of_runs);
    if (row.text("metric").empty()) throw InputError("this row has no metric");
    const auto [place, fresh] = places.try_emplace(values_in(row, keys), points.size());
    if (fresh) points.push_back({{"values", place->first}});
    const std::size_t metric = std::ranges::find(metrics, row.text("metric")) - metrics.begin();
    if (metric == metrics.size()) metrics.push_back(row.text("metric"));
    Json& figure = points[place->second]["figures"][metric];
    if (!figure.is_null()) {
      throw InputError(fmt::format("{} comes twice for one point; a key's column may be missing",
                                   row.text("metric")));
    }
    figure = {row.number("runs"), number_or_null(row, "mean"), number_or_null(row, "ci95_low"),
              number_or_null(row, "ci95_high")};
  });
  return {{"keys", keys}, {"metrics", metrics}, {"points", points}};
}

}  // namespace

Json sweep_data(const std::filesystem::path& folder) {
  Words columns;
  read_rows(folder / "sweep.csv", [&](const CsvRow& row) {
    row.text("verdict");
    if (columns.empty()) columns = row.header;
  });
  Json data = points_data(folder / "summary.csv", columns);
  add_runs(data, folder / "sweep.csv");
  // Tables that were copied without this file cannot tell that they are unfinished.
  std::uint64_t planned = 0;
  std::ifstream{folder / ".weir-sweep"} >> planned;
  data["planned"] = planned;
  return data;
}

}  // namespace weir::report
