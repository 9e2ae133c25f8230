#include "weir/nic/nic.hpp"

#include <algorithm>
#include <cassert>

#include "weir/wire/random.hpp"

namespace weir {
namespace {

using Offer = Scheduler::Offer;
using Sender = Scheduler::Sender;

/// Clear of the management queue pairs, 0 and 1.
constexpr std::size_t first_qpn = 0x11;
/// More than the headers and ICRC of any packet.
constexpr std::size_t most_overhead = 128;

std::size_t slot_number(Qpn qp) { return index(qp) - first_qpn; }

// Each queue pair is two senders: its requester, then its responder.
Sender requester_of(std::size_t slot) { return static_cast<Sender>(2 * slot); }
Sender responder_of(std::size_t slot) { return static_cast<Sender>(2 * slot + 1); }
std::size_t slot_number(Sender sender) { return index(sender) / 2; }
bool is_requester(Sender sender) { return index(sender) % 2 == 0; }

Envelope make_envelope(const Address& source, const TransportSettings& transport,
                       const ClassMap& classes, Priority priority, Lane lane) {
  Envelope envelope{.encapsulation = transport.encapsulation, .source = source};
  if (transport.encapsulation == Encapsulation::infiniband) {
    envelope.sl = static_cast<std::uint8_t>(priority);
    envelope.vl = static_cast<std::uint8_t>(lane);
    return envelope;
  }
  envelope.dscp = classes.dscp_for(priority).value_or(0);
  envelope.ecn = Ecn::ect0;
  if (transport.vlan) {
    envelope.vlan_tag = classes.pcp_for(priority).value_or(0) << 13 | (*transport.vlan & 0xFFF);
  }
  return envelope;
}

/// The lane that the far end will find in these headers, which is the one whose pauses count.
Lane lane_seen_by_peer(LinkType link, const ClassMap& classes, Envelope envelope) {
  envelope.destination = envelope.source;
  std::vector<std::uint8_t> frame;
  encode(envelope, {.opcode = Opcode::acknowledge}, 0, frame);
  return classes.lane_of(link, frame).value_or(Lane{});
}

}  // namespace

Nic::Nic(const sc_core::sc_module_name& name, Link& link, const Address& address,
         const EndpointSettings& endpoint, const TransportSettings& transport)
    : Nic(name, link.up, link.down, address, endpoint, transport) {}

Nic::Nic(const sc_core::sc_module_name& name, Channel& out, Channel& in, const Address& address,
         const EndpointSettings& endpoint, const TransportSettings& transport)
    : Endpoint(name, out, in, endpoint), address_(address), context_{transport} {
  assert((link_settings().type == LinkType::infiniband) ==
         (transport.encapsulation == Encapsulation::infiniband));
}

Nic::~Nic() = default;

const NicCounters& Nic::counters() const { return context_.counters; }

Address Nic::address() const { return address_; }

MemoryKey Nic::register_memory(Memory& memory, std::uint64_t start, Bytes size) {
  return context_.memory.add(memory, start, size);
}

Qpn Nic::create_qp(const QpSettings& settings, QpListener& listener) {
  const LinkType link = link_settings().type;
  const std::optional<Lane> wanted = classes().lane_for(link, settings.priority);
  const Envelope envelope = make_envelope(address_, context_.settings, classes(), settings.priority,
                                          wanted.value_or(Lane{}));
  const Lane lane = lane_seen_by_peer(link, classes(), envelope);

  const auto number = static_cast<Qpn>(first_qpn + slots_.size());
  slots_.push_back(std::make_unique<Slot>(
      Slot{QueuePair{context_, {number, settings.service, &listener}}, lane, envelope}));
  scheduler_.add(lane);
  scheduler_.add(lane);
  timers_.add();
  return number;
}

void Nic::connect(Qpn qp, const Connection& connection) {
  slot_of(qp).qp.connect(connection);
  posted(slot_of(qp));
}

void Nic::attach_multicast(Qpn qp, const Address& group) {
  assert(slot_of(qp).qp.identity.service == Service::ud && group.multicast());
  const std::pair membership{group, qp};
  if (std::ranges::count(memberships_, membership) == 0) memberships_.push_back(membership);
}

void Nic::post_send(Qpn qp, const SendRequest& request) {
  slot_of(qp).qp.requester.post(request);
  posted(slot_of(qp));
}

void Nic::post_receive(Qpn qp, const ReceiveRequest& request) {
  slot_of(qp).qp.responder.post(request);
  posted(slot_of(qp));
}

Nic::Slot& Nic::slot_of(Qpn qp) {
  assert(slot_number(qp) < slots_.size());
  return *slots_[slot_number(qp)];
}

void Nic::posted(Slot& slot) {
  reschedule(slot);
  if (slot.qp.requester.ready()) wake();
  // A request that fails at once must still not complete inside the call that posts it.
  if (slot.qp.requester.failed()) call_at(now(), [this] { context_.completions.deliver(); });
}

/// Follows anything that may have changed a queue pair's state.
void Nic::reschedule(Slot& slot) {
  QueuePair& qp = slot.qp;
  qp.share_failure();
  const std::size_t number = slot_number(qp.identity.number);
  Offer response = Offer::nothing;
  if (qp.responder.ready()) response = qp.responder.next_is_read_data() ? Offer::data : Offer::ack;
  scheduler_.offer(responder_of(number), response);
  scheduler_.offer(requester_of(number), qp.requester.ready() ? Offer::data : Offer::nothing);
  timers_.set(number, qp.requester.deadline());
}

void Nic::receive(const Frame& frame) {
  const std::optional<Packet> packet = decode(link_settings().type, frame.bytes);
  const std::optional<OpcodeInfo> info = packet ? describe(packet->transport.opcode) : std::nullopt;
  if (!packet || !info || packet->length > frame.bytes.size() || !icrc_good(*packet, frame.bytes)) {
    ++context_.counters.malformed;
    return;
  }
  if (info->role == Role::cnp) return;

  const Envelope& envelope = packet->envelope;
  const Qpn qp = packet->transport.destination_qp;
  const Incoming incoming{
      packet->transport, *info,
      ByteView{frame.bytes}.subspan(packet->payload_offset, packet->payload_size)};
  bool claimed = false;
  if (envelope.destination == address_) {
    claimed = dispatch(qp, envelope.source, incoming);
  } else if (qp == multicast_qp) {
    for (const auto& [group, member] : memberships_) {
      if (group == envelope.destination) claimed |= dispatch(member, envelope.source, incoming);
    }
  }
  if (!claimed) ++context_.counters.unclaimed;
  context_.completions.deliver();
}

bool Nic::dispatch(Qpn qp, const Address& source, const Incoming& packet) {
  if (slot_number(qp) >= slots_.size()) return false;
  Slot& slot = slot_of(qp);
  const bool claimed = slot.qp.receive(source, packet, now());
  reschedule(slot);
  return claimed;
}

void Nic::transmit() {
  const std::optional<Sender> sender =
      scheduler_.take([this](Sender next) { return may_go(next); });
  if (!sender) return;

  Slot& slot = *slots_[slot_number(*sender)];
  const Outgoing outgoing = next_packet(*sender);
  std::vector<std::uint8_t>& bytes = open().bytes;
  const Packet packet =
      encode(envelope_for(*sender, outgoing), outgoing.header, outgoing.payload.size, bytes);
  outgoing.payload.read(std::span{bytes}.subspan(packet.payload_offset, packet.payload_size));
  seal(packet, bytes);
  const Bytes on_wire = link_settings().framed(bytes.size());
  close(slot.lane);

  if (!is_requester(*sender)) {
    slot.qp.responder.sent();
  } else if (slot.qp.requester.sent(now())) {
    call_at(now() + link_settings().rate_at(now()).time_for(on_wire), [this, &slot] {
      slot.qp.requester.departed();
      reschedule(slot);
      context_.completions.deliver();
    });
  }
  reschedule(slot);
}

bool Nic::may_go(Sender sender) const {
  const Lane lane = slots_[slot_number(sender)]->lane;
  // Usually any packet could go, which saves working out this one's size.
  if (may_send(lane, context_.settings.mtu.count + most_overhead)) return true;
  const Outgoing packet = next_packet(sender);
  return may_send(
      lane, encoded_size(envelope_for(sender, packet), packet.header.opcode, packet.payload.size));
}

Outgoing Nic::next_packet(Sender sender) const {
  const QueuePair& qp = slots_[slot_number(sender)]->qp;
  return is_requester(sender) ? qp.requester.next_packet() : qp.responder.next_packet();
}

Envelope Nic::envelope_for(Sender sender, const Outgoing& packet) const {
  const Slot& slot = *slots_[slot_number(sender)];
  Envelope envelope = slot.envelope;
  envelope.destination = packet.destination;
  envelope.udp_source =
      0xC000 | (hash_of(slot.qp.identity.number, packet.header.destination_qp) & 0x3FFF);
  return envelope;
}

std::bitset<all_lanes> Nic::backlog() const { return scheduler_.backlog(); }

Time Nic::deadline() const { return timers_.next_time(); }

void Nic::expire() {
  Slot& slot = *slots_[timers_.next_number()];
  slot.qp.requester.expire();
  reschedule(slot);
  context_.completions.deliver();
}

}  // namespace weir
