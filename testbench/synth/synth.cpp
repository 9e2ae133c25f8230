#include "weir/synth/synth.hpp"

#include <fmt/core.h>

#include <bit>
#include <future>
#include <nlohmann/json.hpp>

#include "weir/synth/design.hpp"
#include "weir/synth/figures.hpp"
#include "weir/synth/yosys.hpp"
#include "weir/tools/files.hpp"
#include "weir/tools/folders.hpp"
#include "weir/tools/locations.hpp"
#include "weir/verilated/own_rtl.hpp"
#include "weir/wire/input_error.hpp"

namespace weir {
namespace {

using Parts = std::vector<Part>;

constexpr double block_ram_bytes = 36 * 1024 / 8.0;

// Clears the last run's figures.
void claim_folder(const SynthSettings& settings, const std::filesystem::path& work) try {
  const std::filesystem::path figures = settings.out / "synth.json";
  if (!exists(work / "elaborate.ys") && (!is_empty(work) || exists(figures))) {
    throw InputError(
        fmt::format("{} has a synth/ or synth.json that weir did not write; give another --out",
                    settings.out.string()));
  }
  std::filesystem::remove(figures);
  // Through a link, so that Yosys's scripts need not quote a path.
  std::filesystem::remove(work / "rtl");
  remove_all(work / "sources");
  if (settings.own_rtl.empty() && !settings.rtl.empty())
    return create_directory_symlink(absolute(settings.rtl), work / "rtl");
  ModuleSources sources = module_sources();
  if (!settings.own_rtl.empty()) replace_modules(sources, settings.own_rtl);
  unpack(sources, work / "sources");
  std::filesystem::create_directory_symlink("sources/rtl", work / "rtl");
} catch (const std::filesystem::filesystem_error& error) {
  cannot_write_results(work, error.code().message());
}

Parts elaborate(const SynthSettings& settings, const std::filesystem::path& work) {
  std::string script = "read_slang --ignore-assertions --keep-hierarchy -F rtl/weir.f";
  for (const auto& [name, value] : settings.parameters) {
    script += fmt::format(" -G {}={}", name, value);
  }
  script += fmt::format(" --top {}\n", settings.top);
  script += "opt_clean\ncheck -assert\ntee -q -o modules.txt ls\nwrite_rtlil design.il\n";
  run_yosys(work, "elaborate", script);
  return find_parts(read_file(work / "modules.txt"));
}

// Yosys reads brackets in a name as a pattern.
std::string pattern_for(std::string instance) {
  std::ranges::replace(instance, '[', '?');
  std::ranges::replace(instance, ']', '?');
  return instance;
}

// Loads the design with every instance of a part but the first as a black box.
std::string first_instances(const Parts& parts) {
  // No primitive has the ports of a shared buffer's RAM.
  std::string script = "read_rtlil design.il\nblackbox weir_multiport_ram$*\n";
  for (const Part& part : parts) {
    for (std::size_t i = 1; i < part.instances.size(); ++i) {
      script += fmt::format("blackbox {}\n", pattern_for(part.instances[i]));
    }
  }
  return script;
}

std::string apart(const Parts& parts) {
  std::string script = first_instances(parts);
  for (const Part& part : parts) {
    script +=
        fmt::format("setattr -mod -set keep_hierarchy 1 {}\n", pattern_for(part.instances[0]));
  }
  return script;
}

// A path ends at a RAM as it does at a flip-flop, and a large RAM would never finish mapping.
std::string depth_steps(const std::string& top) {
  return fmt::format(
      "blackbox weir_ram$*\nsynth -flatten -lut 6 -top {}\ndelete t:* t:$* %d\nltp -noff\n", top);
}

void add(Area& total, const Area& area, unsigned count) {
  total.luts += count * area.luts;
  total.ram_luts += count * area.ram_luts;
  total.flip_flops += count * area.flip_flops;
  total.latches += count * area.latches;
  total.dsps += count * area.dsps;
  total.block_rams += count * area.block_rams;
}

void judge(SynthReport& report) {
  const SynthSettings& settings = report.settings;
  const auto buffer = settings.parameters.find("BufferBytes");
  for (const BlockFigures& block : report.blocks) {
    if (block.area.latches != 0) {
      report.failures.push_back(
          fmt::format("{} has {} bits of latch", block.module, block.area.latches));
    }
    if (block.module == "weir_input_buffer" && buffer != settings.parameters.end() &&
        block.area.block_rams * block_ram_bytes < static_cast<double>(buffer->second)) {
      report.failures.push_back(
          fmt::format("packet memory is not block RAM: {} blocks cannot hold {} bytes",
                      block.area.block_rams, buffer->second));
    }
  }
  if (settings.max_depth && report.depth > *settings.max_depth) {
    report.failures.push_back(
        fmt::format("the logic is {} levels deep, above {}", report.depth, *settings.max_depth));
  }
}

}  // namespace

SynthSettings settings_for(const std::string& top, unsigned ports, const Variant& variant,
                           std::optional<Bytes> buffer) {
  SynthSettings settings{.top = top, .parameters = {{"Width", variant.width_bits}}};
  if (const auto sources = find_source_folder()) settings.rtl = *sources / "rtl";
  if (top == "weir_port") return settings;
  if (top != "weir_switch" && top != "weir_axi_switch") {
    throw InputError(
        fmt::format("--top is \"{}\"; use weir_switch, weir_axi_switch or weir_port", top));
  }
  settings.parameters["Ports"] = ports;
  if (variant.queueing != Queueing::voq) settings.parameters["Queueing"] = index(variant.queueing);
  if (variant.iterations != 1) settings.parameters["Iterations"] = variant.iterations;
  settings.parameters["BufferBytes"] = std::bit_ceil(buffer.value_or(Bytes{1 << 20}).count);
  return settings;
}

SynthReport synthesise(const SynthSettings& settings,
                       const std::function<void(const std::string&)>& tell) {
  const std::filesystem::path work = settings.out / "synth";
  const FolderLock lock{work};
  claim_folder(settings, work);
  const Parts parts = elaborate(settings, work);
  if (tell)
    tell(fmt::format("synthesising, which takes minutes; the logs are in {}", work.string()));

  const auto start = [&](const char* name, const std::string& script) {
    return std::async(std::launch::async, run_yosys, work, name, script);
  };
  auto mapped =
      start("area", apart(parts) + fmt::format("synth_xilinx -family xcup -flatten -noiopad "
                                               "-noclkbuf -top {}\n"
                                               "tee -q -o area.json stat -json\n",
                                               settings.top));
  auto each = start("block-depth", apart(parts) + depth_steps(settings.top));
  auto whole = start("depth", first_instances(parts) + depth_steps(settings.top));

  mapped.get();
  const auto statistics = nlohmann::json::parse(read_file(work / "area.json"));
  auto depths = longest_paths(each.get());
  const LongestPath longest = longest_paths(whole.get()).at(settings.top);

  SynthReport report{.settings = settings,
                     .yosys_version = statistics.at("creator"),
                     .depth = longest.length,
                     .path_from = longest.from,
                     .path_to = longest.to};
  for (const Part& part : parts) {
    const std::string& first = part.instances.front();
    const BlockFigures& block = report.blocks.emplace_back(BlockFigures{
        .name = part.name.empty() ? "top" : part.name,
        .module = part.module,
        .count = static_cast<unsigned>(part.instances.size()),
        .area = area_of(
            statistics.at("modules").at('\\' + first).at("num_cells_by_type").get<CellCounts>()),
        .depth = depths[first].length});
    add(report.total, block.area, block.count);
  }
  judge(report);
  replace_file(settings.out / "synth.json", synth_json(report));
  return report;
}

}  // namespace weir
