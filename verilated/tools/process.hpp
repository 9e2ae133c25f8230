// Runs other programs: Yosys, the build and the tests.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace weir {

/// What `./dev tool` exits with when it cannot get the tools, and a test when it is skipped.
inline constexpr int skipped_status = 77;

struct Command {
  /// The first is looked up on PATH. No shell reads them.
  std::vector<std::string> words;
  /// NAME=VALUE, on top of our own environment.
  std::vector<std::string> environment;
  std::filesystem::path folder = ".";
  /// With one, the command and its children are ended when it comes, or when we are.
  std::optional<std::chrono::duration<double>> time_limit;
};

/// Runs `command` to its end with both outputs in `log`, and gives its exit status, or 128 plus the
/// signal that ended it. Throws InputError if it cannot be started. Threads may call it at once.
int run_process(const Command& command, const std::filesystem::path& log);
/// The same, with both outputs on our standard error.
int run_process(const Command& command);

/// `words` as a line that a shell reads back as just those words.
std::string shell_line(const std::vector<std::string>& words);

}  // namespace weir
