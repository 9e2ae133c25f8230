#include "weir/results/summary_row.hpp"

#include <fmt/core.h>

namespace weir {

std::string summary_row(std::string_view label, std::string_view text) {
  constexpr std::size_t label_width = 16;
  std::string lines = fmt::format("{:<{}}", label, label_width);
  for (const char c : text) {
    lines += c;
    if (c == '\n') lines.append(label_width, ' ');
  }
  return lines + '\n';
}

}  // namespace weir
