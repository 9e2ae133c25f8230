// Which queue pair's responses answer which connection. Nothing on the wire says so, and the PSN of
// one response may fit many connections, so whole runs of responses are matched at once.
#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <tuple>

#include "weir/trace/connection.hpp"
#include "weir/trace/crowd.hpp"

namespace weir {
namespace {

/// Requester and responder.
using HostPair = std::pair<Address, Address>;
using ConnectionsByHosts = std::map<HostPair, std::vector<std::size_t>>;

/// With more connections than this between two hosts, a run is tried against a shortlist.
constexpr std::size_t most_tried = 256;

/// How well a response fits a connection.
enum Fit : std::uint8_t {
  no_fit = 0,
  possible = 1,  ///< Its request was missed, or stamped late
  follows = 3,   ///< Its request came before it
  demanded = 4,  ///< ... and called for a response
};

struct Candidate {
  std::size_t connection = 0;
  int score = 0;
  bool proven = false;
};

/// The responses to one use of a requester's queue pair.
struct Run {
  HostPair hosts;
  Qpn requester_qp{};
  std::vector<std::size_t> packets;
  /// The best first.
  std::vector<Candidate> candidates;
};

std::vector<Run> find_runs(std::span<const Record> records,
                           std::span<const CapturedConnection> connections,
                           const ConnectionsByHosts& by_hosts) {
  const auto opened_between = [&](const HostPair& hosts, std::size_t from, std::size_t to) {
    const auto entry = by_hosts.find(hosts);
    if (entry == by_hosts.end()) return false;
    const auto opening = [&](std::size_t i) { return connections[i].requests.front().packet; };
    const auto next = std::ranges::upper_bound(entry->second, from, {}, opening);
    return next != entry->second.end() && opening(*next) < to;
  };
  std::vector<Run> runs;
  std::map<std::pair<HostPair, Qpn>, std::size_t> current;
  for (std::size_t packet = 0; packet < records.size(); ++packet) {
    const Record& record = records[packet];
    if (!record.response()) continue;
    const HostPair hosts{record.destination(), record.source()};
    const Qpn qp = record.transport().destination_qp;
    auto [entry, fresh] = current.try_emplace({hosts, qp});
    if (!fresh) {
      const std::size_t last = runs[entry->second].packets.back();
      const std::int32_t advance = record.transport().psn - records[last].transport().psn;
      const bool jumps = advance <= 0 || advance > ordinary_gap;
      fresh = std::abs(advance) > psn_window || (jumps && opened_between(hosts, last, packet));
    }
    if (fresh) {
      entry->second = runs.size();
      runs.push_back({hosts, qp});
    }
    runs[entry->second].packets.push_back(packet);
  }
  return runs;
}

/// A response's place, reckoned from a request that was sent at about the same time.
Step step_of(std::span<const Record> records, const CapturedConnection& connection,
             std::size_t packet) {
  auto near = std::ranges::lower_bound(connection.requests, packet, {}, &Step::packet);
  if (near != connection.requests.begin()) --near;
  return {
      near->sequence + (records[packet].transport().psn - records[near->packet].transport().psn),
      packet};
}

Fit fit(std::span<const Record> records, const CapturedConnection& connection, std::size_t packet) {
  const Record& response = records[packet];
  const std::int64_t sequence = step_of(records, connection, packet).sequence;
  const Step* step = connection.request_up_to(sequence);
  if (step == nullptr || packet > connection.superseded) return no_fit;
  const Record& request = records[step->packet];
  if (request.time - response.time > longest_stamp_delay && !is_nak(response)) return no_fit;

  const OpcodeInfo asked = request.info();
  const Role role = response.info().role;
  const std::int64_t beyond =
      sequence - step->sequence - (asked.verb == Verb::read ? most_psns(request) : 1);
  if (beyond >= 0) return beyond < ordinary_gap ? possible : no_fit;
  if (role == Role::read_response && asked.verb != Verb::read) return no_fit;
  if (role == Role::atomic_acknowledge && !is_atomic(asked.verb)) return no_fit;
  if (step->packet > packet) return possible;
  return asked.last || request.transport().ack_request ? demanded : follows;
}

/// Some of its packets, evenly spread, and the last among them.
std::vector<std::size_t> sample_of(const Run& run) {
  constexpr std::size_t most_samples = 32;
  const std::size_t count = std::min(run.packets.size(), most_samples);
  std::vector<std::size_t> samples(count);
  for (std::size_t i = 0; i < count; ++i) {
    samples[i] = run.packets[(i + 1) * run.packets.size() / count - 1];
  }
  return samples;
}

void rank_candidates(std::span<const Record> records,
                     std::span<const CapturedConnection> connections,
                     std::span<const std::size_t> between_hosts, Run& run) {
  const std::vector<std::size_t> samples = sample_of(run);
  for (const std::size_t connection : between_hosts) {
    Candidate candidate{connection};
    for (const std::size_t packet : samples) {
      const Fit quality = fit(records, connections[connection], packet);
      candidate.score += quality;
      candidate.proven |= quality >= follows;
    }
    if (candidate.score > 0) run.candidates.push_back(candidate);
  }
  std::ranges::stable_sort(run.candidates, std::greater{}, &Candidate::score);
}

/// Runs that leave the least doubt choose first.
std::pair<bool, std::ptrdiff_t> doubt(const Run& run) {
  if (run.candidates.empty()) return {true, 0};
  const Candidate& best = run.candidates.front();
  return {!best.proven, std::ranges::count(run.candidates, best.score, &Candidate::score)};
}

/// Remembers the choices made so far: a queue pair has one peer, the same in both directions.
class Pairings {
 public:
  Pairings(std::span<const Record> records, std::span<const CapturedConnection> connections)
      : records_(records), connections_(connections), owners_(connections.size()) {}

