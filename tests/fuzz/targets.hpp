// A target gives one parser any bytes, and checks what comes out.
#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "weir/wire/input_error.hpp"

namespace weir::fuzz {

struct Target {
  /// That of its folder in seeds/.
  std::string_view name;
  /// An InputError is a proper refusal. Any other exception is a finding.
  void (*read)(std::string_view input);
};

std::vector<Target> binary_targets();
std::vector<Target> text_targets();
std::vector<Target> result_targets();
std::vector<Target> all_targets();

/// A file in memory, which holds `contents` until the next call.
std::filesystem::path file_of(std::string_view contents);

inline void require(bool holds, const char* claim) {
  if (!holds) throw std::logic_error(std::string{"it is not so that "} + claim);
}

/// For reading what weir itself wrote, where a refusal is a finding too.
template <typename Read>
auto read_back(Read read) try {
  return read();
} catch (const InputError& error) {
  throw std::logic_error(std::string{"weir refuses its own output: "} + error.what());
}

}  // namespace weir::fuzz
