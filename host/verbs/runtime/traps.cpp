// What a program does without calling a function that can be interposed, on x86-64: reading the
// time-stamp counter, spinning on memory, and blocking in the C library's own system calls.
//
// A timer looks in on a thread that keeps its turn. When it does so differs from run to run, but
// it acts only on a thread that could not have got any further, so the simulation does not.
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <ucontext.h>

#include <algorithm>
#include <csetjmp>

#include "weir/runtime/turns.hpp"

namespace weir::runtime {
namespace {

/// 10 GHz, which no real processor has: perftest then trusts its own calibration.
constexpr Time counter_period{100};
constexpr std::chrono::nanoseconds shortest_tick = 60us, longest_tick = 4ms;
constexpr unsigned longest_spin_loop = 64;
constexpr greg_t trap_flag = 0x100, arithmetic_flags = 0x8D5;
constexpr std::size_t kernel_mask_bytes = 8;

/// All that a short loop is likely to change.
struct Snapshot {
  std::array<greg_t, REG_EFL + 1> registers;
  std::array<std::uint8_t, 256> vectors;
  /// From the bottom of the red zone.
  std::array<std::uint8_t, 384> stack;

  bool operator==(const Snapshot&) const = default;
};

struct Watch {
  timer_t timer;
  std::chrono::nanoseconds period;
  /// The thread's activity as of the last tick, and when the stepping began.
  std::uint64_t ticked, stepped;
  unsigned steps;
  bool parked;
  Snapshot start;
  sigjmp_buf* on_fault;
};
constinit thread_local Watch watch __attribute__((tls_model("initial-exec"))){};

/// What the program has asked for.
struct sigaction own_fault_action, own_trap_action;
bool traps_installed = false;

struct sigaction* own_action(int number) {
  if (!traps_installed) return nullptr;
  if (number == SIGSEGV) return &own_fault_action;
  return number == SIGTRAP ? &own_trap_action : nullptr;
}

void pass_on(int number, siginfo_t* info, void* context) {
  const struct sigaction action = *own_action(number);
  if ((action.sa_flags & SA_RESETHAND) != 0) *own_action(number) = {};
  if (action.sa_handler == SIG_IGN && info->si_code <= 0) return;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
    const struct sigaction fatal {};
    WEIR_REAL(sigaction)(number, &fatal, nullptr);
    raise(number);
  } else if ((action.sa_flags & SA_SIGINFO) != 0) {
    action.sa_sigaction(number, info, context);
  } else {
    action.sa_handler(number);
  }
}

bool next_instruction_is(const mcontext_t& machine, std::string_view code) {
  std::array<char, 3> next{};
  copy_guarded(next.data(), as_pointer<char>(machine.gregs[REG_RIP]), code.size());
  return code == std::string_view{next.data(), code.size()};
}

bool at_system_call(const mcontext_t& machine) { return next_instruction_is(machine, "\x0F\x05"); }

void on_fault(int number, siginfo_t* info, void* context) {
  if (watch.on_fault != nullptr) siglongjmp(*watch.on_fault, 1);
  mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
  const bool rdtscp = next_instruction_is(machine, "\x0F\x01\xF9");
  if (info->si_code != SI_KERNEL || !(rdtscp || next_instruction_is(machine, "\x0F\x31"))) {
    return pass_on(number, info, context);
  }
  const std::int64_t count = (active() ? read_clock(Timepiece::counter) : clock()) / counter_period;
  machine.gregs[REG_RAX] = count & 0xFFFF'FFFF;
  machine.gregs[REG_RDX] = count >> 32;
  if (rdtscp) machine.gregs[REG_RCX] = 0;
  machine.gregs[REG_RIP] += rdtscp ? 3 : 2;
}

Snapshot snapshot_of(const mcontext_t& machine) {
  Snapshot snapshot{};
  std::copy_n(machine.gregs, snapshot.registers.size(), snapshot.registers.begin());
  snapshot.registers[REG_EFL] &= arithmetic_flags;
  std::memcpy(snapshot.vectors.data(), machine.fpregs->_xmm, snapshot.vectors.size());
  copy_guarded(snapshot.stack.data(), as_pointer<char>(machine.gregs[REG_RSP] - 128),
               snapshot.stack.size());
  return snapshot;
}

void tick_after(std::chrono::nanoseconds period) {
  watch.period = period;
  watch.ticked = self->activity;
  const itimerspec once{.it_value = {0, period.count()}};
  WEIR_REAL(timer_settime)(watch.timer, 0, &once, nullptr);
}

/// Whether to go on stepping. A loop that comes round to the same state waits for memory.
bool step(const mcontext_t& machine) {
  if (!active() || self->activity != watch.stepped || at_system_call(machine)) return false;
  if (machine.gregs[REG_RIP] != watch.start.registers[REG_RIP]) {
    return ++watch.steps < longest_spin_loop;
  }
  if (snapshot_of(machine) != watch.start) return false;
  spin(watch.parked);
  watch.parked = true;
  watch.steps = 0;
  watch.stepped = self->activity;
  return true;
}

void on_trap(int number, siginfo_t* info, void* context) {
  if (info->si_code != TRAP_TRACE) return pass_on(number, info, context);
  mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
  if (!step(machine)) machine.gregs[REG_EFL] &= ~trap_flag;
}

Outcome await_descriptor(const char* doing, greg_t fd, short events) {
  pollfd watched{static_cast<int>(fd), events};
  const auto ready = [&] {
    const timespec no_time{};
    return syscall(SYS_ppoll, &watched, 1, &no_time, nullptr, 0) != 0;
  };
  if (ready() || (fcntl(watched.fd, F_GETFL) & O_NONBLOCK) != 0) return Outcome::ready;
  return block({doing, {.notices = true}, {&watched, 1}, never, true}, ready);
}

Outcome await_futex(greg_t address, greg_t operation, greg_t expected, greg_t timeout) {
  const auto command = static_cast<int>(operation) & FUTEX_CMD_MASK;
  const auto changed = [=] {
    return *as_pointer<volatile std::uint32_t>(address) != static_cast<std::uint32_t>(expected);
  };
  if ((command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) || timeout != 0 || changed()) {
    return Outcome::ready;
  }
  const bool shared = (operation & FUTEX_PRIVATE_FLAG) == 0;
  return block({.doing = "waiting for a lock, condition or semaphore",
                .wakers = {.siblings = true, .anyone = shared},
                .deadline = self->futex_deadline,
                .restartable = true},
               changed);
}

Outcome await_child(idtype_t type, greg_t id, greg_t options) {
  const auto ended = [=] {
    siginfo_t info{};
    return syscall(SYS_waitid, type, id, &info, options | WNOHANG | WNOWAIT, nullptr) != 0 ||
           info.si_pid != 0;
  };
  if ((options & WNOHANG) != 0 || ended()) return Outcome::ready;
  return block({.doing = "waiting for a child", .restartable = true, .for_child = true}, ended);
}

/// The kernel has set an interrupted call up to start again, so the registers tell what it is.
Outcome await_system_call(const gregset_t& registers) {
  const greg_t first = registers[REG_RDI], second = registers[REG_RSI], third = registers[REG_RDX],
               fourth = registers[REG_R10];
  const auto unless = [&](greg_t flags, const char* doing, short events) {
    return (flags & MSG_DONTWAIT) != 0 ? Outcome::ready : await_descriptor(doing, first, events);
  };
  constexpr const char *reading = "reading a socket or pipe", *writing = "writing a socket or pipe";
  switch (registers[REG_RAX]) {
    case SYS_read:
    case SYS_readv: return await_descriptor(reading, first, POLLIN);
    case SYS_recvfrom: return unless(fourth, reading, POLLIN);
    case SYS_recvmsg: return unless(third, reading, POLLIN);
    case SYS_write:
    case SYS_writev: return await_descriptor(writing, first, POLLOUT);
    case SYS_sendto: return unless(fourth, writing, POLLOUT);
    case SYS_sendmsg: return unless(third, writing, POLLOUT);
    case SYS_accept:
    case SYS_accept4: return await_descriptor("waiting for a connection", first, POLLIN);
    case SYS_futex: return await_futex(first, second, third, fourth);
    case SYS_waitid: return await_child(static_cast<idtype_t>(first), second, fourth);
    case SYS_wait4: {
      const auto pid = static_cast<pid_t>(first);
      return await_child(pid > 0 ? P_PID : P_ALL, std::max(pid, 0), third | WEXITED);
    }
    default: return Outcome::ready;
  }
}

void on_tick(int /*number*/, siginfo_t* /*info*/, void* context) {
  if (!active()) return;
  const int error = errno;
  mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
  gregset_t& registers = machine.gregs;
  const bool stuck = self->activity == watch.ticked && (registers[REG_EFL] & trap_flag) == 0;
  if (stuck && at_system_call(machine)) {
    if (const Outcome outcome = await_system_call(registers); outcome != Outcome::ready) {
      registers[REG_RAX] = outcome == Outcome::timed_out ? -ETIMEDOUT : -EINTR;
      registers[REG_RIP] += 2;
    }
  } else if (stuck) {
    watch.start = snapshot_of(machine);
    watch.stepped = self->activity;
    watch.steps = 0;
    watch.parked = false;
    registers[REG_EFL] |= trap_flag;
  }
  // With weir gone, a thread that never pauses would not find out.
  pollfd link{self->channel};
  const timespec no_time{};
  if (watch.period == longest_tick && syscall(SYS_ppoll, &link, 1, &no_time, nullptr, 0) == 1) {
    syscall(SYS_kill, getpid(), SIGKILL);
  }
  tick_after(self->activity != watch.ticked ? shortest_tick
                                            : std::min(2 * watch.period, longest_tick));
  errno = error;
}

void handle(int number, void (*handler)(int, siginfo_t*, void*), int flags) {
  struct sigaction action {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_RESTART | flags;
  if (number == SIGTRAP) sigaddset(&action.sa_mask, tick_signal());
  WEIR_REAL(sigaction)(number, &action, nullptr);
}

}  // namespace

void install_traps() {
  handle(SIGSEGV, on_fault, SA_NODEFER);
  handle(SIGTRAP, on_trap, SA_NODEFER);
  handle(tick_signal(), on_tick, 0);
  traps_installed = true;
  trap_counter(true);
}

void start_ticks() {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = tick_signal();
  event._sigev_un._tid = gettid();
  WEIR_REAL(timer_create)(CLOCK_MONOTONIC, &event, &watch.timer);
  tick_after(shortest_tick);
}

void stop_ticks() { WEIR_REAL(timer_delete)(watch.timer); }

void trap_counter(bool on) { prctl(PR_SET_TSC, on ? PR_TSC_SIGSEGV : PR_TSC_ENABLE); }

sigset_t without_traps(sigset_t signals) {
  if (!traps_installed) return signals;
  for (const int number : {SIGSEGV, SIGTRAP, tick_signal()}) sigdelset(&signals, number);
  return signals;
}

void copy_guarded(void* to, const void* from, std::size_t size) {
  sigjmp_buf escape;
  if (sigsetjmp(escape, 0) == 0) {
    watch.on_fault = &escape;
    // In a sanitized program, memcpy would refuse to read between the variables of a stack.
    asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
  }
  watch.on_fault = nullptr;
}

SignalsHeld::SignalsHeld() {
  // sigfillset would leave out the C library's signal for cancelling a thread. Its other one, by
  // which setuid reaches every thread, must get through.
  constexpr int set_id_signal = 33;
  const std::uint64_t held =
      ~(1ULL << (SIGSEGV - 1) | 1ULL << (SIGTRAP - 1) | 1ULL << (set_id_signal - 1));
  syscall(SYS_rt_sigprocmask, SIG_BLOCK, &held, &before_, kernel_mask_bytes);
}

SignalsHeld::~SignalsHeld() noexcept(false) {
  // Its own type is noexcept, and a caller that this is inlined into could not be unwound.
  int (*const set_mask)(int, const sigset_t*, sigset_t*) = WEIR_REAL(pthread_sigmask);
  set_mask(SIG_SETMASK, &before_, nullptr);
}

Interruption SignalsHeld::pending() const {
  sigset_t waiting{};
  sigpending(&waiting);
  sigdelset(&waiting, tick_signal());
  Interruption most = Interruption::none;
  if (sigisemptyset(&waiting) != 0) return most;
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action {};
    if (sigismember(&waiting, number) != 1 || sigismember(&before_, number) == 1) continue;
    WEIR_REAL(sigaction)(number, nullptr, &action);
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) continue;
    most = std::max(
        most, (action.sa_flags & SA_RESTART) != 0 ? Interruption::restart : Interruption::fail);
  }
  return most;
}

