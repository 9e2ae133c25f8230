#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "weir/nic/endpoint.hpp"
#include "weir/nic/queue_pair.hpp"
#include "weir/nic/scheduler.hpp"
#include "weir/nic/timer_list.hpp"
#include "weir/nic/verbs.hpp"

namespace weir {

/// The ideal NIC: the InfiniBand transport with no host, PCIe or pipeline cost.
class Nic final : public Endpoint, public Verbs {
 public:
  Nic(const sc_core::sc_module_name& name, Link& link, const Address& address,
      const EndpointSettings& endpoint, const TransportSettings& transport);
  Nic(const sc_core::sc_module_name& name, Channel& out, Channel& in, const Address& address,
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
  Time deadline() const override;
  void expire() override;

  /// A queue pair, and how its packets travel.
  struct Slot {
    QueuePair qp;
    Lane lane;
    Envelope envelope;
  };

  Slot& slot_of(Qpn qp);
  bool dispatch(Qpn qp, const Address& source, const Incoming& packet);
  bool may_go(Scheduler::Sender sender) const;
  Outgoing next_packet(Scheduler::Sender sender) const;
  Envelope envelope_for(Scheduler::Sender sender, const Outgoing& packet) const;
  void reschedule(Slot& slot);
  void posted(Slot& slot);

  Address address_;
  TransportContext context_;
  std::vector<std::unique_ptr<Slot>> slots_;
  std::vector<std::pair<Address, Qpn>> memberships_;
  Scheduler scheduler_;
  TimerList timers_;
};

}  // namespace weir
