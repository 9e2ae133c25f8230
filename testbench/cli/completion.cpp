#include "weir/cli/completion.hpp"

#include <fmt/format.h>

#include <set>

#include "weir/examples/examples.hpp"
#include "weir/scenario/keys.hpp"

namespace weir {
namespace {

// With nothing to offer, `-o default` has bash complete file names.
constexpr std::string_view completion_script = R"(# Made by `weir completion`.
_weir() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD - 1]}} command=
  local commands='{commands}'
  local scenarios='{scenarios}'
  local recordings='{recordings}'
  local keys='{keys}'
  local flags options words
  COMPREPLY=()
  [[ " ${{COMP_WORDS[*]:0:COMP_CWORD}} " != *' -- '* && $word != = && $before != = ]] || return 0
  ((COMP_CWORD == 1)) || command=${{COMP_WORDS[1]}}
  case $command in
{cases}  esac
  if [[ $before == --set || $before == --vary ]]; then
    mapfile -t COMPREPLY < <(compgen -S = -W "$keys" -- "$word")
    compopt -o nospace 2>/dev/null || :
    return 0
  elif [[ $before == --scenario ]]; then
    words=$scenarios
  elif [[ " $options " == *" $before "* ]]; then
    return 0
  elif [[ $word == -* ]]; then
    words="$flags $options"
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
  if [[ ${{#COMPREPLY[@]}} != 0 && -n $command && $word != -* ]]; then
    mapfile -t -O ${{#COMPREPLY[@]}} COMPREPLY < <(compgen -f -- "$word")
    compopt -o filenames 2>/dev/null || :
  fi
  return 0
}}
complete -o default -F _weir weir
)";

std::set<std::string> key_names() {
  Scenario scenario;
  TrafficEntry traffic, copy{.kind = TrafficKind::copy}, remote{.kind = TrafficKind::remote_gpu};
  FaultEntry fault;
  std::set<std::string> names;
  for (const auto& keys : {scenario_keys(scenario), traffic_keys(traffic, "traffic.0."),
                           traffic_keys(copy, "traffic.0."), traffic_keys(remote, "traffic.0."),
                           fault_keys(fault, "fault.0.")}) {
    for (const Key& each : keys) names.insert(each.name);
  }
  return names;
}

/// The script's variables that hold what the command's arguments may be.
std::string argument_words(const CommandWords& command) {
  if (command.name.empty()) return "$commands";
  std::string words;
  for (const std::string& argument : command.arguments) {
    if (argument == "SCENARIO" || argument == "NAME") words += " $scenarios";
    if (argument == "FILE") words += " $recordings";
    if (argument == "KEY") words += " $keys";
  }
  return words;
}

}  // namespace

std::string bash_completion(const std::vector<CommandWords>& commands) {
  std::vector<std::string_view> names, scenarios, recordings;
  for (const Example& example : examples()) {
    (example.is_scenario() ? scenarios : recordings).push_back(example.name());
  }
  std::string cases;
  for (const CommandWords& command : commands) {
    if (!command.name.empty()) names.push_back(command.name);
    cases += fmt::format("    '{}') flags='{}' options='{}' words=\"{}\" ;;\n", command.name,
                         fmt::join(command.flags, " "), fmt::join(command.options, " "),
                         argument_words(command));
  }
  const auto list = [](const auto& words) { return fmt::to_string(fmt::join(words, " ")); };
  return fmt::format(fmt::runtime(completion_script), fmt::arg("commands", list(names)),
                     fmt::arg("scenarios", list(scenarios)),
                     fmt::arg("recordings", list(recordings)), fmt::arg("keys", list(key_names())),
                     fmt::arg("cases", cases));
}

}  // namespace weir
