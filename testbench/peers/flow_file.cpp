#include "weir/peers/flow_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "weir/peers/flow_readers.hpp"
#include "weir/wire/quantity.hpp"

namespace weir {

double size_in_bytes(const WordLines& lines, std::string_view word) {
  const double bytes = has_unit(word) ? static_cast<double>(lines.quantity(parse_size, word).count)
                                      : lines.real(word, "the size");
  if (bytes > static_cast<double>(max_message_size.count)) {
    lines.refuse(fmt::format("the size is {}, and a message can be at most {} bytes", word,
                             max_message_size.count));
  }
  return bytes;
}

Bytes flow_size(const WordLines& lines, std::string_view word) {
  const auto bytes = static_cast<std::uint64_t>(size_in_bytes(lines, word));
  // That is where 10.000 is found ambiguous.
  if (word.find('.') != std::string_view::npos) return lines.quantity(parse_size, word);
  return {has_unit(word) ? bytes : lines.whole(word, "the size")};
}

Time flow_start(const WordLines& lines, std::string_view word, Time unit) {
  const double picoseconds =
      has_unit(word) ? static_cast<double>(lines.quantity(parse_time, word).count())
                     : lines.real(word, "the start") * static_cast<double>(unit.count());
  if (picoseconds > static_cast<double>(Time{std::chrono::days{1}}.count())) {
    lines.refuse(fmt::format("the start is {}, which is more than a day", word));
  }
  return Time{std::llround(picoseconds)};
}

FlowFile read_flow_file(const FlowFileSettings& settings) {
  WordLines lines{settings.file};
  if (!lines.next()) lines.refuse_at(0, "it is empty");
  FlowFile file;
  if (lines.size() == 1 && is_number(lines[0])) {
    file = read_hpcc_flows(lines);
  } else if (lines.says(0, "Nodes") || lines.says(0, "Connections") || lines.says(0, "Triggers")) {
    file = read_connection_matrix(lines, settings.start_unit);
  } else {
    lines.refuse(
        "it is not a list of flows: HPCC's and ConWeave's start with the count of flows, and "
        "htsim's with a line like Nodes 16");
  }
  if (file.list.flows.empty()) lines.refuse_at(0, "it declares no flow");
  for (ListedFlow& flow : file.list.flows) {
    flow.start += settings.start;
    flow.priority = settings.priority.value_or(flow.priority);
  }
  return file;
}

void place_flows(FlowFile& file, const std::string& name, std::size_t hosts,
                 const std::vector<std::uint32_t>& file_numbers) {
  const bool mapped = file.hpcc_nodes && !file_numbers.empty();
  for (ListedFlow& flow : file.list.flows) {
    for (HostId* end : {&flow.source, &flow.destination}) {
      const std::size_t node = index(*end);
      if (mapped) {
        const auto found = std::ranges::lower_bound(file_numbers, node);
        if (found == file_numbers.end() || *found != node) {
          throw InputError(fmt::format("{}:{}: node {} is not a host in the topology's file", name,
                                       flow.line, node));
        }
        *end = static_cast<HostId>(found - file_numbers.begin());
      } else if (node >= hosts) {
        throw InputError(fmt::format("{}:{}: there is no host {}: the fabric's are 0 to {}", name,
                                     flow.line, node, hosts - 1));
      }
    }
  }
}

}  // namespace weir
