// Requests are read in PSN order and not in time order, so that reordering and go-back-N have no
// effect on the messages found.
#include "weir/trace/messages.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "weir/wire/limits.hpp"

namespace weir {
namespace {

constexpr std::int64_t no_sequence = std::numeric_limits<std::int64_t>::max();

/// The steps of a sorted list whose sequence is at least `from` and below `to`.
std::span<const Step> between(std::span<const Step> steps, std::int64_t from, std::int64_t to) {
  return {std::ranges::lower_bound(steps, from, {}, &Step::sequence),
          std::ranges::lower_bound(steps, to, {}, &Step::sequence)};
}

/// A message as far as its packets show it.
struct Draft {
  TraceMessage message;
  /// One past its last sequence.
  std::int64_t end = 0;
  bool repaired = false;
};

class MessageFinder {
 public:
  MessageFinder(std::span<const Record> records, const CapturedConnection& connection, Trace& trace)
      : records_(records), connection_(connection), trace_(trace), findings_(trace.findings) {
    sort_requests();
    sort_responses();
    learn_mtu();
  }

  void add_all(std::size_t flow) {
    std::int64_t end = 0;
    for (std::size_t i = 0; i < requests_.size();) {
      if (i > 0) note_gap(end, requests_[i].sequence);
      const Verb verb = at(requests_[i]).info().verb;
      Draft draft = verb == Verb::read || is_atomic(verb) ? take_fetch(i) : take_transfer(i);
      draft.message.flow = flow;
      draft.repaired |= draft.message.size > max_message_size;
      draft.message.size = std::min(draft.message.size, max_message_size);
      findings_.repaired_messages += draft.repaired;
      trace_.messages.push_back(draft.message);
      end = draft.end;
    }
    for (const Step& response : responses_) {
      findings_.orphan_acks += acknowledged(records_, response) >= std::max(end, reach_);
    }
  }

 private:
  const Record& at(const Step& step) const { return records_[step.packet]; }
  std::uint64_t mtu() const { return mtu_.value_or(trace_.mtu.count); }
  static std::int64_t packets_for(std::uint64_t size, std::uint64_t mtu) {
    return std::max<std::int64_t>(1, divide_up(size, mtu));
  }

  void sort_requests() {
    closings_.push_back(0);
    for (const Step& step : connection_.by_sequence) {
      if (!requests_.empty() && step.sequence == requests_.back().sequence) continue;
      requests_.push_back(step);
      closings_.push_back(closings_.back() + at(step).info().last);
    }
    findings_.retransmissions += connection_.requests.size() - requests_.size();
    std::size_t earliest_above = records_.size();
    for (std::size_t i = requests_.size(); i-- > 0;) {
      findings_.out_of_order += requests_[i].packet > earliest_above;
      earliest_above = std::min(earliest_above, requests_[i].packet);
    }
  }

  void sort_responses() {
    for (const Step& step : connection_.responses) {
      const Record& response = at(step);
      const Step* cause = connection_.request_up_to(acknowledged(records_, step));
      if (!is_nak(response) && (cause == nullptr || cause->packet > step.packet)) {
        ++findings_.orphan_acks;
        continue;
      }
      responses_.push_back(step);
      if (is_sequence_nak(response)) asked_again_.insert(step.sequence);
      if (is_nak(response)) continue;
      (response.info().role == Role::acknowledge ? acks_ : fetched_).push_back(step);
    }
    std::ranges::sort(fetched_);
    std::ranges::sort(acks_);
    highest_to_come_.resize(responses_.size());
    std::int64_t highest = -no_sequence;
    for (std::size_t i = responses_.size(); i-- > 0;) {
      highest_to_come_[i] = highest = std::max(highest, acknowledged(records_, responses_[i]));
    }
  }

  /// First and Middle packets carry exactly one MTU.
  void learn_mtu() {
    for (const auto* steps : {&requests_, &fetched_}) {
      for (const Step& step : *steps) {
        const std::uint64_t size = at(step).packet.payload_size;
        if (!at(step).info().last && size > mtu_.value_or(0)) mtu_ = size;
      }
    }
  }

