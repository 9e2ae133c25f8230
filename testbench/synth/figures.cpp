#include "weir/synth/figures.hpp"

#include <sstream>

#include "weir/wire/input_error.hpp"

namespace weir {

Area area_of(const CellCounts& cells) {
  static const std::map<std::string, unsigned> ram_luts{
      {"SRL16E", 1},    {"SRLC32E", 1},    {"RAM32X1S", 1},  {"RAM64X1S", 1},  {"RAM32X1D", 2},
      {"RAM64X1D", 2},  {"RAM128X1S", 2},  {"RAM128X1D", 4}, {"RAM256X1S", 4}, {"RAM32M", 4},
      {"RAM64M", 4},    {"RAM256X1D", 8},  {"RAM512X1S", 8}, {"RAM32M16", 8},  {"RAM64M8", 8},
      {"RAM64X8SW", 8}, {"RAM32X16DR8", 8}};
  Area area;
  for (const auto& [type, count] : cells) {
    if (type.starts_with("LUT") || type == "INV") area.luts += count;
    if (ram_luts.contains(type)) area.ram_luts += count * ram_luts.at(type);
    if (type.starts_with("FD")) area.flip_flops += count;
    if (type.starts_with("LD")) area.latches += count;
    if (type.starts_with("DSP")) area.dsps += count;
    if (type.starts_with("RAMB")) area.block_rams += count * (type == "RAMB18E2" ? 0.5 : 1.0);
  }
  return area;
}

std::map<std::string, LongestPath> longest_paths(const std::string& log) {
  constexpr std::string_view title = "Longest topological path in ";
  const std::size_t pass = log.rfind("Executing LTP pass");
  if (pass == std::string::npos) throw InputError("Yosys's log has no longest paths");
  std::map<std::string, LongestPath> paths;
  LongestPath* path = nullptr;
  std::istringstream lines{log.substr(pass)};
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(title)) {
      path = &paths[line.substr(title.size(), line.find(" (", title.size()) - title.size())];
      std::istringstream length{line.substr(line.rfind('=') + 1)};
      if (!(length >> path->length)) throw InputError("Yosys gives no length in: " + line);
    } else if (path != nullptr && line.starts_with(' ')) {
      std::string step;
      std::istringstream{line} >> step >> path->to;
      std::erase(path->to, '\\');
      if (path->from.empty()) path->from = path->to;
    }
  }
  return paths;
}

}  // namespace weir
