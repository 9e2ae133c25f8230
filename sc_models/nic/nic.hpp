#pragma once

#include <cstdint>

#include "weir/nic/endpoint.hpp"
#include "weir/nic/verbs.hpp"

namespace weir {

struct NicCounters {
  /// Packets sent more than once.
  std::uint64_t retransmits = 0;
  std::uint64_t timeouts = 0;
  std::uint64_t naks_sent = 0;
  /// Arrivals that did not decode or had a bad ICRC, though their link CRC was good.
  std::uint64_t malformed = 0;
};

/// The ideal NIC: the InfiniBand transport with no host, PCIe or pipeline cost.
class Nic final : public Endpoint, public Verbs {
 public:
  Nic(const sc_core::sc_module_name& name, Link& link, const Address& address,
      const EndpointSettings& endpoint, const TransportSettings& transport);
  ~Nic() override;

  const NicCounters& counters() const;

  Address address() const override;
  MemoryKey register_memory(Memory& memory, std::uint64_t start, Bytes size) override;
  Qpn create_qp(const QpSettings& settings, QpListener& listener) override;
  void connect(Qpn qp, const Connection& connection) override;
  void attach_multicast(Qpn qp, const Address& group) override;
  void post_send(Qpn qp, const SendRequest& request) override;
  void post_receive(Qpn qp, const ReceiveRequest& request) override;

 private:
  void receive(const Frame& frame) override;
  void transmit() override;
  std::bitset<all_lanes> backlog() const override;
};

}  // namespace weir
