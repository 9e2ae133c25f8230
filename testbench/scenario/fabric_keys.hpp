#pragma once

#include <vector>

#include "weir/scenario/keys.hpp"

namespace weir {

std::vector<Key> fabric_keys(FabricSection& fabric);

}  // namespace weir
