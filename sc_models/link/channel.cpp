#include "weir/link/channel.hpp"

#include <cassert>

namespace weir {

Frame& Channel::open(Time start) {
  assert(start >= free_at_);
  Flight& flight = flights_.emplace_back();
  if (!spare_buffers_.empty()) {
    flight.frame.bytes = std::move(spare_buffers_.back());
    spare_buffers_.pop_back();
  }
  flight.start = start;
  free_at_ = never;
  ++frames_;
  if (alarm_ != nullptr && wake_on_ == WakeOn::head) alarm_->ring_at(start + settings_.delay);
  return flight.frame;
}

void Channel::close() {
  Flight& flight = flights_.back();
  const std::size_t size = flight.frame.bytes.size();
  const Rate rate = settings_.rate_at(flight.start);
  free_at_ = flight.start + settings_.occupancy(size, rate);
  flight.arrival = flight.start + rate.time_for(settings_.framed(size)) + settings_.delay;
  if (flight.frame.link_packet) --frames_;
  for (const Tap& tap : send_taps_) tap(flight);

  if (const Fate fate = fault_ ? fault_(flight) : Fate::intact; fate != Fate::intact) {
    if (fate != Fate::lost_uncounted) ++losses_;
    flight.frame.errored = true;
    flight.lost = fate != Fate::corrupted;
  }
  if (alarm_ != nullptr && wake_on_ == WakeOn::tail) alarm_->ring_at(flight.arrival);
}

void Channel::wake(Alarm& alarm, WakeOn when) {
  alarm_ = &alarm;
  wake_on_ = when;
}

const Flight* Channel::front() {
  while (!flights_.empty() && flights_.front().lost) retire();
  return flights_.empty() ? nullptr : &flights_.front();
}

void Channel::pop() {
  assert(flights_.front().complete());
  for (const Tap& tap : delivery_taps_) tap(flights_.front());
  retire();
}

void Channel::retire() {
  Frame& frame = flights_.front().frame;
  if (!frame.link_packet) --frames_;
  frame.bytes.clear();
  spare_buffers_.push_back(std::move(frame.bytes));
  flights_.pop_front();
}

}  // namespace weir
