#include "weir/nic/transport_engine.hpp"

#include <algorithm>
#include <cassert>
#include <tuple>

#include "weir/wire/trimmed.hpp"

namespace weir {
namespace {

using Half = RateLimiters::Half;
using Offer = Scheduler::Offer;
using Sender = Scheduler::Sender;

/// More than the headers and ICRC of any packet.
constexpr std::size_t most_overhead = 192;

std::size_t slot_number(Qpn qp) { return index(qp) - first_qpn; }
Qpn qp_of(std::size_t slot) { return static_cast<Qpn>(first_qpn + slot); }

// Each queue pair is two senders: its requester, then its responder.
Sender requester_of(std::size_t slot) { return static_cast<Sender>(2 * slot); }
Sender responder_of(std::size_t slot) { return static_cast<Sender>(2 * slot + 1); }
Qpn qp_of(Sender sender) { return qp_of(index(sender) / 2); }
bool is_requester(Sender sender) { return index(sender) % 2 == 0; }

/// A selective repeat is paced like a response: the window that it would wait for needs it to open.
Half half_of(const QueuePair& qp, Sender sender) {
  return is_requester(sender) && !qp.requester.repairs() ? Half::requester : Half::responder;
}

/// Of a requester, requires that it is ready.
Priority sender_priority(const QueuePair& qp, Sender sender) {
  return is_requester(sender) ? qp.requester.next_priority() : qp.context.settings.priority;
}

/// Requires that the sender has something to send.
bool offers_data(const QueuePair& qp, Sender sender) {
  return is_requester(sender) || qp.responder.next_is_read_data();
}

/// After a request: it has left nothing to send, no timer and no error, as most do.
bool only_landed(const QueuePair& qp) {
  return !qp.responder.ready() && !qp.responder.failed() && !qp.context.reorders();
}

ByteView network_header(const Packet& packet, ByteView frame) {
  constexpr std::size_t lrh_bytes = 8, udp_bytes = 8;
  std::size_t start = packet.network_offset, end = packet.transport_offset;
  const Encapsulation encapsulation = packet.envelope.encapsulation;
  if (encapsulation == Encapsulation::infiniband) {
    start += lrh_bytes;
  } else if (encapsulation != Encapsulation::roce_v1) {
    end -= udp_bytes;
  }
  return frame.subspan(start, end - start);
}

}  // namespace

TransportEngine::TransportEngine(const Address& address, const LinkSettings& link,
                                 const ClassMap& classes, const TransportSettings& settings,
                                 HostPort& host)
    : link_(link.type),
      settings_(settings),
      routes_(address, link.type, classes, settings),
      context_{.host = host, .link_rate = link.rate, .link_delay = link.delay} {
  assert((link_ == LinkType::infiniband) == (settings.encapsulation == Encapsulation::infiniband));
  if (!settings.congestion) return;
  limiters_.emplace(settings.congestion, link);
  if (settings.congestion->algorithm.feedback != congestion::Feedback::none) {
    notifier_.emplace(*settings.congestion);
  }
}

TransportEngine::~TransportEngine() = default;

Address TransportEngine::address() const { return routes_.address(); }

const TransportSettings& TransportEngine::transport() const { return settings_; }

MemoryKey TransportEngine::register_memory(Memory& memory, std::uint64_t start, Bytes size,
                                           const RegionSettings& settings) {
  return context_.memory.add(memory, start, size, settings);
}

void TransportEngine::protect_memory(MemoryKey key, Domain domain, Access access) {
  context_.memory.protect(key, domain, access);
}

void TransportEngine::deregister_memory(MemoryKey key) {
  context_.memory.remove(key);
  for (const auto& slot : slots_) {
    if (slot) reschedule(slot->qp);
  }
}

Qpn TransportEngine::create_qp(const QpSettings& settings, QpListener& listener) {
  const Qpn qp = qp_of(slots_.size());
  assert(qp != multicast_qp);
  slots_.emplace_back();
  scheduler_.add();
  scheduler_.add();
  timers_.add();
  renew(qp, 0, settings, listener);
  return qp;
}

void TransportEngine::renew(Qpn qp, std::uint32_t epoch, const QpSettings& settings,
                            QpListener& listener) {
  ReceiveQueue* shared =
      settings.shared_receives ? &shared_queues_.at(*settings.shared_receives).queue : nullptr;
  const QpContext context{context_, qp, epoch, settings, transport_for(settings)};
  slots_[slot_number(qp)] = std::make_unique<Slot>(context, shared, listener);
  if (limiters_) limiters_->renew(slot_number(qp), qp, context.transport.mtu);
  reschedule(queue_pair(qp));
}

TransportSettings TransportEngine::transport_for(const QpSettings& settings) const {
  TransportSettings transport = settings.transport.value_or(settings_);
  transport.out_of_order = settings_.out_of_order;
  transport.retransmission = settings_.retransmission;
  transport.trimmed_dscp = settings_.trimmed_dscp;
  if (const auto& scheme = settings_.congestion) {
    transport.ack_every = scheme->algorithm.ack_every.value_or(transport.ack_every);
  }
  return transport;
}

void TransportEngine::modify_qp(Qpn qp, const QpSettings& settings) {
  QpContext& context = queue_pair(qp).context;
  QpSettings& current = context.settings;
  const auto fixed = std::tuple{current.service, current.domain, current.shared_receives};
  const Bytes mtu = context.transport.mtu;
  current = settings;
  std::tie(current.service, current.domain, current.shared_receives) = fixed;
  context.transport = transport_for(current);
  if (context.peer || posted(qp) != 0) context.transport.mtu = mtu;
  if (limiters_ && context.transport.mtu != mtu) {
    limiters_->renew(slot_number(qp), qp, context.transport.mtu);
  }
  reschedule(queue_pair(qp));
}

void TransportEngine::ready_to_receive(Qpn qp, const QpAddress& peer, Psn first_psn) {
  QueuePair& pair = queue_pair(qp);
  assert(!pair.context.peer && pair.context.settings.service != Service::ud);
  pair.context.peer = peer;
  pair.responder.start(first_psn);
}

void TransportEngine::ready_to_send(Qpn qp, Psn first_psn) {
  queue_pair(qp).requester.start(first_psn);
  reschedule(queue_pair(qp));
}

void TransportEngine::fail_qp(Qpn qp) {
  queue_pair(qp).fail();
  reschedule(queue_pair(qp));
}

bool TransportEngine::failed(Qpn qp) const { return queue_pair(qp).requester.failed(); }

void TransportEngine::reset_qp(Qpn qp) {
  const QpContext& old = queue_pair(qp).context;
  renew(qp, old.epoch + 1, old.settings, find(qp)->listener);
}

void TransportEngine::destroy_qp(Qpn qp) {
  // This takes back its offers and its timer.
  reset_qp(qp);
  slots_[slot_number(qp)].reset();
  std::erase_if(memberships_, [qp](const auto& membership) { return membership.second == qp; });
}

void TransportEngine::attach_multicast(Qpn qp, const Address& group) {
  assert(queue_pair(qp).context.settings.service == Service::ud && group.multicast());
  const std::pair membership{group, qp};
  if (std::ranges::count(memberships_, membership) == 0) memberships_.push_back(membership);
}

void TransportEngine::detach_multicast(Qpn qp, const Address& group) {
  std::erase(memberships_, std::pair{group, qp});
}

Srqn TransportEngine::create_srq(Domain domain) {
  const Srqn srq{++shared_queues_made_};
  shared_queues_[srq].queue = {.domain = domain, .number = srq};
  return srq;
}

void TransportEngine::arm_srq(Srqn srq, std::uint64_t limit, std::function<void()> low) {
  SharedQueue& shared = shared_queues_.at(srq);
  shared.queue.limit = limit;
  shared.low = std::move(low);
}

void TransportEngine::destroy_srq(Srqn srq) { shared_queues_.erase(srq); }

void TransportEngine::post_send(Qpn qp, const SendRequest& request) {
  QueuePair& pair = queue_pair(qp);
  pair.requester.post(request);
  reschedule(pair);
}

void TransportEngine::post_receive(Qpn qp, const ReceiveRequest& request) {
  queue_pair(qp).responder.post(request);
}

void TransportEngine::post_receive(Srqn srq, const ReceiveRequest& request) {
  shared_queues_.at(srq).queue.requests.push_back(request);
}

void TransportEngine::observe(NicProbe& probe) {
  probe_ = &probe;
  if (limiters_) limiters_->observe(probe);
}

TransportEngine::Slot* TransportEngine::find(Qpn qp) const {
  return slot_number(qp) < slots_.size() ? slots_[slot_number(qp)].get() : nullptr;
}

QueuePair& TransportEngine::queue_pair(Qpn qp) const {
  Slot* slot = find(qp);
  assert(slot != nullptr);
  return slot->qp;
}

std::optional<std::uint32_t> TransportEngine::epoch(Qpn qp) const {
  const Slot* slot = find(qp);
  return slot != nullptr ? std::optional{slot->qp.context.epoch} : std::nullopt;
}

void TransportEngine::deliver(const Notice& notice) {
  using enum Notice::Kind;
  if (notice.kind == srq_low) {
    const auto shared = shared_queues_.find(notice.srq);
    if (shared == shared_queues_.end()) return;
    // It may arm the queue again, or destroy it.
    const std::function<void()> low = shared->second.low;
    return low();
  }
  const Completion& completion = notice.completion;
  if (epoch(completion.qp) != notice.epoch) return;
  QpListener& listener = find(completion.qp)->listener;
  switch (notice.kind) {
    case send_completed: return listener.send_completed(completion);
    case send_retired: return listener.send_retired(completion);
    case receive_completed: return listener.receive_completed(completion);
    case write_landed: return listener.write_landed(completion.qp, notice.address);
    default: return listener.happened(completion.qp, notice.event);
  }
}

/// Follows anything that may have changed a queue pair's state.
void TransportEngine::reschedule(QueuePair& qp) {
  qp.settle();
  const std::size_t number = slot_number(qp.context.number);
  const bool requests = qp.requester.ready(), responds = qp.responder.ready();
  const bool serves = responds && qp.responder.next_is_read_data();
  if (limiters_ && !requests && !serves) limiters_->release(number);

  const auto offer = [&](Sender sender) {
    const bool has_data = is_requester(sender) ? requests : serves;
    if (has_data && !(limiters_ && limiters_->holds(number, half_of(qp, sender)))) {
      scheduler_.offer(sender, Offer::data, routes_.lane(sender_priority(qp, sender)));
    } else if (!is_requester(sender) && responds && !serves) {
      scheduler_.offer(sender, Offer::ack, routes_.lane(sender_priority(qp, sender)));
    } else {
      scheduler_.offer(sender, Offer::nothing, {});
    }
  };
  const bool requester_first = limiters_ && limiters_->refused(number) == Half::requester;
  offer(requester_first ? requester_of(number) : responder_of(number));
  offer(requester_first ? responder_of(number) : requester_of(number));
  timers_.set(number, qp.deadline());
  if (qp.context.selective()) report_window(qp);
}

void TransportEngine::report_window(const QueuePair& qp) {
  const Qpn number = qp.context.number;
  const bool held = qp.requester.held_by_window();
  if (std::exchange(find(number)->held, held) == held) return;
  if (limiters_) return limiters_->note_held(slot_number(number), held);
  probe_->limited(number, held ? never : Time{});
}

void TransportEngine::receive(const Frame& frame, Time time) {
  const std::optional<Packet> packet = decode(link_, frame.bytes);
  const std::optional<OpcodeInfo>& info = describe(packet ? packet->transport.opcode : Opcode{});
  if (!packet || !info || packet->length > frame.bytes.size() || !icrc_good(*packet, frame.bytes)) {
    ++(receive_trimmed(frame, time) ? context_.counters.trimmed : context_.counters.malformed);
    return;
  }
  const Envelope& envelope = packet->envelope;
  if (!routes_.admits(envelope)) {
    ++context_.counters.unclaimed;
    return;
  }
  const Qpn qp = packet->transport.destination_qp;
  const ByteView bytes{frame.bytes};
  Incoming incoming{envelope, packet->transport, *info,
                    bytes.subspan(packet->payload_offset, packet->payload_size),
                    network_header(*packet, bytes)};
  if (consumes_receive(info->verb)) incoming.priority = routes_.priority_of(envelope, bytes);
  bool claimed = false;
  if (envelope.destination == routes_.address()) {
    claimed = dispatch(qp, incoming, time);
  } else if (qp == multicast_qp) {
    for (const auto& [group, member] : memberships_) {
      if (group == envelope.destination) claimed |= dispatch(member, incoming, time);
    }
  }
  if (!claimed) ++context_.counters.unclaimed;
}

/// For a frame that is no sound packet. False unless a switch has trimmed it.
bool TransportEngine::receive_trimmed(const Frame& frame, Time time) {
  const std::optional<Trimmed> packet =
      settings_.trimmed_dscp ? decode_trimmed(link_, frame.bytes, *settings_.trimmed_dscp)
                             : std::nullopt;
  if (!packet) return false;
  const bool ours =
      routes_.admits(packet->envelope) && packet->envelope.destination == routes_.address();
  if (!packet->header || !ours) return true;
  const std::optional<OpcodeInfo> info = describe(packet->header->opcode);
  Slot* slot = find(packet->header->destination_qp);
  if (!info || info->role == Role::cnp || slot == nullptr) return true;
  if (const Incoming incoming{packet->envelope, *packet->header, *info};
      slot->qp.claims(incoming)) {
    slot->qp.receive_trimmed(incoming, time);
    if (info->role != Role::request) follow(slot->qp, false, time);
    reschedule(slot->qp);
  }
  return true;
}

bool TransportEngine::dispatch(Qpn qp, const Incoming& packet, Time time) {
  Slot* slot = find(qp);
  if (slot == nullptr || !slot->qp.claims(packet)) return false;
  const Role role = packet.info.role;
  const Transport& header = packet.header;
  if (limiters_ && (header.becn || role == Role::cnp)) limiters_->notified(slot_number(qp), time);
  if (role == Role::cnp) return true;

  // No limiter holds back ACKs, so their marks need no answer.
  const bool is_data = role == Role::request || role == Role::read_response;
  if (notifier_ && is_data && (header.fecn || packet.envelope.ecn == Ecn::ce)) {
    const QpAddress peer =
        slot->qp.context.peer.value_or(QpAddress{packet.envelope.source, header.source_qp});
    notifier_->marked({qp, peer.address, peer.qp}, time);
  }
  slot->qp.receive(packet, time);
  if (role != Role::request) follow(slot->qp, header.becn, time);
  if (role != Role::request || limiters_ || !only_landed(slot->qp)) reschedule(slot->qp);
  return true;
}

/// Tells the limiter how far the requester has come.
void TransportEngine::follow(const QueuePair& qp, bool marked, Time time) {
  if (!limiters_) return;
  limiters_->follow(slot_number(qp.context.number), qp.requester.unacknowledged(),
                    qp.requester.next(), marked, time);
}

void TransportEngine::answer_mark(const congestion::Notification& notification) {
  Slot* slot = find(notification.qp);
  if (slot == nullptr) return;
  const Responder& responder = slot->qp.responder;
  if (settings_.congestion->algorithm.feedback == congestion::Feedback::echo && !slot->echoes &&
      responder.ready() && !responder.next_is_read_data()) {
    slot->echoes = true;
  } else {
    cnps_.add(routes_.cnp(slot->qp.context.settings.priority, notification.qp,
                          {notification.peer, notification.peer_qp}));
  }
}

std::bitset<all_lanes> TransportEngine::backlog() const {
  return scheduler_.backlog() | cnps_.backlog();
}

std::optional<Departure> TransportEngine::take(const Room& room, Time time) {
  if (cnps_.backlog().any()) {
    if (std::optional<Departure> cnp = cnps_.take(room)) return cnp;
  }
  const auto may_go = [&](Sender next) { return has_room(next, room); };
  while (const std::optional<Sender> sender = scheduler_.take(may_go)) {
    if (may_start(*sender, time)) return send(*sender, time);
    reschedule(queue_pair(qp_of(*sender)));
  }
  return std::nullopt;
}

bool TransportEngine::may_start(Sender sender, Time time) {
  if (!limiters_) return true;
  const QueuePair& qp = queue_pair(qp_of(sender));
  if (!offers_data(qp, sender)) return true;
  return limiters_->admits(slot_number(qp_of(sender)), half_of(qp, sender), time);
}

Departure TransportEngine::send(Sender sender, Time time) {
  Departure departure = next_packet(sender);
  Slot& slot = *find(departure.qp);
  QueuePair& qp = slot.qp;
  if (limiters_ && offers_data(qp, sender)) {
    const std::size_t number = slot_number(departure.qp), size = departure.frame_size();
    limiters_->sent(number, size, time);
    if (half_of(qp, sender) == Half::requester && qp.context.reliable()) {
      limiters_->requested(number, qp.requester.next(), size, departure.header.ack_request, time);
    }
  }
  if (is_requester(sender)) {
    departure.ends_unacknowledged = qp.requester.sent(time);
  } else {
    departure.header.becn = std::exchange(slot.echoes, false);
    qp.responder.sent();
  }
  reschedule(qp);
  return departure;
}

void TransportEngine::departed(Qpn qp, std::uint32_t its_epoch) {
  if (epoch(qp) != its_epoch) return;
  queue_pair(qp).requester.departed();
  reschedule(queue_pair(qp));
}

bool TransportEngine::has_room(Sender sender, const Room& room) const {
  const QueuePair& qp = queue_pair(qp_of(sender));
  const Lane lane = routes_.lane(sender_priority(qp, sender));
  // Usually any packet could go, which saves working out this one's size.
  return room(lane, qp.context.transport.mtu.count + most_overhead) ||
         room(lane, next_packet(sender).frame_size());
}

Departure TransportEngine::next_packet(Sender sender) const {
  const QueuePair& qp = queue_pair(qp_of(sender));
  Outgoing packet = is_requester(sender) ? qp.requester.next_packet() : qp.responder.next_packet();
  Departure departure = routes_.packet(sender_priority(qp, sender), qp.context.number,
                                       {packet.destination, packet.header.destination_qp});
  departure.header = packet.header;
  departure.payload = std::move(packet.payload);
  departure.epoch = qp.context.epoch;
  if (is_requester(sender)) departure.request = qp.requester.next_serial();
  return departure;
}

Time TransportEngine::deadline() const {
  return std::min({timers_.next_time(), limiters_ ? limiters_->deadline() : never,
                   notifier_ ? notifier_->next_time() : never});
}

void TransportEngine::expire(Time time) {
  if (notifier_ && notifier_->next_time() <= time) return answer_mark(notifier_->take());
  if (limiters_ && limiters_->deadline() <= time) {
    if (Slot* slot = find(qp_of(limiters_->expire(time)))) reschedule(slot->qp);
    return;
  }
  QueuePair& qp = queue_pair(qp_of(timers_.next_number()));
  qp.expire(time);
  follow(qp, false, time);
  reschedule(qp);
}

}  // namespace weir
