#pragma once

#include <string>
#include <vector>

namespace weir {

/// One instance, or all that a generate loop makes of it. They are alike, so the first is
/// synthesised and stands for the rest.
struct Part {
  /// Its instance path from the top, without generate blocks. The top's is empty.
  std::string name, module;
  /// read_slang makes a Yosys module of every instance.
  std::vector<std::string> instances;
  /// Its children are parts too. Those of any other part are flattened into it.
  bool container = false;
};

/// The top and the parts in it, parents first, from what Yosys's `ls` prints after read_slang.
std::vector<Part> find_parts(const std::string& listing);

}  // namespace weir
