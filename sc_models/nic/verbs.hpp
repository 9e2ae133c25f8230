// What software sees of a NIC: memory regions, queue pairs, work requests and completions.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "weir/nic/settings.hpp"
#include "weir/wire/address.hpp"
#include "weir/wire/frame.hpp"
#include "weir/wire/limits.hpp"
#include "weir/wire/operation.hpp"
#include "weir/wire/units.hpp"

namespace weir {

/// What a datagram's global route header takes at the start of its receive buffer.
inline constexpr Bytes route_header_size{40};
inline constexpr std::uint32_t default_queue_key = 0x1111'1111;

/// Memory as the NIC reaches it by DMA. An atomic is a read and a write of eight bytes.
class Memory {
 public:
  virtual ~Memory() = default;
  virtual void read(std::uint64_t address, std::span<std::uint8_t> into) = 0;
  virtual void write(std::uint64_t address, ByteView bytes) = 0;
};

/// Names a registered region, both locally and to peers. No key is given out twice.
enum class MemoryKey : std::uint32_t {};
/// A protection domain: a queue pair reaches only the regions of its own. Any number will do.
enum class Domain : std::uint32_t {};
/// A shared receive queue.
enum class Srqn : std::uint32_t {};
enum class MemoryPlace : std::uint8_t { host, gpu };

struct Access {
  bool local_write = true, remote_write = true, remote_read = true, remote_atomic = true;
};

struct RegionSettings {
  Domain domain{};
  Access access;
  MemoryPlace place = MemoryPlace::host;
};

struct Buffer {
  MemoryKey key{};
  std::uint64_t address = 0;
};

struct Segment {
  Buffer start;
  Bytes size;
};

struct QpAddress {
  Address address;
  Qpn qp{};
};
inline constexpr Qpn multicast_qp{0xFF'FFFF};

struct SendRequest {
  std::uint64_t id = 0;
  Verb verb = Verb::write;
  /// Eight for an atomic, whose original value lands in `local`.
  Bytes size;
  Buffer local, remote;
  std::uint32_t immediate = 0;
  std::uint64_t swap_or_add = 0, compare = 0;
  /// UD only. The priority is by default the queue pair's.
  QpAddress destination;
  std::uint32_t queue_key = default_queue_key;
  std::optional<Priority> priority;
  /// Starts only when the READs and atomics before it have completed.
  bool fence = false;
  /// A request that fails has a completion either way.
  bool signalled = true;
  bool solicited = false;
  /// Another follows in the same call, and one doorbell serves them all.
  bool more = false;
  /// If there are any, they stand for `local`, and their sizes add up to `size`.
  std::vector<Segment> segments;
  /// The `size` bytes of a SEND or WRITE that travel in the request itself, and need no key.
  std::optional<std::vector<std::uint8_t>> inline_data;
};

struct ReceiveRequest {
  std::uint64_t id = 0;
  Buffer local;
  Bytes size;
  /// As in a send request.
  std::vector<Segment> segments;
  /// The caller has allowed for the time that posting it takes.
  bool prepaid = false;
};

enum class Status : std::uint8_t {
  success,
  retry_exceeded,
  /// Too long for the service, or for the receive buffer.
  length_error,
  remote_invalid_request,
  remote_access_error,
  flushed,
  rnr_retry_exceeded,
  /// A local buffer has a bad key, lies outside its region or domain, or may not be written.
  protection_error,
  /// The peer's receive request had a protection error.
  remote_operation_error,
  /// A response does not fit its request.
  bad_response,
};

struct Completion {
  std::uint64_t id = 0;
  Qpn qp{};
  Status status = Status::success;
  Verb verb = Verb::write;
  /// Of a datagram, with any room for its route header.
  Bytes size;
  std::optional<std::uint32_t> immediate;
  /// Of a send: how many its queue pair was given before it.
  std::uint64_t serial = 0;
  /// Of a receive.
  QpAddress source;
  Priority priority{};
  bool solicited = false, has_route_header = false;
};

enum class QpEvent : std::uint8_t {
  /// The first request has come while the queue pair could receive but not yet send.
  established,
  /// The responder refused a request, with no receive to report it on, and the queue pair failed.
  access_error,
  invalid_request,
  /// A failed queue pair will take no more from its shared receive queue.
  last_receive,
};

/// Called inside the NIC's process, at `now()`, when software could first know. It may call any
/// verb.
class QpListener {
 public:
  virtual ~QpListener() = default;
  /// RC: acknowledged, or answered in full. UC and UD: its last bit has left.
  virtual void send_completed(const Completion& completion) = 0;
  /// Stands for `send_completed`, in the same order, when an unsignalled request succeeds. It is
  /// for the test bench's books: software cannot know of it.
  virtual void send_retired(const Completion& /*completion*/) {}
  virtual void receive_completed(const Completion& completion) = 0;
  /// A peer's plain WRITE has landed whole at `address`. No completion tells of this, but a
  /// program that polls its memory sees it.
  virtual void write_landed(Qpn qp, std::uint64_t address) = 0;
  virtual void happened(Qpn /*qp*/, QpEvent /*event*/) {}
};

struct QpSettings {
  Service service = Service::rc;
  Priority priority{3};
  Domain domain{};
  /// What a peer may do through it.
  Access access;
  std::optional<Srqn> shared_receives;
  /// UD: datagrams with another key are dropped.
  std::uint32_t queue_key = default_queue_key;
  /// UD: a datagram lands after `route_header_size` bytes, which get its network header if it has
  /// one, as libibverbs has it.
  bool route_header_room = false;
  /// By default the NIC's, whose encapsulation and VLAN hold in any case.
  std::optional<TransportSettings> transport;
};

struct Connection {
  QpAddress peer;
  /// The first PSN that this end sends, and the first that it expects.
  Psn send_psn, receive_psn;
};

/// Only posting takes simulated time. Queues have no depth limit: that is their driver's business.
class Verbs {
 public:
  virtual ~Verbs() = default;

  virtual Address address() const = 0;
  virtual const TransportSettings& transport() const = 0;

  /// `memory` is addressed as the requests are, and must last while it is registered.
  virtual MemoryKey register_memory(Memory& memory, std::uint64_t start, Bytes size,
                                    const RegionSettings& settings) = 0;
  MemoryKey register_memory(Memory& memory, std::uint64_t start, Bytes size) {
    return register_memory(memory, start, size, {});
  }
  /// The key stays, and the new domain and rights hold from the next access that is checked.
  virtual void protect_memory(MemoryKey key, Domain domain, Access access) = 0;
  /// From now on the memory is not touched, even by a transfer that is under way.
  virtual void deregister_memory(MemoryKey key) = 0;

  virtual Qpn create_qp(const QpSettings& settings, QpListener& listener) = 0;
  /// The service, domain and shared queue stay as they are, and so does the MTU once in use.
  virtual void modify_qp(Qpn qp, const QpSettings& settings) = 0;
  /// RC and UC, once each and in this order. A UD queue pair is ready from the start.
  virtual void ready_to_receive(Qpn qp, const QpAddress& peer, Psn first_psn) = 0;
  virtual void ready_to_send(Qpn qp, Psn first_psn) = 0;
  void connect(Qpn qp, const Connection& connection) {
    ready_to_receive(qp, connection.peer, connection.receive_psn);
    ready_to_send(qp, connection.send_psn);
  }
  /// Moves it to the error state, which flushes both its queues.
  virtual void fail_qp(Qpn qp) = 0;
  virtual bool failed(Qpn qp) const = 0;
  /// After either, the listener hears nothing of earlier requests. A reset makes it as new.
  virtual void reset_qp(Qpn qp) = 0;
  virtual void destroy_qp(Qpn qp) = 0;

  /// UD: also receive what is sent to `group`.
  virtual void attach_multicast(Qpn qp, const Address& group) = 0;
  virtual void detach_multicast(Qpn qp, const Address& group) = 0;

  /// Its buffers are checked against `domain`.
  virtual Srqn create_srq(Domain domain) = 0;
  /// `low` is called once, as a listener is, when a message leaves fewer than `limit` receives.
  virtual void arm_srq(Srqn srq, std::uint64_t limit, std::function<void()> low) = 0;
  /// Requires that no queue pair uses it.
  virtual void destroy_srq(Srqn srq) = 0;

  virtual void post_send(Qpn qp, const SendRequest& request) = 0;
  virtual void post_receive(Qpn qp, const ReceiveRequest& request) = 0;
  virtual void post_receive(Srqn srq, const ReceiveRequest& request) = 0;
};

}  // namespace weir