  std::optional<std::size_t> choose(const Run& run) {
    std::optional<std::size_t> choice;
    std::tuple<int, bool, bool, bool> best{};
    for (const Candidate& candidate : run.candidates) {
      const auto owner = owners_[candidate.connection];
      if (owner && *owner != run.requester_qp) continue;
      const Record& request = first_request(candidate.connection);
      const bool mirrored = peers_.contains({{run.hosts.second, run.hosts.first},
                                             request.transport().destination_qp,
                                             run.requester_qp});
      // Most adapters derive the UDP port from both queue pair numbers.
      const bool same_port = request.packet.envelope.udp_source ==
                             records_[run.packets.front()].packet.envelope.udp_source;
      // Where all else is equal, the first to ask is the first to be answered.
      const std::tuple merit{candidate.score, mirrored, same_port, !owner};
      if (merit <= best) continue;
      best = merit;
      choice = candidate.connection;
    }
    if (choice) {
      const Qpn responder_qp = first_request(*choice).transport().destination_qp;
      owners_[*choice] = run.requester_qp;
      peers_.emplace(run.hosts, run.requester_qp, responder_qp);
      last_peer_[{{run.hosts.second, run.hosts.first}, responder_qp}] = run.requester_qp;
    }
    return choice;
  }

  /// The responder's queue pair, if a choice in the other direction has shown it.
  std::optional<Qpn> peer_of(const Run& run) const {
    const auto peer = last_peer_.find({run.hosts, run.requester_qp});
    if (peer == last_peer_.end()) return std::nullopt;
    return peer->second;
  }

 private:
  const Record& first_request(std::size_t connection) const {
    return records_[connections_[connection].requests.front().packet];
  }

  std::span<const Record> records_;
  std::span<const CapturedConnection> connections_;
  /// The requester's queue pair of each connection.
  std::vector<std::optional<Qpn>> owners_;
  std::set<std::tuple<HostPair, Qpn, Qpn>> peers_;
  std::map<std::pair<HostPair, Qpn>, Qpn> last_peer_;
};

}  // namespace

std::uint64_t pair_responses(std::span<const Record> records,
                             std::span<CapturedConnection> connections) {
  ConnectionsByHosts by_hosts;
  for (std::size_t i = 0; i < connections.size(); ++i) {
    if (connections[i].service != Service::rc) continue;
    const Record& request = records[connections[i].requests.front().packet];
    by_hosts[{request.source(), request.destination()}].push_back(i);
  }

  std::map<HostPair, Crowd> crowds;
  for (const auto& [hosts, members] : by_hosts) {
    if (members.size() > most_tried) crowds.try_emplace(hosts, records, connections, members);
  }

  std::vector<Run> runs = find_runs(records, connections, by_hosts);
  std::vector<std::pair<std::pair<bool, std::ptrdiff_t>, std::size_t>> turns;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (const auto crowd = crowds.find(runs[i].hosts); crowd != crowds.end()) {
      const std::size_t rivals = crowd->second.rivals(sample_of(runs[i]));
      turns.push_back({{rivals == 0, rivals}, i});
    } else {
      rank_candidates(records, connections, by_hosts[runs[i].hosts], runs[i]);
      turns.emplace_back(doubt(runs[i]), i);
    }
  }
  std::ranges::sort(turns);

  Pairings pairings(records, connections);
  std::uint64_t unpaired = 0;
  for (const auto& turn : turns) {
    Run run = std::move(runs[turn.second]);
    const auto crowd = crowds.find(run.hosts);
    if (crowd != crowds.end()) {
      rank_candidates(records, connections,
                      crowd->second.shortlist(sample_of(run), pairings.peer_of(run)), run);
    }
    const auto choice = pairings.choose(run);
    if (!choice) {
      unpaired += run.packets.size();
      continue;
    }
    if (crowd != crowds.end()) crowd->second.give(*choice, run.requester_qp);
    CapturedConnection& connection = connections[*choice];
    for (const std::size_t packet : run.packets) {
      connection.responses.push_back(step_of(records, connection, packet));
    }
  }
  for (CapturedConnection& connection : connections) {
    std::ranges::sort(connection.responses, {}, &Step::packet);
  }
  return unpaired;
}

}  // namespace weir
