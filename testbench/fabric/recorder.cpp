#include "weir/fabric/recorder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "weir/fabric/fault_injector.hpp"
#include "weir/fabric/plan.hpp"
#include "weir/telemetry/telemetry.hpp"
#include "weir/wire/flow_control.hpp"
#include "weir/wire/packet.hpp"
#include "weir/wire/random.hpp"

namespace weir {
namespace {

enum class Event : std::uint8_t { delivery, send_completion, receive_completion };

// No CNP is longer, which spares decoding the data packets.
constexpr std::size_t longest_cnp = 192;

// The start of a frame holds every field that a switch may change, and its end the ICRC of the
// rest.
std::uint64_t fingerprint(ByteView frame) {
  std::array<std::uint64_t, 4> words{};
  const auto take = [&](std::size_t head, std::size_t tail) {
    std::memcpy(words.data(), frame.data(), head);
    std::memcpy(&words[3], frame.last(tail).data(), tail);
  };
  // Copies of a constant size are a few moves.
  if (frame.size() >= 24) {
    take(24, 8);
  } else {
    take(frame.size(), std::min<std::size_t>(frame.size(), 8));
  }
  return hash_of(frame.size(), words[0], words[1], words[2], words[3]);
}

std::string_view explain(Status status) {
  switch (status) {
    case Status::retry_exceeded: return "ran out of retries (retry-exceeded)";
    case Status::flushed: return "was flushed after an earlier error";
    case Status::remote_access_error: return "was refused access by its peer";
    case Status::remote_invalid_request: return "was invalid at its peer";
    case Status::rnr_retry_exceeded: return "found no receive posted, and ran out of retries";
    case Status::protection_error: return "had a buffer outside its registered memory";
    case Status::remote_operation_error: return "met a bad receive buffer at its peer";
    case Status::bad_response: return "got a response that did not fit it";
    default: return "had a wrong length";
  }
}

}  // namespace

void Recorder::watch(Link& link, HostId host) {
  link.down.on_delivery([this, host, type = link.settings().type](const Flight& flight) {
    delivered(host, type, flight);
  });
}

CaptureWriter& Recorder::capture(const std::filesystem::path& file, LinkType link) {
  return *captures_.emplace_back(std::make_unique<CaptureWriter>(file, link));
}

void Recorder::check_captures() const {
  for (const auto& capture : captures_) capture->check();
}

void Recorder::delivered(HostId host, LinkType link, const Flight& flight) {
  const Frame& frame = flight.frame;
  if (frame.errored || is_link_control(link, frame)) return;
  ++packets_;
  digest_ += hash_of(Event::delivery, host, flight.arrival.count(), fingerprint(frame.bytes));
  last_event_ = flight.arrival;
  if (frame.bytes.size() <= longest_cnp) {
    const std::optional<Packet> packet = decode(link, frame.bytes);
    if (packet && (packet->transport.becn || packet->transport.opcode == Opcode::cnp)) ++cnps_;
  }
}

void Recorder::keep(const MessageRecord& message) {
  MessageRecord measured = message;
  measured.split = telemetry_.split(message);
  messages_.add(measured);
  digest_ += hash_of(Event::send_completion, message.source, message.status, message.size.count,
                     message.start.count(), message.finish.count());
  last_event_ = std::max(last_event_, message.finish);
}

void Recorder::posted(Bytes size) {
  if (window_.has(now())) posted_in_window_.add(size);
}

void Recorder::completed(const MessageRecord& message) {
  keep(message);
  if (message.status == Status::success) return;
  std::string causes = faults_.history(message.source, message.start);
  if (message.destination && message.destination != message.source) {
    causes += faults_.history(*message.destination, message.start);
  }
  causes += faults_.history_between_switches(message.start);
  log_.add({"completion", message.finish, host_name(index(message.source)),
            fmt::format("a message of {} bytes to {} {}{}", message.size.count,
                        message.destination ? host_name(index(*message.destination)) : "all hosts",
                        explain(message.status), causes)});
}

void Recorder::received(HostId host, Bytes size) {
  digest_ += hash_of(Event::receive_completion, host, size.count, now().count());
  last_event_ = now();
}

void Recorder::violated(HostId host, const std::string& message) {
  log_.add({"end_to_end", now(), host_name(index(host)), message});
}

void Recorder::finish(Result& result) {
  for (const auto& capture : captures_) capture->finish();
  result.messages = messages_;
  result.posted_in_window = posted_in_window_;
  result.digest = digest_;
  result.packets = packets_;
  result.cnps = cnps_;
  result.sim_time = last_event_;
}

}  // namespace weir
