#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>

#include "weir/wire/units.hpp"

namespace weir {

/// What a switch forwards by: a LID, or an IP address or GID.
struct Address {
  /// Big-endian. A LID is zero-extended, and IPv4 is mapped as ::ffff:a.b.c.d, as in a GID.
  std::array<std::uint8_t, 16> bytes{};
  bool is_lid = false;

  static Address lid(std::uint16_t value);
  static Address ipv4(std::uint32_t value);

  bool is_ipv4() const;
  /// The last four bytes: all of a LID or an IPv4 address.
  std::uint32_t low_word() const;

  /// LIDs 0xC000-0xFFFE, 224.0.0.0/4, 255.255.255.255 and ff00::/8.
  bool multicast() const;
  std::string text() const;

  friend bool operator==(const Address&, const Address&) = default;
  friend bool operator<(const Address& a, const Address& b) {
    return a.is_lid != b.is_lid ? b.is_lid : a.bytes < b.bytes;
  }
};

enum class Encapsulation : std::uint8_t { infiniband, roce_v1, roce_v2_ipv4, roce_v2_ipv6 };

/// The address that weir gives a simulated host.
Address host_address(Encapsulation encapsulation, HostId host);
/// The address of the multicast group that holds every simulated host.
Address all_hosts_address(Encapsulation encapsulation);

}  // namespace weir
