// Keeps a program's threads and child processes in lock step.
#include <fcntl.h>
#include <spawn.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <string>

#include "weir/runtime/turns.hpp"

namespace weir::runtime {
namespace {

struct Member : Thread {
  void* (*routine)(void*) = nullptr;
  void* argument = nullptr;
};

struct Family {
  std::list<Member> threads;
  /// What a new image needs in its environment, as NAME=VALUE.
  std::vector<std::string> variables;
  pthread_key_t ending{};
  int forked_channel = -1;
};
/// Null outside `weir exec`, and never destroyed.
Family* family = nullptr;

bool is_channel(int fd) {
  return active() && std::any_of(family->threads.begin(), family->threads.end(),
                                 [=](const Thread& thread) { return thread.channel == fd; });
}

int highest_channel() {
  return std::ranges::max_element(family->threads, {}, &Thread::channel)->channel;
}

void enter(Member& thread) {
  begin_thread(thread);
  thread.id = pthread_self();
  pthread_setspecific(family->ending, &thread);
}

void before_fork() {
  if (active()) family->forked_channel = announce(false);
}

void after_fork_in_parent() {
  if (active()) syscall(SYS_close, family->forked_channel);
}

void after_fork_in_child() {
  if (!active()) return;
  for (const Thread& thread : family->threads) syscall(SYS_close, thread.channel);
  family->threads.remove_if([](const Thread& thread) { return &thread != self; });
  forget_parent();
  self->channel = family->forked_channel;
  enter(family->threads.front());
}

__attribute__((constructor)) void join_simulation() {
  if (std::getenv(channel::variable) == nullptr) return;
  const int fd = fcntl(channel::handover_fd, F_DUPFD_CLOEXEC, first_channel_fd);
  if (fd < 0) return;
  syscall(SYS_close, channel::handover_fd);
  family = new Family;
  for (const char* name : {channel::variable, "LD_PRELOAD", "LD_LIBRARY_PATH"}) {
    const char* value = std::getenv(name);
    if (value != nullptr) family->variables.push_back(std::string{name} + '=' + value);
  }
  pthread_key_create(&family->ending, [](void*) { end_thread(); });
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
  install_traps();
  family->threads.emplace_back().channel = fd;
  enter(family->threads.back());
}

__attribute__((destructor)) void leave_simulation() {
  if (active()) synchronise();
}

/// While it lasts, a new image finds `fd` as its channel.
class Handover {
 public:
  Handover(int fd, char* const* environment) {
    dup2(fd, channel::handover_fd);
    // The trap outlasts exec, and the loader reads the counter before there is a handler.
    trap_counter(false);
    for (; environment != nullptr && *environment != nullptr; ++environment) {
      environment_.push_back(*environment);
    }
    for (std::string& variable : family->variables) keep(variable);
    environment_.push_back(nullptr);
  }
  ~Handover() {
    const int error = errno;
    syscall(SYS_close, channel::handover_fd);
    trap_counter(true);
    errno = error;
  }
  Handover(const Handover&) = delete;
  Handover& operator=(const Handover&) = delete;

  char* const* environment() const { return environment_.data(); }

 private:
  /// A script may have cleared a list of libraries, or replaced it.
  void keep(std::string& variable) {
    const std::string_view name{variable.data(), variable.find('=') + 1};
    const std::string value = variable.substr(name.size());
    const auto own = std::find_if(environment_.begin(), environment_.end(),
                                  [&](std::string_view other) { return other.starts_with(name); });
    if (own == environment_.end()) {
      environment_.push_back(variable.data());
    } else if (std::strstr(*own, value.c_str()) == nullptr) {
      *own = joined_.emplace_back(*own + (':' + value)).data();
    }
  }

