// What the commands' grammars have in common.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <string>
#include <vector>

namespace weir::grammar {

struct Subcommand {
  CLI::App* app;
  /// Once the line is parsed; true if every check held. Throws InputError.
  std::function<bool()> run;
};

inline void add_repeatable(CLI::App& command, const char* name, std::vector<std::string>& values,
                           const char* type, const char* help) {
  command.add_option(name, values, help)->type_name(type)->allow_extra_args(false)->take_all();
}

template <typename Path>
void add_out(CLI::App& command, Path& out) {
  command.add_option("--out", out, "Where results go (default weir-out)")
      ->type_name("DIR")
      ->check([](const std::string& value) {
        return value.starts_with("--") ? "expected a folder, and " + value + " looks like an option"
                                       : "";
      });
}

/// `weir sweep`.
std::vector<Subcommand> add_sweep_commands(CLI::App& app);

/// `weir size` and `weir compare`.
std::vector<Subcommand> add_trial_commands(CLI::App& app);

/// `weir report`.
std::vector<Subcommand> add_report_commands(CLI::App& app);

/// `weir completion`, which serves all commands that `app` has once it runs.
std::vector<Subcommand> add_completion_commands(CLI::App& app);

}  // namespace weir::grammar
