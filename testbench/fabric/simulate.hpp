#pragma once

#include <csignal>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "weir/results/result.hpp"
#include "weir/scenario/scenario.hpp"
#include "weir/verilated/wave_window.hpp"

namespace weir {

class Ranks;
struct ExecSettings;

struct Progress {
  Time time{};
  /// Messages, or packets in wire replay.
  std::uint64_t finished = 0, planned = 0;
  std::uint64_t packets = 0;
};

/// How to run. Nothing here but `programs` and `stop` changes the digest.
struct RunOptions {
  bool skip_idle = true;
  /// An existing folder that gets a file a link, such as host0.pcap.
  std::optional<std::filesystem::path> pcap_folder;
  std::optional<WaveWindow> waves;
  /// The switch that they are of; by default the first.
  std::optional<std::string> waves_of;
  /// Where a long run keeps its messages; by default the folder for temporary files.
  std::filesystem::path scratch_folder;
  /// Told of legal but unsafe settings and of a capture's defects, before the run starts.
  std::function<void(const std::string&)> warn;
  /// Told of long work before the run, such as building hardware.
  std::function<void(const std::string&)> tell;
  /// Called often; it should limit its own rate.
  std::function<void(const Progress&)> progress;
  /// Once this holds the number of a signal, the run ends with what it has, as a failure.
  const volatile std::sig_atomic_t* stop = nullptr;
  /// Live programs to run beside the scenario's traffic.
  const ExecSettings* programs = nullptr;
  /// The processes to split the switches over. Rank 0 calls `simulate`, and the others `assist`.
  Ranks* ranks = nullptr;
};

/// Builds the fabric, runs it to the end with every checker on, and judges it. Throws InputError if
/// a trace cannot be replayed or the settings contradict each other or the hardware.
Result simulate(const Scenario& scenario, const RunOptions& options = {});

/// Runs this rank's switches for rank 0, which must have the same scenario and options. It writes
/// no file.
void assist(const Scenario& scenario, const RunOptions& options);

}  // namespace weir
