// What `weir run` and `weir synth` left in a folder, read back. Every error is an InputError.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "weir/wire/units.hpp"

namespace weir {

/// A number of result.json or synth.json, under a name such as "fct_ns.p99".
struct NamedFigure {
  std::string name;
  double value = 0;
};

struct StoredRun {
  std::string verdict, digest;
  /// The first failure of each check, as a line.
  std::vector<std::string> failures;
  std::set<std::string> failed_checks;
  /// All that describe the simulated fabric as a whole, and none of the simulator's own.
  std::vector<NamedFigure> figures;
  Time sim_time{};
  double cpu_seconds = 0, goodput_gbps = 0;
  /// The PFC frames that switches sent.
  std::uint64_t switch_pauses = 0;
  std::size_t links = 0;
  /// Of the first switch.
  std::uint64_t radix = 0, width_bits = 0;
  /// It was a `weir exec`.
  bool live_programs = false;

  bool interrupted() const { return failed_checks.contains("interrupt"); }
};

struct StoredSynthesis {
  std::string verdict, top;
  std::map<std::string, std::uint64_t> parameters;
  /// The totals, and as "synth.luts", and then as "block.core.allocator.luts".
  std::vector<NamedFigure> figures;
};

// Nothing if the folder lacks the file.
std::optional<StoredRun> read_stored_run(const std::filesystem::path& folder);
std::optional<StoredSynthesis> read_stored_synthesis(const std::filesystem::path& folder);

/// The files that a run wrote into `folder` and that are still there, without its list of them.
std::vector<std::filesystem::path> files_of_run(const std::filesystem::path& folder);

/// Removes those and the list, but nothing in `kept`; and then the folder if it is empty.
void remove_stored_run(const std::filesystem::path& folder, const std::vector<std::string>& kept);

}  // namespace weir
