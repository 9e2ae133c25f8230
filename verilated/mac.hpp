// The MACs at a port's pins: the only place where frames are cut into beats and put together again.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>

#include "weir/link/channel.hpp"
#include "weir/verilated/pin_observer.hpp"
#include "weir/verilated/pins.hpp"

namespace weir {

/// The times on the wire that a MAC works with, at the rate of its current frame.
struct WireTimes {
  Rate rate;
  Time beat{}, preamble{};
  /// A last beat that is cut through waits for the incoming CRC. Ethernet's preamble covers that,
  /// and on InfiniBand the start delimiter does, which framing does not count.
  Time delimiter{};

  void follow(const LinkSettings& link, Time start);
};

/// Every width is a multiple of 256 bits, and a call of memcpy costs more than the copy.
inline void copy_beat(std::uint8_t* to, const std::uint8_t* from, std::size_t bytes) {
  constexpr std::size_t step = 32;
  if (bytes == 2 * step) return void(std::memcpy(to, from, 2 * step));
  for (std::size_t at = 0; at < bytes; at += step) std::memcpy(to + at, from + at, step);
}

/// Gives the switch each beat at the first edge after its bytes have arrived, and a frame's last
/// beat once its CRC has. The sender may be another switch that is still adding to the frame.
class ReceiveMac {
 public:
  ReceiveMac(PortId port, const PortPins& pins, Channel& channel, PinObserver& observer);

  /// Looks for a frame that has been put on the cable, or has grown, since the last call.
  void poll();
  /// The next beat is ready no earlier; `never` if no frame is known.
  Time due() const {
    return flight_ != nullptr && due_ == never ? bytes_in_ - wire_.beat + wire_.delimiter + Time{1}
                                               : due_;
  }

  void before_edge(Time edge) {
    if (edge < due_) {
      *pins_.rx = 0;
    } else if (offset_ < plain_until_) {
      copy_beat(pins_.rx_data, flight_->frame.bytes.data() + offset_, beat_bytes_);
      *pins_.rx = plain_beat_;
      offset_ += beat_bytes_;
      due_ = bytes_in_ += wire_.beat;
    } else {
      give_beat(edge);
    }
  }
  void after_edge(Time edge) {
    if (event::is_drop(*pins_.rx_event)) note_drop(edge);
  }

  /// Puts a frame of one beat on the pins, past the cable, to bring the link up.
  void give_at_once(const Frame& frame);

 private:
  void drive(const Frame& frame, std::size_t offset, bool last);
  bool at_last_beat() const;
  void give_beat(Time edge);
  void note_drop(Time edge);
  void plan_beat();

  PortId port_;
  PortPins pins_;
  Channel& channel_;
  PinObserver& observer_;
  std::size_t beat_bytes_;
  WireTimes wire_;

  const Flight* flight_ = nullptr;
  /// A beat that starts before `plain_until_` is not a frame's first, nor one of its last two.
  std::size_t offset_ = 0, plain_until_ = 0;
  std::uint16_t plain_beat_ = 0;
  Time due_ = never, bytes_in_{}, first_beat_{};
  std::uint64_t frames_ = 0;
  /// The switch gave up on the frame that is still coming in.
  std::optional<DropReason> early_drop_;
};

/// Takes a frame's first beat at the last edge before the wire is free, and each later beat a cycle
/// or two before the wire needs it. So frames leave back to back, whatever the clock.
class TransmitMac {
 public:
  TransmitMac(PortId port, const PortPins& pins, Channel& channel, PinObserver& observer);

  void before_edge(Time edge) {
    const std::uint16_t bits = *pins_.tx;
    if ((bits & beat::valid) == 0 || edge <= ready_after_) {
      *pins_.tx_ready = 0;
      return;
    }
    if (bits == plain_beat_ && edge <= needed_ && staged_ < stage_.size()) {
      copy_beat(stage_.data() + staged_, pins_.tx_data, beat_bytes_);
      staged_ += beat_bytes_;
      needed_ += wire_.beat;
      ready_after_ += wire_.beat;
    } else {
      take_beat(edge);
    }
    *pins_.tx_ready = 1;
  }
  /// Puts on the cable the beats that it has taken. The far end must not run before that.
  void flush() {
    if (staged_ == 0) return;
    frame_->bytes.insert(frame_->bytes.end(), stage_.data(), stage_.data() + staged_);
    staged_ = 0;
  }
  void after_edge(Time edge) {
    if (const std::uint32_t bits = *pins_.tx_event; event::is_drop(bits)) {
      observer_.dropped(OutputDrop{port_, event::input(bits, port_), event::lane(bits),
                                   event::multicast(bits, port_), edge,
                                   event::output_reason(bits)});
    }
  }

  /// Takes a frame of one beat off the pins, if there is one, to bring the link up.
  std::optional<Frame> take_at_once();

 private:
  void append_beat(Frame& frame) const;
  void take_beat(Time edge);

  PortId port_;
  PortPins pins_;
  Channel& channel_;
  PinObserver& observer_;
  Time period_;
  std::size_t beat_bytes_;
  WireTimes wire_;

  Frame* frame_ = nullptr;
  /// The pins of a full beat in the middle of `frame_`, or zero between frames.
  std::uint16_t plain_beat_ = 0;
  std::size_t staged_ = 0;
  Time ready_after_{-1}, needed_{}, first_beat_{};
  bool underran_ = false;
  std::uint64_t frames_ = 0;
  /// Such beats gather here, since a vector is slow to grow by a little. It holds whole beats of
  /// every width.
  std::array<std::uint8_t, 1024> stage_{};
};

}  // namespace weir
