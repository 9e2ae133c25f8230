// An ordinary program, which does the one thing that its argument names. Times that
// it prints are whole milliseconds since it began.
#include <infiniband/verbs.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <x86intrin.h>

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using std::this_thread::sleep_for;

const Clock::time_point began = Clock::now();

void say(const char* what, long value = 0) {
  std::printf("%s %ld at %ld\n", what, value, static_cast<long>((Clock::now() - began) / 1ms));
  std::fflush(stdout);
}

std::array<int, 2> new_pipe() {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) std::abort();
  return ends;
}

void clocks() {
  const auto first = __rdtsc();
  sleep(100);
  unsigned core = 0;
  say("gigacounts", static_cast<long>((__rdtscp(&core) - first) / 1'000'000'000));
  for (const auto end = Clock::now() + 5ms; Clock::now() < end;) {
  }
  say("watched");
  struct sigaction action {};
  action.sa_handler = [](int) {};
  sigaction(SIGALRM, &action, nullptr);
  alarm(2);
  say("unslept", sleep(10));
  alarm(1);
  char byte = 0;
  say("interrupted", read(new_pipe()[0], &byte, 1) == -1 && errno == EINTR);
}

void threads() {
  std::mutex mutex;
  std::condition_variable changed;
  bool ready = false;
  std::atomic<bool> flag = false;
  sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  std::thread other([&] {
    sleep_for(10ms);
    sem_post(&semaphore);
    {
      const std::lock_guard hold(mutex);
      sleep_for(10ms);
    }
    sleep_for(10ms);
    {
      const std::lock_guard hold(mutex);
      ready = true;
    }
    changed.notify_all();
    sleep_for(10ms);
    flag = true;
    sleep_for(10ms);
  });
  sem_wait(&semaphore);
  say("semaphore");
  std::unique_lock hold(mutex);
  say("mutex");
  say("timed out", changed.wait_for(hold, 5ms) == std::cv_status::timeout);
  changed.wait(hold, [&] { return ready; });
  say("condition");
  while (!flag) {
  }
  say("flag");
  other.join();
  say("joined");
  std::timed_mutex held;
  held.lock();
  auto attempt = std::async(std::launch::async, [&] { return held.try_lock_for(10ms); });
  say("future timed out", attempt.wait_for(4ms) == std::future_status::timeout);
  say("locked", attempt.get());
}

void cancellation() {
  pthread_t reader{};
  const auto read_for_ever = [](void*) -> void* {
    char byte = 0;
    std::exit(static_cast<int>(read(new_pipe()[0], &byte, 1)));
  };
  pthread_create(&reader, nullptr, read_for_ever, nullptr);
  sleep_for(3ms);
  void* result = nullptr;
  pthread_cancel(reader);
  pthread_join(reader, &result);
  say("cancelled", result == PTHREAD_CANCELED);
}

void descriptors() {
  constexpr std::size_t more_than_fits = 1 << 20;
  const auto [from, to] = new_pipe();
  if (fork() == 0) {
    for (int round = 0; round < 3; ++round) {
      sleep_for(10ms);
      if (write(to, "x", 1) != 1) _exit(1);
    }
    const std::vector<char> bulk(more_than_fits);
    _exit(write(to, bulk.data(), bulk.size()) == more_than_fits ? 7 : 1);
  }
  close(to);
  char byte = 0;
  pollfd watched{from, POLLIN};
  say("poll", poll(&watched, 1, 4));
  poll(&watched, 1, -1);
  say("poll", read(from, &byte, 1));
  fd_set set;
  FD_ZERO(&set);
  FD_SET(from, &set);
  select(from + 1, &set, nullptr, nullptr, nullptr);
  say("select", read(from, &byte, 1));
  const int epoll = epoll_create1(0);
  epoll_event event{EPOLLIN};
  epoll_ctl(epoll, EPOLL_CTL_ADD, from, &event);
  epoll_wait(epoll, &event, 1, 1000);
  say("epoll", read(from, &byte, 1));
  std::vector<char> bulk(2 * more_than_fits);
  say("fread", static_cast<long>(std::fread(bulk.data(), 1, bulk.size(), fdopen(from, "r"))));
  int status = 0;
  wait(&status);
  say("child", WEXITSTATUS(status));
}

void children() {
  say("system", WEXITSTATUS(std::system("sleep 1; exit 3")));
  FILE* output = popen("sleep 1; echo x", "r");
  say("popen", std::fgetc(output) == 'x');
  pclose(output);
  closefrom(3);
  std::array<std::string, 2> words{"sleep", "1"};
  const std::array<char*, 3> argv{words[0].data(), words[1].data()};
  pid_t child = 0;
  posix_spawnp(&child, argv[0], nullptr, nullptr, argv.data(), nullptr);
  say("spawned", waitpid(child, nullptr, 0) == child);
}

void crowd() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  std::atomic<long> woken = 0;
  std::vector<std::thread> sleepers(300);
  for (std::thread& sleeper : sleepers) {
    sleeper = std::thread([&] {
      sleep_for(2s);
      ++woken;
    });
  }
  say("system", WEXITSTATUS(std::system("sleep 1; exit 3")));
  closefrom(3);
  for (std::thread& sleeper : sleepers) sleeper.join();
  say("woken", woken);
}

void crash() { *static_cast<volatile int*>(std::malloc(~std::size_t{} / 4)) = 1; }

void own_handler() {
  std::signal(SIGSEGV, [](int) {
    say("caught");
    _exit(0);
  });
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  say("counter", __rdtsc() != 0);
  crash();
}

int tcp_socket(int (*attach)(int, const sockaddr*, socklen_t), in_addr_t host) {
  const int fd = socket(AF_INET, SOCK_STREAM, 0);
  const sockaddr_in address{AF_INET, htons(18515), {htonl(host)}};
  if (attach(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) std::exit(1);
  return fd;
}

/// It keeps its port, and its turn, until there is a file named "go".
void server() {
  const int fd = tcp_socket(bind, INADDR_ANY);
  listen(fd, 1);
  sockaddr_in own{};
  socklen_t size = sizeof own;
  getsockname(fd, reinterpret_cast<sockaddr*>(&own), &size);
  say("listening in network", ntohl(own.sin_addr.s_addr) >> 24);
  while (access("go", F_OK) != 0) {
  }
  char byte = 0;
  say("served", read(accept(fd, nullptr, nullptr), &byte, 1));
}

void client() {
  if (write(tcp_socket(connect, INADDR_LOOPBACK), "x", 1) != 1) std::exit(1);
}

void spin() {
  static volatile bool flag = false;
  while (!flag) {
  }
}

void count() {
  say("counting");
  for (unsigned long turns = 0;; ++turns) asm volatile("" : "+r"(turns));
}

void poll_for_ever() {
  for (pollfd watched{new_pipe()[0], POLLIN}; poll(&watched, 1, 0) == 0;) usleep(1);
}

bool poll_empty_queue() {
  static ibv_cq* const queue =
      ibv_create_cq(ibv_open_device(*ibv_get_device_list(nullptr)), 1, nullptr, nullptr, 0);
  ibv_wc completion{};
  return ibv_poll_cq(queue, 1, &completion) == 0;
}

void give_up_polling() {
  long polls = 0;
  while (polls < 1'000'000 && poll_empty_queue()) ++polls;
  say("counted", polls);
  for (const auto end = Clock::now() + 1s; Clock::now() < end && poll_empty_queue();) {
  }
  say("timed out");
}

void await_completion() {
  while (poll_empty_queue()) {
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> acts{{"clocks", clocks},
                                               {"threads", threads},
                                               {"cancellation", cancellation},
                                               {"descriptors", descriptors},
                                               {"children", children},
                                               {"crowd", crowd},
                                               {"crash", crash},
                                               {"own-handler", own_handler},
                                               {"server", server},
                                               {"client", client},
                                               {"spin", spin},
                                               {"give-up", give_up_polling},
                                               {"await-completion", await_completion},
                                               {"count", count},
                                               {"poll", poll_for_ever}};
  acts.at(argc > 1 ? argv[1] : "")();
}
