// What software sees of a NIC: memory regions, queue pairs, work requests and completions.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "weir/wire/address.hpp"
#include "weir/wire/frame.hpp"
#include "weir/wire/operation.hpp"
#include "weir/wire/units.hpp"

namespace weir {

inline constexpr Bytes max_message_size{1ULL << 31};

/// Memory as the NIC reaches it by DMA. An atomic is a read and a write of eight bytes.
class Memory {
 public:
  virtual ~Memory() = default;
  virtual void read(std::uint64_t address, std::span<std::uint8_t> into) = 0;
  virtual void write(std::uint64_t address, ByteView bytes) = 0;
};

/// Names a registered region, both locally and to peers.
enum class MemoryKey : std::uint32_t {};

struct Buffer {
  MemoryKey key{};
  std::uint64_t address = 0;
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
  /// UD only.
  QpAddress destination;
  /// Starts only when the READs and atomics before it have completed.
  bool fence = false;
};

/// A UD message lands at the start of `local`, with no room left for a GRH.
struct ReceiveRequest {
  std::uint64_t id = 0;
  Buffer local;
  Bytes size;
};

enum class Status : std::uint8_t {
  success,
  retry_exceeded,
  /// Too long for the service, or for the local buffer or its region.
  length_error,
  remote_invalid_request,
  remote_access_error,
  flushed,
};

struct Completion {
  std::uint64_t id = 0;
  Qpn qp{};
  Status status = Status::success;
  Verb verb = Verb::write;
  Bytes size;
  std::optional<std::uint32_t> immediate;
};

/// Called inside the NIC's process, at `now()`. It may post more work.
class QpListener {
 public:
  virtual ~QpListener() = default;
  /// RC: acknowledged, or answered in full. UC and UD: its last bit has left.
  virtual void send_completed(const Completion& completion) = 0;
  virtual void receive_completed(const Completion& completion) = 0;
  /// A peer's plain WRITE has landed whole at `address`. No completion tells of this, but a
  /// program that polls its memory sees it.
  virtual void write_landed(Qpn qp, std::uint64_t address) = 0;
};

struct QpSettings {
  Service service = Service::rc;
  Priority priority{3};
};

struct Connection {
  QpAddress peer;
  /// The first PSN that this end sends, and the first that it expects.
  Psn send_psn, receive_psn;
};

class Verbs {
 public:
  virtual ~Verbs() = default;

  virtual Address address() const = 0;
  /// `memory` is addressed as the requests are, and must outlive the NIC's last use of it.
  virtual MemoryKey register_memory(Memory& memory, std::uint64_t start, Bytes size) = 0;
  virtual Qpn create_qp(const QpSettings& settings, QpListener& listener) = 0;
  /// RC and UC.
  virtual void connect(Qpn qp, const Connection& connection) = 0;
  /// UD: also receive what is sent to `group`.
  virtual void attach_multicast(Qpn qp, const Address& group) = 0;
  virtual void post_send(Qpn qp, const SendRequest& request) = 0;
  virtual void post_receive(Qpn qp, const ReceiveRequest& request) = 0;
};

}  // namespace weir
