#include "weir/record/transcript.hpp"

#include <fmt/core.h>
#include <infiniband/verbs.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>
#include <map>
#include <queue>
#include <span>

#include "weir/trace/spool.hpp"
#include "weir/wire/limits.hpp"
#include "weir/wire/quantity.hpp"

namespace weir::record {
namespace {

using Entries = std::span<const Entry>;
/// The chunks of each of a process's threads, as far as they were filled.
using Threads = std::map<std::uint64_t, std::vector<Entries>>;
using Nanoseconds = std::chrono::nanoseconds;

std::size_t length_of(const Entry& entry) {
  const Entry::Kind kind = entry.kind;
  return kind == Entry::Kind::queue_pair || kind == Entry::Kind::handle ? 1 + route_entries : 1;
}

Route route_behind(const Entry& entry) {
  Route route{};
  std::memcpy(&route, static_cast<const void*>(&entry + 1), sizeof route);
  return route;
}

std::map<std::uint64_t, Threads> processes_of(const LogHead& head) {
  std::map<std::uint64_t, Threads> processes;
  const std::span chunks{reinterpret_cast<const Chunk*>(&head),
                         std::min<std::uint64_t>(head.next_chunk, head.chunks)};
  for (const Chunk& chunk : chunks.subspan(1)) {
    std::size_t used = 0;
    while (used < chunk.entries.size() && chunk.entries[used].kind != Entry::Kind::none) {
      used += length_of(chunk.entries[used]);
    }
    if (used != 0) processes[chunk.process][chunk.thread].emplace_back(chunk.entries.data(), used);
  }
  return processes;
}

/// Calls `visit(entry, time)` for all of a process's entries, in an order of time that never steps
/// back.
template <typename Visitor>
void merge_threads(const Threads& threads, Visitor visit) {
  struct Place {
    std::int64_t time;
    std::uint64_t thread;
    std::size_t chunk, entry;
    bool operator<(const Place& other) const {
      return std::tie(time, thread) > std::tie(other.time, other.thread);
    }
  };
  std::priority_queue<Place> heads;
  const auto offer = [&](Place place) {
    const std::vector<Entries>& chunks = threads.at(place.thread);
    if (place.entry == chunks[place.chunk].size()) {
      place.entry = 0;
      if (++place.chunk == chunks.size()) return;
    }
    const Entry& entry = chunks[place.chunk][place.entry];
    if (entry.kind != Entry::Kind::cancelled) place.time = std::max(place.time, entry.time);
    heads.push(place);
  };
  for (const auto& [thread, chunks] : threads) offer({0, thread, 0, 0});
  while (!heads.empty()) {
    Place place = heads.top();
    heads.pop();
    const Entry& entry = threads.at(place.thread)[place.chunk][place.entry];
    visit(entry, Nanoseconds{place.time});
    place.entry += length_of(entry);
    offer(place);
  }
}

std::optional<Verb> verb_of_send(const Entry& entry) {
  switch (entry.code) {
    case IBV_WR_RDMA_WRITE: return Verb::write;
    case IBV_WR_RDMA_WRITE_WITH_IMM: return Verb::write_immediate;
    case IBV_WR_SEND:
    case IBV_WR_SEND_WITH_INV: return Verb::send;
    case IBV_WR_SEND_WITH_IMM: return Verb::send_immediate;
    case IBV_WR_RDMA_READ: return Verb::read;
    case IBV_WR_ATOMIC_CMP_AND_SWP: return Verb::compare_swap;
    case IBV_WR_ATOMIC_FETCH_AND_ADD: return Verb::fetch_add;
    default: return std::nullopt;
  }
}

/// Nothing for the completion of a request that is left out.
std::optional<Seen> seen_in(const Entry& entry) {
  if (entry.code == IBV_WC_RECV || entry.code == IBV_WC_RECV_RDMA_WITH_IMM) return Seen::received;
  return entry.code <= IBV_WC_FETCH_ADD ? std::optional{Seen::completed} : std::nullopt;
}

std::optional<Service> service_of_route(const Route& route) {
  if (route.qp_type == IBV_QPT_RC) return Service::rc;
  if (route.qp_type == IBV_QPT_UC) return Service::uc;
  return route.qp_type == IBV_QPT_UD ? std::optional{Service::ud} : std::nullopt;
}

bool on_ethernet(const Route& route) { return route.link_layer == IBV_LINK_LAYER_ETHERNET; }

Address own_address(const Route& route) {
  return on_ethernet(route) ? Address{route.own_gid} : Address::lid(route.own_lid);
}

TracePath path_of_route(const Route& route, std::uint32_t peer_qp) {
  const Address peer = on_ethernet(route) ? Address{route.peer_gid} : Address::lid(route.peer_lid);
  TracePath path{peer.multicast() ? std::string{all_hosts} : peer.text(), peer_qp};
  if (on_ethernet(route)) {
    path.dscp = route.traffic_class >> 2;
  } else {
    path.priority = route.service_level % 16;
  }
  return path;
}

std::optional<Bytes> mtu_of_code(std::uint8_t code) {
  if (code < IBV_MTU_256 || code > IBV_MTU_4096) return std::nullopt;
  return Bytes{128U << code};
}

/// Both codes have one bit set.
std::optional<Rate> rate_of_port(const Route& route) {
  constexpr std::array<std::uint64_t, 8> lane_mbps{2'000,  4'000,  8'000,  10'000,
                                                   13'636, 25'000, 50'000, 100'000};
  constexpr std::array<std::uint64_t, 8> lanes{1, 4, 8, 12, 2, 1, 1, 1};
  if (route.speed == 0 || route.width == 0) return std::nullopt;
  return Rate{lane_mbps[std::countr_zero(route.speed)] * lanes[std::countr_zero(route.width)] *
              1'000'000};
}

/// What a stream has seen since its last post. Its busy time is all that it did not spend waiting
/// for a completion, and think times are in that.
class Causes {
 public:
  void saw(Nanoseconds time, Nanoseconds waited, std::uint32_t qp, Seen what, std::uint64_t count) {
    const Nanoseconds passed = time - std::exchange(last_, time).value_or(time - waited);
    busy_ += passed - std::min(waited, passed);
    waited_ = waited_ || waited.count() > 0;
    // The last one that the program waited for sets its pace here, and the very last may on a
    // slower fabric.
    Pair& pair = events_[{qp, what}];
    pair.last = {count, busy_};
    if (waited.count() > 0 || (pair.awaited && pair.awaited->busy == busy_))
      pair.awaited = pair.last;
  }

