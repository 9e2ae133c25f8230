// A count, and then `src dst priority dport bytes start_seconds` for each flow. ConWeave's rows
// have no `dport`.
#include <fmt/core.h>

#include <algorithm>

#include "weir/peers/flow_readers.hpp"
#include "weir/wire/quantity.hpp"

namespace weir {

FlowFile read_hpcc_flows(WordLines& lines) {
  constexpr std::size_t with_port = 6, without_port = 5;
  const std::uint64_t declared = lines.whole(lines[0], "the count of flows", most_workload_qps);
  FlowFile file{.hpcc_nodes = true};
  std::vector<ListedFlow>& flows = file.list.flows;
  for (std::size_t columns = 0; flows.size() < declared;) {
    if (const bool more = lines.next(); !more || !is_number(lines[0])) {
      lines.refuse(fmt::format(
          "it declares {} and holds {}{}", counted(declared, "flow"), flows.size(),
          more ? "; a row is numbers with spaces between them, like 0 1 3 100 4096 2.0" : ""));
    }
    if (flows.empty()) columns = lines.size() == without_port ? without_port : with_port;
    if (lines.size() != columns) {
      lines.refuse(fmt::format("expected src dst priority {}bytes start_seconds, but found {}",
                               columns == with_port ? "dport " : "",
                               counted(lines.size(), "word")));
    }
    const auto node = [&](std::string_view word, std::string_view what) {
      const auto id = static_cast<std::uint32_t>(lines.whole(word, what, UINT32_MAX - 1));
      file.nodes = std::max(file.nodes, id + 1);
      return HostId{id};
    };
    flows.push_back(
        {.source = node(lines[0], "the source"),
         .destination = node(lines[1], "the destination"),
         .size = flow_size(lines, lines[columns - 2]),
         .priority = static_cast<Priority>(lines.whole(lines[2], "the priority", data_lanes - 1)),
         .port = static_cast<std::uint16_t>(
             columns == with_port ? lines.whole(lines[3], "the port", UINT16_MAX) : usual_port),
         .start = flow_start(lines, lines[columns - 1], std::chrono::seconds{1}),
         .line = lines.number()});
  }
  file.warnings = skip_uncounted_rows(lines, counted(declared, "flow"));
  return file;
}

}  // namespace weir
