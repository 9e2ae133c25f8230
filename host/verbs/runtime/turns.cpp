// A process's clock may differ from the simulator's. It runs ahead while the process posts or reads
// the time, and the simulator takes each post at its stamp. It lags while the process polls: the
// simulator goes first, up to the next notice, and the polls in between are then made on the spot.
#include "weir/runtime/turns.hpp"

#include <fcntl.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

namespace weir::runtime {

constinit thread_local Thread* self = nullptr;

namespace {

using channel::Entry;
using channel::Kind;

constexpr Time system_clock_cost = 25ns, counter_cost = 10ns, system_call_cost = 200ns;
/// How far the clock may run ahead: by spending, and at the least by being read.
constexpr Time spending_lead = 20us, reading_lead = 100ns;
constexpr Time trusted_lag = 10us;
constexpr std::size_t most_unsent_bytes = 1 << 16;
/// More clock reads than this between two polls are no polling loop.
constexpr std::uint64_t most_reads_a_poll = 64;

struct State {
  channel::Welcome welcome;
  /// The process's time, and the simulator's when it last gave a turn.
  Time clock{}, granted{};
  Timer alarm;
  /// Entries for the simulator, and from it. Those from `heard` on are not yet due.
  Message outbox, inbox;
  std::size_t heard = 0;
  std::uint64_t notices = 0;
  std::array<NoticeHandler, library_count> handlers{};
};

// Never destroyed, since programs call verbs and read clocks in their own destructors.
union Lasting {
  constexpr Lasting() : value() {}
  ~Lasting() {}
  State value;
};
constinit Lasting lasting;
State& state = lasting.value;

[[noreturn]] void die() {
  syscall(SYS_kill, getpid(), SIGKILL);
  __builtin_unreachable();
}

/// Applies the entries at the front of `entries` that are due by `time`, and gives their bytes.
std::size_t deliver(MessageView entries, Time time) {
  for (MessageReader reader(entries);;) {
    const std::size_t done = entries.size() - reader.rest().size();
    if (reader.rest().empty()) return done;
    const auto entry = reader.take<Entry>();
    if (entry.time > time) return done;
    const MessageView bytes = reader.bytes(entry.size);
    if (entry.type == Entry::Type::write) {
      copy_guarded(as_pointer<void>(entry.address), bytes.data(), bytes.size());
    } else {
      ++state.notices;
      if (const NoticeHandler handler = state.handlers[index(entry.library)]) handler(bytes);
    }
  }
}

void advance_to(Time time) {
  ++self->activity;
  state.clock = std::max(state.clock, time);
  if (state.heard != state.inbox.size()) {
    state.heard += deliver(MessageView{state.inbox}.subspan(state.heard), state.clock);
  }
}

void ring_alarm() {
  Timer& alarm = state.alarm;
  if (state.clock < alarm.time) return;
  alarm.time = alarm.period == Time{} ? never : std::max(alarm.time, state.clock) + alarm.period;
  syscall(SYS_kill, getpid(), SIGALRM);
}

/// Nothing can be done in the simulator's past, so a lagging clock jumps.
void catch_up() {
  if (state.clock < state.granted && self->streak.polling_since != never) self->restless = 4;
  advance_to(state.granted);
}

void start_streak() { self->streak = {.since = state.clock}; }

Time time_polling() {
  const Time since = self->streak.polling_since;
  return since == never ? Time{} : state.clock - since;
}

void note_poll() {
  Streak& streak = self->streak;
  streak.polling_since = std::min(streak.polling_since, state.clock);
  streak.reads_since_poll = 0;
}

/// Serves DMA until the simulator sends `awaited`, which is then in the thread's buffer.
void await(Kind awaited) {
  constexpr std::size_t page = 4096;
  Message& buffer = self->buffer;
  for (;;) {
    const std::optional<Kind> kind = channel::receive(self->channel, buffer);
    if (kind == awaited) return;
    if (kind == Kind::write) {
      deliver(buffer, never);
      channel::send(self->channel, Kind::memory, {});
    } else if (kind == Kind::read) {
      const auto wanted = MessageReader(buffer).take<Entry>();
      buffer.assign(wanted.size, 0);
      for (std::size_t offset = 0; offset < wanted.size; offset += page) {
        copy_guarded(&buffer[offset], as_pointer<void>(wanted.address + offset), page);
      }
      channel::send(self->channel, Kind::memory, buffer);
    } else {
      // What it has printed so far may say why the run failed.
      if (kind == Kind::quit) fflush_unlocked(stdout);
      die();
    }
  }
}

void send_pause(channel::Pause pause, const char* doing, std::span<const pollfd> watched) {
  pause.clock = state.clock;
  pause.until = std::max(std::min(pause.until, state.alarm.time), state.clock);
  if (state.alarm.time != never && state.alarm.period == Time{}) pause.idle_for = {};
  std::strncpy(pause.doing.data(), doing, pause.doing.size() - 1);
  Message& head = self->buffer;
  head.clear();
  append(head, bytes_of(pause));
  std::array<int, channel::most_descriptors> descriptors;
  std::size_t count = 0;
  for (const pollfd& each : watched) {
    if (each.fd < 0 || count == descriptors.size()) continue;
    descriptors[count++] = each.fd;
    append(head, bytes_of(each.events));
  }
  append(head, state.outbox);
  state.outbox.clear();
  // From here on another thread may be running, so `state` is not ours to touch.
  if (!channel::send(self->channel, Kind::pause, head, {}, {descriptors.data(), count})) die();
}

struct Trip {
  const char* doing = "";
  channel::Pause pause;
  std::span<const pollfd> descriptors;
  /// Whether the clock stays where it is, or goes to the simulator's.
  bool lags = false;
  Message* reply = nullptr;
};

Interruption give_up_turn(const Trip& trip) {
  const int error = errno;
  const SignalsHeld held;
  advance_to(state.granted);
  send_pause(trip.pause, trip.doing, trip.descriptors);
  await(Kind::resume);
  std::swap(state.inbox, self->buffer);
  MessageReader reader(state.inbox);
  state.granted = reader.take<Time>();
  const MessageView reply = reader.bytes(reader.take<Entry>().size);
  if (trip.reply != nullptr) trip.reply->assign(reply.begin(), reply.end());
  state.heard = state.inbox.size() - reader.rest().size();
  advance_to(trip.lags ? state.clock : state.granted);
  ring_alarm();
  const Interruption interruption = held.pending();
  errno = error;
  return interruption;
}

/// Runs ahead by a small part of the streak, which bounds how late a loop sees memory change.
void pass_time(Time cost, const char* doing) {
  advance_to(state.clock + cost);
  ring_alarm();
  const Time streak = state.clock - self->streak.since;
  if (state.clock - state.granted <= std::max(reading_lead, streak / 32)) return;
  give_up_turn({doing,
                {.until = state.clock,
                 .idle_for = std::max(streak, time_polling()),
                 .busy = time_polling() == Time{} && streak < 1s}});
}

void hand_in(Entry::Type type, Library library, MessageView bytes) {
  catch_up();
  channel::add(state.outbox, {.type = type, .library = library, .time = state.clock}, bytes);
  start_streak();
}

}  // namespace

bool active() { return self != nullptr; }
HostId host() { return state.welcome.host; }
Time clock() { return state.clock; }
const channel::Welcome& welcome() { return state.welcome; }
Timer& alarm_timer() { return state.alarm; }
void listen(Library library, NoticeHandler handler) { state.handlers[index(library)] = handler; }

void begin_thread(Thread& thread) {
  const SignalsHeld held;
  self = &thread;
  channel::send(thread.channel, Kind::hello, bytes_of(channel::Hello{.process = getpid()}));
  await(Kind::welcome);
  state.welcome = MessageReader(thread.buffer).take<channel::Welcome>();
  advance_to(state.welcome.time);
  start_streak();
  start_ticks();
  // Writes and notices come only with a resumption.
  synchronise();
}

void end_thread() {
  const SignalsHeld held;
  stop_ticks();
  catch_up();
  send_pause({.until = Time{}, .busy = true, .thread_ends = true}, "ending", {});
  // It serves DMA until the simulator has reached its clock.
  await(Kind::resume);
  self->ended = true;
  const int channel = std::exchange(self->channel, -1);
  self = nullptr;
  syscall(SYS_close, channel);
}

int announce(bool same_process) {
  catch_up();
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return -1;
  int ours = fcntl(ends[0], F_DUPFD_CLOEXEC, first_channel_fd);
  // Starting a program would overwrite a channel that lay there.
  if (ours == channel::handover_fd) {
    ours = fcntl(ends[0], F_DUPFD_CLOEXEC, channel::handover_fd + 1);
    syscall(SYS_close, channel::handover_fd);
  }
  if (ours >= 0) {
    channel::send(self->channel, Kind::spawned,
                  bytes_of(channel::Spawned{state.clock, same_process}), {}, {&ends[1], 1});
  }
  for (const int end : ends) syscall(SYS_close, end);
  return ours;
}

void forget_parent() {
  state.outbox.clear();
  state.alarm = {};
}

void synchronise() { give_up_turn({"running", {.until = Time{}, .busy = true}}); }

void signalled() { hand_in(Entry::Type::signal, {}, {}); }

void spend(Time span) {
  advance_to(state.clock + span);
  if (state.clock - state.granted > spending_lead) synchronise();
}

Message call(Library library, MessageView request) {
  hand_in(Entry::Type::call, library, request);
  Message reply;
  give_up_turn({.doing = "in a verb", .pause = {.until = Time{}, .busy = true}, .reply = &reply});
  return reply;
}

void post(Library library, MessageView request) {
  hand_in(Entry::Type::post, library, request);
  if (state.outbox.size() > most_unsent_bytes) synchronise();
}

void unsupported(std::string_view name) {
  hand_in(Entry::Type::unsupported, {},
          {reinterpret_cast<const std::uint8_t*>(name.data()), name.size()});
  // It may well be the last thing that the program does.
  synchronise();
}

// After millions in vain, polls and clock reads grow dearer, so that a loop reaches a timeout of
// seconds, or is known to be endless, in about a second of real time.

void look(Time cost) {
  note_poll();
  const Time polling = time_polling();
  const std::uint64_t notices = state.notices;
  advance_to(state.clock + std::max(cost, polling / (1 << 21)));
  ring_alarm();
  Time& news = self->streak.news;
  if (state.notices != notices) news = state.clock;
  if (state.clock <= state.granted) return;
  // The lag bounds how late the next post is, should the loop end with no notice.
  Time lag = polling / 16;
  if (polling != Time{} && !self->streak.watches_clock && self->restless == 0) {
    lag = std::max(lag, std::min(std::max(polling, 2 * self->usual_wait), trusted_lag));
  }
  // The loop is likely to end at this poll or one of the next few.
  if (news != never) lag = std::clamp(state.clock - news, {}, lag);
  const Time until = state.clock + lag;
  give_up_turn({.doing = "polling a completion queue",
                .pause = {.until = until,
                          .idle_for = polling,
                          .wakers = {.notices = true, .landings = true}},
                .lags = true});
  if (state.granted < until || state.notices != notices) news = state.granted;
}

void found() {
  if (self->streak.polling_since != never) {
    self->usual_wait = std::max(time_polling(), self->usual_wait / 2);
  }
  if (self->restless != 0) --self->restless;
  start_streak();
}

Time read_clock(Timepiece timepiece) {
  Streak& streak = self->streak;
  const bool counter = timepiece == Timepiece::counter;
  const Time length = state.clock - streak.since;
  Time cost = counter ? counter_cost : system_clock_cost;
  if (streak.polling_since != never) {
    streak.watches_clock = true;
    if (streak.reads_since_poll == 0) cost = std::max(cost, time_polling() / 4096);
    if (++streak.reads_since_poll > most_reads_a_poll) streak.polling_since = never;
  }
  // perftest calibrates the counter against the system's clock, 219 ms at a time.
  if (length > 2s || (counter && ++streak.counter_reads > 20'000)) {
    cost = std::max(cost, length / 4096);
  }
  pass_time(cost, "watching the clock");
  return state.clock;
}

void polled_in_vain() {
  note_poll();
  pass_time(std::max(system_call_cost, time_polling() / 4096), "polling");
}

Outcome block(const Blockage& blockage, const std::function<bool()>& ready) {
  catch_up();
  for (bool again = false;; again = true) {
    if (ready()) {
      start_streak();
      return Outcome::ready;
    }
    if (state.clock >= blockage.deadline) return Outcome::timed_out;
    const Interruption interruption = give_up_turn({blockage.doing,
                                                    {.until = blockage.deadline,
                                                     .idle_for = time_polling(),
                                                     .wakers = blockage.wakers,
                                                     .fruitless = again,
                                                     .awaits_child = blockage.for_child},
                                                    blockage.descriptors});
    if (interruption == Interruption::none) continue;
    if (interruption == Interruption::fail || !blockage.restartable) return Outcome::interrupted;
  }
}

Outcome sleep_until(Time time) {
  time = std::max(time, state.clock + std::max(system_call_cost, time_polling() / 1024));
  const Outcome outcome = block({.doing = "asleep", .deadline = time}, [] {
    pthread_testcancel();
    return false;
  });
  self->streak.since = state.clock;
  return outcome;
}

void spin(bool again) {
  if (state.heard != state.inbox.size()) return advance_to(state.granted);
  give_up_turn(
      {"spinning on memory",
       {.wakers = {.notices = true, .landings = true, .siblings = true}, .fruitless = again}});
  start_streak();
}

void await_sibling(const std::function<bool()>& done) {
  while (!done()) {
    block({"waiting for another thread", {.siblings = true}}, [&] {
      pthread_testcancel();
      return done();
    });
  }
}

EventDescriptor::EventDescriptor() : fd_(eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE)) {}
EventDescriptor::~EventDescriptor() { syscall(SYS_close, fd_); }

void EventDescriptor::raise() {
  const std::uint64_t one = 1;
  syscall(SYS_write, fd_, &one, sizeof one);
}

bool EventDescriptor::withdraw() {
  pollfd readable{fd_, POLLIN};
  const timespec no_time{};
  std::uint64_t one = 0;
  return syscall(SYS_ppoll, &readable, 1, &no_time, nullptr, 0) == 1 &&
         syscall(SYS_read, fd_, &one, sizeof one) == sizeof one;
}

bool EventDescriptor::take() {
  if ((fcntl(fd_, F_GETFL) & O_NONBLOCK) != 0) {
    polled_in_vain();
    if (withdraw()) {
      start_streak();
      return true;
    }
    errno = EAGAIN;
    return false;
  }
  const pollfd readable{fd_, POLLIN};
  const Blockage blockage{"waiting for an event", {.notices = true}, {&readable, 1}, never, true};
  const Outcome outcome = block(blockage, [this] {
    pthread_testcancel();
    return withdraw();
  });
  if (outcome == Outcome::interrupted) errno = EINTR;
  return outcome == Outcome::ready;
}

}  // namespace weir::runtime
