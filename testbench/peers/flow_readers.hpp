#pragma once

#include "weir/peers/flow_file.hpp"
#include "weir/peers/lines.hpp"

namespace weir {

/// Each starts at the current line.
FlowFile read_hpcc_flows(WordLines& lines);
FlowFile read_connection_matrix(WordLines& lines, std::optional<Time> start_unit);

/// Words of the current line. A unit in the word counts before `unit`.
double size_in_bytes(const WordLines& lines, std::string_view word);
Bytes flow_size(const WordLines& lines, std::string_view word);
Time flow_start(const WordLines& lines, std::string_view word, Time unit);

}  // namespace weir
