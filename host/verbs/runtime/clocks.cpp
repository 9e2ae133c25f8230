// The C library's clocks, sleeps, alarms and timeouts, in simulated time.
#include <linux/futex.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/time.h>

#include <algorithm>
#include <cstdarg>
#include <cstdlib>
#include <utility>

#include "weir/runtime/turns.hpp"

namespace weir::runtime {
namespace {

/// The calendar starts on 1 January 2025 in every run. Other clocks start at zero.
constexpr time_t calendar_start = 1'735'689'600;
constexpr std::chrono::seconds longest_wait = 24h * 30;

Time span_of(const timespec& span) {
  if (span.tv_sec > longest_wait.count()) return never;
  if (span.tv_sec < 0) return {};
  return std::chrono::seconds{span.tv_sec} + std::chrono::nanoseconds{span.tv_nsec};
}

Time span_of(const timeval& span) { return span_of(timespec{span.tv_sec, span.tv_usec * 1000}); }

timespec timespec_of(Time span) { return {span / 1s, span % 1s / 1ns}; }
timeval timeval_of(Time span) { return {span / 1s, span % 1s / 1us}; }

Time after(Time span) { return span == never ? never : clock() + span; }
Time left_until(Time time) { return std::clamp<Time>(time - clock(), {}, longest_wait); }

/// Its size tells which clock it is on.
Time moment_of(timespec time) {
  if (time.tv_sec >= calendar_start / 2) time.tv_sec -= calendar_start;
  return span_of(time);
}

/// Gives the old setting, with the time that it had left.
Timer set_alarm(Time time, Time period) {
  const Timer old = std::exchange(alarm_timer(), {time, period == never ? Time{} : period});
  return {old.time == never ? Time{} : left_until(old.time), old.period};
}

constinit std::optional<timer_t> plain_timer;

int failure(int error) {
  errno = error;
  return -1;
}

/// Calls an untimed wait, whose futex call then fails as the timed one's would.
template <typename Wait>
auto with_deadline(Time deadline, Wait wait) {
  struct Restore {
    Time before;
    ~Restore() { self->futex_deadline = before; }
  } const restore{std::exchange(self->futex_deadline, deadline)};
  return wait();
}

/// Puts a signal mask in force for a wait, if there is one.
class MaskInForce {
 public:
  explicit MaskInForce(const sigset_t* mask) {
    pthread_sigmask(SIG_BLOCK, nullptr, &before_);
    if (mask == nullptr) return;
    const sigset_t allowed = without_traps(*mask);
    const timespec no_time{};
    const SignalsHeld held;
    sigset_t with_tick = allowed;
    sigaddset(&with_tick, tick_signal());
    interrupted_ = WEIR_REAL(ppoll)(nullptr, 0, &no_time, &with_tick) < 0;
    wanted_ = allowed;
  }
  ~MaskInForce() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }
  MaskInForce(const MaskInForce&) = delete;
  MaskInForce& operator=(const MaskInForce&) = delete;

  /// False if a signal was already waiting, and its handler has run.
  bool begin() const {
    if (wanted_) pthread_sigmask(SIG_SETMASK, &*wanted_, nullptr);
    return !interrupted_;
  }

 private:
  sigset_t before_{};
  std::optional<sigset_t> wanted_;
  bool interrupted_ = false;
};

/// `attempt` is the real call with no time allowed.
template <typename Attempt>
int await_any(std::span<const pollfd> descriptors, Time timeout, const sigset_t* mask,
              Attempt attempt) {
  int count = 0;
  const auto ready = [&] {
    // Only the runtime's own tick can interrupt a call that does not wait.
    do count = attempt();
    while (count < 0 && errno == EINTR);
    return count != 0;
  };
  if (timeout == Time{}) {
    polled_in_vain();
    if (ready()) found();
    return count;
  }
  const MaskInForce masked(mask);
  if (!masked.begin()) return failure(EINTR);
  const char* doing = descriptors.empty() ? "waiting for a signal" : "waiting in poll or select";
  // The simulator watches only so many, so with more, any turn may have made one ready.
  const channel::Wakers wakers{.notices = true,
                               .anyone = descriptors.size() > channel::most_descriptors};
  const Outcome outcome = block({doing, wakers, descriptors, after(timeout)}, ready);
  if (outcome == Outcome::timed_out) polled_in_vain();
  return outcome == Outcome::interrupted ? failure(EINTR) : count;
}

Time milliseconds(int count) { return count < 0 ? never : Time{std::chrono::milliseconds{count}}; }

/// Programs seed with their process id, alone or times the time, which would make no two runs
/// alike.
long repeatable(long seed) {
  if (!active()) return seed;
  const auto pid = static_cast<std::uint32_t>(getpid());
  const auto seconds = static_cast<std::uint32_t>(calendar_start + clock() / 1s);
  const auto given = static_cast<std::uint32_t>(seed);
  return given == pid || given == pid * seconds ? welcome().seed : seed;
}

}  // namespace

