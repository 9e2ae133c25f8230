#include "weir/nic/responder.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace weir {

void Responder::connect(const QpAddress& peer, Psn first_psn) {
  peer_ = peer;
  first_psn_ = first_psn;
}

void Responder::post(const ReceiveRequest& request) {
  receives_.push_back(request);
  if (failed_) flush();
}

void Responder::flush() {
  failed_ = true;
  while (!receives_.empty()) complete_receive({.status = Status::flushed, .verb = Verb::send});
}

void Responder::receive(const Incoming& request) {
  if (failed_) return;
  if (qp_.service == Service::rc) return receive_reliable(request);
  receive_unreliable(request);
}

void Responder::receive_reliable(const Incoming& request) {
  const Sequence sequence = unwrap(request.header.psn, first_psn_, expected_);
  if (sequence < expected_) return receive_duplicate(request, sequence);
  if (sequence > expected_) {
    if (!refused_) refuse(syndrome::sequence_error);
    return;
  }
  refused_ = false;

  const Verb verb = request.info.verb;
  Outcome outcome = Outcome::invalid;
  if (!is_fetch(verb)) {
    outcome = execute_transfer(request);
  } else if (!message_) {
    outcome = verb == Verb::read ? execute_read(request.header) : execute_atomic(request);
  }

  if (outcome == Outcome::done) {
    if (request.header.ack_request && !is_fetch(verb)) acknowledge(sequence, syndrome::ack);
  } else if (outcome == Outcome::not_ready) {
    refuse(syndrome::rnr | (context_.settings.rnr_timer & syndrome::value_mask));
  } else {
    refuse(outcome == Outcome::invalid ? syndrome::invalid_request : syndrome::access_error);
    flush();
  }
}

// A message that loses a packet is given up, and leaves its receive request for the next one.
void Responder::receive_unreliable(const Incoming& request) {
  const Sequence sequence = unwrap(request.header.psn, first_psn_, expected_);
  if (request.info.first || sequence != expected_) message_.reset();
  expected_ = sequence;
  if (execute_transfer(request) != Outcome::done) message_.reset();
}

void Responder::receive_duplicate(const Incoming& request, Sequence sequence) {
  const Transport& header = request.header;
  if (request.info.verb == Verb::read) {
    const std::optional<Extent> data = target_of(header, header.length);
    if (!data || sequence + packets_for(data->size, context_.settings.mtu) > expected_) return;
    withdraw_responses_from(sequence);
    respond_to_read(sequence, *data);
  } else if (is_atomic(request.info.verb)) {
    const auto saved =
        std::partition_point(saved_atomics_.begin(), saved_atomics_.end(),
                             [&](const SavedAtomic& atomic) { return atomic.sequence < sequence; });
    if (saved == saved_atomics_.end() || saved->sequence != sequence) return;
    withdraw_responses_from(sequence);
    respond(Role::atomic_acknowledge, sequence).original = saved->original;
  } else if (header.ack_request) {
    acknowledge(expected_ - 1, syndrome::ack);
  }
}

Responder::Outcome Responder::execute_read(const Transport& header) {
  if (header.length > max_message_size.count) return Outcome::invalid;
  const std::optional<Extent> data = target_of(header, header.length);
  if (!data) return Outcome::forbidden;
  ++msn_;
  respond_to_read(expected_, *data);
  expected_ = responses_.back().end;
  return Outcome::done;
}

Responder::Outcome Responder::execute_atomic(const Incoming& request) {
  const Transport& header = request.header;
  if (header.address % atomic_size != 0) return Outcome::invalid;
  const std::optional<Extent> word = target_of(header, atomic_size);
  if (!word) return Outcome::forbidden;

  using Word = std::array<std::uint8_t, atomic_size>;
  Word bytes{};
  word->read(bytes);
  const auto original = std::bit_cast<std::uint64_t>(bytes);
  if (request.info.verb == Verb::fetch_add) {
    word->write(0, std::bit_cast<Word>(original + header.swap_or_add));
  } else if (original == header.compare) {
    word->write(0, std::bit_cast<Word>(header.swap_or_add));
  }

  if (saved_atomics_.size() == 2 * max_fetches) {
    saved_atomics_.erase(saved_atomics_.begin(), saved_atomics_.begin() + max_fetches);
  }
  saved_atomics_.push_back({expected_, original});
  ++msn_;
  respond(Role::atomic_acknowledge, expected_++).original = original;
  return Outcome::done;
}