WEIR_INTERPOSE int sigaction(int number, const struct sigaction* action,
                             struct sigaction* before) noexcept {
  struct sigaction wanted = action != nullptr ? *action : (struct sigaction){};
  if (struct sigaction* own = own_action(number)) {
    if (before != nullptr) *before = *own;
    if (action != nullptr) *own = wanted;
    return 0;
  }
  // Some programs reset every signal.
  if (traps_installed && number == tick_signal()) action = nullptr;
  wanted.sa_mask = without_traps(wanted.sa_mask);
  return WEIR_REAL(sigaction)(number, action != nullptr ? &wanted : nullptr, before);
}

WEIR_INTERPOSE sighandler_t signal(int number, sighandler_t handler) noexcept {
  struct sigaction action {
  }, before{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  return runtime::sigaction(number, &action, &before) == 0 ? before.sa_handler : SIG_ERR;
}

WEIR_INTERPOSE int pthread_sigmask(int how, const sigset_t* signals, sigset_t* before) noexcept {
  const sigset_t allowed = signals != nullptr ? without_traps(*signals) : sigset_t{};
  return WEIR_REAL(pthread_sigmask)(how, signals != nullptr ? &allowed : nullptr, before);
}

WEIR_INTERPOSE int sigprocmask(int how, const sigset_t* signals, sigset_t* before) noexcept {
  const sigset_t allowed = signals != nullptr ? without_traps(*signals) : sigset_t{};
  return WEIR_REAL(sigprocmask)(how, signals != nullptr ? &allowed : nullptr, before);
}

}  // namespace weir::runtime
