#pragma once

#include <optional>
#include <vector>

#include "weir/nic/ring.hpp"
#include "weir/nic/transport.hpp"

namespace weir {

/// A receive queue: carries out a peer's requests in order, and makes the responses.
class Responder {
 public:
  Responder(TransportContext& context, const QpIdentity& qp) : context_(context), qp_(qp) {}

  void connect(const QpAddress& peer, Psn first_psn);
  void post(const ReceiveRequest& request);
  void receive(const Incoming& request);

  bool ready() const { return !responses_.empty(); }
  /// These three require `ready()`.
  bool next_is_read_data() const { return responses_.front().role == Role::read_response; }
  Outgoing next_packet() const;
  void sent();

  bool failed() const { return failed_; }
  /// Takes no more requests, and completes all receives, present and future, as flushed. Responses
  /// that are waiting still go.
  void flush();

 private:
  enum class Outcome : std::uint8_t { done, not_ready, invalid, forbidden };

  /// The SEND or WRITE whose packets are coming in.
  struct Message {
    bool send = false;
    Extent target;
    std::uint64_t received = 0;
  };
  struct Response {
    Role role = Role::acknowledge;
    std::uint8_t code = syndrome::ack;
    /// Its first packet, the next to go, and one past its last.
    Sequence first = 0, next = 0, end = 0;
    std::uint32_t msn = 0;
    Extent data;
    std::uint64_t original = 0;
  };
  struct SavedAtomic {
    Sequence sequence = 0;
    std::uint64_t original = 0;
  };

  void receive_reliable(const Incoming& request);
  void receive_unreliable(const Incoming& request);
  void receive_duplicate(const Incoming& request, Sequence sequence);

  Outcome execute_read(const Transport& header);
  Outcome execute_atomic(const Incoming& request);
  Outcome execute_transfer(const Incoming& request);
  Outcome begin_message(const Incoming& request);
  void finish_message(const Incoming& request, const Message& message);
  std::optional<Extent> target_of(const Transport& header, std::uint64_t size) const;
  void complete_receive(Completion completion);

  Response& respond(Role role, Sequence sequence);
  void acknowledge(Sequence sequence, std::uint8_t code);
  void refuse(std::uint8_t code);
  void respond_to_read(Sequence sequence, const Extent& data);
  void withdraw_responses_from(Sequence sequence);

  TransportContext& context_;
  QpIdentity qp_;
  QpAddress peer_;
  Psn first_psn_;
  bool failed_ = false;

  Ring<ReceiveRequest> receives_;
  std::optional<Message> message_;
  Sequence expected_ = 0;
  std::uint32_t msn_ = 0;
  /// A NAK has been made for `expected_`.
  bool refused_ = false;

  Ring<Response> responses_;
  /// The first READ or atomic response never yet sent.
  Sequence fresh_ = 0;
  std::vector<SavedAtomic> saved_atomics_;
};

}  // namespace weir