  void post(Nanoseconds time, RequestLine& line) {
    busy_ += time - std::exchange(last_, time).value_or(time);
    // Without a wait, the recorded gap says it all.
    if (waited_) line.think = busy_;
    for (const auto& [source, pair] : events_) {
      const auto add = [&, &source = source](const Event& event) {
        WaitLine& wait = line.after.emplace_back(WaitLine{source.second, event.count});
        if (source.first != line.qp) wait.qp = source.first;
        if (line.think != busy_ - event.busy) wait.think = busy_ - event.busy;
      };
      if (pair.awaited && pair.awaited->count != pair.last.count) add(*pair.awaited);
      add(pair.last);
    }
    *this = {};
    last_ = time;
  }

 private:
  struct Event {
    std::uint64_t count = 0;
    Nanoseconds busy{};
  };
  struct Pair {
    std::optional<Event> awaited;
    Event last;
  };

  std::optional<Nanoseconds> last_;
  Nanoseconds busy_{};
  bool waited_ = false;
  std::map<std::pair<std::uint32_t, Seen>, Pair> events_;
};

struct Tally {
  std::uint64_t parts = 0, requests = 0, left_out = 0;
};

/// One process. A first reading finds its queue pairs and latencies, and one more for each of its
/// addresses writes the lines.
class ProcessTranscript {
 public:
  ProcessTranscript(const Threads& threads, Tally& tally) : threads_(threads) {
    merge_threads(threads,
                  [&](const Entry& entry, Nanoseconds time) { survey(entry, time, tally); });
    for (auto& [key, lives] : lives_) {
      for (Life& life : lives) settle(key.first, life);
    }
  }

  void write(const HeaderLine& common, TraceSink& sink, Tally& tally) const {
    for (const auto& [address, port] : ports_) {
      HeaderLine header = common;
      const Route& route = port.route;
      header.source = address.text();
      header.link = on_ethernet(route) ? LinkType::roce : LinkType::infiniband;
      if (on_ethernet(route)) {
        header.encapsulation = route.gid_type != IBV_GID_TYPE_ROCE_V2 ? Encapsulation::roce_v1
                               : address.is_ipv4()                    ? Encapsulation::roce_v2_ipv4
                                                                      : Encapsulation::roce_v2_ipv6;
      }
      header.mtu = mtu_of_code(route.port_mtu);
      header.rate = rate_of_port(route);
      header.requests = port.requests;
      header.sees_writes = false;
      sink.add(header);
      write_part(address, sink);
      tally.requests += port.requests;
      ++tally.parts;
    }
  }

 private:
  /// Device and number.
  using QpKey = std::pair<std::uint16_t, std::uint32_t>;
  /// A shared queue, or else a queue pair.
  using QueueKey = std::pair<std::uint64_t, QpKey>;

