#include "weir/verilated/mac.hpp"

#include <algorithm>
#include <cstring>

namespace weir {

void WireTimes::follow(const LinkSettings& link, Time start) {
  if (link.rate_at(start) == rate) return;
  rate = link.rate_at(start);
  beat = rate.time_for(link.beat);
  preamble = rate.time_for(link.preamble());
  delimiter = rate.time_for(Bytes{link.type == LinkType::infiniband ? 2U : 0U});
}

ReceiveMac::ReceiveMac(PortId port, const PortPins& pins, Channel& channel, PinObserver& observer)
    : port_(port),
      pins_(pins),
      channel_(channel),
      observer_(observer),
      beat_bytes_(channel.settings().beat.count) {}

void ReceiveMac::poll() {
  if (flight_ != nullptr) return plan_beat();
  const Flight* next = channel_.front();
  if (next == nullptr) return;
  flight_ = next;
  offset_ = 0;
  wire_.follow(channel_.settings(), next->start);
  bytes_in_ = next->start + channel_.settings().delay + wire_.preamble + wire_.beat;
  plan_beat();
}

bool ReceiveMac::at_last_beat() const {
  return flight_->complete() && offset_ + beat_bytes_ >= flight_->frame.bytes.size();
}

// A beat that its sender has yet to add is more than the cable's delay away, and so beyond what
// this switch may clock before it polls again.
void ReceiveMac::plan_beat() {
  if (at_last_beat()) {
    due_ = flight_->arrival;
  } else {
    due_ = offset_ < flight_->frame.bytes.size() ? bytes_in_ : never;
  }
  const std::size_t known = flight_->frame.bytes.size();
  plain_until_ = offset_ == 0 || known < 2 * beat_bytes_ ? 0 : known - 2 * beat_bytes_;
  plain_beat_ = static_cast<std::uint16_t>(beat::valid | beat_bytes_ << beat::bytes_shift |
                                           (flight_->frame.link_packet ? beat::link : 0));
}

void ReceiveMac::drive(const Frame& frame, std::size_t offset, bool last) {
  const std::size_t count = std::min(beat_bytes_, frame.bytes.size() - offset);
  std::memcpy(pins_.rx_data, frame.bytes.data() + offset, count);
  unsigned bits = beat::valid | count << beat::bytes_shift;
  if (offset == 0) bits |= beat::sop;
  if (frame.link_packet) bits |= beat::link;
  if (last) bits |= beat::eop | (frame.errored ? beat::error : 0);
  *pins_.rx = static_cast<std::uint16_t>(bits);
}

void ReceiveMac::give_beat(Time edge) {
  if (offset_ == 0) first_beat_ = edge;
  const bool last = at_last_beat();
  drive(flight_->frame, offset_, last);
  if (!last) {
    offset_ += beat_bytes_;
    bytes_in_ += wire_.beat;
    return plan_beat();
  }
  observer_.entered({port_, frames_, flight_->frame, first_beat_, edge});
  if (early_drop_) observer_.dropped(InputDrop{port_, frames_, *early_drop_, edge});
  early_drop_.reset();
  ++frames_;
  channel_.pop();
  flight_ = nullptr;
  due_ = never;
  poll();
}

void ReceiveMac::note_drop(Time edge) {
  const std::uint32_t bits = *pins_.rx_event;
  const auto frames_ago = static_cast<std::uint8_t>(frames_ - event::number(bits));
  if (frames_ago == 0) {
    early_drop_ = event::reason(bits);
  } else {
    observer_.dropped(InputDrop{port_, frames_ - frames_ago, event::reason(bits), edge});
  }
}

void ReceiveMac::give_at_once(const Frame& frame) {
  drive(frame, 0, true);
  observer_.entered({port_, frames_++, frame, {}, {}});
}

TransmitMac::TransmitMac(PortId port, const PortPins& pins, Channel& channel, PinObserver& observer)
    : port_(port),
      pins_(pins),
      channel_(channel),
      observer_(observer),
      period_(channel.settings().beat_time),
      beat_bytes_(channel.settings().beat.count) {}

void TransmitMac::append_beat(Frame& frame) const {
  const unsigned bits = *pins_.tx;
  frame.bytes.insert(frame.bytes.end(), pins_.tx_data, pins_.tx_data + (bits >> beat::bytes_shift));
  frame.link_packet = (bits & beat::link) != 0;
  frame.errored = (bits & beat::error) != 0;
}

void TransmitMac::take_beat(Time edge) {
  if (frame_ == nullptr) {
    const Time start = std::max(edge, channel_.free_at());
    frame_ = &channel_.open(start);
    first_beat_ = edge;
    wire_.follow(channel_.settings(), start);
    needed_ = start + wire_.preamble;
    underran_ = false;
    plain_beat_ = static_cast<std::uint16_t>(beat::valid | beat_bytes_ << beat::bytes_shift);
  } else if (edge > needed_ + wire_.delimiter && !underran_) {
    underran_ = true;
    observer_.underran(port_, edge);
  }
  flush();
  append_beat(*frame_);
  needed_ += wire_.beat;
  ready_after_ = needed_ - 2 * period_;

  if ((*pins_.tx & beat::eop) != 0) {
    observer_.left({port_, frames_++, *frame_, first_beat_, edge});
    channel_.close();
    frame_ = nullptr;
    plain_beat_ = 0;
    ready_after_ = channel_.free_at() - period_;
  }
}

std::optional<Frame> TransmitMac::take_at_once() {
  *pins_.tx_ready = 1;
  if ((*pins_.tx & beat::valid) == 0) return std::nullopt;
  Frame frame;
  append_beat(frame);
  observer_.left({port_, frames_++, frame, {}, {}});
  return frame;
}

}  // namespace weir
