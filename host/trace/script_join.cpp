// Makes one run of parts that were recorded apart.
#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "weir/trace/script_builder.hpp"
#include "weir/trace/trace.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/quantity.hpp"
#include "weir/wire/text.hpp"

namespace weir {
namespace {

using Parts = std::deque<TracePart>;

constexpr std::uint32_t multicast_destination_qp = 0xFF'FFFF;

/// Sorts IP addresses as a capture's are sorted, and "node2" before "node10".
std::string host_sort_key(const std::string& name) {
  if (in6_addr address{}; inet_pton(AF_INET6, name.c_str(), &address) == 1 ||
                          inet_pton(AF_INET6, ("::ffff:" + name).c_str(), &address) == 1) {
    return fmt::format(" {:02x} {}", fmt::join(address.s6_addr, ""), name);
  }
  std::string key;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t end = std::min(name.find_first_not_of("0123456789", at), name.size());
    key += end == at ? name.substr(at, 1) : fmt::format("{:0>20}", name.substr(at, end - at));
    at = std::max(end, at + 1);
  }
  return key + '\0' + name;
}

/// Fills in `script.hosts`, and gives each name's place there.
std::vector<std::size_t> number_hosts(const std::vector<std::string>& names, Script& script) {
  std::map<std::uint32_t, std::size_t> by_number;
  std::map<std::string, std::size_t> named;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].find_first_not_of("0123456789") == std::string::npos) {
      by_number[std::stoul(names[i])] = i;
    } else {
      named[host_sort_key(names[i])] = i;
    }
  }
  std::uint32_t free = 0;
  for (const auto& [key, i] : named) {
    while (!by_number.try_emplace(free, i).second) ++free;
  }
  std::vector<std::size_t> places(names.size());
  for (const auto& [number, i] : by_number) {
    places[i] = script.hosts.size();
    script.hosts.push_back({names[i], HostId{number}});
  }
  return places;
}

void warn_of_like_names(Script& script) {
  std::map<std::string, const std::string*> spellings;
  for (const ScriptHost& host : script.hosts) {
    const auto [first, is_new] = spellings.try_emplace(lower_case(host.name), &host.name);
    if (is_new) continue;
    script.warnings.push_back(fmt::format("{} and {} differ only in letter case, and are two hosts",
                                          *first->second, host.name));
  }
}

void choose_script_link(const Parts& parts, Script& script) {
  const TracePart* linked = nullptr;
  for (const TracePart& part : parts) {
    const HeaderLine& header = part.header;
    if (header.link && linked != nullptr && header.link != script.link) {
      throw InputError(fmt::format(
          "{} and {} hold InfiniBand and RoCE, but a fabric has one link type; give them apart",
          linked->file, part.file));
    }
    if (header.link) {
      linked = &part;
      script.link = header.link;
    }
    if (header.encapsulation != Encapsulation::infiniband) {
      script.encapsulation = std::max(script.encapsulation, header.encapsulation);
    }
    script.mtu = std::max(script.mtu, header.mtu);
  }
}

/// How far `other`'s clock is ahead of `part`'s, if that can be told.
std::optional<Stamp> clock_lead(const TracePart& part, const TracePart& other) {
  const bool shared = !part.header.clock.empty() && part.header.clock == other.header.clock;
  for (const auto& [ends, time] : part.connected) {
    const auto& [host, qp, peer, peer_qp] = ends;
    const auto found = other.connected.find({peer, peer_qp, host, qp});
    if (found == other.connected.end()) continue;
    // Containers have the name of their machine's clock, but may have offsets of their own.
    constexpr Stamp slowest_connect = Time{std::chrono::seconds{10}}.count();
    const Stamp lead = found->second - time;
    return shared && -slowest_connect < lead && lead < slowest_connect ? 0 : lead;
  }
  return shared ? std::optional{Stamp{0}} : std::nullopt;
}

/// What each part's clock read at the start of the trace. Parts that cannot be set by each other
/// start together.
std::vector<Stamp> align_parts(const Parts& parts, Script& script) {
  std::vector<Stamp> zeros(parts.size());
  std::vector<bool> placed(parts.size());
  std::size_t active_groups = 0;
  bool estimated = false;
  for (std::size_t root = 0; root < parts.size(); ++root) {
    if (placed[root]) continue;
    placed[root] = true;
    std::vector<std::size_t> group{root};
    std::optional<Stamp> earliest;
    for (std::size_t next = 0; next < group.size(); ++next) {
      const std::size_t at = group[next];
      if (const auto& origin = parts[at].origin) {
        earliest = std::min(*origin - zeros[at], earliest.value_or(*origin - zeros[at]));
      }
      for (std::size_t other = root; other < parts.size(); ++other) {
        const auto lead = placed[other] ? std::nullopt : clock_lead(parts[at], parts[other]);
        if (!lead) continue;
        placed[other] = true;
        zeros[other] = zeros[at] + *lead;
        estimated = estimated || *lead != 0;
        group.push_back(other);
      }
    }
    for (const std::size_t member : group) zeros[member] += earliest.value_or(0);
    active_groups += earliest.has_value();
  }
  if (estimated) {
    script.assumptions.emplace_back("the two ends of a queue pair were connected at the same time");
  }
  if (active_groups > 1) {
    script.assumptions.emplace_back("files that share no clock and no queue pair start together");
  }
  return zeros;
}

