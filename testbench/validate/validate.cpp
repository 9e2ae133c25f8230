#include "weir/validate/validate.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <functional>

#include "weir/tools/files.hpp"
#include "weir/tools/folders.hpp"
#include "weir/tools/locations.hpp"
#include "weir/wire/input_error.hpp"

namespace weir::validation {
namespace {

constexpr std::string_view introduction = R"(# Validation

How close the host side and the GPU nodes come to real hardware, and congestion control to ns-3. One command writes this page and its plots, and
exits 1 if a bound is broken:

```sh
./dev validate --data DIR
```

The measurements belong to others and are not part of weir. `DIR/measurements/` must hold the files that each section names.
An error is (model - measured) / measured, and medians are of its size. Parameters were fitted to the same tables that judge them,
so these errors show that a few physical parameters explain the measurements, and not how well they predict another machine.

| What | Figure | Bound | Holds |
|---|---|---|---|
)";

std::filesystem::path data_folder(const Options& options) {
  if (options.data) return *options.data;
  const char* folder = std::getenv("WEIR_TEST_DATA");
  if (folder == nullptr || *folder == '\0') {
    throw InputError(
        "the measurements are not part of weir: name their folder with --data DIR or "
        "WEIR_TEST_DATA; docs/validation.md lists the files");
  }
  return folder;
}

}  // namespace

std::vector<std::filesystem::path> write_page(const std::filesystem::path& folder,
                                              const std::vector<Study>& studies) {
  const std::filesystem::path plots = folder / "validation";
  std::error_code error;
  std::filesystem::create_directories(plots, error);
  if (error) throw InputError(fmt::format("cannot make {}: {}", plots.string(), error.message()));

  const std::filesystem::path page_file = folder / "validation.md";
  const bool ours = is_regular_file(page_file) &&
                    read_file(page_file).find("./dev validate") != std::string::npos;
  std::vector<std::filesystem::path> moved;
  const auto put = [&](const std::filesystem::path& file, std::string_view contents) {
    if (!ours && exists(symlink_status(file))) moved.push_back(set_aside(file));
    replace_file(file, contents);
  };

  std::string page{introduction}, sections;
  for (const Study& study : studies) {
    for (const Claim& claim : study.claims) {
      const char* verdict = claim.holds ? "yes" : "**no**";
      page += fmt::format("| {} | {} | {} | {} |\n", claim.what, claim.figure, claim.bound,
                          claim.bound.empty() ? "" : verdict);
    }
    sections += '\n' + study.markdown;
    for (const auto& [name, svg] : study.plots) put(plots / name, svg);
  }
  put(page_file, page + sections);
  return moved;
}

Outcome validate(const Options& options, std::ostream& progress) {
  const std::pair<std::string_view, std::function<Study()>> known[] = {
      {"pcie", [&] { return pcie_study(data_folder(options)); }},
      {"connectx6", [&] { return connectx6_study(data_folder(options)); }},
      {"nodes", [&] { return nodes_study(data_folder(options)); }},
      {"dcqcn", dcqcn_study}};
  std::filesystem::path folder;
  if (!options.only) {
    folder = options.out ? std::filesystem::path{*options.out} : source_folder() / "docs";
    expect_writable(folder);
  }
  std::vector<Study> studies;
  for (const auto& [name, run] : known) {
    if (options.only && options.only != name) continue;
    studies.push_back(run());
    if (!options.only) progress << "weir: " << name << " is done\n";
  }
  if (studies.empty()) {
    throw InputError(fmt::format("--only {}: use pcie, connectx6, nodes or dcqcn", *options.only));
  }

  Outcome outcome{.passed = true, .summary = options.only ? studies[0].markdown + '\n' : ""};
  for (const Study& study : studies) {
    for (const Claim& claim : study.claims) {
      const bool bounded = !claim.bound.empty();
      const char* verdict = claim.holds ? "ok" : "FAIL";
      outcome.passed = outcome.passed && claim.holds;
      outcome.summary += fmt::format("{:<6}{}: {}{}\n", bounded ? verdict : "", claim.what,
                                     claim.figure, bounded ? " (" + claim.bound + ')' : "");
    }
  }
  if (!options.only) {
    for (const auto& moved : write_page(folder, studies)) {
      progress << "weir: warning: " << set_aside_warning(moved) << '\n';
    }
    outcome.summary += fmt::format("The page is {}\n", (folder / "validation.md").string());
  }
  return outcome;
}

}  // namespace weir::validation
