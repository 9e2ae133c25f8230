#include "weir/cli/stop_signal.hpp"

#include <atomic>
#include <chrono>

namespace weir {
namespace {

volatile std::sig_atomic_t caught_signal = 0;
std::atomic<std::chrono::steady_clock::time_point> caught_at;

void end_by_signal(int number) {
  std::signal(number, SIG_DFL);
  std::raise(number);
}

// `timeout` sends its signal twice in a row, and so does a terminal with a script that passes it
// on.
void on_stop_signal(int number) {
  const auto now = std::chrono::steady_clock::now();
  if (caught_signal == 0) {
    caught_at = now;
    caught_signal = number;
  } else if (now - caught_at.load() > std::chrono::seconds{1}) {
    end_by_signal(number);
  }
}

}  // namespace

const volatile std::sig_atomic_t& stop_signal() { return caught_signal; }

void catch_stop_signals() {
  struct sigaction action {};
  action.sa_handler = on_stop_signal;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before {};
    sigaction(number, nullptr, &before);
    // nohup ignores it.
    if (number != SIGHUP || before.sa_handler != SIG_IGN) sigaction(number, &action, nullptr);
  }
}

void pass_on_stop_signal() {
  if (caught_signal != 0) end_by_signal(caught_signal);
}

}  // namespace weir
