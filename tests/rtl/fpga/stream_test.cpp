// weir_axi_switch's streams, under all that AXI4-Stream allows and the switch's own pins do not.
#include <gmock/gmock.h>

#include "axi_model.hpp"
#include "frames.hpp"
#include "weir_pkg.hpp"

namespace weir::test {
namespace {

using testing::ElementsAre;

using Octets = std::vector<std::uint8_t>;
using Beats = std::deque<StreamBeat>;

/// Two lossy Ethernet ports, with sources and sinks that do whatever AXI4-Stream allows.
class AxiStream : public testing::Test {
 protected:
  struct Sink {
    Octets partial;
    std::vector<Octets> good;
    unsigned errored = 0, gaps = 0;
  };

  AxiStream() {
    axi.report_cycles();
    axi.reset();
  }

  /// The sequence of docs/fpga.md.
  void bring_up(bool cut_through) {
    for (unsigned port = 0; port < axi_ports; ++port) {
      const std::uint32_t host = host_address(Encapsulation::roce_v2_ipv4, HostId{port}).low_word();
      axi.write(address_of(Register::route_key), 0xFFFF'0000'0000 + host);
      axi.write(address_of(Register::route_ports), 1U << port);
      axi.write(address_of(Register::route_store), port);
      axi.write(address_of(Register::max_frame_bytes, port), 1518);
      axi.write(address_of(Register::buffer_cells, port), 1023);
      axi.write(address_of(Register::limit_cells, port), 1023);
      axi.write(address_of(Register::quantum_bytes, port), 1518);
      axi.write(address_of(Register::egress_slack_cells, port), 16);
      axi.write(address_of(Register::cut_through, port, 1 - port), cut_through);
      axi.write(address_of(Register::enable, port), 1);
    }
  }

  Octets frame_for(unsigned port, std::size_t payload) {
    return send_to(Encapsulation::roce_v2_ipv4, port, 0, payload, axi.random).bytes;
  }

  /// All but `valid` is noise.
  StreamBeat noise() {
    StreamBeat beat{false, coin(), coin(), coin(), axi.random.next()};
    beat.data.fill(axi.random.next());
    return beat;
  }
  StreamBeat empty_beat(bool last, bool error = false) {
    return {true, last, last ? error : coin(), false, 0, noise().data};
  }

  Beats cut(const Octets& bytes) {
    Beats beats;
    for (std::size_t at = 0; at < bytes.size(); at += beat_bytes) {
      const std::size_t count = std::min<std::size_t>(beat_bytes, bytes.size() - at);
      StreamBeat& beat = beats.emplace_back(empty_beat(at + count == bytes.size()));
      beat.keep = first_bytes(count);
      std::copy_n(&bytes[at], count, beat.data.begin());
    }
    return beats;
  }

  void send(unsigned port, const Beats& beats, unsigned gap_percent = 0) {
    for (const StreamBeat& beat : beats) {
      while (axi.random.below(100) < gap_percent) {
        sources[port].push_back(coin() ? noise() : empty_beat(false));
      }
      sources[port].push_back(beat);
    }
  }

  void run(std::size_t cycles) {
    while (cycles-- > 0) {
      std::array<StreamBeat, axi_ports> stalled;
      for (unsigned port = 0; port < axi_ports; ++port) {
        axi.drive(port, sources[port].empty() ? noise() : sources[port].front());
        if (!sources[port].empty()) sources[port].pop_front();
        const bool ready = axi.random.below(100) < ready_percent;
        axi.set_ready(port, ready);
        if (ready) take(sinks[port], axi.outgoing(port));
        if (!ready) stalled[port] = axi.outgoing(port);
      }
      axi.step();
      for (unsigned port = 0; port < axi_ports; ++port) {
        ASSERT_TRUE(!stalled[port].valid || axi.outgoing(port) == stalled[port]);
      }
    }
  }

  void drain() {
    run(std::max(sources[0].size(), sources[1].size()) * 100 / ready_percent + 200);
    for (unsigned port = 0; port < axi_ports; ++port) {
      EXPECT_EQ(axi.read(address_of(Register::cells_in_use, port)), 0U);
    }
  }

  bool coin() { return axi.random.below(2) == 0; }

  AxiModel axi;
  std::array<Beats, axi_ports> sources;
  std::array<Sink, axi_ports> sinks;
  unsigned ready_percent = 100;

