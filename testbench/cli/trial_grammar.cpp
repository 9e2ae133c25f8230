// `weir size` and `weir compare`.
#include <cerrno>
#include <iostream>
#include <memory>

#include "weir/cli/grammar.hpp"
#include "weir/compare/compare.hpp"
#include "weir/compare/tolerance.hpp"
#include "weir/sizing/sizing.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/quantity.hpp"

namespace weir::grammar {
namespace {

/// Calls `take` with the option's text, so that weir's own parsers word the errors.
template <typename Take>
CLI::Option* add_parsed(CLI::App& command, const char* name, const char* type, const char* help,
                        Take take) {
  return command.add_option_function<std::string>(name, take, help)->type_name(type);
}

template <typename Field>
void add_size_option(CLI::App& command, const char* name, Field& field, const char* help) {
  add_parsed(command, name, "SIZE", help, [name, &field](const std::string& text) {
    try {
      const Bytes size = parse_size(text);
      if (size == Bytes{}) throw InputError("it must be above 0");
      field = size;
    } catch (const InputError& error) {
      throw InputError(std::string{name} + ' ' + text + ": " + error.what());
    }
  });
}

void add_tolerance(CLI::App& command, std::optional<double>& tolerance, const char* help) {
  add_parsed(command, "--tolerance", "SHARE", help,
             [&tolerance](const std::string& text) { tolerance = parse_tolerance(text); });
}

Subcommand add_size(CLI::App& app) {
  const auto options = std::make_shared<sizing::Options>();
  CLI::App& size = *app.add_subcommand("size", "Find the smallest size that still passes");
  size.add_option("SCENARIO", options->scenario, "A scenario, a capture or a verbs trace")
      ->type_name("")
      ->required();
  size.add_option("KEY", options->key, "switch.pfc.headroom, switch.buffer, or another size")
      ->type_name("")
      ->required();
  add_repeatable(size, "--set", options->amendments.overrides, "KEY=VALUE",
                 "Change a scenario key; repeatable");
  add_out(size, options->out);
  size.add_option("--seed", options->amendments.seed, "Set run.seed")->type_name("N");
  add_tolerance(size, options->tolerance, "Goodput that a smaller buffer may cost (default 1%)");
  add_size_option(size, "--step", options->step, "Try only its multiples (default a cell)");
  add_size_option(size, "--max", options->most, "Try nothing larger");

  std::vector<std::string>& passed_on = options->run_options;
  size.add_flag_callback(
      "--pcap", [&passed_on] { passed_on.emplace_back("--pcap"); },
      "Capture every link of the two runs that are kept");
  add_parsed(size, "--waves", "FROM:TO", "Dump that span of time in them",
             [&passed_on](const std::string& text) { passed_on.push_back("--waves=" + text); });
  size.add_flag_callback(
      "--no-skip", [&passed_on] { passed_on.emplace_back("--no-skip"); },
      "Evaluate their idle cycles too");
  size.footer("Example: weir size incast switch.pfc.headroom --set fabric.delay=100m");

  return {&size, [options] {
            const sizing::Answer answer = sizing::size_key(
                *options, [](const std::string& news) { std::cerr << "weir: " << news << '\n'; });
            std::cout << sizing::answer_summary(answer, program_invocation_name);
            return answer.least.has_value();
          }};
}

Subcommand add_compare(CLI::App& app) {
  const auto options = std::make_shared<compare::Options>();
  CLI::App& command = *app.add_subcommand("compare", "Set two runs or syntheses side by side");
  command.add_option("A", options->folders[0], "The baseline's folder")->type_name("")->required();
  command.add_option("B", options->folders[1], "The other folder")->type_name("")->required();
  add_tolerance(command, options->tolerance, "Exit 1 if a figure or the verdict changes by more");
  add_repeatable(command, "--gate", options->gates, "FIGURE",
                 "Hold only that figure to the tolerance; repeatable");
  command.get_option("--gate")->needs("--tolerance");

  compare::RerunLimits& reruns = options->reruns;
  command.add_flag_callback(
      "--no-rerun", [&reruns] { reruns.allowed = false; }, "Simulate nothing to get captures");
  command
      .add_option_function<unsigned>(
          "--max-time",
          [&reruns](unsigned seconds) { reruns.time = std::chrono::seconds{seconds}; },
          "Real time for those reruns (default 300)")
      ->type_name("SECONDS");
  add_size_option(command, "--max-disk", reruns.disk, "Room for their captures (default 1GB)");
  command.footer("Example: weir compare before after --tolerance 2%");

  return {&command, [options] { return compare::compare_folders(*options, std::cout, std::cerr); }};
}

}  // namespace

std::vector<Subcommand> add_trial_commands(CLI::App& app) {
  return {add_size(app), add_compare(app)};
}

}  // namespace weir::grammar
