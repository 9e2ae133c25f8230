#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weir {

/// The one of `known`, which is not empty, that someone who typed `key` most likely meant: by
/// spelling, or by its last part if it is only in the wrong table.
std::string nearest_key(std::string_view key, const std::vector<std::string>& known);

}  // namespace weir