  /// A queue pair from one connection to the next.
  struct Life {
    Route route{};
    std::uint32_t peer_qp = 0;
    QueueKey receives;
    std::optional<Address> host;
    std::uint64_t requests = 0;
    /// When the signalled requests that have not completed were posted.
    std::deque<Nanoseconds> outstanding;
    /// Of the first so many signalled requests.
    NumberSpool::Sequence latencies;
    std::uint64_t measured = 0;

    bool datagram() const { return route.qp_type == IBV_QPT_UD; }
    bool signals(const Entry& send) const {
      return route.signals_all != 0 || (send.flags & IBV_SEND_SIGNALED) != 0;
    }
    /// Whether it is a request that crosses the wire and can be replayed.
    bool carries(const Entry& send, const std::map<std::uint64_t, Route>& handles) const {
      const auto verb = verb_of_send(send);
      const auto service = service_of_route(route);
      return verb && service && supports(*service, *verb) &&
             Bytes{send.amount} <= max_message_size &&
             (!datagram() || handles.contains(send.detail));
    }
  };
  struct ReceiveQueue {
    std::int64_t posted = 0, most = 0;
  };
  struct Port {
    Route route{};
    std::uint64_t requests = 0;
  };

  static QueueKey queue_of(const Entry& entry) {
    return {entry.detail, entry.detail != 0 ? QpKey{} : QpKey{entry.device, entry.qp}};
  }

  void survey(const Entry& entry, Nanoseconds time, Tally& tally) {
    const auto found = lives_.find({entry.device, entry.qp});
    Life* life = found == lives_.end() ? nullptr : &found->second.back();
    switch (entry.kind) {
      case Entry::Kind::queue_pair:
        if (entry.code == IBV_QPS_RTR) life = &lives_[{entry.device, entry.qp}].emplace_back();
        if (life == nullptr) return;
        life->route = route_behind(entry);
        life->peer_qp = entry.peer_qp;
        life->receives = queue_of(entry);
        if (!life->datagram()) sources_.try_emplace({entry.device, life->route.port}, life->route);
        return;
      case Entry::Kind::handle: {
        const Route& route = handles_[entry.detail] = route_behind(entry);
        sources_.try_emplace({entry.device, route.port}, route);
        return;
      }
      case Entry::Kind::receives: {
        ReceiveQueue& queue = queues_[queue_of(entry)];
        queue.most = std::max(queue.most, queue.posted += entry.amount);
        return;
      }
      case Entry::Kind::send:
        if (life == nullptr || !life->carries(entry, handles_)) {
          ++tally.left_out;
          return;
        }
        ++life->requests;
        if (life->signals(entry)) life->outstanding.push_back(time);
        return;
      case Entry::Kind::completion:
        if (life == nullptr) return;
        if (seen_in(entry) == Seen::received) --queues_[life->receives].posted;
        if (seen_in(entry) != Seen::completed || life->outstanding.empty()) return;
        spool_.add(life->latencies, (time - life->outstanding.front()).count());
        life->outstanding.pop_front();
        ++life->measured;
        return;
      default: return;
    }
  }

  void settle(std::uint16_t device, Life& life) {
    if (!service_of_route(life.route)) return;
    Route source = life.route;
    // On RoCE a UD queue pair has no address of its own, but sends from that of a handle.
    if (life.datagram() && on_ethernet(source)) {
      const auto found = sources_.find({device, source.port});
      if (found == sources_.end()) return;
      source = found->second;
    }
    life.host = own_address(source);
    ports_.try_emplace(*life.host, Port{source}).first->second.requests += life.requests;
  }

