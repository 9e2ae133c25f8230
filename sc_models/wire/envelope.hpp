// The headers before the BTH. Whole packets are encoded and decoded through packet.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "weir/wire/packet.hpp"

namespace weir {

/// Fills in the envelope, both header offsets and the length. False unless the headers are whole
/// and say that a BTH follows.
bool decode_envelope(LinkType link, ByteView frame, Packet& packet);

/// Sets the two header offsets from the envelope.
void place_envelope(Packet& packet);

/// Writes a placed envelope into a frame that is zero up to the BTH.
void encode_envelope(const Packet& packet, std::span<std::uint8_t> frame);

/// Sets to ones the fields that may change on the way. `headers` starts at `network_offset`.
void mask_envelope(const Packet& packet, std::span<std::uint8_t> headers);

/// The MAC address that goes with an IP address or a GID in the frames that weir makes.
std::uint64_t mac_of(const Address& address);

}  // namespace weir