  /// The sequences from `from` up to `to` were not captured.
  void note_gap(std::int64_t from, std::int64_t to) {
    if (to <= from || asked_again_.contains(from)) return;
    ++findings_.psn_gaps;
    findings_.missing_packets += to - from;
  }

  /// The first response after packet `after` that covers `sequence`.
  std::optional<std::size_t> acknowledgement(std::int64_t sequence, std::size_t after) const {
    std::size_t i =
        std::ranges::upper_bound(responses_, after, {}, &Step::packet) - responses_.begin();
    for (; i < responses_.size() && highest_to_come_[i] >= sequence; ++i) {
      if (acknowledged(records_, responses_[i]) >= sequence) return responses_[i].packet;
    }
    return std::nullopt;
  }

  /// The copy of a request that took effect: the last one before its message completed.
  std::size_t delivered_copy(const Step& request, std::optional<std::size_t> completed) const {
    std::size_t packet = request.packet;
    for (const Step& copy :
         between(connection_.by_sequence, request.sequence, request.sequence + 1)) {
      if (!completed || copy.packet < *completed) packet = copy.packet;
    }
    return packet;
  }

  /// The PSNs that a READ took, where `room` of them lie before the next request.
  std::int64_t psns_of_read(std::uint64_t size, std::int64_t room) const {
    for (std::uint64_t mtu = smallest_mtu; !mtu_ && mtu <= largest_mtu; mtu *= 2) {
      if (packets_for(size, mtu) == room) return room;
    }
    return std::min(packets_for(size, mtu()), room);
  }

  /// A READ or an atomic: one request, answered by responses of its own.
  Draft take_fetch(std::size_t& i) {
    const Step& step = requests_[i++];
    const Record& request = at(step);
    const std::int64_t room =
        i < requests_.size() ? requests_[i].sequence - step.sequence : most_psns(request);
    Draft draft{.message = {.verb = request.info().verb, .posted = step.packet}};
    TraceMessage& message = draft.message;
    if (request.has_length()) message.size = {request.transport().length};
    draft.end = step.sequence + psns_of_read(message.size.count, room);

    const Step* closing = nullptr;
    std::int64_t expected = step.sequence;
    for (const Step& response :
         between(fetched_, step.sequence, step.sequence + std::min(room, most_psns(request)))) {
      if (closing != nullptr && response.sequence > closing->sequence) break;
      note_gap(expected, response.sequence);
      expected = response.sequence + 1;
      if (at(response).info().last) closing = &response;
    }
    draft.end = closing != nullptr ? expected : std::max(draft.end, expected);

    if (message.verb == Verb::read && !request.has_length()) {
      draft.repaired = true;
      message.size = {(expected - step.sequence) * mtu()};
      if (closing != nullptr) message.size = message.size - Bytes{mtu()} + payload(*closing);
    }
    message.completed =
        closing != nullptr ? closing->packet : acknowledgement(draft.end - 1, step.packet);
    message.landed = delivered_copy(step, message.completed);
    return draft;
  }

  Bytes payload(const Step& step) const { return {at(step).packet.payload_size}; }

  /// Whether the ACKs around a gap count more messages than were seen to end between them.
  bool gap_hides_an_end(const Step& before, const Step& after) const {
    const auto from = std::ranges::upper_bound(acks_, before.sequence, {}, &Step::sequence);
    const auto to = std::ranges::lower_bound(acks_, after.sequence, {}, &Step::sequence);
    if (from == acks_.begin() || to == acks_.end()) return false;
    const auto closings_up_to = [&](const Step& ack) {
      return closings_[between(requests_, -no_sequence, ack.sequence + 1).size()];
    };
    const Step &earlier = *(from - 1), &later = *to;
    // MSNs wrap as PSNs do.
    return Psn{at(later).transport().msn} - Psn{at(earlier).transport().msn} >
           closings_up_to(later) - closings_up_to(earlier);
  }