// The C library's headers make these noexcept, and only a broken channel throws.
// NOLINTBEGIN(bugprone-exception-escape)

WEIR_INTERPOSE int clock_gettime(clockid_t id, timespec* time) noexcept {
  if (!active()) return static_cast<int>(syscall(SYS_clock_gettime, id, time));
  *time = timespec_of(read_clock(Timepiece::system));
  if (id == CLOCK_REALTIME || id == CLOCK_REALTIME_COARSE || id == CLOCK_TAI) {
    time->tv_sec += calendar_start;
  }
  return 0;
}

/// The recorder looks this up by name, so that its clock reads do not slow the run that it records.
WEIR_INTERPOSE int weir_peek_clock(clockid_t id, timespec* time) noexcept {
  if (!active()) return clock_gettime(id, time);
  *time = timespec_of(clock());
  return 0;
}

WEIR_INTERPOSE int gettimeofday(timeval* time, void* zone) noexcept {
  if (!active()) return static_cast<int>(syscall(SYS_gettimeofday, time, zone));
  if (zone != nullptr) *static_cast<struct timezone*>(zone) = {};
  *time = timeval_of(read_clock(Timepiece::system));
  time->tv_sec += calendar_start;
  return 0;
}

WEIR_INTERPOSE time_t time(time_t* result) noexcept {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  if (result != nullptr) *result = now.tv_sec;
  return now.tv_sec;
}

WEIR_INTERPOSE int timespec_get(timespec* time, int base) noexcept {
  return base == TIME_UTC && clock_gettime(CLOCK_REALTIME, time) == 0 ? base : 0;
}

WEIR_INTERPOSE int clock_nanosleep(clockid_t id, int flags, const timespec* time, timespec* left) {
  if (!active()) return WEIR_REAL(clock_nanosleep)(id, flags, time, left);
  if (time->tv_sec < 0 || time->tv_nsec < 0 || time->tv_nsec >= 1s / 1ns) return EINVAL;
  const bool absolute = (flags & TIMER_ABSTIME) != 0;
  const Time end = absolute ? moment_of(*time) : after(span_of(*time));
  if (sleep_until(end) != Outcome::interrupted) return 0;
  if (left != nullptr && !absolute) *left = timespec_of(left_until(end));
  return EINTR;
}

WEIR_INTERPOSE int nanosleep(const timespec* span, timespec* left) {
  const int error = clock_nanosleep(CLOCK_MONOTONIC, 0, span, left);
  return error == 0 ? 0 : failure(error);
}

WEIR_INTERPOSE int usleep(useconds_t microseconds) {
  const timespec span = timespec_of(std::chrono::microseconds{microseconds});
  return nanosleep(&span, nullptr);
}

WEIR_INTERPOSE unsigned sleep(unsigned seconds) {
  timespec span{seconds, 0};
  return nanosleep(&span, &span) == 0 ? 0 : static_cast<unsigned>(span.tv_sec);
}

WEIR_INTERPOSE int sched_yield() noexcept {
  if (!active()) return WEIR_REAL(sched_yield)();
  polled_in_vain();
  return 0;
}

WEIR_INTERPOSE int setitimer(__itimer_which_t which, const itimerval* wanted,
                             itimerval* before) noexcept {
  if (!active() || which != ITIMER_REAL) return WEIR_REAL(setitimer)(which, wanted, before);
  const Time span = span_of(wanted->it_value);
  const Timer old = set_alarm(span == Time{} ? never : after(span), span_of(wanted->it_interval));
  if (before != nullptr) *before = {timeval_of(old.period), timeval_of(old.time)};
  return 0;
}

