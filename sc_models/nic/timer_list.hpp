#pragma once

#include <cstddef>
#include <iterator>
#include <list>
#include <vector>

#include "weir/wire/units.hpp"

namespace weir {

/// One timer for each queue pair, numbered from 0. A timer finds its place from the late end, and
/// ACK time-outs are all of one length, so setting one costs the same however many are running.
class TimerList {
 public:
  void add() { places_.push_back(stopped_.insert(stopped_.end(), {places_.size(), never})); }

  /// `never` stops it.
  void set(std::size_t number, Time time) {
    const auto timer = places_[number];
    if (timer->time == time) return;
    if (timer->time != never) stopped_.splice(stopped_.end(), running_, timer);
    timer->time = time;
    if (time == never) return;
    auto later = running_.end();
    while (later != running_.begin() && std::prev(later)->time > time) --later;
    running_.splice(later, stopped_, timer);
  }

  Time next_time() const { return running_.empty() ? never : running_.front().time; }
  /// Requires a running timer.
  std::size_t next_number() const { return running_.front().number; }

 private:
  struct Timer {
    std::size_t number;
    Time time;
  };

  std::list<Timer> running_, stopped_;
  std::vector<std::list<Timer>::iterator> places_;
};

}  // namespace weir
