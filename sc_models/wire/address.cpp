#include "weir/wire/address.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include "weir/wire/big_endian.hpp"

namespace weir {
namespace {

Address ipv6(std::uint16_t prefix, std::uint32_t suffix) {
  Address address;
  store_field<2>(address.bytes, 0, prefix);
  store_field<4>(address.bytes, 12, suffix);
  return address;
}

}  // namespace

Address Address::lid(std::uint16_t value) {
  Address address{.is_lid = true};
  store_field<2>(address.bytes, 14, value);
  return address;
}

Address Address::ipv4(std::uint32_t value) {
  Address address;
  store_field<2>(address.bytes, 10, 0xFFFF);
  store_field<4>(address.bytes, 12, value);
  return address;
}

bool Address::is_ipv4() const {
  return load_field<8>(bytes, 0) == 0 && load_field<4>(bytes, 8) == 0xFFFF;
}

std::uint32_t Address::low_word() const { return load_field<4>(bytes, 12); }

bool Address::multicast() const {
  if (is_lid) return low_word() >= 0xC000 && low_word() != 0xFFFF;
  if (is_ipv4()) return low_word() >> 28 == 0xE || low_word() == 0xFFFF'FFFF;
  return bytes[0] == 0xFF;
}

std::string Address::text() const {
  if (is_lid) return fmt::format(fmt::runtime(multicast() ? "LID {:#x}" : "LID {}"), low_word());
  std::array<char, INET6_ADDRSTRLEN> text{};
  return is_ipv4() ? inet_ntop(AF_INET, &bytes[12], text.data(), text.size())
                   : inet_ntop(AF_INET6, bytes.data(), text.data(), text.size());
}

Address host_address(Encapsulation encapsulation, HostId host) {
  const auto number = static_cast<std::uint32_t>(host) + 1;
  if (encapsulation == Encapsulation::infiniband) return Address::lid(number);
  if (encapsulation == Encapsulation::roce_v2_ipv4) return Address::ipv4(0x0A00'0000 + number);
  // RoCEv1 is not routed, so its GIDs are link-local.
  return ipv6(encapsulation == Encapsulation::roce_v1 ? 0xFE80 : 0xFD00, number);
}

Address all_hosts_address(Encapsulation encapsulation) {
  if (encapsulation == Encapsulation::infiniband) return Address::lid(0xC000);
  if (encapsulation == Encapsulation::roce_v2_ipv4) return Address::ipv4(0xEF00'0001);
  return ipv6(0xFF15, 1);
}

}  // namespace weir