  std::vector<char*> environment_;
  std::list<std::string> joined_;
};

template <typename Exec>
int replace_image(char* const* environment, Exec exec) {
  if (!active()) return exec(environment);
  synchronise();
  return exec(Handover(self->channel, environment).environment());
}

template <typename Spawn>
auto spawn_image(char* const* environment, Spawn spawn) {
  if (!active()) return spawn(environment);
  const int fd = announce(false);
  const Handover handover(fd, environment);
  syscall(SYS_close, fd);
  return spawn(handover.environment());
}

std::vector<char*> listed_words(const char* first, va_list rest) {
  std::vector<char*> words{const_cast<char*>(first)};
  while (words.back() != nullptr) words.push_back(va_arg(rest, char*));
  return words;
}

}  // namespace

// The C library's headers make these noexcept, and only a broken channel throws.
// NOLINTBEGIN(bugprone-exception-escape)

WEIR_INTERPOSE int pthread_create(pthread_t* id, const pthread_attr_t* attributes,
                                  void* (*routine)(void*), void* argument) noexcept {
  if (!active()) return WEIR_REAL(pthread_create)(id, attributes, routine, argument);
  const int fd = announce(true);
  if (fd < 0) return EAGAIN;
  family->threads.remove_if([](const Thread& thread) { return thread.ended; });
  Member& thread = family->threads.emplace_back();
  thread.channel = fd;
  thread.routine = routine;
  thread.argument = argument;
  const auto start = [](void* pointer) {
    Member& member = *static_cast<Member*>(pointer);
    enter(member);
    return member.routine(member.argument);
  };
  const int error = WEIR_REAL(pthread_create)(id, attributes, start, &thread);
  if (error == 0) {
    thread.id = *id;
  } else {
    syscall(SYS_close, fd);
    family->threads.pop_back();
  }
  return error;
}

WEIR_INTERPOSE int pthread_join(pthread_t id, void** result) {
  if (!active() || id == self->id) return WEIR_REAL(pthread_join)(id, result);
  const auto ended = [=] {
    return std::none_of(family->threads.begin(), family->threads.end(),
                        [=](const Thread& thread) { return thread.id == id && !thread.ended; });
  };
  while (block({"joining a thread", {.siblings = true}}, ended) != Outcome::ready) {
  }
  // Its last instructions run out of turn, and that wait must not be taken for a blockage.
  const SignalsHeld held;
  return WEIR_REAL(pthread_join)(id, result);
}

WEIR_INTERPOSE int pthread_cancel(pthread_t id) {
  if (active()) signalled();
  return WEIR_REAL(pthread_cancel)(id);
}

WEIR_INTERPOSE int pthread_kill(pthread_t id, int number) noexcept {
  if (active()) signalled();
  return WEIR_REAL(pthread_kill)(id, number);
}

WEIR_INTERPOSE int kill(pid_t pid, int number) noexcept {
  if (active() && number != 0) signalled();
  return static_cast<int>(syscall(SYS_kill, pid, number));
}

// A child that shared its parent's memory could not wait for its turn.
WEIR_INTERPOSE pid_t vfork() noexcept { return fork(); }

WEIR_INTERPOSE int execve(const char* path, char* const* words, char* const* environment) noexcept {
  return replace_image(environment,
                       [&](auto full) { return WEIR_REAL(execve)(path, words, full); });
}

WEIR_INTERPOSE int execvpe(const char* file, char* const* words,
                           char* const* environment) noexcept {
  return replace_image(environment,
                       [&](auto full) { return WEIR_REAL(execvpe)(file, words, full); });
}

WEIR_INTERPOSE int fexecve(int fd, char* const* words, char* const* environment) noexcept {
  return replace_image(environment, [&](auto full) { return WEIR_REAL(fexecve)(fd, words, full); });
}

WEIR_INTERPOSE int execv(const char* path, char* const* words) noexcept {
  return execve(path, words, environ);
}

WEIR_INTERPOSE int execvp(const char* file, char* const* words) noexcept {
  return execvpe(file, words, environ);
}

WEIR_INTERPOSE int execl(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const std::vector<char*> words = listed_words(first, rest);
  va_end(rest);
  return execv(path, words.data());
}

WEIR_INTERPOSE int execlp(const char* file, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const std::vector<char*> words = listed_words(first, rest);
  va_end(rest);
  return execvp(file, words.data());
}

WEIR_INTERPOSE int execle(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const std::vector<char*> words = listed_words(first, rest);
  char* const* environment = va_arg(rest, char* const*);
  va_end(rest);
  return execve(path, words.data(), environment);
}

WEIR_INTERPOSE int posix_spawn(pid_t* pid, const char* path,
                               const posix_spawn_file_actions_t* actions,
                               const posix_spawnattr_t* attributes, char* const* words,
                               char* const* environment) {
  return spawn_image(environment, [&](auto full) {
    return WEIR_REAL(posix_spawn)(pid, path, actions, attributes, words, full);
  });
}

WEIR_INTERPOSE int posix_spawnp(pid_t* pid, const char* file,
                                const posix_spawn_file_actions_t* actions,
                                const posix_spawnattr_t* attributes, char* const* words,
                                char* const* environment) {
  return spawn_image(environment, [&](auto full) {
    return WEIR_REAL(posix_spawnp)(pid, file, actions, attributes, words, full);
  });
}

WEIR_INTERPOSE int system(const char* command) {
  return spawn_image(environ, [&](auto) { return WEIR_REAL(system)(command); });
}

WEIR_INTERPOSE FILE* popen(const char* command, const char* mode) {
  return spawn_image(environ, [&](auto) { return WEIR_REAL(popen)(command, mode); });
}

// Programs that close every descriptor must leave the channels open.

WEIR_INTERPOSE int close(int fd) { return fd >= 0 && is_channel(fd) ? 0 : WEIR_REAL(close)(fd); }

WEIR_INTERPOSE int close_range(unsigned first, unsigned last, int flags) noexcept {
  for (unsigned fd = first; active() && fd <= std::min<unsigned>(last, highest_channel()); ++fd) {
    if (!is_channel(static_cast<int>(fd))) continue;
    if (fd > first) syscall(SYS_close_range, first, fd - 1, flags);
    first = fd + 1;
  }
  return first > last ? 0 : static_cast<int>(syscall(SYS_close_range, first, last, flags));
}

WEIR_INTERPOSE void closefrom(int first) noexcept {
  close_range(static_cast<unsigned>(first), ~0U, 0);
}

// NOLINTEND(bugprone-exception-escape)

}  // namespace weir::runtime
