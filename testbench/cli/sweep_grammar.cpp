#include <iostream>
#include <memory>

#include "weir/cli/grammar.hpp"
#include "weir/sweep/sweep.hpp"
#include "weir/tools/locations.hpp"

namespace weir::grammar {

std::vector<Subcommand> add_sweep_commands(CLI::App& app) {
  const auto options = std::make_shared<sweep::Options>();
  CLI::App& command =
      *app.add_subcommand("sweep", "Run a scenario over a grid of values and seeds");
  command
      .add_option("SCENARIO", options->scenario,
                  "A TOML file, a capture or trace, or the name of a built-in one")
      ->type_name("")
      ->required();
  add_repeatable(command, "--vary", options->varied, "KEY=A,B,...",
                 "Try each value; repeatable. A list is [3,4]");
  add_repeatable(command, "--set", options->overrides, "KEY=VALUE",
                 "Change a key in every run; repeatable");
  command.add_option("--seeds", options->seeds, "Run each point with N seeds (default 1)")
      ->type_name("N");
  command.add_option("--seed", options->first_seed, "The first seed (default run.seed)")
      ->type_name("N");
  command.add_option("--shard", options->shard, "Run the Kth of N parts, counting from 1")
      ->type_name("K/N");
  command.add_option("--merge", options->merge, "Take the runs from the shards' folders")
      ->type_name("DIR")
      ->take_all();
  command.add_option("--jobs", options->jobs, "Runs at a time (default WEIR_JOBS, or all cores)")
      ->type_name("N");
  add_out(command, options->out);
  const std::array flags{
      command.add_flag("--pcap")->description("Capture every link of every run"),
      command.add_flag("--no-skip")->description("Evaluate idle cycles too; same digests")};
  const CLI::Option* waves =
      command.add_option("--waves", "Dump that span of time of every run")->type_name("FROM:TO");
  command.footer(
      "The same command resumes a sweep that was stopped.\n"
      "Example: weir sweep incast --vary fabric.rate=100Gbps,400Gbps --vary fabric.delay=3m,100m");

  return {{&command, [=] {
             for (const CLI::Option* flag : flags) {
               if (*flag) options->run_options.push_back(flag->get_name());
             }
             if (*waves) options->run_options.push_back("--waves=" + waves->as<std::string>());
             return sweep::run(*options, own_program(), std::cout, std::cerr);
           }}};
}

}  // namespace weir::grammar
