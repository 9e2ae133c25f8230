// Which rank simulates what.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "weir/fabric/plan.hpp"

namespace weir {

/// One direction of a cable.
enum class Way : std::uint32_t {};
inline constexpr Way no_way{UINT32_MAX};

constexpr Way way_up(CableId cable) { return static_cast<Way>(2 * index(cable)); }
constexpr Way reverse(Way way) { return static_cast<Way>(index(way) ^ 1); }
constexpr Way way_down(CableId cable) { return reverse(way_up(cable)); }
constexpr CableId cable_of(Way way) { return static_cast<CableId>(index(way) / 2); }

/// Rank 0 has all hosts and all meters, since workloads, their end-to-end checks and the latency
/// split look at both ends of a flow. It gets fewer switches for that.
class Placement {
 public:
  /// The switch whose waves are `traced` stays on rank 0, as do those that a link joins more
  /// tightly than by its delay.
  Placement(const Plan& plan, unsigned ranks, std::optional<SwitchId> traced);

  unsigned rank_of(SwitchId node) const { return switches_[index(node)]; }
  unsigned sender(Way way) const { return senders_[index(way)]; }
  unsigned receiver(Way way) const { return sender(reverse(way)); }
  /// The shortest delay of a cable between two ranks; `never` if there is none.
  Time look_ahead() const { return look_ahead_; }
  /// Says why, if some ranks have far less to do than others.
  const std::optional<std::string>& warning() const { return warning_; }

 private:
  std::vector<unsigned> switches_, senders_;
  Time look_ahead_ = never;
  std::optional<std::string> warning_;
};

}  // namespace weir
