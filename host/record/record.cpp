#include "weir/record/record.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <fstream>

#include "weir/record/transcript.hpp"
#include "weir/trace/trace_writer.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/text.hpp"

namespace weir {
namespace {

/// A path to one of our descriptors that the program can open, whatever it has closed. It needs no
/// name in any folder, and has no space, which LD_PRELOAD could not hold.
std::string path_to_ours(int descriptor) {
  return fmt::format("/proc/{}/fd/{}", getpid(), descriptor);
}

/// The log, which takes memory only as it is written. On a disk, a post could wait for a journal.
class SharedLog {
 public:
  SharedLog() : file_(memfd_create("weir-record", MFD_CLOEXEC)) {
    rlimit file_limit{}, memory_limit{};
    getrlimit(RLIMIT_FSIZE, &file_limit);
    getrlimit(RLIMIT_AS, &memory_limit);
    const std::uint64_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    const std::uint64_t chunks =
        std::min({memory / 4, file_limit.rlim_cur, memory_limit.rlim_cur / 8}) /
        sizeof(record::Chunk);
    size_ = chunks * sizeof(record::Chunk);
    void* place = MAP_FAILED;
    if (file_ >= 0 && ftruncate(file_, static_cast<off_t>(size_)) == 0) {
      place = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, file_, 0);
    }
    if (place == MAP_FAILED) {
      throw InputError(fmt::format("cannot get memory to record in: {}", std::strerror(errno)));
    }
    head_ = new (place) record::LogHead{.chunks = chunks};
  }
  ~SharedLog() {
    munmap(head_, size_);
    close(file_);
  }
  SharedLog(const SharedLog&) = delete;
  SharedLog& operator=(const SharedLog&) = delete;

  const record::LogHead& head() const { return *head_; }
  std::string path() const { return path_to_ours(file_); }

 private:
  int file_;
  std::size_t size_ = 0;
  record::LogHead* head_ = nullptr;
};

volatile std::sig_atomic_t recorded_child = 0;

void pass_signal_on(int signal, siginfo_t* info, void* /*context*/) {
  // What a terminal sends has reached the program already.
  if (recorded_child > 0 && info->si_code != SI_KERNEL) kill(recorded_child, signal);
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

/// Our own, with the recorder in front of any libibverbs that is preloaded too.
std::vector<std::string> recording_environment(const std::string& library, const std::string& log) {
  const std::string preload = "LD_PRELOAD=", log_is = std::string{record::log_variable} + '=';
  std::vector<std::string> variables{preload + library, log_is + log};
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string variable = *each;
    if (variable.starts_with(preload)) {
      variables.front() += ':' + variable.substr(preload.size());
    } else if (!variable.starts_with(log_is)) {
      variables.push_back(variable);
    }
  }
  return variables;
}

/// Gives the status of waitpid.
int run_recorded(std::vector<std::string> words, std::vector<std::string> variables) {
  sigset_t passed, mask;
  sigemptyset(&passed);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;
    action.sa_sigaction = pass_signal_on;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    sigaction(signal, &action, nullptr);
    sigaddset(&passed, signal);
  }
  std::signal(SIGCHLD, SIG_DFL);
  // Held back until there is a child to pass them to.
  sigprocmask(SIG_BLOCK, &passed, &mask);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0].c_str(), nullptr, &attributes,
                                 pointers_to(words).data(), pointers_to(variables).data());
  posix_spawnattr_destroy(&attributes);
  recorded_child = error == 0 ? child : 0;
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  if (error != 0)
    throw InputError(fmt::format("cannot run {}: {}", words[0], std::strerror(error)));

  int status = 0;
  while (waitpid(child, &status, 0) != child) {
    if (errno != EINTR) throw std::system_error(errno, std::generic_category());
  }
  recorded_child = 0;
  return status;
}

/// The monotonic clock is one for all processes of a machine until it boots again.
std::string monotonic_clock_name() {
  std::string name;
  std::ifstream{"/proc/sys/kernel/random/boot_id"} >> name;
  return name;
}

}  // namespace

Recorded record_program(const RecordSettings& settings) {
  if (settings.command.empty()) throw InputError("there is no command to record; give it after --");
  check_trace_output(settings.output);
  const InputStream library{std::fopen(settings.library.c_str(), "re"), std::fclose};
  if (!library) {
    throw InputError(fmt::format("cannot read the recorder, {}: {}", settings.library.string(),
                                 std::strerror(errno)));
  }
  const SharedLog log;
  const int status = run_recorded(
      settings.command, recording_environment(path_to_ours(fileno(library.get())), log.path()));
  Recorded recorded{WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status)};
  HeaderLine header{.program = fmt::to_string(fmt::join(settings.command, " ")),
                    .clock = monotonic_clock_name()};
  if (WIFSIGNALED(status)) {
    header.incomplete = fmt::format("its program was ended by signal {} ({})", WTERMSIG(status),
                                    strsignal(WTERMSIG(status)));
  }
  write_verbs_trace(settings.output, [&](TraceSink& sink) {
    recorded.warnings = record::transcribe(log.head(), header, sink);
  });
  if (WIFSIGNALED(status)) {
    recorded.warnings.push_back(
        fmt::format("{} is cut short: {}", settings.output.string(), header.incomplete));
  }
  return recorded;
}

}  // namespace weir