 private:
  static void take(Sink& sink, const StreamBeat& beat) {
    Octets& bytes = sink.partial;
    if (!beat.valid && !bytes.empty()) ++sink.gaps;
    if (!beat.valid) return;
    const int count = beat.last ? std::max(std::countr_one(beat.keep), 1) : int{beat_bytes};
    EXPECT_EQ(beat.keep, first_bytes(count));
    EXPECT_FALSE(beat.link);
    bytes.insert(bytes.end(), beat.data.begin(), beat.data.begin() + count);
    if (!beat.last) return;
    if (beat.error) ++sink.errored;
    if (!beat.error) sink.good.push_back(bytes);
    bytes.clear();
  }
};
using RandomAxiStream = AxiStream;

TEST_F(RandomAxiStream, GapsEmptyBeatsAndBackPressureChangeNoByte) {
  ready_percent = 70;
  for (const bool cut_through : {false, true}) {
    bring_up(cut_through);
    sinks = {};
    std::array<std::vector<Octets>, axi_ports> expected;
    for (unsigned i = 0; i < 200; ++i) {
      const unsigned from = i % 2, to = 1 - from;
      // Ethernet may pad a packet within its last cell, which gives every byte count.
      Octets frame = frame_for(to, 4 * axi.random.below(80));
      frame.resize(frame.size() + axi.random.below(3));
      if (frame.size() % beat_bytes == 2 && coin()) frame.push_back(0);
      Beats beats = cut(frame);
      const bool error = axi.random.below(5) == 0;
      beats.back().error = error;
      if (coin()) {
        beats.back() = {true, false, coin(), false, beats.back().keep, beats.back().data};
        beats.push_back(empty_beat(true, error));
      }
      if (coin()) beats.push_back(empty_beat(true, coin()));
      send(from, beats, i % 4 < 2 ? 0 : 60);
      if (!error) expected[to].push_back(frame);
    }
    drain();
    for (unsigned port = 0; port < axi_ports; ++port) {
      EXPECT_EQ(sinks[port].good, expected[port]);
      EXPECT_EQ(sinks[port].errored != 0, cut_through);
      EXPECT_TRUE(cut_through || sinks[port].gaps == 0);
    }
  }
}

TEST_F(AxiStream, AGapInAFrameLeavesAsAGapOnlyUnderCutThrough) {
  for (const bool cut_through : {false, true}) {
    bring_up(cut_through);
    sinks = {};
    const Octets frame = frame_for(1, 400);
    Beats beats = cut(frame);
    beats.insert(beats.begin() + 3, 50, StreamBeat{});
    send(0, beats);
    drain();
    EXPECT_THAT(sinks[1].good, ElementsAre(frame));
    EXPECT_EQ(sinks[1].gaps != 0, cut_through);
  }
}

TEST_F(AxiStream, AHoleInTkeepMakesItsFrameBadAndNoOther) {
  unsigned holes = 0;
  for (const bool cut_through : {false, true}) {
    bring_up(cut_through);
    sinks = {};
    std::vector<Octets> expected;
    for (unsigned beat = 0; beat < 4; ++beat) {
      for (const unsigned byte : {0, 1, 40, 62, 63}) {
        // Four full beats, whose last two bytes are padding: only the hole is wrong with them.
        Octets frame = frame_for(1, 196);
        frame.resize(4 * beat_bytes);
        if (beat == 3 && byte == 63) continue;
        Beats beats = cut(frame);
        beats[beat].keep ^= 1ULL << byte;
        beats.back().last = byte % 2 == 0;
        if (!beats.back().last) beats.push_back(empty_beat(true));
        send(0, beats);
        send(0, cut(expected.emplace_back(frame_for(1, 100))));
        ++holes;
      }
    }
    drain();
    EXPECT_EQ(sinks[1].good, expected);
    EXPECT_EQ(axi.read(address_of(Register::reason_drops, 0, DropCrc)), holes);
  }
}

TEST_F(AxiStream, EachPortTellsOfItsFrames) {
  bring_up(false);
  std::array<std::vector<u64>, axi_ports> received, sent;
  send(0, cut(frame_for(1, 100)));
  send(1, cut(frame_for(0, 1400)));
  for (int i = 0; i < 100; ++i) {
    run(1);
    for (unsigned port = 0; port < axi_ports; ++port) {
      const auto rx = get<rx_event_t>(axi.top.rx_event >> 32 * port);
      const auto tx = get<tx_event_t>(axi.top.tx_event >> 32 * port);
      if (rx.valid) received[port].push_back(rx.length);
      if (tx.valid) sent[port].push_back(tx.length);
    }
  }
  EXPECT_THAT(received, ElementsAre(ElementsAre(158), ElementsAre(1458)));
  EXPECT_THAT(sent, ElementsAre(ElementsAre(1458), ElementsAre(158)));
}

TEST_F(AxiStream, OneCycleOfResetAtAnyMomentOfAFrameLeavesACleanSwitch) {
  for (unsigned moment = 1; moment < 40; ++moment) {
    bring_up(true);
    const Octets frame = frame_for(1, 600);
    send(0, cut(frame));
    send(1, cut(frame_for(0, 4)));
    run(moment);
    // The MAC of port 0 is not reset, and in odd rounds goes on with its frame.
    if (moment % 2 == 0) sources = {};
    axi.drive(0, {});
    axi.drive(1, {});
    axi.reset();
    sinks = {};
    run(20);
    bring_up(true);
    send(0, cut(frame));
    send(1, cut(frame));
    run(60);
    ASSERT_THAT(sinks[1].good, ElementsAre(frame, frame)) << moment;
    ASSERT_EQ(sinks[0].good.size() + sinks[0].errored + sinks[1].errored, 0U) << moment;
    ASSERT_EQ(axi.read(address_of(Register::rx_packets)), 1U) << moment;
    ASSERT_EQ(axi.read(address_of(Register::cells_in_use)), 0U) << moment;
  }
}

TEST_F(AxiStream, TimeCountsTheCyclesSinceReset) {
  // Keep-alives lie on a grid from time zero.
  const auto keepalives = [&] {
    axi.reset();
    const std::uint64_t start = axi.cycle();
    axi.write(address_of(Register::infiniband), 1);
    axi.write(address_of(Register::lossless), 1);
    axi.write(address_of(Register::keepalive_mask), 127);
    axi.write(address_of(Register::enable), 1);
    axi.set_ready(0, true);
    std::vector<std::uint64_t> times;
    for (; axi.cycle() < start + 450; axi.step()) {
      const StreamBeat beat = axi.outgoing(0);
      if (beat.valid && beat.link && beat.last && beat.keep == 0xF)
        times.push_back(axi.cycle() - start);
    }
    return times;
  };
  const std::vector<std::uint64_t> times = keepalives();
  ASSERT_EQ(times.size(), 3U);
  // Four cycles of reset, one to see the time and one to send.
  EXPECT_THAT(times, ElementsAre(128 + 6, 256 + 6, 384 + 6));
  EXPECT_EQ(keepalives(), times);
}

}  // namespace
}  // namespace weir::test
