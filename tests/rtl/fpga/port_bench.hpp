// weir_port between a MAC and a core that knows only the contract in the port's header.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "Vport.h"
#include "bench.hpp"
#include "frames.hpp"
#include "weir/wire/flow_control.hpp"

namespace weir::test {

inline constexpr u64 cell = 64, lane = 3, launch_to_beat = 2, oldest_look = 3;
/// Longer than any chain of reactions inside the port.
inline constexpr u64 a_while = 20;

class Port : public testing::Test, public Bench<Vport> {
 protected:
  struct Beat {
    beat_t info;
    std::array<std::uint8_t, cell> data{};
  };
  struct Stored {
    Frame frame;
    rx_beat_t last;
    u64 key = 0;
  };
  struct Sent {
    Frame frame;
    u64 cycle = 0;
  };
  struct Queued {
    Frame frame;
    launch_t launch;
    /// What the core gives back once the frame has gone.
    share_t share;
  };

  void start(LinkType type) {
    link = type;
    cfg.enable = 1;
    cfg.infiniband = type == LinkType::infiniband;
    for (u64 dscp = 0; dscp < 64; ++dscp) cfg.dscp_map[dscp] = dscp / 8;
    cfg.max_frame_bytes = MaxFrameBytes;
    cfg.lossless = bit(lane);
    cfg.buffer_cells = 1000;
    cfg.limit_cells.fill(100);
    cfg.xon_offset_cells.fill(20);
    // A frame that crosses XOFF, one that holds up the PFC frame, and one that has just started.
    cfg.headroom_cells.fill(3 * MaxFrameBytes / cell + a_while);
    cfg.pause_quanta = 1000;
    cfg.refresh_cycles = 500;
    cfg.quantum_cycles = 65536;
    cfg.keepalive_mask = 0xFFFF;
    cfg.credit_batch_blocks = 25;
    cfg.egress_slack_cells = MaxEgressSlackCells;
    put(cfg_i, cfg);
    reset(2);
    configure();
  }

  void configure() {
    put(cfg_i, cfg);
    configured_i = 1;
    step();
    configured_i = 0;
    step(a_while);
  }

  /// A frame of `cells` cells, the last of them `spare` bytes short, or two more on Ethernet.
  Frame packet(u64 cells, u64 on = lane, u64 spare = 4) {
    const bool ethernet = link == LinkType::roce;
    return send_to(encapsulation(), 5, on, cells * cell - spare - (ethernet ? 60 : 24), dice);
  }
  Encapsulation encapsulation() const {
    return link == LinkType::roce ? Encapsulation::roce_v2_ipv4 : Encapsulation::infiniband;
  }

  void arrive(const Frame& frame) { append(wire, frame); }
  void arrive_control(const auto& message) {
    Frame frame;
    encode(message, frame);
    arrive(frame);
  }
  void pause(std::uint16_t quanta) {
    PauseRequest request{.priorities = bit(lane)};
    request.quanta[lane] = quanta;
    arrive_control(request);
  }
  void credit(u64 fccl) {
    arrive_control(CreditUpdate{.vl = lane,
                                .fctbs = static_cast<std::uint16_t>(blocks_in % 4096),
                                .fccl = static_cast<std::uint16_t>(fccl % 4096)});
  }

  void queue(const Frame& frame, launch_t launch = {.lane = lane}, share_t share = {}) {
    launch.valid = 1;
    launch.length = frame.bytes.size();
    queued.push_back({frame, launch, share});
  }

  share_t take_stored() {
    const rx_beat_t last = stored.front().last;
    stored.pop_front();
    return {.length = last.length, .lane = last.lane, .valid = last.admitted};
  }

  void step(u64 cycles = 1) {
    while (cycles-- > 0) {
      // The link is as fast one way as the other, which headroom relies on.
      tx_ready_i = dice.chance(ready_percent);
      rx_i = 0;
      if (tx_ready_i) play(wire, rx_i, rx_data_i);
      launch();
      play(crossing_, out_i, out_data_i);
      watch();
      tick();
      sent_i = discarded_i = 0;
    }
  }
  void settle() { step(wire.size() + a_while); }