  /// Whether `next` belongs to the message that runs from `first` to `latest` so far.
  bool continues(const Step& first, const Step& latest, const Step& next) const {
    const OpcodeInfo info = at(next).info();
    if (at(latest).info().last || info.first) return false;
    if (is_send(info.verb) != is_send(at(first).info().verb)) return false;
    const std::int64_t missing = next.sequence - latest.sequence - 1;
    if (missing == 0) return true;
    if (at(first).has_length()) {
      return next.sequence < first.sequence + packets_for(at(first).transport().length, mtu());
    }
    // It takes two packets to end one message and begin the next.
    return missing == 1 || !gap_hides_an_end(latest, next);
  }

  /// A SEND or a WRITE.
  Draft take_transfer(std::size_t& i) {
    const Step& first = requests_[i];
    Draft draft{.message = {.size = payload(first), .posted = first.packet}};
    TraceMessage& message = draft.message;
    std::size_t all_seen = first.packet;
    for (++i; i < requests_.size() && continues(first, requests_[i - 1], requests_[i]); ++i) {
      const Step& step = requests_[i];
      const std::int64_t expected = requests_[i - 1].sequence + 1;
      note_gap(expected, step.sequence);
      draft.repaired |= step.sequence > expected;
      message.size += Bytes{mtu()} * (step.sequence - expected) + payload(step);
      message.posted = std::min(message.posted, step.packet);
      all_seen = std::max(all_seen, step.packet);
    }

    const Step& last = requests_[i - 1];
    const bool closed = at(last).info().last;
    message.verb = at(last).info().verb;
    draft.end = last.sequence + 1;
    draft.repaired |= !closed || !at(first).info().first;
    std::int64_t final_sequence = last.sequence + !closed;
    if (!closed && at(first).has_length()) {
      Bytes announced{at(first).transport().length};
      if (i < requests_.size()) {
        announced = std::min(announced, Bytes{mtu()} * (requests_[i].sequence - first.sequence));
      }
      message.size = std::max(message.size, announced);
      final_sequence = first.sequence + packets_for(message.size.count, mtu()) - 1;
      reach_ = final_sequence + 1;
    }

    if (connection_.service == Service::rc) {
      message.completed = acknowledgement(final_sequence, all_seen);
      if (closed) message.landed = std::max(all_seen, delivered_copy(last, message.completed));
    } else if (closed) {
      message.landed = message.completed = all_seen;
    }
    return draft;
  }

  std::span<const Record> records_;
  const CapturedConnection& connection_;
  Trace& trace_;
  TraceFindings& findings_;

  /// The first copy of each request, sorted.
  std::vector<Step> requests_;
  /// Entry i: how many of the first i of `requests_` end a message.
  std::vector<std::int64_t> closings_;
  /// The responses that follow a captured request, in time order.
  std::vector<Step> responses_;
  /// Entry i: the highest sequence that `responses_` acknowledges from i on.
  std::vector<std::int64_t> highest_to_come_;
  /// READ and atomic responses, and plain ACKs, sorted.
  std::vector<Step> fetched_, acks_;
  /// The sequences that NAKs asked for: the fabric lost them, not the sniffer.
  std::set<std::int64_t> asked_again_;
  /// One past the last sequence that the RETH of an unfinished WRITE announced.
  std::int64_t reach_ = -no_sequence;
  std::optional<std::uint64_t> mtu_;
};

}  // namespace

void add_messages(std::span<const Record> records, const CapturedConnection& connection,
                  std::size_t flow, Trace& trace) {
  if (connection.service != Service::ud) {
    MessageFinder(records, connection, trace).add_all(flow);
    return;
  }
  for (const Step& step : connection.requests) {
    const Record& datagram = records[step.packet];
    trace.messages.push_back({.flow = flow,
                              .verb = datagram.info().verb,
                              .size = {datagram.packet.payload_size},
                              .posted = step.packet,
                              .landed = step.packet,
                              .completed = step.packet});
  }
}

}  // namespace weir
