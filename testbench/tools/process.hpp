// Runs other programs: Yosys, the build and the tests.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace weir {

/// The checkout that this program was built from. Throws InputError if it is gone.
std::filesystem::path source_folder();

/// What `./dev tool` exits with when it cannot get the tools, and a test when it is skipped.
inline constexpr int skipped_status = 77;

struct Command {
  /// The first is looked up on PATH. No shell reads them.
  std::vector<std::string> words;
  /// NAME=VALUE, on top of our own environment.
  std::vector<std::string> environment;
  std::filesystem::path folder = ".";
};

/// Runs `command` to its end with both outputs in `log`, and gives its exit status, or 128 plus the
/// signal that ended it. Throws InputError if it cannot be started. Threads may call it at once.
int run_process(const Command& command, const std::filesystem::path& log);

}  // namespace weir