  u64 held(u64 on = lane) { return get<std::array<cells_t, Lanes>>(held_o)[on]; }
  u64 balance() { return get<std::array<blocks_t, DataLanes>>(balance_o)[lane]; }
  CreditUpdate last_credit() {
    return decode_credit_update(control.at(control.size() - 1).frame)
        .value_or(CreditUpdate{.op = 15});
  }
  std::vector<u64> pause_times() {
    std::vector<u64> times;
    for (const Sent& each : control) {
      const PauseRequest request = decode_pause_request(each.frame.bytes).value_or(PauseRequest{});
      EXPECT_EQ(request.priorities, bit(lane));
      times.push_back(request.quanta[lane]);
    }
    return times;
  }

  LinkType link = LinkType::roce;
  link_cfg_t cfg;
  Dice dice;
  u64 ready_percent = 100, look_age = oldest_look, blocks_in = 0;
  std::deque<Beat> wire;
  std::deque<Stored> stored;
  std::deque<Queued> queued;
  std::vector<Sent> data, control;
  std::vector<tx_event_t> events;
  std::vector<u64> pauses_sent, pauses_received;

 private:
  struct Look {
    bool room = false;
    u64 blocked = 0;
    std::array<blocks_t, DataLanes> balance;
  };

  static void append(std::deque<Beat>& beats, const Frame& frame) {
    for (u64 at = 0; at < frame.bytes.size(); at += cell) {
      const u64 count = std::min(cell, frame.bytes.size() - at);
      const bool last = at + count == frame.bytes.size();
      beats.push_back({{.bytes = count,
                        .link = frame.link_packet,
                        .error = last && frame.errored,
                        .eop = last,
                        .sop = at == 0,
                        .valid = 1}});
      std::copy_n(&frame.bytes[at], count, beats.back().data.begin());
    }
  }

  static void play(std::deque<Beat>& beats, auto& info, auto& bytes) {
    info = 0;
    if (beats.empty()) return;
    put(info, beats.front().info);
    std::ranges::copy(beats.front().data, bytes_of(bytes).begin());
    beats.pop_front();
  }

  /// As early as the contract allows, on a look that is `look_age` cycles old.
  void launch() {
    launch_i = {};
    looks_.push_back({room_o != 0, blocked_o, get<decltype(Look::balance)>(balance_o)});
    if (queued.empty() || looks_.size() <= look_age || looks_.size() < 2) return;
    if (crossing_.size() > launch_to_beat) return;
    const Look& look = looks_[looks_.size() - 1 - look_age];
    const auto& [frame, launch, share] = queued.front();
    const u64 on = launch.lane;
    const bool costs =
        link == LinkType::infiniband && on < DataLanes && !launch.discard && !launch.refused;
    if (!look.room || has(look.blocked, on)) return;
    if (costs && (look.balance[on] > credit_cap_blocks ||
                  look.balance[on] < credit_blocks(frame.bytes.size())))
      return;

    put(launch_i, launch);
    if (share.valid) put(sent_i, share);
    if (!launch.refused) {
      crossing_.resize(launch_to_beat);
      append(crossing_, frame);
    }
    looks_.clear();
    queued.pop_front();
  }

  void watch() {
    if (const auto beat = get<rx_beat_t>(in_o); beat.valid) {
      if (beat.sop) entering_ = {.key = in_key_o[0]};
      std::ranges::copy(bytes_of(in_data_o).first(beat.bytes),
                        std::back_inserter(entering_.frame.bytes));
      entering_.last = beat;
      if (beat.eop) stored.push_back(entering_);
    }
    if (const auto beat = get<beat_t>(tx_o); beat.valid && tx_ready_i) {
      EXPECT_EQ(beat.sop != 0, leaving_.frame.bytes.empty());
      if (beat.sop) leaving_.cycle = cycle();
      Frame& frame = leaving_.frame;
      std::ranges::copy(bytes_of(tx_data_o).first(beat.bytes), std::back_inserter(frame.bytes));
      frame.link_packet = beat.link;
      frame.errored = beat.error;
      if (beat.eop)
        (is_link_control(link, frame) ? control : data).push_back(std::exchange(leaving_, {}));
    }
    if (const auto event = get<tx_event_t>(tx_event_o); event.valid) events.push_back(event);
    if (pauses_sent_o != 0) pauses_sent.push_back(pauses_sent_o);
    if (pauses_received_o != 0) pauses_received.push_back(pauses_received_o);
  }

  std::deque<Beat> crossing_;
  std::vector<Look> looks_;
  Stored entering_;
  Sent leaving_;
};

}  // namespace weir::test
