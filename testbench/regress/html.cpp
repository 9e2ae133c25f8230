// One page with no script and no outside file.
#include <fmt/format.h>

#include "weir/regress/reports.hpp"

namespace weir {
namespace {

constexpr std::size_t log_bytes = 8 << 10;

constexpr std::string_view head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"/><title>weir regression</title>
<meta name="viewport" content="width=device-width, initial-scale=1"/>
<style>
body { font: 15px/1.4 system-ui, sans-serif; margin: 2em auto; max-width: 80em; padding: 0 1em; }
table { border-collapse: collapse; }
th, td { padding: .2em .7em; text-align: left; vertical-align: top; }
.list td { border-top: 1px solid #ddd; }
.block { font-weight: bold; background: #f2f2f2; }
.figure { white-space: nowrap; }
summary { cursor: pointer; }
pre, code, .source { font: 13px/1.35 ui-monospace, monospace; white-space: pre-wrap; }
.source td { padding: 0 .6em; }
.source td:nth-child(-n+2) { text-align: right; color: #666; white-space: nowrap; }
.source i { font-family: system-ui, sans-serif; color: #842; }
.passed, .hit { background: #dcf5dc; }
.failed, .missed { background: #fbd5d5; }
.skipped, .waived { background: #fdf0c2; }
:target { outline: 2px solid #36c; }
</style></head><body>
)";

std::string cell(std::string_view text, std::string_view style = {}) {
  if (style.empty()) return fmt::format("<td>{}</td>", escaped(text));
  return fmt::format(R"(<td class="{}">{}</td>)", style, escaped(text));
}

std::string table(const Names& columns, const std::string& rows) {
  return fmt::format("<table class=\"list\">\n<tr><th>{}</th></tr>\n{}</table>\n",
                     fmt::join(columns, "</th><th>"), rows);
}

std::string score_cell(const Score& score, bool required) {
  if (score.of == 0) return cell("");
  if (!required) return cell(percentage(score), "figure");
  return cell(percentage(score), score.hit == score.of ? "figure hit" : "figure missed");
}

std::string score_cells(const Scores& scores) {
  return score_cell(scores.lines, true) +
         cell(scores.waived == 0 ? "" : fmt::to_string(scores.waived)) +
         score_cell(scores.toggles, false) + score_cell(scores.covers, true);
}

const char* word(TestStatus status) {
  return status == TestStatus::passed    ? "passed"
         : status == TestStatus::skipped ? "skipped"
                                         : "failed";
}

/// As the checkout has it.
std::string path_of(const std::string& file) {
  return std::filesystem::path{"rtl/" + file}.lexically_normal();
}

std::string trouble(const Report& report) {
  const Judgement& judgement = report.judgement;
  if (judgement.passed()) return {};
  std::string html = "<h2>Failures</h2>\n";
  for (const Job& job : report.record.jobs) {
    if (job.status != TestStatus::failed) continue;
    html += fmt::format("<details><summary>{}: {}</summary><pre>{}</pre></details>\n",
                        escaped(job.name()), escaped(report.cause(job)),
                        escaped(report.failure_text(job, log_bytes)));
  }
  html += "<ul>\n";
  for (const Names* faults :
       {&judgement.plan_faults, &judgement.cover_faults, &judgement.line_faults}) {
    for (const std::string& fault : *faults) html += "<li>" + escaped(fault) + "</li>\n";
  }
  return html + "</ul>\n";
}

std::string features(const Report& report) {
  std::string rows;
  for (const FeatureResult& result : report.judgement.features) {
    std::string items;
    for (const Job* job : result.jobs) {
      const char* status = word(job->status);
      items +=
          "<tr>" + cell(job->name()) + cell(status, status) + cell(report.cause(*job)) + "</tr>\n";
    }
    for (const std::string& label : result.covers) {
      const std::uint64_t hits = report.judgement.covers.at(label);
      items += "<tr>" + cell("cover " + label) +
               cell(fmt::format("{} hits", hits), hits != 0 ? "hit" : "missed") + "</tr>\n";
    }
    rows += fmt::format(
        "<tr>{}{}<td><details><summary>{}</summary><table>\n{}</table></details></td>{}{}{}</tr>\n",
        cell(result.feature->name, "figure"), cell(result.status, "figure " + result.status),
        escaped(result.feature->description), items, cell(counts_text(result.tests), "figure"),
        cell(counts_text(result.proofs), "figure"), score_cell(result.cover_score, true));
  }
  return "<h2>Features</h2>\n" +
         table({"Feature", "Status", "Description", "Tests", "Proofs", "Cover points"}, rows);
}

std::string blocks(const Judgement& judgement) {
  struct Block {
    Scores scores;
    std::string rows;
  };
  std::map<std::string, Block> folders;
  unsigned number = 0;
  for (const auto& [name, file] : judgement.files) {
    const std::filesystem::path path = path_of(name);
    Block& block = folders[path.parent_path()];
    block.scores += file.scores;
    block.rows += fmt::format("<tr><td><a href=\"#file{}\">{}</a></td>{}</tr>\n", number++,
                              escaped(path.filename().string()), score_cells(file.scores));
  }
  std::string rows =
      "<tr class=\"block\">" + cell("All") + score_cells(judgement.scores) + "</tr>\n";
  for (const auto& [name, block] : folders) {
    rows += fmt::format("<tr class=\"block\">{}{}</tr>\n{}", cell(name), score_cells(block.scores),
                        block.rows);
  }
  return "<h2>Coverage</h2>\n" +
         table({"Block and file", "Lines", "Waived", "Toggles", "Cover points"}, rows);
}

std::string waivers(const TestPlan& plan) {
  if (plan.waivers.empty()) return {};
  std::string rows;
  for (const Waiver& waiver : plan.waivers) {
    rows += fmt::format("<tr>{}<td><code>{}</code></td>{}</tr>\n", cell(path_of(waiver.file)),
                        escaped(waiver.text), cell(waiver.reason));
  }
  return "<h2>Waivers</h2>\n" + table({"File", "Text", "Reason"}, rows);
}

std::string source_row(unsigned number, const SourceLine& line) {
  using Mark = SourceLine::Mark;
  Names notes;
  if (!line.missed.empty()) {
    notes.push_back(fmt::format("never: {}", fmt::join(line.missed, ", ")));
    if (line.waiver != nullptr) notes.push_back("waived: " + line.waiver->reason);
  }
  if (!line.still.empty())
    notes.push_back(fmt::format("no toggle: {}", fmt::join(line.still, " ")));
  std::string text = escaped(line.text);
  for (const std::string& note : notes) text += "<br/><i>" + escaped(note) + "</i>";

  constexpr const char* styles[] = {"", " class=\"hit\"", " class=\"waived\"", " class=\"missed\""};
  return fmt::format("<tr{}><td>{}</td><td>{}</td><td>{}</td></tr>\n",
                     styles[static_cast<int>(line.mark)], number,
                     line.mark == Mark::none ? "" : fmt::to_string(line.count), text);
}

std::string sources(const Judgement& judgement) {
  std::string html = "<h2>Source</h2>\n<p>A line's count is that of its rarest branch.</p>\n";
  unsigned files = 0;
  for (const auto& [name, file] : judgement.files) {
    html += fmt::format("<h3 id=\"file{}\">{}</h3>\n<table class=\"source\">\n", files++,
                        escaped(path_of(name)));
    unsigned number = 0;
    for (const SourceLine& line : file.lines) html += source_row(++number, line);
    html += "</table>\n";
  }
  return html;
}

}  // namespace

std::string html_view(const Report& report) {
  const Judgement& judgement = report.judgement;
  return fmt::format(
      "{}<h1 class=\"{}\">{}</h1>\n<p>Tests: {}. Proofs: {}.{}</p>\n{}{}{}{}{}</body></html>\n",
      head, judgement.passed() ? "passed" : "failed", escaped(report.headline()),
      counts_text(judgement.tests), counts_text(judgement.proofs),
      judgement.unjudged ? escaped(" Coverage is not judged: " + *judgement.unjudged + '.') : "",
      trouble(report), features(report), blocks(judgement), waivers(report.plan),
      sources(judgement));
}

}  // namespace weir
