// What each command does once its arguments are parsed. All throw InputError for bad input.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weir/regress/regress.hpp"
#include "weir/scenario/scenario_file.hpp"
#include "weir/validate/validate.hpp"

namespace weir {

class Ranks;

struct RunArguments {
  /// A file or an example. Without one, every key has its default.
  std::optional<std::string> scenario;
  Amendments amendments;
  std::string out = "weir-out";
  bool pcap = false, no_skip = false;
  /// FROM:TO.
  std::optional<std::string> waves, waves_of;
  /// For `weir exec`: commands with ::: between them, and the seconds that one may keep its turn.
  std::optional<std::vector<std::string>> programs;
  double patience = 20;
};

struct SynthArguments {
  /// KEY=VALUE, as in a scenario.
  std::vector<std::string> overrides;
  std::string top = "weir_switch", out = "weir-out";
  std::optional<unsigned> max_depth;
};

/// `weir run`, `replay` and `exec`; true if every check held. `program` is how weir was called.
/// `ranks` is null for a process alone. Ranks other than 0 write nothing, and give true.
bool run_command(const RunArguments& arguments, const std::string& program, Ranks* ranks);

/// True if the regression passed.
bool regress_command(const RegressOptions& options);

/// True if the design has no latch, its packet memory is block RAM, and it is not too deep.
bool synth_command(const SynthArguments& arguments);

/// True if every stated bound holds.
bool validate_command(const validation::Options& options);

void inspect_command(const std::vector<std::string>& files, bool json);

void convert_command(const std::vector<std::string>& files, const std::string& trace);

/// Gives the program's exit status.
int record_command(const std::vector<std::string>& program, const std::string& trace);

/// Lists the examples, or prints one.
void examples_command(const std::optional<std::string>& name);

}  // namespace weir
