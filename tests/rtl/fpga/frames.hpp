#pragma once

#include "weir/wire/packet.hpp"
#include "weir/wire/random.hpp"

namespace weir::test {

/// A SEND to host `to` with random contents. Its size is 58 bytes more than `payload` on Ethernet,
/// and 24 more on InfiniBand.
inline Frame send_to(Encapsulation encapsulation, unsigned to, unsigned lane, std::size_t payload,
                     Random& random) {
  const Envelope envelope{.encapsulation = encapsulation,
                          .source = host_address(encapsulation, HostId{9}),
                          .destination = host_address(encapsulation, HostId{to}),
                          .vl = static_cast<std::uint8_t>(lane),
                          .dscp = static_cast<std::uint8_t>(8 * lane),
                          .ecn = Ecn::ect0};
  Frame frame;
  const Packet layout =
      encode(envelope, {.opcode = request_opcode(Service::rc, Verb::send, true, true)}, payload,
             frame.bytes);
  for (std::size_t i = layout.payload_offset; i < layout.length; ++i) {
    frame.bytes[i] = static_cast<std::uint8_t>(random.next());
  }
  return frame;
}

}  // namespace weir::test
