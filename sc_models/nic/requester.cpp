#include "weir/nic/requester.hpp"

#include <array>
#include <bit>
#include <cassert>

#include "weir/nic/selective_acks.hpp"

namespace weir {
namespace {

/// Half the PSN space: further apart than this, a new packet looks like a duplicate.
constexpr Sequence psn_window = 1 << 23;
/// A longer READ is asked for in parts, so that its responses too keep to the reorder window.
constexpr Sequence longest_read_part = reorder_window / 4;

}  // namespace

Requester::Requester(const QpContext& qp)
    : qp_(qp),
      started_(qp.settings.service == Service::ud),
      early_(qp.nic),
      board_(qp.selective() ? std::make_unique<SendScoreboard>(qp) : nullptr) {}

void Requester::start(Psn first_psn) {
  assert(!started_ && qp_.peer);
  first_psn_ = first_psn;
  started_ = true;
}

void Requester::post(const SendRequest& request) {
  assert(supports(qp_.settings.service, request.verb));
  Work& work = queue_.extend();
  work.request = request;
  if (is_atomic(request.verb)) work.request.size = Bytes{atomic_size};
  work.checked = check(work);
  work.first = unposted_;
  work.end = unposted_ += packets_for(work.local.size(), qp_.transport.mtu);
  work.earlier_fetches = fetches_;
  if (is_fetch(request.verb)) ++fetches_;
  if (failed_) flush();
}

/// Sets `work.local`, which stays empty if the request is bad.
Status Requester::check(Work& work) const {
  SendRequest& request = work.request;
  work.local = {};
  const bool datagram = qp_.settings.service == Service::ud;
  if (request.size > (datagram ? qp_.transport.mtu : max_message_size)) return Status::length_error;

  const bool fetch = is_fetch(request.verb);
  std::optional<Gather> local =
      request.inline_data && !fetch
          ? Gather{std::move(*request.inline_data)}
          : qp_.nic.memory.find({request.local, request.size}, request.segments,
                                qp_.settings.domain, fetch ? &Access::local_write : nullptr);
  if (!local) return Status::protection_error;
  if (local->size() != request.size.count) return Status::length_error;
  work.local = std::move(*local);
  return Status::success;
}

bool Requester::ready() const {
  if (!started_ || resume_at_ != never || (board_ && !board_->open())) return false;
  if (repairs()) return queue_[next_step().work].status() == Status::success;
  if (cursor_ == queue_.size()) return false;
  const Work& work = queue_[cursor_];
  if (work.status() != Status::success) return false;
  // The longest READ at the smallest MTU fills the window by itself, so it goes alone.
  if (!qp_.reliable() || next_ == unacked_) return true;

  const std::uint64_t fetching = work.earlier_fetches - queue_.front().earlier_fetches;
  if (work.request.fence && fetching != 0) return false;
  const unsigned most_fetching = std::clamp(qp_.transport.outstanding_reads, 1U, max_fetches);
  if (is_fetch(work.request.verb) && fetching >= most_fetching) return false;
  return end_of_packet(work) - unacked_ <= most_outstanding();
}

bool Requester::held_by_window() const {
  if (!board_ || board_->open() || (!repairs() && cursor_ == queue_.size())) return false;
  return !is_fetch(queue_[next_step().work].request.verb);
}

Sequence Requester::most_outstanding() const {
  return qp_.reorders() ? reorder_window : psn_window - 1;
}

Requester::Step Requester::next_step() const {
  const std::optional<PsnRange> lost = board_ ? board_->next_repeat() : std::nullopt;
  if (!lost) return {{next_, end_of_packet(queue_[cursor_])}, cursor_};
  std::size_t low = 0;
  for (std::size_t high = queue_.size() - 1; low < high;) {
    const std::size_t middle = (low + high) / 2;
    if (queue_[middle].end <= lost->first) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return {*lost, low};
}

Priority Requester::next_priority() const {
  if (qp_.settings.service != Service::ud) return qp_.settings.priority;
  return queue_[cursor_].request.priority.value_or(qp_.settings.priority);
}

Sequence Requester::end_of_packet(const Work& work) const {
  if (!is_fetch(work.request.verb)) return next_ + 1;
  if (!qp_.reorders()) return work.end;
  // After going back, a part must end where it did before.
  const Sequence part =
      board_ ? board_->batch() : longest_read_part - (next_ - work.first) % longest_read_part;
  return std::min(work.end, next_ + part);
}

bool Requester::asks_for_ack(const Step& step) const {
  if (!qp_.reliable()) return false;
  const Work& work = queue_[step.work];
  const Sequence end = step.end;
  if (is_fetch(work.request.verb)) return end == work.end;
  if (board_ && (step.first < fresh_ || board_->batch_ends())) return true;
  const unsigned every = qp_.transport.ack_every;
  const bool fills_window = end - unacked_ >= most_outstanding();
  return end == work.end || fills_window || (every != 0 && (end - work.first) % every == 0);
}

Outgoing Requester::next_packet() const {
  const Step step = next_step();
  const Work& work = queue_[step.work];
  const SendRequest& request = work.request;
  const QpAddress& to = qp_.peer ? *qp_.peer : request.destination;
  const std::uint64_t mtu = qp_.transport.mtu.count;
  const std::uint64_t offset = (step.first - work.first) * mtu;
  const bool fetch = is_fetch(request.verb);

  Outgoing packet;
  packet.destination = to.address;
  Transport& header = packet.header;
  const bool last = step.end == work.end;
  header.opcode =
      request_opcode(qp_.settings.service, request.verb, fetch || step.first == work.first, last);
  header.solicited = request.solicited && last && consumes_receive(request.verb);
  header.ack_request = asks_for_ack(step);
  header.destination_qp = to.qp;
  header.psn = first_psn_ + step.first;
  // The offset is on the wire only in a READ that asks for a later part.
  header.address = request.remote.address + offset;
  header.remote_key = static_cast<std::uint32_t>(request.remote.key);
  header.length = static_cast<std::uint32_t>(fetch && !last ? (step.end - step.first) * mtu
                                                            : request.size.count - offset);
  header.swap_or_add = request.swap_or_add;
  header.compare = request.compare;
  header.queue_key = request.queue_key;
  header.source_qp = qp_.number;
  header.immediate = request.immediate;
  if (!fetch) packet.payload = work.local.part(offset, mtu);
  return packet;
}

bool Requester::sent(Time time) {
  const Step step = next_step();
  const Work& work = queue_[step.work];
  const bool fetch = is_fetch(work.request.verb), asks = fetch || asks_for_ack(step);
  if (step.first < fresh_) ++qp_.nic.counters.retransmits;
  if (asks) {
    asked_ = std::max(asked_, step.end);
    if (timeout_at_ == never) restart_timeout(time);
  }
  if (board_) board_->sent(step, fetch, asks, time);
  if (step.first != next_) return false;
  next_ = step.end;
  fresh_ = std::max(fresh_, next_);
  if (next_ != work.end) return false;
  ++cursor_;
  return !qp_.reliable();
}

void Requester::departed() {
  if (!failed_) advance_to(queue_.front().end);
}

void Requester::receive(const Incoming& response, Time time) {
  const Sequence sequence = unwrap(response.header.psn, first_psn_, unacked_);
  if (failed_ || sequence >= fresh_) return;
  if (qp_.reorders()) return receive_in_any_order(sequence, response, time);
  if (sequence < unacked_) return;

  const Sequence before = unacked_;
  if (response.info.role != Role::acknowledge) {
    take_data(sequence, response);
  } else if (syndrome::is_ack(response.header.syndrome)) {
    take_ack(sequence);
  } else {
    take_nak(sequence, response.header.syndrome, time);
  }
  if (unacked_ != before) restart_timeout(time);
}

void Requester::receive_in_any_order(Sequence sequence, const Incoming& response, Time time) {
  const Sequence before = unacked_;
  if (response.info.role != Role::acknowledge) {
    if (sequence < unacked_) return;
    note_executed(sequence, time);
    if (board_) {
      board_->answered(sequence, time);
      board_->marked(response.envelope.ecn == Ecn::ce ? 1 : 0);
    }
    if (acknowledge_before(sequence)) {
      take_data(sequence, response);
    } else {
      early_.hold(sequence, response, time);
    }
  } else if (syndrome::is_ack(response.header.syndrome)) {
    note_executed(sequence + 1, time);
    if (board_) note_held(response, time);
  } else {
    note_nak(sequence, response.header.syndrome, time);
  }
  catch_up(time);

  if (failed_) return;
  if (unacked_ != before) restart_timeout(time);
  if (executed_ <= unacked_) {
    gap_ends_at_ = never;
  } else if (unacked_ != before || gap_ends_at_ == never) {
    gap_ends_at_ = time + reorder_patience;
  }
}

void Requester::note_executed(Sequence sequence, Time time) {
  executed_ = std::max(executed_, sequence);
  if (board_) board_->executed(sequence, time);
}

void Requester::note_held(const Incoming& ack, Time time) {
  const SelectiveAck news = SelectiveAck::decode(ack.payload);
  const Sequence base = unwrap(news.base, first_psn_, unacked_);
  for (std::uint64_t bits = news.held; bits != 0; bits &= bits - 1) {
    board_->held(base + std::countr_zero(bits), time);
  }
  board_->marked(news.marks);
}

void Requester::note_nak(Sequence sequence, std::uint8_t code, Time time) {
  if (sequence < unacked_) return;
  if (code == syndrome::trimmed) {
    if (!board_) return;
    board_->request_trimmed(sequence, time);
    retries_ = 0;
    return;
  }
  if (sequence < executed_) return;
  note_executed(sequence, time);
  if (code != syndrome::sequence_error) {
    if (!refusal_ || syndrome::is_rnr(refusal_->code)) refusal_ = {sequence, code};
  } else if (!board_) {
    go_back_early();
  }
}

/// Acts on all that was only waiting for an earlier response.
void Requester::catch_up(Time time) {
  while (!failed_) {
    acknowledge_before(early_.empty() ? executed_ : std::min(executed_, early_.first()));
    if (!early_.reaches(unacked_)) break;
    take_data(unacked_, early_.take().packet());
  }
  if (failed_) return;
  if (board_) board_->forget_before(unacked_, time);

  if (refusal_ && refusal_->sequence < std::max(executed_, unacked_)) refusal_.reset();
  if (!refusal_ || refusal_->sequence != unacked_) return;
  const std::uint8_t code = refusal_->code;
  refusal_.reset();
  if (!syndrome::is_rnr(code) || resume_at_ == never) take_nak(unacked_, code, time);
}

// A trimmed packet shows that the peer is there, however often it happens.
void Requester::receive_trimmed(const Transport& header, Time time) {
  const Sequence sequence = unwrap(header.psn, first_psn_, unacked_), before = unacked_;
  if (!board_ || sequence < unacked_ || sequence >= fresh_) return;
  note_executed(sequence + 1, time);
  board_->response_trimmed(sequence, time);
  retries_ = 0;
  catch_up(time);
  if (unacked_ != before) restart_timeout(time);
}

void Requester::take_ack(Sequence sequence) {
  // A duplicate is answered with the newest PSN, which says nothing of the READs that follow it.
  if (acknowledge_before(sequence + 1) || sequence < resent_below_) return;
  stray_ = sequence;
  retry();
}

void Requester::take_nak(Sequence sequence, std::uint8_t code, Time time) {
  if (!acknowledge_before(sequence) || code == syndrome::sequence_error) return retry();
  if (code == syndrome::access_error) return fail(Status::remote_access_error);
  if (code == syndrome::operation_error) return fail(Status::remote_operation_error);
  if (!syndrome::is_rnr(code)) return fail(Status::remote_invalid_request);

  const std::optional<unsigned> allowed = qp_.transport.rnr_retries;
  if (allowed && rnr_retries_++ == *allowed) return fail(Status::rnr_retry_exceeded);
  retries_ = 0;
  if (board_) {
    board_->refused();
    timeout_at_ = never;
  } else {
    go_back();
  }
  resume_at_ = time + syndrome::rnr_wait(code);
}

void Requester::take_data(Sequence sequence, const Incoming& response) {
  if (!acknowledge_before(sequence)) {
    // All that was in flight behind a loss shows the same gap. It is a new loss only when the
    // responses step backwards, for then they answer the retry.
    const bool new_loss = !stray_ || sequence <= *stray_;
    stray_ = sequence;
    if (new_loss) retry();
    return;
  }

  const Work& work = queue_.front();
  const bool atomic = response.info.role == Role::atomic_acknowledge;
  const auto original = std::bit_cast<std::array<std::uint8_t, 8>>(response.header.original);
  const ByteView data = atomic ? ByteView{original} : response.payload;
  const std::uint64_t mtu = qp_.transport.mtu.count;
  const std::uint64_t offset = (sequence - work.first) * mtu;
  const bool awaited = atomic ? is_atomic(work.request.verb) : work.request.verb == Verb::read;
  if (!awaited || data.size() != std::min(mtu, work.local.size() - offset)) {
    return fail(Status::bad_response);
  }
  if (work.status() != Status::success) return fail(work.status());
  qp_.write(work.local, offset, data);
  advance_to(sequence + 1);
}

/// False if it had to stop at a READ or atomic whose data has not come.
bool Requester::acknowledge_before(Sequence sequence) {
  while (unacked_ < sequence) {
    if (is_fetch(queue_.front().request.verb)) return false;
    advance_to(std::min(sequence, queue_.front().end));
  }
  return true;
}

/// Moves on within the oldest request, or to its end.
void Requester::advance_to(Sequence sequence) {
  unacked_ = sequence;
  next_ = std::max(next_, unacked_);
  retries_ = rnr_retries_ = 0;
  resume_at_ = never;
  stray_.reset();
  if (unacked_ == queue_.front().end) complete_oldest(Status::success);
}

void Requester::restart_timeout(Time time) {
  const Time timeout = qp_.transport.ack_timeout;
  const bool runs = asked_ > unacked_ && timeout != Time::zero();
  timeout_at_ = runs ? time + std::min(timeout, never - time) : never;
}

void Requester::expire(Time time) {
  if (resume_at_ <= time) {
    resume_at_ = never;
  } else if (timeout_at_ <= time) {
    ++qp_.nic.counters.timeouts;
    stray_.reset();
    // The scoreboard's own timers make the repeats.
    if (board_) restart_timeout(time);
    retry();
  } else if (board_) {
    board_->expire(time);
  } else {
    go_back_early();
  }
}

void Requester::retry() {
  if (retries_++ == qp_.transport.retries) return fail(Status::retry_exceeded);
  if (!board_) go_back();
}

/// A gap that lasts may yet be a paused path, so it uses up no retry and the time-out runs on.
void Requester::go_back_early() {
  gap_ends_at_ = never;
  if (resume_at_ != never) return;
  const Time timeout_at = timeout_at_;
  go_back();
  timeout_at_ = timeout_at;
}

void Requester::go_back() {
  next_ = asked_ = unacked_;
  cursor_ = 0;
  resent_below_ = fresh_;
  timeout_at_ = resume_at_ = gap_ends_at_ = never;
}

void Requester::complete_oldest(Status status) {
  const SendRequest& request = queue_.front().request;
  const bool seen = request.signalled || status != Status::success;
  qp_.tell({.kind = seen ? Notice::Kind::send_completed : Notice::Kind::send_retired,
            .completion = {.id = request.id,
                           .status = status,
                           .verb = request.verb,
                           .size = request.size,
                           .serial = completed_++}});
  queue_.pop_front();
  if (cursor_ != 0) --cursor_;
}

void Requester::fail(Status status) {
  complete_oldest(status);
  flush();
}

void Requester::fail_if_stuck() {
  if (queue_.empty() || (repairs() ? next_step().work : cursor_) != 0) return;
  if (const Status status = queue_.front().status(); status != Status::success) fail(status);
}

void Requester::flush() {
  failed_ = true;
  board_.reset();
  early_.clear();
  while (!queue_.empty()) complete_oldest(Status::flushed);
  go_back();
}

}  // namespace weir
