#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "weir/results/summary_row.hpp"
#include "weir/sizing/sizing.hpp"
#include "weir/tools/process.hpp"
#include "weir/wire/quantity.hpp"

namespace weir::sizing {
namespace {

using Json = nlohmann::ordered_json;

std::string size_text(Bytes size) {
  return size.count < 1000 ? pretty(size) : fmt::format("{} B ({})", size.count, pretty(size));
}

/// The step below the answer, if weir would not run it.
const Trial* refusal_below(const Answer& answer) {
  const auto at = answer.least ? answer.trials.find(*answer.least) : answer.trials.begin();
  if (at == answer.trials.begin()) return nullptr;
  const Trial& below = std::prev(at)->second;
  return below.outcome == Outcome::refused ? &below : nullptr;
}

std::string rerun_line(const Answer& answer, const std::string& program) {
  const auto folder =
      (answer.folder.string().starts_with('-') ? "." / answer.folder : answer.folder) /
      Answer::failing_name;
  return shell_line({program, "run", folder / "scenario.toml", "--out", folder / "rerun"});
}

std::string answer_line(const Answer& answer) {
  if (!answer.least) {
    return fmt::format("FAIL: no {} from {} to {} {}", answer.key,
                       pretty(answer.trials.begin()->first), pretty(answer.trials.rbegin()->first),
                       answer.goal);
  }
  return fmt::format("PASS: {} = {} is the smallest that {}", answer.key, size_text(*answer.least),
                     answer.goal);
}

std::string formula_rows(const Answer& answer) {
  if (!answer.formula) return "";
  const auto& [size, text, cable] = *answer.formula;
  std::string share;
  if (answer.least) {
    share = fmt::format("; the value found is {:.0f}% of it",
                        100.0 * static_cast<double>(answer.least->count) / size.count);
  }
  return summary_row("formula", fmt::format("{}{}\n{}", size_text(size), share, text)) +
         summary_row("cable", fmt::format("holds {} each way, and {} in a round trip",
                                          pretty(cable), pretty(cable * 2)));
}

Json bytes_or_null(std::optional<Bytes> size) { return size ? Json(size->count) : Json(); }

Json trial_json(Bytes value, const Trial& trial) {
  constexpr const char* outcomes[] = {"pass", "fail", "refused"};
  return {{"bytes", value.count},
          {"outcome", outcomes[index(trial.outcome)]},
          {"cause", trial.cause},
          {"goodput_gbps", trial.outcome == Outcome::refused ? Json() : Json(trial.goodput_gbps)}};
}

}  // namespace

std::string answer_summary(const Answer& answer, const std::string& program) {
  std::string text = answer_line(answer) + "\n\n" + formula_rows(answer);
  if (const Trial* refusal = refusal_below(answer)) {
    text += summary_row("just below", "is refused: " + refusal->cause);
  }
  if (answer.failing) {
    text += summary_row("fails at", fmt::format("{}\n{}", size_text(*answer.failing),
                                                answer.trials.at(*answer.failing).cause));
  }
  for (const std::string& note : answer.notes) text += summary_row("note", note);
  text += summary_row(
      "tried",
      fmt::format("{}, in {}{}{}", counted(answer.trials.size(), "value"),
                  answer.scale.step ? "steps of " + pretty(*answer.scale.step) : "powers of two",
                  answer.overrides.empty() ? "" : ", with ", fmt::join(answer.overrides, " and ")));
  text += summary_row("files",
                      fmt::format("{}: size.json{}{}", answer.folder.string(),
                                  answer.least ? ", pass/" : "", answer.failing ? ", fail/" : ""));
  if (!answer.failing) return text;
  return fmt::format("{}\nTo see the failing run:\n  {}\n", text, rerun_line(answer, program));
}

std::string answer_json(const Answer& answer) {
  const std::optional<Formula>& formula = answer.formula;
  Json json{{"format", 1},
            {"verdict", answer.least ? "pass" : "fail"},
            {"key", answer.key},
            {"goal", answer.goal},
            {"value_bytes", bytes_or_null(answer.least)},
            {"failing_bytes", bytes_or_null(answer.failing)},
            {"formula_bytes", formula ? Json(formula->size.count) : Json()},
            {"cable_bytes", formula ? Json(formula->cable.count) : Json()},
            {"step_bytes", bytes_or_null(answer.scale.step)},
            {"overrides", answer.overrides},
            {"notes", answer.notes}};
  for (const auto& [value, trial] : answer.trials)
    json["trials"].push_back(trial_json(value, trial));
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace weir::sizing
