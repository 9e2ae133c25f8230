#include <iostream>

#include "weir/cli/completion.hpp"
#include "weir/cli/grammar.hpp"

namespace weir::grammar {
namespace {

CommandWords words_of(const CLI::App& command, const std::string& name) {
  CommandWords words{name};
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_positional()) words.arguments.push_back(option->get_name(true));
    auto& names = option->get_items_expected_max() == 0 ? words.flags : words.options;
    for (const std::string& each : option->get_snames()) names.push_back('-' + each);
    for (const std::string& each : option->get_lnames()) names.push_back("--" + each);
  }
  return words;
}

}  // namespace

std::vector<Subcommand> add_completion_commands(CLI::App& app) {
  CLI::App* command = app.add_subcommand("completion", "Print the completion script for bash");
  command->footer("Example: source <(weir completion)");
  const auto run = [&app] {
    std::vector<CommandWords> commands{words_of(app, "")};
    for (const CLI::App* each : app.get_subcommands({})) {
      commands.push_back(words_of(*each, each->get_name()));
    }
    std::cout << bash_completion(commands);
    return true;
  };
  return {{command, run}};
}

}  // namespace weir::grammar