WEIR_INTERPOSE unsigned alarm(unsigned seconds) noexcept {
  const itimerval wanted{.it_value = {seconds, 0}};
  itimerval before{};
  setitimer(ITIMER_REAL, &wanted, &before);
  return static_cast<unsigned>(before.it_value.tv_sec + (before.it_value.tv_usec != 0 ? 1 : 0));
}

// A timer with no event of its own sends SIGALRM, as timeout(1)'s does. It stands in for the alarm.

WEIR_INTERPOSE int timer_create(clockid_t id, sigevent* event, timer_t* timer) noexcept {
  const int result = WEIR_REAL(timer_create)(id, event, timer);
  if (result == 0 && active() && event == nullptr) plain_timer = *timer;
  return result;
}

WEIR_INTERPOSE int timer_settime(timer_t timer, int flags, const itimerspec* wanted,
                                 itimerspec* before) noexcept {
  if (!active() || timer != plain_timer) {
    return WEIR_REAL(timer_settime)(timer, flags, wanted, before);
  }
  const Time span = span_of(wanted->it_value);
  const Time time = (flags & TIMER_ABSTIME) != 0 ? moment_of(wanted->it_value) : after(span);
  const Timer old = set_alarm(span == Time{} ? never : time, span_of(wanted->it_interval));
  if (before != nullptr) *before = {timespec_of(old.period), timespec_of(old.time)};
  return 0;
}

WEIR_INTERPOSE int timer_delete(timer_t timer) noexcept {
  if (timer == plain_timer) {
    plain_timer.reset();
    alarm_timer() = {};
  }
  return WEIR_REAL(timer_delete)(timer);
}

WEIR_INTERPOSE int ppoll(pollfd* descriptors, nfds_t count, const timespec* timeout,
                         const sigset_t* mask) {
  if (!active()) return WEIR_REAL(ppoll)(descriptors, count, timeout, mask);
  return await_any({descriptors, count}, timeout != nullptr ? span_of(*timeout) : never, mask,
                   [&] { return WEIR_REAL(poll)(descriptors, count, 0); });
}

WEIR_INTERPOSE int poll(pollfd* descriptors, nfds_t count, int timeout) {
  const timespec span{timeout / 1000, timeout % 1000 * 1'000'000L};
  return ppoll(descriptors, count, timeout < 0 ? nullptr : &span, nullptr);
}

WEIR_INTERPOSE int __poll_chk(pollfd* descriptors, nfds_t count, int timeout, size_t /*room*/) {
  return poll(descriptors, count, timeout);
}

WEIR_INTERPOSE int __ppoll_chk(pollfd* descriptors, nfds_t count, const timespec* timeout,
                               const sigset_t* mask, size_t /*room*/) {
  return ppoll(descriptors, count, timeout, mask);
}

WEIR_INTERPOSE int pselect(int count, fd_set* reading, fd_set* writing, fd_set* urgent,
                           const timespec* timeout, const sigset_t* mask) {
  if (!active()) return WEIR_REAL(pselect)(count, reading, writing, urgent, timeout, mask);
  const std::array<std::pair<fd_set*, short>, 3> sets{
      {{reading, POLLIN}, {writing, POLLOUT}, {urgent, POLLPRI}}};
  std::vector<pollfd> descriptors;
  for (const auto& [set, event] : sets) {
    for (int fd = 0; set != nullptr && fd < count; ++fd) {
      if (FD_ISSET(fd, set)) descriptors.push_back({fd, event});
    }
  }
  return await_any(descriptors, timeout != nullptr ? span_of(*timeout) : never, mask, [&] {
    for (const auto& [set, event] : sets) {
      for (const pollfd& each : descriptors) {
        if (each.events == event) FD_SET(each.fd, set);
      }
    }
    timeval no_time{};
    return WEIR_REAL(select)(count, reading, writing, urgent, &no_time);
  });
}

WEIR_INTERPOSE int select(int count, fd_set* reading, fd_set* writing, fd_set* urgent,
                          timeval* timeout) {
  if (!active()) return WEIR_REAL(select)(count, reading, writing, urgent, timeout);
  if (timeout == nullptr) return pselect(count, reading, writing, urgent, nullptr, nullptr);
  const timespec span{timeout->tv_sec, timeout->tv_usec * 1000};
  const Time end = after(span_of(span));
  const int result = pselect(count, reading, writing, urgent, &span, nullptr);
  *timeout = timeval_of(left_until(end));
  return result;
}

