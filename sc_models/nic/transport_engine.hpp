#pragma once

#include <bitset>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "weir/congestion/notifier.hpp"
#include "weir/nic/cnp_queue.hpp"
#include "weir/nic/queue_pair.hpp"
#include "weir/nic/rate_limiters.hpp"
#include "weir/nic/routes.hpp"
#include "weir/nic/scheduler.hpp"
#include "weir/nic/timer_list.hpp"

namespace weir {

/// Queue pairs are numbered from here, in the order they are made.
inline constexpr std::size_t first_qpn = 0x11;

/// The InfiniBand transport of one NIC: all its queue pairs, and who sends next. It has no clock,
/// wire or bus, so a verb acts at once, and its owner looks at `backlog` and `deadline` afterwards.
class TransportEngine final : public Verbs {
 public:
  TransportEngine(const Address& address, const LinkSettings& link, const ClassMap& classes,
                  const TransportSettings& settings, HostPort& host);
  ~TransportEngine() override;

  Address address() const override;
  const TransportSettings& transport() const override;
  using Verbs::register_memory;
  MemoryKey register_memory(Memory& memory, std::uint64_t start, Bytes size,
                            const RegionSettings& settings) override;
  void protect_memory(MemoryKey key, Domain domain, Access access) override;
  void deregister_memory(MemoryKey key) override;
  Qpn create_qp(const QpSettings& settings, QpListener& listener) override;
  void modify_qp(Qpn qp, const QpSettings& settings) override;
  void ready_to_receive(Qpn qp, const QpAddress& peer, Psn first_psn) override;
  void ready_to_send(Qpn qp, Psn first_psn) override;
  void fail_qp(Qpn qp) override;
  bool failed(Qpn qp) const override;
  void reset_qp(Qpn qp) override;
  void destroy_qp(Qpn qp) override;
  void attach_multicast(Qpn qp, const Address& group) override;
  void detach_multicast(Qpn qp, const Address& group) override;
  Srqn create_srq(Domain domain) override;
  void arm_srq(Srqn srq, std::uint64_t limit, std::function<void()> low) override;
  void destroy_srq(Srqn srq) override;
  void post_send(Qpn qp, const SendRequest& request) override;
  void post_receive(Qpn qp, const ReceiveRequest& request) override;
  void post_receive(Srqn srq, const ReceiveRequest& request) override;

  /// Of what it does itself, the probe hears only of rate limiting.
  void observe(NicProbe& probe);

  /// The serial of the next send request.
  std::uint64_t posted(Qpn qp) const { return queue_pair(qp).requester.posted(); }
  /// Tells a request that was posted before a reset from one posted after; nothing once destroyed.
  std::optional<std::uint32_t> epoch(Qpn qp) const;
  /// Calls the listener, unless the queue pair has been reset or destroyed since.
  void deliver(const Notice& notice);

  /// A frame with a good link CRC. An atomic reads its word at once, so it must be held back
  /// until all earlier writes have taken effect.
  void receive(const Frame& frame, Time time);

  /// The lanes that have a packet to send.
  std::bitset<all_lanes> backlog() const;
  /// The next packet for which there is room. It counts as sent at `time`.
  std::optional<Departure> take(const Room& room, Time time);
  void departed(Qpn qp, std::uint32_t epoch);

  /// `expire` must be called at `deadline()`, and moves it on.
  Time deadline() const;
  void expire(Time time);
  Time next_timeout() const { return timers_.next_time(); }

  const NicCounters& counters() const { return context_.counters; }

 private:
  struct Slot {
    Slot(const QpContext& context, ReceiveQueue* shared, QpListener& its_listener)
        : qp(context, shared), listener(its_listener) {}

    QueuePair qp;
    QpListener& listener;
    /// Its next response carries BECN.
    bool echoes = false;
    /// What the probe was last told of the requester's window.
    bool held = false;
  };
  struct SharedQueue {
    ReceiveQueue queue;
    std::function<void()> low;
  };

  Slot* find(Qpn qp) const;
  QueuePair& queue_pair(Qpn qp) const;
  TransportSettings transport_for(const QpSettings& settings) const;
  void renew(Qpn qp, std::uint32_t epoch, const QpSettings& settings, QpListener& listener);
  void reschedule(QueuePair& qp);
  void report_window(const QueuePair& qp);

  bool receive_trimmed(const Frame& frame, Time time);
  bool dispatch(Qpn qp, const Incoming& packet, Time time);
  void follow(const QueuePair& qp, bool marked, Time time);
  void answer_mark(const congestion::Notification& notification);

  bool has_room(Scheduler::Sender sender, const Room& room) const;
  bool may_start(Scheduler::Sender sender, Time time);
  Departure next_packet(Scheduler::Sender sender) const;
  Departure send(Scheduler::Sender sender, Time time);

  LinkType link_;
  TransportSettings settings_;
  Routes routes_;
  TransportContext context_;
  /// By number, which is never used again; null once destroyed.
  std::vector<std::unique_ptr<Slot>> slots_;
  std::map<Srqn, SharedQueue> shared_queues_;
  std::uint32_t shared_queues_made_ = 0;
  std::vector<std::pair<Address, Qpn>> memberships_;
  Scheduler scheduler_;
  TimerList timers_;
  /// With congestion control; the second only if it answers marks.
  std::optional<RateLimiters> limiters_;
  std::optional<congestion::Notifier> notifier_;
  CnpQueue cnps_;
  NicProbe* probe_ = &NicProbe::none();
};

}  // namespace weir
