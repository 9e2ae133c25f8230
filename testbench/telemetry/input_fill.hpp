#pragma once

#include <algorithm>
#include <cmath>

#include "weir/link/link_settings.hpp"
#include "weir/verilated/switch_settings.hpp"
#include "weir/wire/flow_control.hpp"

namespace weir {

/// What waits in one lane of a switch's input, and for how long that holds the sender back.
class InputFill {
 public:
  InputFill() = default;
  InputFill(const LinkSettings& link, const LaneBuffer& buffer)
      : link_(link.type), cell_(link.beat), buffer_(buffer) {}

  /// From `time`, it holds `change` more bytes, in whole cells.
  void add(std::int64_t change, Time time) {
    if (time > since_) crowded_ns_ += pressure() * nanoseconds(time - since_);
    since_ = std::max(since_, time);
    held_ += change;
  }
  Time crowded() const { return Time{std::llround(1000 * crowded_ns_)}; }

 private:
  /// The share of the sender's credit that the queue withholds, or how near it is to keeping a
  /// pause up.
  double pressure() const {
    const auto held = static_cast<double>(held_);
    if (link_ == LinkType::roce) {
      // A dynamic threshold can be as low as nothing.
      const Bytes xon = buffer_.alpha_log2 ? Bytes{} : buffer_.xon;
      return std::min(held / (static_cast<double>(xon.count) + 1), 1.0);
    }
    // Credit has a cap, so only the end of a large buffer takes from it.
    const Bytes window = std::min(buffer_.limit, block_in_cells(cell_) * credit_cap_blocks);
    const auto spare = static_cast<double>((buffer_.limit - window).count);
    return std::clamp((held - spare) / (static_cast<double>(window.count) + 1), 0.0, 1.0);
  }

  LinkType link_{};
  Bytes cell_;
  LaneBuffer buffer_;
  std::int64_t held_ = 0;
  Time since_{};
  double crowded_ns_ = 0;
};

}  // namespace weir