WEIR_INTERPOSE int epoll_pwait(int fd, epoll_event* events, int most, int timeout,
                               const sigset_t* mask) {
  if (!active()) return WEIR_REAL(epoll_pwait)(fd, events, most, timeout, mask);
  const pollfd readable{fd, POLLIN};
  return await_any({&readable, 1}, milliseconds(timeout), mask,
                   [&] { return WEIR_REAL(epoll_wait)(fd, events, most, 0); });
}

WEIR_INTERPOSE int epoll_wait(int fd, epoll_event* events, int most, int timeout) {
  return epoll_pwait(fd, events, most, timeout, nullptr);
}

WEIR_INTERPOSE int sigsuspend(const sigset_t* mask) { return ppoll(nullptr, 0, nullptr, mask); }
WEIR_INTERPOSE int pause() { return ppoll(nullptr, 0, nullptr, nullptr); }

WEIR_INTERPOSE int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                          const timespec* deadline) {
  if (!active()) return WEIR_REAL(pthread_cond_timedwait)(condition, mutex, deadline);
  return with_deadline(moment_of(*deadline), [&] { return pthread_cond_wait(condition, mutex); });
}

WEIR_INTERPOSE int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                          clockid_t id, const timespec* deadline) {
  if (!active()) return WEIR_REAL(pthread_cond_clockwait)(condition, mutex, id, deadline);
  return pthread_cond_timedwait(condition, mutex, deadline);
}

WEIR_INTERPOSE int sem_timedwait(sem_t* semaphore, const timespec* deadline) {
  if (!active()) return WEIR_REAL(sem_timedwait)(semaphore, deadline);
  return with_deadline(moment_of(*deadline), [&] { return sem_wait(semaphore); });
}

WEIR_INTERPOSE int sem_clockwait(sem_t* semaphore, clockid_t id, const timespec* deadline) {
  if (!active()) return WEIR_REAL(sem_clockwait)(semaphore, id, deadline);
  return sem_timedwait(semaphore, deadline);
}

WEIR_INTERPOSE int pthread_mutex_timedlock(pthread_mutex_t* mutex,
                                           const timespec* deadline) noexcept {
  if (!active()) return WEIR_REAL(pthread_mutex_timedlock)(mutex, deadline);
  int error = EBUSY;
  const Blockage blockage{"waiting for a lock", {.siblings = true}, {}, moment_of(*deadline)};
  const auto settled = [&] { return (error = pthread_mutex_trylock(mutex)) != EBUSY; };
  while (block(blockage, settled) == Outcome::interrupted) {
  }
  return error == EBUSY ? ETIMEDOUT : error;
}

WEIR_INTERPOSE int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t id,
                                           const timespec* deadline) noexcept {
  if (!active()) return WEIR_REAL(pthread_mutex_clocklock)(mutex, id, deadline);
  return pthread_mutex_timedlock(mutex, deadline);
}

// C++'s futures and Rust's locks make their own futex calls.
WEIR_INTERPOSE long syscall(long number, ...) noexcept {
  std::array<long, 6> given{};
  va_list rest;
  va_start(rest, number);
  for (long& each : given) each = va_arg(rest, long);
  va_end(rest);
  const auto pass_on = [&] {
    return WEIR_REAL(syscall)(number, given[0], given[1], given[2], given[3], given[4], given[5]);
  };
  const int command = static_cast<int>(given[1]) & FUTEX_CMD_MASK;
  const bool waits = number == SYS_futex && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET);
  if (!active() || !waits || given[3] == 0) return pass_on();
  const timespec timeout = *as_pointer<timespec>(std::exchange(given[3], 0));
  return with_deadline(command == FUTEX_WAIT ? after(span_of(timeout)) : moment_of(timeout),
                       pass_on);
}

WEIR_INTERPOSE void srand48(long seed) noexcept { WEIR_REAL(srand48)(repeatable(seed)); }
WEIR_INTERPOSE void srandom(unsigned seed) noexcept {
  WEIR_REAL(srandom)(static_cast<unsigned>(repeatable(seed)));
}
WEIR_INTERPOSE void srand(unsigned seed) noexcept { srandom(seed); }

// NOLINTEND(bugprone-exception-escape)

}  // namespace weir::runtime