/// One packet of a SEND or WRITE.
Responder::Outcome Responder::execute_transfer(const Incoming& request) {
  const OpcodeInfo& info = request.info;
  const std::uint64_t size = request.payload.size(), mtu = context_.settings.mtu.count;
  if (info.first == message_.has_value()) return Outcome::invalid;
  if (info.last ? size > mtu : size != mtu) return Outcome::invalid;
  if (consumes_receive(info.verb) && receives_.empty()) return Outcome::not_ready;
  if (info.first) {
    if (const Outcome outcome = begin_message(request); outcome != Outcome::done) return outcome;
  }
  if (!message_ || message_->send != is_send(info.verb)) return Outcome::invalid;

  Message& message = *message_;
  const std::uint64_t room = message.target.size - message.received;
  if (message.send && size > room) {
    complete_receive({.status = Status::length_error, .verb = info.verb});
    return Outcome::invalid;
  }
  if (!message.send && (info.last ? size != room : size >= room)) return Outcome::invalid;

  message.target.write(message.received, request.payload);
  message.received += size;
  ++expected_;
  if (info.last) {
    finish_message(request, message);
    message_.reset();
  }
  return Outcome::done;
}

Responder::Outcome Responder::begin_message(const Incoming& request) {
  if (is_send(request.info.verb)) {
    // A receive request that lies outside its region has room for nothing.
    const ReceiveRequest& posted = receives_.front();
    message_ =
        Message{true, context_.memory.find(posted.local, posted.size.count).value_or(Extent{})};
    return Outcome::done;
  }
  const std::optional<Extent> target = target_of(request.header, request.header.length);
  if (!target) return Outcome::forbidden;
  message_ = Message{false, *target};
  return Outcome::done;
}

void Responder::finish_message(const Incoming& request, const Message& message) {
  ++msn_;
  const Verb verb = request.info.verb;
  if (!consumes_receive(verb)) {
    return context_.completions.write_landed(*qp_.listener, qp_.number, message.target.address);
  }
  Completion completion{.verb = verb, .size = Bytes{message.received}};
  if (has_immediate(verb)) completion.immediate = request.header.immediate;
  complete_receive(completion);
}

std::optional<Extent> Responder::target_of(const Transport& header, std::uint64_t size) const {
  return context_.memory.find({MemoryKey{header.remote_key}, header.address}, size);
}

void Responder::complete_receive(Completion completion) {
  completion.id = receives_.front().id;
  completion.qp = qp_.number;
  receives_.pop_front();
  context_.completions.receive_completed(*qp_.listener, completion);
}

Responder::Response& Responder::respond(Role role, Sequence sequence) {
  responses_.push_back(
      {.role = role, .first = sequence, .next = sequence, .end = sequence + 1, .msn = msn_});
  return responses_.back();
}

// An ACK or NAK says all that an ACK just before it would have said.
void Responder::acknowledge(Sequence sequence, std::uint8_t code) {
  if (ready() && responses_.back().role == Role::acknowledge &&
      responses_.back().code == syndrome::ack) {
    responses_.pop_back();
  }
  respond(Role::acknowledge, sequence).code = code;
}

void Responder::refuse(std::uint8_t code) {
  acknowledge(expected_, code);
  refused_ = true;
}

void Responder::respond_to_read(Sequence sequence, const Extent& data) {
  Response& response = respond(Role::read_response, sequence);
  response.end = sequence + packets_for(data.size, context_.settings.mtu);
  response.data = data;
}

// The requester has gone back to `sequence`. It would discard these, and will ask for them again.
void Responder::withdraw_responses_from(Sequence sequence) {
  while (ready() && responses_.back().end > sequence) responses_.pop_back();
}

Outgoing Responder::next_packet() const {
  const Response& response = responses_.front();
  Outgoing packet{.destination = peer_.address};
  Transport& header = packet.header;
  header.destination_qp = peer_.qp;
  header.psn = first_psn_ + response.next;
  header.syndrome = response.code;
  header.msn = response.msn & 0xFF'FFFF;
  header.original = response.original;
  if (response.role == Role::read_response) {
    const std::uint64_t mtu = context_.settings.mtu.count;
    header.opcode =
        read_response_opcode(response.next == response.first, response.next + 1 == response.end);
    packet.payload = response.data.part((response.next - response.first) * mtu, mtu);
  } else {
    header.opcode =
        response.role == Role::acknowledge ? Opcode::acknowledge : Opcode::atomic_acknowledge;
  }
  return packet;
}

void Responder::sent() {
  Response& response = responses_.front();
  if (response.role != Role::acknowledge) {
    if (response.next < fresh_) ++context_.counters.retransmits;
    fresh_ = std::max(fresh_, response.next + 1);
  } else if (response.code != syndrome::ack) {
    ++context_.counters.naks_sent;
  }
  if (++response.next == response.end) responses_.pop_front();
}

}  // namespace weir
