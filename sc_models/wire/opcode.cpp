#include "weir/wire/opcode.hpp"

#include <fmt/core.h>

#include <array>
#include <cassert>
#include <string_view>

#include "weir/wire/units.hpp"

namespace weir {
namespace {

// The top three bits of an opcode give the service, and the other five the operation.
constexpr unsigned operation_mask = 0x1F, uc_base = 0x20, ud_base = 0x60;
constexpr unsigned send_base = 0x00, write_base = 0x06, read_request = 0x0C;
constexpr unsigned compare_swap = 0x13, fetch_add = 0x14;

enum Flag : std::uint8_t {
  middle = 0,
  opens = 1,
  closes = 2,
  only = opens | closes,
  reth = 4,
  atomic_eth = 8,
  aeth = 16,
  atomic_ack_eth = 32,
  immediate = 64,
  ieth = 128,
};

struct Operation {
  std::string_view name;
  Role role{};
  Verb verb{};
  int flags = 0;
};

constexpr std::array<Operation, operation_mask + 1> operations{{
    {"SEND First", Role::request, Verb::send, opens},
    {"SEND Middle", Role::request, Verb::send, middle},
    {"SEND Last", Role::request, Verb::send, closes},
    {"SEND Last with immediate", Role::request, Verb::send_immediate, closes | immediate},
    {"SEND Only", Role::request, Verb::send, only},
    {"SEND Only with immediate", Role::request, Verb::send_immediate, only | immediate},
    {"WRITE First", Role::request, Verb::write, opens | reth},
    {"WRITE Middle", Role::request, Verb::write, middle},
    {"WRITE Last", Role::request, Verb::write, closes},
    {"WRITE Last with immediate", Role::request, Verb::write_immediate, closes | immediate},
    {"WRITE Only", Role::request, Verb::write, only | reth},
    {"WRITE Only with immediate", Role::request, Verb::write_immediate, only | reth | immediate},
    {"READ Request", Role::request, Verb::read, only | reth},
    {"READ Response First", Role::read_response, Verb::read, opens | aeth},
    {"READ Response Middle", Role::read_response, Verb::read, middle},
    {"READ Response Last", Role::read_response, Verb::read, closes | aeth},
    {"READ Response Only", Role::read_response, Verb::read, only | aeth},
    {"Acknowledge", Role::acknowledge, {}, only | aeth},
    {"Atomic Acknowledge", Role::atomic_acknowledge, {}, only | aeth | atomic_ack_eth},
    {"Compare-Swap", Role::request, Verb::compare_swap, only | atomic_eth},
    {"Fetch-Add", Role::request, Verb::fetch_add, only | atomic_eth},
    {},
    {"SEND Last with invalidate", Role::request, Verb::send, closes | ieth},
    {"SEND Only with invalidate", Role::request, Verb::send, only | ieth},
}};

constexpr OpcodeInfo make_info(Service service, const Operation& operation) {
  const auto has = [&](Flag flag) { return (operation.flags & flag) != 0; };
  return {.service = service,
          .role = operation.role,
          .verb = operation.verb,
          .first = has(opens),
          .last = has(closes),
          .deth = service == Service::ud && operation.role == Role::request,
          .reth = has(reth),
          .atomic_eth = has(atomic_eth),
          .aeth = has(aeth),
          .atomic_ack_eth = has(atomic_ack_eth),
          .immediate = has(immediate),
          .ieth = has(ieth)};
}

constexpr auto known_opcodes = [] {
  std::array<std::optional<OpcodeInfo>, 256> table{};
  for (unsigned code = 0; code < operations.size(); ++code) {
    const Operation& operation = operations[code];
    if (!operation.name.empty()) table[code] = make_info(Service::rc, operation);
    if (code >= read_request) continue;
    table[uc_base + code] = make_info(Service::uc, operation);
    if (is_send(operation.verb) && (operation.flags & only) == only) {
      table[ud_base + code] = make_info(Service::ud, operation);
    }
  }
  table[index(Opcode::cnp)] = make_info(Service::rc, {"CNP", Role::cnp, {}, only});
  table[index(Opcode::infiniband_cnp)] = table[index(Opcode::cnp)];
  return table;
}();

}  // namespace

const std::optional<OpcodeInfo>& describe(Opcode opcode) { return known_opcodes[index(opcode)]; }

std::string name(Opcode opcode) {
  const auto info = describe(opcode);
  if (!info) return fmt::format("opcode {:#04x}", index(opcode));
  if (info->role == Role::cnp) return "CNP";
  constexpr std::array services{"RC", "UC", "UD"};
  return fmt::format("{} {}", services[index(info->service)],
                     operations[index(opcode) & operation_mask].name);
}

Opcode request_opcode(Service service, Verb verb, bool first, bool last) {
  assert(supports(service, verb));
  if (verb == Verb::read) return Opcode{read_request};
  if (verb == Verb::compare_swap) return Opcode{compare_swap};
  if (verb == Verb::fetch_add) return Opcode{fetch_add};
  constexpr std::array service_base{0U, uc_base, ud_base};
  // SEND and WRITE both run First, Middle, Last, Last with immediate, Only, Only with immediate.
  const unsigned place = last ? (first ? 4 : 2) + has_immediate(verb) : (first ? 0 : 1);
  return static_cast<Opcode>(service_base[index(service)] +
                             (is_send(verb) ? send_base : write_base) + place);
}

Opcode read_response_opcode(bool first, bool last) {
  return static_cast<Opcode>(read_request + (last ? (first ? 4 : 3) : (first ? 1 : 2)));
}

}  // namespace weir
