#include "weir/telemetry/host_meter.hpp"

#include <bit>

#include "weir/link/kernel.hpp"
#include "weir/nic/transport.hpp"

namespace weir {
namespace {

/// An unreliable packet has no request waiting for it, and is followed for at least this long.
constexpr Time shortest_pursuit = std::chrono::milliseconds{1};

Time total(const Overhead& overhead) { return overhead.host + overhead.pcie + overhead.nic; }

bool given_up(const Journey& journey) {
  if (now() - journey.sent < shortest_pursuit) return false;
  const QueuePairMeter* requester = journey.requester;
  return requester == nullptr || requester->requests.empty() ||
         requester->requests.front().wait.since.time > journey.sent;
}

/// Whether the response is the last thing that the request needs.
bool answers(const Transport& header, const OpcodeInfo& info,
             const QueuePairMeter::Receipt& receipt) {
  if (header.syndrome == syndrome::trimmed) return false;
  const std::int32_t ahead = header.psn - receipt.psn;
  if (receipt.read) return info.role == Role::read_response && info.last && ahead >= 0;
  return ahead > 0 || (ahead == 0 && syndrome::is_ack(header.syndrome));
}

}  // namespace

void HostMeter::accepted(Qpn qp, std::uint64_t serial, const Overhead& since_post) {
  QueuePairMeter& meter = meter_of(qp);
  if (serial != meter.oldest + meter.requests.size()) {
    while (!meter.requests.empty()) drop_oldest(meter);
    meter.oldest = serial;
  }
  QueuePairMeter::Request& request = meter.requests.extend();
  request.posted = now() - total(since_post);
  request.since_post = since_post;
  request.wait = {read(meter)};
  request.path.reset();
  request.answers.clear();
  activity_.began(request.posted, now());
}

void HostMeter::sent(const SentPacket& packet) {
  const Time start = now();
  const std::size_t size = packet.frame.bytes.size();
  const Rate rate = out_.settings().rate_at(start);
  const Time until = start + out_.settings().occupancy(size, rate);
  note_lateness(packet);
  free_at_ = until;

  const std::optional<OpcodeInfo>& info = describe(packet.header.opcode);
  if (!info || info->role == Role::cnp) return;
  QueuePairMeter& meter = meter_of(packet.qp);
  if (info->role == Role::request || info->role == Role::read_response) {
    rates_of(packet.qp, meter).sent(start, until, rate);
    meter.limiter.send(start, until);
  }
  Journey journey{.link = &out_,
                  .arrival = out_.arrival(start, size),
                  .sent = start,
                  .requester = packet.request ? &meter : meter.peer,
                  .destination = packet.header.destination_qp,
                  .psn = packet.header.psn,
                  .response = !packet.request};
  if (packet.request) {
    sent_request(meter, packet, *info, until, journey);
  } else {
    sent_response(meter, packet, *info, until);
  }
  if (journey.destination == multicast_qp) return;
  journeys_.prune(given_up);
  journeys_.add(packet.frame.bytes, journey);
}

// The wire was idle for this packet only as long as it was neither in use nor blocked.
void HostMeter::note_lateness(const SentPacket& packet) {
  const Time overhead = packet.overhead.pcie + packet.overhead.nic;
  if (overhead == Time::zero()) return;
  const Time time = now();
  const Time held = out_.stalled(packet.lane, time) - blocked_before_[index(packet.lane)];
  const Time idle = std::max(time - free_at_ - held, Time::zero());
  const Time spaced = std::min(idle, packet.spacing), late = std::min(idle - spaced, overhead);
  const Time pcie{static_cast<std::int64_t>(static_cast<__int128_t>(late.count()) *
                                            packet.overhead.pcie.count() / overhead.count())};
  late_.pcie += pcie;
  late_.nic += late - pcie + spaced;
  for (std::size_t lane = 0; lane < all_lanes; ++lane) {
    blocked_before_[lane] = out_.stalled(Lane(lane), time);
  }
}

void HostMeter::sent_request(QueuePairMeter& meter, const SentPacket& packet,
                             const OpcodeInfo& info, Time until, Journey& journey) {
  // A repeat may reach the wire after its request has completed.
  QueuePairMeter::Request* request = meter.find(packet.request.value_or(0));
  const bool reliable = info.service == Service::rc;
  const bool begun = request != nullptr && request->wait.wire != Time::zero();
  const bool repeat = request == nullptr || request->path ||
                      (reliable && begun && packet.header.psn - meter.newest_psn <= 0);
  meter.requester.take(meter.requests, read(meter), until, packet.lane, repeat);
  journey.read = info.verb == Verb::read;
  // Of a READ that is asked for in parts, only the last has AckReq.
  const bool last = journey.read ? packet.header.ack_request : info.last;
  if (reliable && last) journey.ends = packet.request;
  if (repeat) return;

  meter.newest_psn = packet.header.psn;
  if (last) {
    request->path = meter.requester.waited(request->wait);
    request->reliable = reliable;
  } else {
    request->wait.wire += until - now();
    // Later parts wait while this one's data is on the wire.
    if (journey.read) request->wait.wire += out_.settings().rate.time_for({packet.header.length});
  }
}

void HostMeter::sent_response(QueuePairMeter& meter, const SentPacket& packet,
                              const OpcodeInfo& info, Time until) {
  Ring<QueuePairMeter::Receipt>& receipts = meter.receipts;
  meter.responder.take(receipts, read(meter), until, packet.lane, false);
  for (; !receipts.empty() && answers(packet.header, info, receipts.front());
       receipts.pop_front()) {
    QueuePairMeter::Receipt& receipt = receipts.front();
    if (QueuePairMeter::Request* request = meter.peer->find(receipt.serial)) {
      request->answers.push_back(receipt.leg.join(meter.responder.waited(receipt.wait)));
    }
  }
  if (info.role == Role::read_response && !info.last && !receipts.empty()) {
    receipts.front().wait.wire += until - now();
  }
}

void HostMeter::received(const Frame& frame, const Overhead& since_arrival) {
  const Time time = now();
  activity_.arrived(time);
  const std::optional<Journey> journey = journeys_.take(frame.bytes, in_, time);
  if (!journey) return;
  in_.waited(journey->arrival, time - total(since_arrival));

  const auto leg = [&] {
    return Leg{journey->sent}
        .reach(journey->arrival, &LatencySplit::wire,
               {.queueing = journey->queueing, .stall = journey->stall})
        .reach(time, &LatencySplit::queueing, as_split(since_arrival));
  };
  QueuePairMeter& meter = meter_of(journey->destination);
  if (journey->response) {
    meter.response = leg();
    return;
  }
  meter.peer = journey->requester;
  if (!journey->ends) return;
  // After going back, a requester sends all that followed again. What it sent after this packet
  // has only overtaken it.
  Ring<QueuePairMeter::Receipt>& receipts = meter.receipts;
  while (!receipts.empty() && receipts.back().serial >= *journey->ends &&
         receipts.back().leg.from() < journey->sent) {
    receipts.pop_back();
  }
  receipts.push_back({*journey->ends, journey->psn, journey->read, leg(), {read(meter)}});
  for (std::size_t i = receipts.size() - 1; i != 0 && receipts[i - 1].serial > *journey->ends;
       --i) {
    std::swap(receipts[i - 1], receipts[i]);
  }
}

void HostMeter::finished(Qpn qp, std::uint64_t serial) {
  QueuePairMeter& meter = meter_of(qp);
  QueuePairMeter::Request* request = meter.find(serial);
  if (request == nullptr) return;
  const bool sent_unreliably = request->path && !request->reliable;
  Leg path = request->path.value_or(Leg{request->wait.since.time});
  if (meter.response && meter.response->to() == now()) {
    const Leg& response = *meter.response;
    const auto answer = std::find_if(request->answers.rbegin(), request->answers.rend(),
                                     [&](const Leg& leg) { return leg.to() <= response.from(); });
    if (answer != request->answers.rend()) {
      path.join(*answer).join(response);
    } else if (!request->answers.empty()) {
      // The last response overtook this one.
      path.join(request->answers.front()).join(response);
    }
  } else if (request->path && request->reliable) {
    meter.requester.take(meter.requests, read(meter), now(), Lane{}, true);
  }
  request->path = path.reach(now(), sent_unreliably ? &LatencySplit::wire : &LatencySplit::stall);
}

void HostMeter::reported(Qpn qp, std::uint64_t serial, const Overhead& since_finish) {
  QueuePairMeter& meter = meter_of(qp);
  report_.reset();
  const QueuePairMeter::Request* request = meter.find(serial);
  if (request == nullptr) return;
  Leg path = request->path.value_or(Leg{request->wait.since.time});
  report_ = {qp, serial, request->since_post,
             path.reach(now(), &LatencySplit::queueing, as_split(since_finish))};
  while (meter.oldest <= serial) drop_oldest(meter);
}

void HostMeter::forgotten(Qpn qp) {
  QueuePairMeter& meter = meter_of(qp);
  while (!meter.requests.empty()) drop_oldest(meter);
  meter.requests = {};
  meter.receipts = {};
  limited(qp, now());
  if (meter.limit) rate_changed(qp, std::nullopt);
}

void HostMeter::drop_oldest(QueuePairMeter& meter) {
  activity_.ended(meter.requests.front().posted, now());
  meter.requests.pop_front();
  ++meter.oldest;
}

void HostMeter::blocked(std::bitset<all_lanes> lanes) {
  ever_blocked_ |= lanes;
  const Time time = now();
  for (std::size_t lane = 0; lane < all_lanes; ++lane) {
    out_.stall(Lane(lane), time, lanes[lane] ? never : time);
  }
}

void HostMeter::limited(Qpn qp, Time until) { meter_of(qp).limiter.hold(now(), until); }

void HostMeter::rate_changed(Qpn qp, std::optional<Rate> rate) {
  QueuePairMeter& meter = meter_of(qp);
  rates_of(qp, meter).limit(now(), std::exchange(meter.limit, rate), rate);
}

LatencySplit HostMeter::split(const MessageRecord& message) const {
  Leg whole{message.start};
  if (report_ && report_->qp == message.qp && report_->serial == message.serial) {
    const Leg& path = report_->path;
    whole.reach(path.from(), &LatencySplit::queueing, as_split(report_->since_post)).join(path);
  }
  return whole.reach(message.finish, &LatencySplit::host).split();
}

QueuePairMeter& HostMeter::meter_of(Qpn qp) {
  auto& [number, meter] = recent_[index(qp) % recent_.size()];
  if (meter == nullptr || number != qp) meter = &queue_pairs_[number = qp];
  return *meter;
}

Reading HostMeter::read(const QueuePairMeter& meter) const {
  Reading reading{.time = now(), .late = late_};
  reading.limited = meter.limiter.read(reading.time);
  for (auto lanes = ever_blocked_.to_ulong(); lanes != 0; lanes &= lanes - 1) {
    const int lane = std::countr_zero(lanes);
    reading.blocked[lane] = out_.stalled(Lane(lane), reading.time);
  }
  return reading;
}

RateMeter& HostMeter::rates_of(Qpn qp, QueuePairMeter& meter) {
  if (meter.rates != nullptr) return *meter.rates;
  if (rates_.size() <= SenderTracks::most_apart) {
    const bool apart = rates_.size() < SenderTracks::most_apart;
    rates_.emplace_back(out_.from(), apart ? std::optional{qp} : std::nullopt,
                        out_.settings().rate);
  }
  meter.rates = &rates_.back();
  return *meter.rates;
}

HostMeter::Totals HostMeter::totals() const {
  Totals most;
  for (const auto& [number, meter] : queue_pairs_) {
    for (const Turns* turns : {&meter.requester, &meter.responder}) {
      most.limited = std::max(most.limited, turns->limited());
      most.recovering = std::max(most.recovering, turns->recovering());
      most.starved = std::max(most.starved, turns->starved());
    }
  }
  return most;
}

}  // namespace weir
