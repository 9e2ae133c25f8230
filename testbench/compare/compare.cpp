#include "weir/compare/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "weir/compare/figures.hpp"
#include "weir/compare/tolerance.hpp"
#include "weir/results/summary_row.hpp"
#include "weir/scenario/document.hpp"
#include "weir/tools/files.hpp"
#include "weir/verilated/variant.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/quantity.hpp"

namespace weir::compare {
namespace {

constexpr std::size_t most_names_in_headline = 4;

struct Side {
  std::filesystem::path folder;
  std::optional<StoredRun> run;
  std::optional<StoredSynthesis> synthesis;
};

using Sides = std::array<Side, 2>;
using Settings = std::map<std::string, std::string>;

/// A name, A, B and a remark.
using TableRow = std::array<std::string, 4>;
using Table = std::vector<TableRow>;

void warn_of(std::ostream& news, const std::string& text) {
  news << "weir: warning: " << text << '\n';
}

void warn_of_other_hardware(const Side& side, std::ostream& news) {
  if (!side.synthesis) return;
  const auto& built = side.synthesis->parameters;
  if (built.contains("Queueing") && built.at("Queueing") == index(Queueing::shared)) {
    warn_of(news, side.folder.string() + " has a shared buffer, whose RAM is not in its area");
  }
  if (!side.run) return;
  for (const auto& [name, ran] :
       {std::pair{"Ports", side.run->radix}, {"Width", side.run->width_bits}}) {
    if (!built.contains(name) || built.at(name) == ran) continue;
    warn_of(news, fmt::format("{} was synthesised with {}={}, but ran with {}",
                              side.folder.string(), name, built.at(name), ran));
  }
}

Side read_side(const std::filesystem::path& folder) {
  Side side{folder, read_stored_run(folder), read_stored_synthesis(folder)};
  if (side.run || side.synthesis) return side;
  std::error_code ignored;
  throw InputError(fmt::format(
      "{} {}; give the --out folder of a run or of `weir synth`", folder.string(),
      is_directory(folder, ignored) ? "has no result.json or synth.json" : "is not a folder"));
}

/// Leaves in each side only what the other has too.
Sides read_sides(const Options& options, std::ostream& news) {
  Sides sides{read_side(options.folders[0]), read_side(options.folders[1])};
  auto& [a, b] = sides;
  if (!(a.run && b.run) && !(a.synthesis && b.synthesis)) {
    throw InputError(fmt::format("{} holds only a run and {} only a synthesis",
                                 (a.run ? a : b).folder.string(), (a.run ? b : a).folder.string()));
  }
  const auto keep_if_both = [&](auto part, const char* file) {
    if ((sides[0].*part).has_value() == (sides[1].*part).has_value()) return;
    Side& lone = sides[sides[0].*part ? 0 : 1];
    warn_of(news, fmt::format("only {} has a {}, which is left out", lone.folder.string(), file));
    (lone.*part).reset();
  };
  keep_if_both(&Side::run, "result.json");
  keep_if_both(&Side::synthesis, "synth.json");
  for (const Side& side : sides) warn_of_other_hardware(side, news);
  return sides;
}

std::string value_text(const Value& value) {
  if (!value.items) return value.text.empty() ? "\"\"" : value.text;
  std::vector<std::string> items;
  for (const Value& item : *value.items) items.push_back(value_text(item));
  return fmt::format("[{}]", fmt::join(items, ", "));
}

Settings scenario_settings(const Side& side) {
  const std::filesystem::path file = side.folder / "scenario.toml";
  const Document scenario{read_file(file), file, side.folder};
  Settings settings;
  for (const Setting* setting : scenario.settings()) {
    settings[setting->key] = value_text(setting->value);
  }
  return settings;
}

Settings synthesis_settings(const StoredSynthesis& synthesis) {
  Settings settings{{"synth.top", synthesis.top}};
  for (const auto& [name, value] : synthesis.parameters) {
    settings["synth." + name] = fmt::to_string(value);
  }
  return settings;
}

void add_differences(const Settings& first, const Settings& second, Table& table) {
  std::map<std::string, std::array<std::string, 2>> both;
  for (const auto& [key, value] : first) both[key] = {value, "-"};
  for (const auto& [key, value] : second)
    both[key] = {first.contains(key) ? first.at(key) : "-", value};
  for (const auto& [key, values] : both) {
    if (values[0] != values[1]) table.push_back({key, values[0], values[1]});
  }
}

Table settings_table(const Sides& sides, std::ostream& news) {
  Table table{{"setting", "A", "B"}};
  const auto& [a, b] = sides;
  try {
    if (a.run) add_differences(scenario_settings(a), scenario_settings(b), table);
  } catch (const InputError& error) {
    warn_of(news, fmt::format("the settings are left out: {}", error.what()));
    return {};
  }
  if (a.synthesis) {
    add_differences(synthesis_settings(*a.synthesis), synthesis_settings(*b.synthesis), table);
  }
  return table.size() == 1 ? Table{{"no setting differs"}} : table;
}

std::vector<NamedFigure> figures_of(const Side& side) {
  std::vector<NamedFigure> figures;
  if (side.run) figures = side.run->figures;
  if (side.synthesis) std::ranges::copy(side.synthesis->figures, std::back_inserter(figures));
  return figures;
}

std::string figure_text(std::optional<double> value) {
  if (!value) return "-";
  std::string text = fmt::format("{:.3f}", *value);
  if (text == "0.000" && *value != 0) return fmt::format("{:.3g}", *value);
  text.erase(text.find_last_not_of('0') + 1);
  return text.ends_with('.') ? text.substr(0, text.size() - 1) : text;
}

/// Adds the names of what is past the tolerance to `breaches`.
Table results_table(const Sides& sides, const Options& options,
                    std::vector<std::string>& breaches) {
  Table table{{"result", "A", "B", "change"}};
  const auto add = [&](TableRow row, bool breach) {
    if (breach && options.tolerance) {
      breaches.push_back(row[0]);
      row[3] += " !";
    }
    table.push_back(std::move(row));
  };
  const auto add_verdicts = [&](const char* name, const std::string& a, const std::string& b) {
    add({name, a, b, a == b ? "" : "changed"}, a != b);
  };
  const auto& [a, b] = sides;
  if (a.run) add_verdicts("verdict", a.run->verdict, b.run->verdict);
  if (a.run && a.run->verdict == b.run->verdict && a.run->verdict != "pass") {
    const auto checks = [](const Side& side) {
      return fmt::to_string(fmt::join(side.run->failed_checks, " "));
    };
    add_verdicts("failures", checks(a), checks(b));
    if (a.run->interrupted() && b.run->interrupted()) add({"interrupted", "yes", "yes"}, true);
  }
  if (a.synthesis) add_verdicts("synth.verdict", a.synthesis->verdict, b.synthesis->verdict);
  if (a.run) add({"digest", a.run->digest, b.run->digest}, false);
  for (const FigurePair& pair : pair_figures(figures_of(a), figures_of(b), options.gates)) {
    if (!pair.gates && pair.first == pair.second) continue;
    add({pair.name, figure_text(pair.first), figure_text(pair.second), pair.change()},
        pair.gates && pair.past(options.tolerance.value_or(0)));
  }
  return table;
}

std::string table_text(const Table& table) {
  std::array<std::size_t, 3> widths{};
  for (const TableRow& row : table) {
    for (std::size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& [name, a, b, remark] : table) {
    text += fmt::format("{:<{}}  {:>{}}  {:>{}}  {}", name, widths[0], a, widths[1], b, widths[2],
                        remark);
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text.empty() ? text : '\n' + text;
}

std::string first_line(const Sides& sides, std::optional<double> tolerance,
                       std::vector<std::string> breaches) {
  const auto& [a, b] = sides;
  const bool identical = a.run && a.run->digest == b.run->digest;
  const std::string runs = !a.run      ? "two syntheses"
                           : identical ? "the runs are identical"
                                       : "the runs differ";
  if (!tolerance) return "COMPARED: " + runs;
  if (breaches.empty()) {
    return fmt::format("PASS: {}, and all that gates is within {}", runs, percent(*tolerance));
  }
  if (breaches.size() > most_names_in_headline + 1) {
    const std::size_t more = breaches.size() - most_names_in_headline;
    breaches.resize(most_names_in_headline);
    breaches.push_back(fmt::format("and {} more", more));
  }
  return fmt::format("FAIL: past {}: {}", percent(*tolerance), fmt::join(breaches, ", "));
}

}  // namespace

bool compare_folders(const Options& options, std::ostream& out, std::ostream& news) {
  const Sides sides = read_sides(options, news);
  const auto& [a, b] = sides;
  std::vector<std::string> breaches;
  const Table results = results_table(sides, options, breaches);
  const Table settings = settings_table(sides, news);

  out << first_line(sides, options.tolerance, breaches) << "\n\n";
  for (const Side& side : sides) {
    std::string text = side.folder.string();
    if (side.run && !side.run->failures.empty()) text += "\nfailed " + side.run->failures.front();
    out << summary_row(&side == &sides[0] ? "A" : "B", text);
  }
  out << table_text(settings) << table_text(results) << std::flush;

  if (a.run && a.run->digest != b.run->digest) {
    const auto findings =
        find_divergence({{{a.folder, *a.run}, {b.folder, *b.run}}}, options.reruns,
                        [&](const std::string& step) { news << "weir: " << step << '\n'; });
    out << '\n';
    for (const auto& [label, text] : findings) out << summary_row(label, text);
  }
  return breaches.empty();
}

}  // namespace weir::compare
