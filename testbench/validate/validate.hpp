// Sets the models beside measurements of real hardware, and beside another simulator.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

namespace weir::validation {

/// A figure, and the bound that the page states for it.
struct Claim {
  std::string what, figure;
  /// Empty for a figure that is only reported.
  std::string bound;
  bool holds = true;
};

/// One part of the page.
struct Study {
  std::vector<Claim> claims;
  std::string markdown;
  /// SVG, by file name.
  std::map<std::string, std::string> plots;
};

// `data` holds measurements/. They throw InputError for a file that is missing or malformed.
Study pcie_study(const std::filesystem::path& data);
Study connectx6_study(const std::filesystem::path& data);
Study nodes_study(const std::filesystem::path& data);
Study dcqcn_study();

/// Writes validation.md, and the plots into validation/ beside it.
/// Gives the new names of other files that were in the way.
std::vector<std::filesystem::path> write_page(const std::filesystem::path& folder,
                                              const std::vector<Study>& studies);

struct Options {
  /// By default WEIR_TEST_DATA, and the checkout's docs.
  std::optional<std::string> data, out;
  /// One study, whose tables are printed and not written.
  std::optional<std::string> only;
};

struct Outcome {
  bool passed = false;
  std::string summary;
};

Outcome validate(const Options& options, std::ostream& progress);

}  // namespace weir::validation
