// The opcodes of the base transport header.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "weir/wire/operation.hpp"

namespace weir {

/// Any byte may stand here; `describe` knows RC, UC, UD and both CNPs.
enum class Opcode : std::uint8_t {
  acknowledge = 0x11,
  atomic_acknowledge = 0x12,
  infiniband_cnp = 0x80,
  cnp = 0x81
};

enum class Role : std::uint8_t { request, read_response, acknowledge, atomic_acknowledge, cnp };

struct OpcodeInfo {
  Service service;
  Role role;
  /// For a request. First and Middle packets say plain `write` or `send`.
  Verb verb;
  /// Both are set on an Only packet.
  bool first, last;
  /// The extension headers that follow.
  bool deth, reth, atomic_eth, aeth, atomic_ack_eth, immediate, ieth;
};

const std::optional<OpcodeInfo>& describe(Opcode opcode);
/// "RC WRITE First", or "opcode 0x46".
std::string name(Opcode opcode);

/// Requires `supports(service, verb)`.
Opcode request_opcode(Service service, Verb verb, bool first, bool last);
Opcode read_response_opcode(bool first, bool last);

}  // namespace weir
