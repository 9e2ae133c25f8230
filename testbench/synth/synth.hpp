// Area and logic depth of the RTL, from Yosys.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "weir/verilated/module_build.hpp"
#include "weir/wire/units.hpp"

namespace weir {

struct SynthSettings {
  /// Holds weir.f. If empty, the RTL is that which the program was built from.
  std::filesystem::path rtl;
  /// Modules that replace those of the RTL that the program was built from, which then stands for
  /// `rtl`.
  SourceFiles own_rtl;
  std::string top = "weir_switch";
  std::map<std::string, std::uint64_t> parameters;
  /// A deeper design fails.
  std::optional<unsigned> max_depth;
  /// Gets synth.json, and Yosys's scripts and logs in synth/.
  std::filesystem::path out = "weir-out";
};

/// The settings for one of our tops, with the least buffer that holds `buffer`. Throws InputError.
SynthSettings settings_for(const std::string& top, unsigned ports, const Variant& variant,
                           std::optional<Bytes> buffer);

/// UltraScale+ primitives.
struct Area {
  std::uint64_t luts = 0;
  /// LUTs that serve as distributed RAM or shift registers, beside `luts`.
  std::uint64_t ram_luts = 0;
  std::uint64_t flip_flops = 0, latches = 0, dsps = 0;
  /// In 36-kbit blocks.
  double block_rams = 0;
};

struct BlockFigures {
  /// Its instance path, such as "slice.buffer".
  std::string name, module;
  unsigned count = 1;
  /// Of one instance.
  Area area;
  /// Six-input LUTs on the longest path, with the block mapped by itself.
  unsigned depth = 0;
};

struct SynthReport {
  SynthSettings settings;
  std::string yosys_version;
  std::vector<BlockFigures> blocks;
  Area total;
  /// The longest path through any blocks, and the signals at its ends.
  unsigned depth = 0;
  std::string path_from, path_to;
  /// Latches, packet memory that is not block RAM, and too much depth.
  std::vector<std::string> failures;
};

/// Takes minutes, and says so to `tell`. Throws InputError if Yosys cannot be had or refuses the
/// design.
SynthReport synthesise(const SynthSettings& settings,
                       const std::function<void(const std::string&)>& tell = {});

std::string synth_summary(const SynthReport& report);
std::string synth_json(const SynthReport& report);

}  // namespace weir