/// A stream of the script, with where it came from.
struct StreamSource {
  const TracePart* part = nullptr;
  TracePart::Draft* draft = nullptr;
};

/// Moves the streams that post anything into the script.
std::vector<StreamSource> gather_streams(Parts& parts, const std::vector<std::size_t>& places,
                                         Script& script) {
  const std::vector<Stamp> zeros = align_parts(parts, script);
  std::vector<StreamSource> sources;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    for (auto& [host, draft] : parts[i].drafts) {
      ScriptStream& stream = draft.stream;
      if (stream.requests == 0) continue;
      if (draft.last - zeros[i] > Time{longest_trace}.count()) {
        throw InputError(
            fmt::format("{} ends over 24 hours after the trace starts", parts[i].file));
      }
      stream.first = Time{static_cast<std::int64_t>(draft.first - zeros[i])};
      script.span = std::max(script.span, Time{static_cast<std::int64_t>(draft.end - zeros[i])});
      stream.host = places[host];
      for (ScriptFlow& flow : stream.flows) {
        if (flow.destination) flow.destination = places[*flow.destination];
      }
      for (ScriptCounter& counter : stream.counters) {
        if (counter.peer) counter.peer = places[*counter.peer];
      }
      sources.push_back({&parts[i], &draft});
    }
  }
  std::stable_sort(sources.begin(), sources.end(), [](const auto& a, const auto& b) {
    return std::tie(a.draft->stream.host, a.draft->stream.first) <
           std::tie(b.draft->stream.host, b.draft->stream.first);
  });
  for (const StreamSource& source : sources) {
    script.streams.push_back(std::move(source.draft->stream));
  }
  return sources;
}

/// Gives each flow the receives of the queue pair that it goes to.
void join_receives(const Parts& parts, const std::vector<std::size_t>& places, Script& script) {
  std::map<std::pair<std::optional<std::size_t>, std::uint32_t>, std::optional<std::uint32_t>> most;
  for (const TracePart& part : parts) {
    for (const auto& [host, draft] : part.drafts) {
      for (const auto& [qp, declared] : draft.qps) {
        auto& receives = most[{places[host], qp}];
        receives = std::max(receives, declared.line.limits.receives);
      }
    }
  }
  for (ScriptStream& stream : script.streams) {
    for (ScriptFlow& flow : stream.flows) {
      flow.limits.receives = most[{flow.destination, flow.destination_qp}];
    }
  }
}

/// Whether two streams of WRITEs take turns, `leader` first, and each post left time for the
/// other's WRITE to have crossed a link of that rate since its own previous one completed.
bool take_turns(const Script& script, std::size_t leader, std::size_t follower, Rate rate) {
  const std::uint64_t rounds = script.streams[follower].requests;
  constexpr std::uint64_t fewest_rounds = 4;
  if (rounds < fewest_rounds || script.streams[leader].requests - rounds > 1) return false;
  // The clocks' offset is unknown and drifts, so it need only hold for so many rounds.
  constexpr std::uint64_t rounds_an_offset = 64;

  StepReader leads{script, leader}, follows{script, follower};
  ScriptStep lead, follow, next_lead, next_follow;
  leads.next(lead);
  follows.next(follow);
  Time least{}, most{};
  std::uint64_t roomy = 0;
  for (std::uint64_t round = 0; leads.next(next_lead) && follows.next(next_follow); ++round) {
    if (!lead.latency || !follow.latency) return false;
    const Time lead_spare = next_lead.time - lead.time - *lead.latency;
    const Time follow_spare = next_follow.time - follow.time - *follow.latency;
    if (std::min(lead_spare, follow_spare) < Time{}) return false;
    roomy += lead_spare >= rate.time_for(follow.size) && follow_spare >= rate.time_for(lead.size);

    const bool anew = round % rounds_an_offset == 0;
    least = std::max(anew ? Time::min() : least, lead.time - follow.time);
    most = std::min(anew ? Time::max() : most, next_lead.time - follow.time);
    if (least >= most) return false;
    std::swap(lead, next_lead);
    std::swap(follow, next_follow);
  }
  return 10 * roomy >= 9 * (rounds - 1);
}

