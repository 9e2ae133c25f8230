#pragma once

#include <vector>

#include "weir/scenario/keys.hpp"
#include "weir/wire/limits.hpp"

namespace weir {

std::vector<Key> fabric_keys(FabricSection& fabric);

}  // namespace weir
