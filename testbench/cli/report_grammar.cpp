#include <iostream>
#include <memory>

#include "weir/cli/grammar.hpp"
#include "weir/report/report.hpp"
#include "weir/tools/folders.hpp"

namespace weir::grammar {

std::vector<Subcommand> add_report_commands(CLI::App& app) {
  const auto folder = std::make_shared<std::string>("weir-out");
  CLI::App* command = app.add_subcommand("report", "Draw a run or a sweep as one HTML page");
  command->add_option("DIR", *folder, "The results (default weir-out)")->type_name("");
  command->footer(
      "Writes DIR/report.html and, for a run, DIR/timeline.json, which Perfetto opens.\n"
      "Example: weir run victim --out victim && weir report victim");
  const auto run = [folder] {
    const report::Written written = report::write_report(*folder);
    for (const auto& file : written.set_aside) {
      std::cerr << "weir: warning: " << set_aside_warning(file) << '\n';
    }
    for (const auto& file : written.files) std::cout << file.string() << '\n';
    return true;
  };
  return {{command, run}};
}

}  // namespace weir::grammar
