#pragma once

#include <array>
#include <deque>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "weir/nic/probe.hpp"
#include "weir/telemetry/activity.hpp"
#include "weir/telemetry/critical_path.hpp"
#include "weir/telemetry/journeys.hpp"
#include "weir/telemetry/link_meter.hpp"

namespace weir {

struct QueuePairMeter {
  struct Request {
    Time posted{};
    Overhead since_post;
    Turns::Wait wait;
    /// From its acceptance to the first start of its last packet; once finished, to that time.
    std::optional<Leg> path;
    bool reliable = false;
    /// From each start of its last packet to the start of the response that answered it.
    std::vector<Leg> answers;
  };
  /// The last packet of a peer's request, which has yet to be answered.
  struct Receipt {
    std::uint64_t serial = 0;
    Psn psn;
    bool read = false;
    Leg leg;
    Turns::Wait wait;
  };

  /// Null unless it is outstanding.
  Request* find(std::uint64_t serial) {
    return serial - oldest < requests.size() ? &requests[serial - oldest] : nullptr;
  }

  Ring<Request> requests;
  std::uint64_t oldest = 0;
  Psn newest_psn;
  /// The journey of the last response that came.
  std::optional<Leg> response;

  Ring<Receipt> receipts;
  QueuePairMeter* peer = nullptr;

  Turns requester, responder;
  LimiterClock limiter;
  std::optional<Rate> limit;
  RateMeter* rates = nullptr;
};

/// Measures one host from what its NIC tells: its senders' rates, and its messages' critical paths.
class HostMeter final : public NicProbe {
 public:
  /// Each is that of the queue pair that had the most.
  struct Totals {
    Time limited{}, recovering{}, starved{};
  };

  HostMeter(LinkMeter& out, LinkMeter& in, Journeys& journeys, Activity& activity)
      : out_(out), in_(in), journeys_(journeys), activity_(activity) {}

  void accepted(Qpn qp, std::uint64_t serial, const Overhead& since_post) override;
  void sent(const SentPacket& packet) override;
  void received(const Frame& frame, const Overhead& since_arrival) override;
  void finished(Qpn qp, std::uint64_t serial) override;
  void reported(Qpn qp, std::uint64_t serial, const Overhead& since_finish) override;
  void forgotten(Qpn qp) override;
  void blocked(std::bitset<all_lanes> lanes) override;
  void limited(Qpn qp, Time until) override;
  void rate_changed(Qpn qp, std::optional<Rate> rate) override;

  /// Of the request that was reported last. The NIC has not seen any other, so that is all host.
  LatencySplit split(const MessageRecord& message) const;

  const LinkMeter& out() const { return out_; }
  const LinkMeter& in() const { return in_; }
  Totals totals() const;
  std::deque<RateMeter>& rates() { return rates_; }

 private:
  struct Report {
    Qpn qp{};
    std::uint64_t serial = 0;
    Overhead since_post;
    Leg path;
  };

  QueuePairMeter& meter_of(Qpn qp);
  Reading read(const QueuePairMeter& meter) const;
  void note_lateness(const SentPacket& packet);
  void sent_request(QueuePairMeter& meter, const SentPacket& packet, const OpcodeInfo& info,
                    Time until, Journey& journey);
  void sent_response(QueuePairMeter& meter, const SentPacket& packet, const OpcodeInfo& info,
                     Time until);
  RateMeter& rates_of(Qpn qp, QueuePairMeter& meter);
  void drop_oldest(QueuePairMeter& meter);

  LinkMeter &out_, &in_;
  Journeys& journeys_;
  Activity& activity_;
  std::unordered_map<Qpn, QueuePairMeter> queue_pairs_;
  /// Direct-mapped, in front of that map, whose every look-up divides.
  std::array<std::pair<Qpn, QueuePairMeter*>, 8> recent_{};
  std::deque<RateMeter> rates_;
  std::optional<Report> report_;

  Overhead late_;
  /// When the wire was last free, and how long each lane had been blocked at the last packet.
  Time free_at_{};
  std::array<Time, all_lanes> blocked_before_{};
  std::bitset<all_lanes> ever_blocked_;
};

}  // namespace weir
