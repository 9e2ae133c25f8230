// A thread's turns, and the process's clock: what the parts of the runtime share.
#pragma once

#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>

#include <concepts>
#include <csignal>
#include <ctime>
#include <functional>

#include "weir/channel/protocol.hpp"
#include "weir/runtime/runtime.hpp"

/// Starts a function that takes the place of the C library's.
#define WEIR_INTERPOSE extern "C" __attribute__((visibility("default")))
/// The C library's own.
#define WEIR_REAL(name)                                                                     \
  ([] {                                                                                     \
    static auto* const real = reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name)); \
    return real;                                                                            \
  }())

namespace weir::runtime {

using namespace std::chrono_literals;

template <typename T>
T* as_pointer(std::integral auto address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr): registers and DMA
}

/// A thread's run of polls and clock reads since it last got anything done.
struct Streak {
  Time since{}, polling_since = never;
  /// When a notice or a message last reached the process while the thread polled.
  Time news = never;
  std::uint64_t reads_since_poll = 0, counter_reads = 0;
  bool watches_clock = false;
};

/// Channels keep clear of the low descriptors, which programs choose for themselves.
inline constexpr int first_channel_fd = 768;

struct Thread {
  int channel = -1;
  pthread_t id{};
  bool ended = false;
  /// Goes up with every entry to the runtime.
  std::uint64_t activity = 0;
  Streak streak;
  /// How long its last fruitful polling took.
  Time usual_wait{};
  /// For how many more streaks it is expected to leave its loop unprompted.
  unsigned restless = 0;
  /// When the futex wait that it is in times out.
  Time futex_deadline = never;
  Message buffer;
};

/// Null on a thread that is not in lock step.
extern constinit thread_local Thread* self __attribute__((tls_model("initial-exec")));

const channel::Welcome& welcome();

/// Takes over `channel`, and waits for the thread's first turn.
void begin_thread(Thread& thread);
void end_thread();
/// Announces a thread or process that is about to be made, and gives its channel.
int announce(bool same_process);
/// In the child of a fork: drops what belongs to the parent.
void forget_parent();
/// Has the simulator wake every thread, since one may have been sent a signal.
void signalled();

enum class Timepiece : std::uint8_t { system, counter };
Time read_clock(Timepiece timepiece);
/// A system call that polls has found nothing.
void polled_in_vain();
/// Sends SIGALRM at `time` and then every `period`, unless that is zero.
struct Timer {
  Time time = never, period{};
};
Timer& alarm_timer();

/// What the handler of a signal that arrived asks of an interrupted system call.
enum class Interruption : std::uint8_t { none, restart, fail };

struct Blockage {
  const char* doing = "";
  channel::Wakers wakers;
  std::span<const pollfd> descriptors;
  Time deadline = never;
  /// Whether SA_RESTART applies.
  bool restartable = false;
  bool for_child = false;
};
enum class Outcome : std::uint8_t { ready, timed_out, interrupted };

/// Gives up the turn until `ready`.
Outcome block(const Blockage& blockage, const std::function<bool()>& ready);
Outcome sleep_until(Time time);
/// Gives up the turn until memory may have changed. `again` if nothing has run since the last time.
void spin(bool again);

// From traps.cpp.

void install_traps();
/// Starts and stops the calling thread's watch for loops and system calls that keep the turn.
void start_ticks();
void stop_ticks();
inline int tick_signal() { return SIGRTMAX; }
void trap_counter(bool on);
/// Takes out the signals that the runtime needs.
sigset_t without_traps(sigset_t signals);
/// Copies up to the first page that is not mapped as it must be.
void copy_guarded(void* to, const void* from, std::size_t size);

/// Holds back all signals but faults.
class SignalsHeld {
 public:
  SignalsHeld();
  /// A cancellation that was held back unwinds from here.
  ~SignalsHeld() noexcept(false);
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  /// What those that have come meanwhile will do.
  Interruption pending() const;

 private:
  sigset_t before_{};
};

}  // namespace weir::runtime
