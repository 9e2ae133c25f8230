#pragma once

#include <string>
#include <string_view>

namespace weir {

/// A labelled line of a summary. Further lines of `text` stay in its column.
std::string summary_row(std::string_view label, std::string_view text);

}  // namespace weir
