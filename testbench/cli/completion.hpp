// Completion for bash, of commands, options, built-in examples and scenario keys.
#pragma once

#include <string>
#include <vector>

namespace weir {

struct CommandWords {
  std::string name;
  /// Its options that stand alone, and those that take a value.
  std::vector<std::string> flags, options;
  /// Of its positional arguments, such as SCENARIO.
  std::vector<std::string> arguments;
};

/// A script for bash to source. The first command is the program itself, which has no name.
std::string bash_completion(const std::vector<CommandWords>& commands);

}  // namespace weir
