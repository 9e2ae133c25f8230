#include "weir/fabric/fault_injector.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "weir/fabric/topology_plan.hpp"
#include "weir/results/fault_text.hpp"
#include "weir/wire/random.hpp"

namespace weir {
namespace {

/// Keeps the faults' streams apart from the workloads'.
constexpr std::uint64_t fault_stream = 0xFA17;
constexpr std::string_view fault_mention = "; fault ";

/// Bit errors do so by corrupting every credit update.
bool can_block(FaultKind kind) {
  return kind == FaultKind::link_down || kind == FaultKind::stalled_receiver ||
         kind == FaultKind::pause_storm || kind == FaultKind::bit_errors;
}

/// The check that a peer fails by this fault; empty for a legal one.
std::string_view check_broken_by(FaultKind kind) {
  if (kind == FaultKind::ignore_pause) return "pause";
  return kind == FaultKind::overstep_credit ? "credit" : "";
}

/// A switch may have begun to take a frame that another is still sending. So such a frame can only
/// turn out bad at its end: it cannot vanish, and its bytes stay as they are.
Fate judge_in_transit(LinkFaults& faults, FaultDirection direction, const Flight& flight) {
  Flight copy = flight;
  const Fate fate = faults.judge(direction, copy);
  return fate == Fate::intact || fate == Fate::lost_uncounted ? Fate::intact : Fate::corrupted;
}

void attach_channel(Channel& channel, LinkFaults& faults, FaultDirection direction, bool inner,
                    FaultInjector::End from, FaultInjector::End to) {
  const bool sound = faults.entries().empty();
  if (sound && !inner) return;
  channel.set_fault([=, &faults, &link = channel.settings()](Flight& flight) {
    Fate fate = Fate::intact;
    if (!sound) {
      const bool control = is_link_control(link.type, flight.frame);
      fate = inner && flight.frame.bytes.size() > link.beat.count
                 ? judge_in_transit(faults, direction, flight)
                 : faults.judge(direction, flight);
      if (from.checker && control && fate != Fate::intact) {
        from.checker->cable_lost_control(from.port);
      }
    }
    // What a switch passes on with an error has been counted already.
    const bool arrives_bad =
        fate == Fate::corrupted || (inner && fate == Fate::intact && flight.frame.errored);
    if (to.checker && arrives_bad) to.checker->cable_corrupted_arrival(to.port);
    return fate;
  });
}

}  // namespace

FaultInjector::FaultInjector(const Plan& plan) : faults_(plan.faults), hosts_(plan.topology.hosts) {
  for (const LinkSettings& link : plan.links) links_.emplace_back(link);
  for (const FaultEntry& fault : faults_) {
    const std::uint64_t seed = hash_of(plan.scenario.seed, fault_stream, entries_.size());
    cables_.push_back(cable_named(plan.topology, fault.link));
    entries_.push_back(&links_[index(cables_.back())].add(fault.settings, seed));
  }
}

void FaultInjector::attach(CableId cable, Link& link, End upper, End lower) {
  LinkFaults& faults = links_[index(cable)];
  const bool inner = index(cable) >= hosts_;
  attach_channel(link.up, faults, FaultDirection::to_switch, inner, lower, upper);
  attach_channel(link.down, faults, FaultDirection::to_host, inner, upper, lower);
}

void FaultInjector::attach(HostId host, Endpoint& endpoint) {
  LinkFaults& faults = links_[index(host)];
  if (!faults.entries().empty()) endpoint.suffer(faults);
}

void FaultInjector::trained(CableId cable, FaultDirection direction,
                            const std::vector<Frame>& frames) {
  for (const Frame& frame : frames) links_[index(cable)].trained(direction, frame);
}

Time FaultInjector::next_recovery() const {
  Time next = never;
  for (const FaultEntry& fault : faults_) {
    const FaultSettings& settings = fault.settings;
    if (can_block(settings.kind) && settings.until > now()) next = std::min(next, settings.until);
  }
  return next;
}

bool FaultInjector::has_dead_link() const {
  return std::ranges::any_of(faults_, [](const FaultEntry& fault) {
    const FaultSettings& settings = fault.settings;
    return settings.kind == FaultKind::link_down && settings.at <= now() && settings.until == never;
  });
}

Time FaultInjector::last_recovery() const {
  Time last{};
  for (const LinkFaults::Entry* entry : entries_) {
    const FaultSettings& settings = entry->settings;
    if (can_block(settings.kind) && settings.until <= now()) last = std::max(last, settings.until);
    if (is_counted(settings.kind)) last = std::max(last, entry->effect.last);
  }
  return last;
}

std::vector<std::string> FaultInjector::in_force() const {
  std::vector<std::string> lines;
  for (std::size_t number = 0; number < faults_.size(); ++number) {
    const LinkFaults::Entry& entry = *entries_[number];
    const FaultSettings& settings = entry.settings;
    // An outage may hold traffic up without having lost any.
    const bool matters = entry.effect.any() || settings.kind == FaultKind::link_down;
    if (can_block(settings.kind) && settings.covers(now()) && matters) {
      lines.push_back(line(number));
    }
  }
  return lines;
}

std::string FaultInjector::mention(std::size_t number, Time since) const {
  return faults_[number].settings.until > since ? fmt::format("{}{}", fault_mention, number) : "";
}

void FaultInjector::spell_out(Failure& failure) const {
  std::string& message = failure.message;
  std::string lines;
  for (std::size_t at = 0; (at = message.rfind(fault_mention)) != std::string::npos;) {
    std::size_t number = faults_.size();
    const char* const end = message.data() + message.size();
    if (std::from_chars(&message[at + fault_mention.size()], end, number).ptr != end) break;
    if (number >= faults_.size()) break;
    if (entries_[number]->effect.first <= failure.time) lines.insert(0, "; " + line(number));
    message.resize(at);
  }
  message += lines;
}

std::string FaultInjector::history(CableId cable, Time since) const {
  std::string text;
  for (std::size_t number = 0; number < faults_.size(); ++number) {
    if (cables_[number] == cable) text += mention(number, since);
  }
  return text;
}

std::string FaultInjector::history(HostId host, Time since) const {
  return history(static_cast<CableId>(host), since);
}

std::string FaultInjector::history_between_switches(Time since) const {
  std::string text;
  for (std::size_t number = 0; number < faults_.size(); ++number) {
    if (joins_switches(number)) text += mention(number, since);
  }
  return text;
}

std::vector<FaultReport> FaultInjector::reports() const {
  std::vector<FaultReport> all;
  all.reserve(faults_.size());
  for (std::size_t number = 0; number < faults_.size(); ++number) all.push_back(report(number));
  return all;
}

void FaultInjector::check_links_up(Time time, FailureLog& log) const {
  for (std::size_t number = 0; number < faults_.size(); ++number) {
    const LinkFaults::Entry& entry = *entries_[number];
    if (entry.settings.kind != FaultKind::link_down || entry.settings.until != never) continue;
    if (!entry.effect.any() || joins_switches(number)) continue;
    log.add({"end_of_run", std::max(time, entry.effect.first), faults_[number].link,
             "the link never came up again; " + line(number)});
  }
}

std::vector<std::string> FaultInjector::warnings(const std::vector<Failure>& failures) const {
  std::vector<std::string> lines;
  for (std::size_t number = 0; number < faults_.size(); ++number) {
    const std::string_view check = check_broken_by(faults_[number].settings.kind);
    if (!report(number).effect.any()) {
      lines.push_back(line(number) + ", so this run says nothing about it");
    } else if (!check.empty() && std::ranges::count(failures, check, &Failure::check) == 0) {
      lines.push_back(fmt::format("{}, but too briefly to break the {} rule at the switch",
                                  line(number), check));
    }
  }
  return lines;
}

FaultReport FaultInjector::report(std::size_t number) const {
  FaultReport made{faults_[number], entries_[number]->effect};
  const FaultSettings& settings = made.fault.settings;
  // A dead link's cable need not lose anything: traffic goes round it, or ends at the switch.
  const bool is_event =
      settings.kind == FaultKind::link_up || settings.kind == FaultKind::link_down;
  if (is_event && settings.at <= now()) made.effect.note(settings.at);
  return made;
}

std::string FaultInjector::line(std::size_t number) const {
  return fmt::format("fault {}, {}, {}", number, fault_text(faults_[number]),
                     effect_text(report(number)));
}

}  // namespace weir
