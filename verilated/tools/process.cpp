#include "weir/tools/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <system_error>

#include "weir/wire/input_error.hpp"

namespace weir {
namespace {

/// Without a `log`, the outputs go to our standard error.
int run(const Command& command, const char* log) {
  std::vector<std::string> words = command.words;
  if (!command.environment.empty()) {
    words.insert(words.begin(), command.environment.begin(), command.environment.end());
    words.insert(words.begin(), "env");
  }
  if (command.time_limit) {
    // timeout makes a process group, which a terminal's interrupt does not reach.
    words.insert(words.begin(), {"setpriv", "--pdeathsig=TERM", "timeout", "--kill-after=5",
                                 std::to_string(command.time_limit->count())});
  }
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (log != nullptr) {
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log, O_WRONLY | O_APPEND, 0);
  }
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  posix_spawn_file_actions_addchdir_np(&actions, command.folder.c_str());
  // A parent that ignored this signal would leave us no status to wait for.
  std::signal(SIGCHLD, SIG_DFL);
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw InputError("cannot run " + command.words.front() + ": " +
                     std::generic_category().message(error));
  }

  int status = 0;
  if (waitpid(child, &status, 0) != child) throw std::system_error(errno, std::generic_category());
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

std::string shell_quoted(const std::string& word) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view{"_-+./:,@%="}.find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return word;
  std::string text = "'";
  for (const char c : word) text += c == '\'' ? std::string{"'\\''"} : std::string{c};
  return text + "'";
}

}  // namespace

int run_process(const Command& command, const std::filesystem::path& log) {
  if (!std::ofstream(log)) throw InputError("cannot write " + log.string());
  return run(command, log.c_str());
}

int run_process(const Command& command) { return run(command, nullptr); }

std::string shell_line(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) line += (line.empty() ? "" : " ") + shell_quoted(word);
  return line;
}

}  // namespace weir