/// Finds the pairs of programs that answer each other's WRITEs by watching their memory.
void find_rallies(const std::vector<StreamSource>& sources, Script& script) {
  std::map<TracePart::Ends, std::size_t> candidates;
  for (std::size_t own = 0; own < script.streams.size(); ++own) {
    const ScriptStream& stream = script.streams[own];
    const ScriptFlow& flow = stream.flows.front();
    const HeaderLine& header = sources[own].part->header;
    if (header.sees_writes || !header.rate || flow.requests.of(Seen::written) != stream.requests) {
      continue;
    }
    const std::size_t peer = flow.destination.value_or(0);
    const auto found = candidates.find({peer, flow.destination_qp, stream.host, flow.qp});
    candidates[{stream.host, flow.qp, peer, flow.destination_qp}] = own;
    if (found == candidates.end() || found->second == own) continue;

    const ScriptStream& other = script.streams[found->second];
    const bool leads =
        std::pair{other.requests, stream.first} < std::pair{stream.requests, other.first};
    const std::size_t leader = leads ? own : found->second, follower = leads ? found->second : own;
    if (!take_turns(script, leader, follower, *header.rate)) continue;
    for (const std::size_t side : {leader, follower}) {
      ScriptStream& player = script.streams[side];
      player.rally = {player.counters.size(), side == leader ? 1U : 0U};
      player.counters.push_back({Seen::written, player.flows[0].qp, player.flows[0].destination});
    }
    script.assumptions.push_back(
        fmt::format("{} and {} take turns, so each waits for the other's WRITE to land",
                    script.hosts[other.host].name, script.hosts[stream.host].name));
  }
}

/// Tells each flow which counters count it, and warns of waits for messages that no flow has.
void join_counters(const std::vector<StreamSource>& sources, Script& script) {
  struct Sender {
    std::size_t host;
    ScriptFlow* flow;
  };
  // By destination and queue pair there, and by stream and queue pair here.
  std::map<std::pair<std::optional<std::size_t>, std::uint32_t>, std::vector<Sender>> inbound,
      outbound;
  for (std::size_t i = 0; i < script.streams.size(); ++i) {
    for (ScriptFlow& flow : script.streams[i].flows) {
      inbound[{flow.destination, flow.destination_qp}].push_back({script.streams[i].host, &flow});
      outbound[{i, flow.qp}].push_back({script.streams[i].host, &flow});
    }
  }

  for (std::size_t i = 0; i < script.streams.size(); ++i) {
    const ScriptStream& stream = script.streams[i];
    std::uint64_t lacking = 0;
    for (std::size_t c = 0; c < stream.counters.size(); ++c) {
      const ScriptCounter& counter = stream.counters[c];
      std::uint64_t available = 0;
      const auto watch = [&](const std::vector<Sender>& senders) {
        for (const auto& [host, flow] : senders) {
          const bool own = counter.what == Seen::completed;
          if (counter.peer && counter.peer != (own ? flow->destination : host)) continue;
          if (!own && !flow->destination && host == stream.host) continue;
          flow->watchers.push_back({i, c});
          available += flow->requests.of(counter.what);
        }
      };
      if (counter.what == Seen::completed) {
        watch(outbound[{i, counter.qp}]);
        continue;
      }
      watch(inbound[{stream.host, counter.qp}]);
      watch(inbound[{std::nullopt, counter.qp}]);
      const auto& qps = sources[i].draft->qps;
      const auto declared = qps.find(counter.qp);
      if (declared != qps.end() && declared->second.line.path.service == Service::ud &&
          counter.qp != multicast_destination_qp) {
        watch(inbound[{std::nullopt, multicast_destination_qp}]);
      }
      lacking += counter.awaited - std::min(counter.awaited, available);
    }
    if (lacking == 0) continue;
    script.warnings.push_back(fmt::format(
        "host {} waits for {} that the trace lacks, and keeps its recorded pace instead",
        script.hosts[stream.host].name, counted(lacking, "message")));
  }
}

}  // namespace

void join_parts(Parts& parts, const std::vector<std::string>& names, Script& script) {
  std::ranges::stable_sort(parts, {}, [](const TracePart& part) {
    return std::pair{part.digest, part.details};
  });
  choose_script_link(parts, script);
  const auto copies = std::unique(parts.begin(), parts.end(), [&](const auto& a, const auto& b) {
    if (a.digest != b.digest || a.details != b.details) return false;
    if (!b.drafts.empty()) {
      script.warnings.push_back(fmt::format("{} repeats {}, and counts once", b.file, a.file));
    }
    return true;
  });
  parts.erase(copies, parts.end());

  const std::vector<std::size_t> places = number_hosts(names, script);
  warn_of_like_names(script);
  const std::vector<StreamSource> sources = gather_streams(parts, places, script);
  join_receives(parts, places, script);
  find_rallies(sources, script);
  join_counters(sources, script);
}

}  // namespace weir