  QpLine qp_line(std::uint32_t qp, const Life& life, Nanoseconds time) const {
    QpLine line{.time = Stamp{time.count()} * 1000, .qp = qp, .limits{.depth = life.route.depth}};
    if (!life.datagram()) {
      line.path = path_of_route(life.route, life.peer_qp);
      // A program that takes the port's MTU would take another fabric's too.
      if (life.route.path_mtu < life.route.port_mtu)
        line.limits.mtu = mtu_of_code(life.route.path_mtu);
    }
    line.path.service = service_of_route(life.route);
    if (line.path.service == Service::rc && life.route.reads != 0)
      line.limits.reads = life.route.reads;
    if (const auto queue = queues_.find(life.receives); queue != queues_.end()) {
      line.limits.receives = std::min<std::int64_t>(queue->second.most, 0xFF'FFFF);
    }
    return line;
  }

  void write_part(const Address& host, TraceSink& sink) const {
    struct Progress {
      std::size_t lives = 0;
      const Life* life = nullptr;
      std::optional<NumberSpool::Reader> latencies;
      /// The signalled requests of this life so far, and the counts that those outstanding make.
      std::uint64_t signalled = 0;
      std::deque<std::uint64_t> outstanding;
      /// The words that its atomics have worked on, numbered so that no address is kept.
      std::map<std::uint64_t, std::uint16_t> words;

      std::uint16_t word_at(std::uint64_t address) {
        if (words.size() == atomic_words && !words.contains(address)) words.clear();
        return words.try_emplace(address, words.size()).first->second;
      }
    };
    std::map<QpKey, Progress> qps;
    // The format counts by number, from one life to the next.
    std::map<std::uint32_t, std::uint64_t> posted, received;
    std::map<std::uint64_t, Route> handles;
    Causes causes;

    merge_threads(threads_, [&](const Entry& entry, Nanoseconds time) {
      const Entry::Kind kind = entry.kind;
      if (kind == Entry::Kind::handle) handles[entry.detail] = route_behind(entry);
      const QpKey key{entry.device, entry.qp};
      Progress& qp = qps[key];
      if (kind == Entry::Kind::queue_pair && entry.code == IBV_QPS_RTR) {
        const Life& life = lives_.at(key).at(qp.lives);
        qp = {qp.lives + 1, &life, NumberSpool::Reader{spool_, life.latencies}};
        if (life.host == host) sink.add(qp_line(entry.qp, life, time));
      }
      if (qp.life == nullptr || qp.life->host != host) return;

      if (kind == Entry::Kind::send && qp.life->carries(entry, handles)) {
        RequestLine line = request_line(entry, time, *qp.life, handles);
        if (is_atomic(line.verb)) line.word = qp.word_at(entry.detail);
        ++posted[entry.qp];
        if (line.flags.signalled) {
          qp.outstanding.push_back(posted[entry.qp]);
          if (qp.signalled++ < qp.life->measured) line.latency = Nanoseconds{qp.latencies->next()};
        }
        causes.post(time, line);
        sink.add(line);
      } else if (kind == Entry::Kind::completion) {
        const Nanoseconds waited{entry.detail};
        if (seen_in(entry) == Seen::received) {
          causes.saw(time, waited, entry.qp, Seen::received, ++received[entry.qp]);
        } else if (seen_in(entry) == Seen::completed && !qp.outstanding.empty()) {
          causes.saw(time, waited, entry.qp, Seen::completed, qp.outstanding.front());
          qp.outstanding.pop_front();
        }
      }
    });
  }

  static RequestLine request_line(const Entry& send, Nanoseconds time, const Life& life,
                                  const std::map<std::uint64_t, Route>& handles) {
    RequestLine line{.time = Stamp{time.count()} * 1000,
                     .qp = send.qp,
                     .verb = verb_of_send(send).value_or(Verb::send),
                     .flags = {.signalled = life.signals(send),
                               .fence = (send.flags & IBV_SEND_FENCE) != 0,
                               .more = send.more != 0}};
    if (life.datagram()) line.path = path_of_route(handles.at(send.detail), send.peer_qp);
    if (!is_atomic(line.verb)) line.size = {send.amount};
    if (is_send(line.verb) || is_write(line.verb)) {
      line.flags.inlined = (send.flags & IBV_SEND_INLINE) != 0;
    }
    return line;
  }

  const Threads& threads_;
  std::map<QpKey, std::deque<Life>> lives_;
  std::map<QueueKey, ReceiveQueue> queues_;
  std::map<std::uint64_t, Route> handles_;
  /// By device and port: the first route from there.
  std::map<QpKey, Route> sources_;
  std::map<Address, Port> ports_;
  NumberSpool spool_;
};

}  // namespace

std::vector<std::string> transcribe(const LogHead& head, HeaderLine common, TraceSink& sink) {
  std::vector<std::string> warnings;
  if (head.next_chunk > head.chunks) {
    common.incomplete = "the recorder had used all the memory that it may";
    warnings.push_back("the trace ends early: " + common.incomplete);
  }
  Tally tally;
  for (const auto& [process, threads] : processes_of(head)) {
    ProcessTranscript{threads, tally}.write(common, sink, tally);
  }
  if (tally.parts == 0) {
    sink.add(common);
    warnings.emplace_back(
        "the program used no RC, UC or UD queue pair that the recorder could see, or only "
        "received datagrams on RoCE, so the trace is empty");
  }
  if (tally.left_out != 0) {
    warnings.push_back(fmt::format(
        "the trace leaves out {} of {}: they are no SEND, WRITE, READ or atomic on RC, UC or UD",
        tally.left_out, counted(tally.requests + tally.left_out, "request")));
  }
  if (head.unwatched != 0) {
    warnings.emplace_back("the program had too many queues to watch, and the trace lacks some");
  }
  return warnings;
}

}  // namespace weir::record
