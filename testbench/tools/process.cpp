#include "weir/tools/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <system_error>

#include "weir/wire/input_error.hpp"

namespace weir {

std::filesystem::path source_folder() {
  std::filesystem::path folder = WEIR_SOURCE_DIR;
  if (!exists(folder / "dev")) {
    throw InputError("this command needs weir's sources, which were in " + folder.string());
  }
  return folder;
}

int run_process(const Command& command, const std::filesystem::path& log) {
  if (!std::ofstream(log)) throw InputError("cannot write " + log.string());

  std::vector<std::string> words = command.words;
  if (!command.environment.empty()) {
    words.insert(words.begin(), command.environment.begin(), command.environment.end());
    words.insert(words.begin(), "env");
  }
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_APPEND, 0);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addchdir_np(&actions, command.folder.c_str());
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw InputError("cannot run " + command.words.front() + ": " +
                     std::generic_category().message(error));
  }

  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace weir
