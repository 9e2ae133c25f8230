#include "weir/verilated/hardware.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "weir/verilated/module_cache.hpp"
#include "weir/verilated/own_rtl.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/limits.hpp"

namespace weir {
namespace {

constexpr unsigned least_standard_ports = 8;
constexpr std::size_t most_route_sets = 32768;
// Half of a set's four ways, since addresses do not fall evenly.
constexpr std::size_t routes_per_set = 2;

void check_request(const HardwareRequest& request) {
  if (request.ports > most_ports || (request.exact_ports && request.ports < 2)) {
    throw InputError(fmt::format("this needs a switch of {} ports, and one has 2 to {}",
                                 request.ports, most_ports));
  }
  if (!std::has_single_bit(request.width_bits) || request.width_bits < 256 ||
      request.width_bits > 2048) {
    throw InputError(fmt::format("switch.hardware.width is {}; expected 256, 512, 1024 or 2048",
                                 request.width_bits));
  }
  // Its cells are counted in 19 bits.
  const unsigned most_sharing_ports = request.width_bits / 16;
  if (request.queueing == Queueing::shared && request.ports > most_sharing_ports) {
    throw InputError(
        fmt::format("this needs a switch of {} ports, and a shared buffer of {} bits serves {}; "
                    "raise switch.hardware.width",
                    request.ports, request.width_bits, most_sharing_ports));
  }
  if (request.routes > most_route_sets * routes_per_set) {
    throw InputError(fmt::format("this needs routes to {} addresses, and a switch holds {}",
                                 request.routes, most_route_sets * routes_per_set));
  }
}

/// By a file's name in weir.f. The tops are only wires, which sliced_model.hpp stands for.
bool is_simulated(std::string_view file, const ModuleParameters& module) {
  const bool shared = module.queueing == Queueing::shared;
  if (file.starts_with("fpga/") || file == "weir_switch.sv") return false;
  if (file.starts_with("shared/") || file.ends_with("multiport_ram.sv")) return shared;
  if (file.ends_with("iteration.sv")) return module.iterations > 1;
  if (file.ends_with("header_window.sv")) return module.width_bits < 512;
  for (const char* name : {"allocator", "crossbar_output", "free_list", "input_buffer", "voq"}) {
    if (file.ends_with(fmt::format("/weir_{}.sv", name))) return !shared;
  }
  return true;
}

std::vector<Preset>& all_presets() {
  static std::vector<Preset> all = presets();
  return all;
}

}  // namespace

void add_preset(const Preset& preset) { all_presets().push_back(preset); }

ModuleParameters module_for(const HardwareRequest& request) {
  check_request(request);
  const auto sets = static_cast<unsigned>(divide_up(request.routes, routes_per_set));
  return {.ports = request.exact_ports
                       ? request.ports
                       : std::max(std::bit_ceil(request.ports), least_standard_ports),
          .width_bits = request.width_bits,
          .route_sets = std::max(std::bit_ceil(sets), preset_route_sets()),
          .queueing = request.queueing,
          .iterations = request.queueing == Queueing::shared ? 1 : request.iterations};
}

std::optional<Preset> preset_for(const HardwareRequest& request) {
  const ModuleParameters module = module_for(request);
  if (!request.own_rtl.empty() || module.route_sets != preset_route_sets()) return std::nullopt;
  std::optional<Preset> best;
  for (const Preset& preset : all_presets()) {
    const bool fits =
        request.exact_ports ? preset.ports == request.ports : preset.ports >= request.ports;
    if (fits && preset.width_bits == module.width_bits && preset.queueing == module.queueing &&
        preset.iterations == module.iterations && (!best || preset.ports < best->ports)) {
      best = preset;
    }
  }
  return best;
}

ModelFactory find_hardware(const HardwareRequest& request,
                           const std::function<void(const std::string&)>& tell) {
  if (const std::optional<Preset> preset = preset_for(request)) return preset->make;
  ModuleSources sources = module_sources();
  const ModuleParameters module = module_for(request);
  if (!request.own_rtl.empty()) {
    for (const std::string& file : replace_modules(sources, request.own_rtl)) {
      if (is_simulated(file, module)) continue;
      throw InputError(fmt::format("switch.hardware.rtl replaces {}, which this run would not use",
                                   std::filesystem::path{file}.stem().string()));
    }
  }
  return load_module(module, sources, module_cache_folder(), tell);
}

}  // namespace weir
