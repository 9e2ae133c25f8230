#pragma once

#include <cstdint>

namespace weir {

/// The transport service of a queue pair.
enum class Service : std::uint8_t { rc, uc, ud };

/// What a work request on a send queue does.
enum class Verb : std::uint8_t {
  write,
  write_immediate,
  send,
  send_immediate,
  read,
  fetch_add,
  compare_swap,
};

constexpr bool is_atomic(Verb verb) {
  return verb == Verb::fetch_add || verb == Verb::compare_swap;
}
constexpr bool is_send(Verb verb) { return verb == Verb::send || verb == Verb::send_immediate; }
constexpr bool is_write(Verb verb) { return verb == Verb::write || verb == Verb::write_immediate; }
constexpr bool has_immediate(Verb verb) {
  return verb == Verb::write_immediate || verb == Verb::send_immediate;
}
constexpr bool consumes_receive(Verb verb) { return is_send(verb) || has_immediate(verb); }
constexpr bool supports(Service service, Verb verb) {
  return service == Service::rc || is_send(verb) || (service == Service::uc && is_write(verb));
}

}  // namespace weir
