// Credits, pauses and timers at one endpoint, with the test at the far end of its cable.
#include <gtest/gtest.h>

#include <deque>

#include "back_to_back.hpp"

namespace weir {
namespace {

using Times = std::vector<Time>;

/// Sends raw frames from a queue a lane.
class Probe final : public Endpoint {
 public:
  using Endpoint::Endpoint;

  void queue(std::size_t lane, std::size_t size, std::size_t count = 1) {
    queues_[lane].insert(queues_[lane].end(), count, size);
    wake();
  }

  Times received;

 private:
  void receive(const Frame& /*frame*/) override { received.push_back(now()); }
  void transmit() override {
    for (std::uint8_t lane = 0; lane < all_lanes; ++lane) {
      if (queues_[lane].empty() || !may_send(Lane{lane}, queues_[lane].front())) continue;
      open().bytes.assign(queues_[lane].front(), lane);
      queues_[lane].pop_front();
      return close(Lane{lane});
    }
  }
  std::bitset<all_lanes> backlog() const override {
    std::bitset<all_lanes> lanes;
    for (std::size_t lane = 0; lane < all_lanes; ++lane) lanes[lane] = !queues_[lane].empty();
    return lanes;
  }

  std::array<std::deque<std::size_t>, all_lanes> queues_;
};

struct Bench {
  explicit Bench(const Options& options)
      : link("cable", options.link), probe("probe", link, options.endpoint) {
    link.up.on_send([this](const Flight& flight) {
      if (const auto update = decode_credit_update(flight.frame)) {
        updates.push_back(*update);
        update_times.push_back(flight.start);
      } else if (const auto pause = decode_pause_request(flight.frame.bytes)) {
        pauses.push_back(*pause);
        pause_times.push_back(flight.start);
      } else {
        starts[flight.frame.bytes[0]].push_back(flight.start);
      }
    });
    training = probe.training_frames();
  }

  /// Puts `frame` on the cable so that its last bit arrives at `arrival`.
  void deliver(const Frame& frame, Time arrival) {
    const LinkSettings& settings = link.settings();
    const Time length = settings.rate.time_for(settings.framed(frame.bytes.size()));
    link.down.open(arrival - settings.delay - length) = frame;
    link.down.close();
  }
  void run(Time until) { kernel.run_until(until); }

  Kernel kernel;
  Link link;
  Probe probe;
  std::vector<Frame> training;
  std::array<Times, all_lanes> starts;
  std::vector<CreditUpdate> updates;
  std::vector<PauseRequest> pauses;
  Times update_times, pause_times;
};

Frame credit(const CreditUpdate& update) {
  Frame frame;
  encode(update, frame);
  return frame;
}

Frame pause(unsigned priority, std::uint16_t quanta) {
  PauseRequest request{.priorities = static_cast<std::uint8_t>(1 << priority)};
  request.quanta.fill(quanta);
  Frame frame;
  encode(request, frame);
  return frame;
}

/// An InfiniBand frame that fills `blocks` exactly, with its VCRC.
Frame blocks_on(std::uint8_t vl, std::size_t blocks) {
  return {std::vector<std::uint8_t>(64 * blocks - 2, vl << 4)};
}

/// An IPv4 frame, as far as its DSCP.
Frame ethernet_on(unsigned priority, std::size_t size) {
  Frame frame{std::vector<std::uint8_t>(size)};
  frame.bytes[12] = 0x08;
  frame.bytes[14] = 0x45;
  frame.bytes[15] = priority << 5;
  return frame;
}

Options infiniband(unsigned vls) {
  Options options{Encapsulation::infiniband};
  options.endpoint.lossless = vls;
  return options;
}

TEST(Endpoint, ActionsRunAfterArrivalsAndInTheOrderGiven) {
  Bench bench{Options{}};
  Numbers order;
  for (unsigned i = 0; i < 5; ++i) {
    bench.probe.call_at(5us, [&, i] { order.push_back(10 * bench.probe.received.size() + i); });
  }
  bench.probe.call_at(2us, [&] { order.push_back(0); });
  bench.deliver(ethernet_on(0, 100), 5us);
  EXPECT_EQ(bench.probe.next_timer(), 2us);
  bench.run(10us);
  EXPECT_EQ(order, (Numbers{0, 10, 11, 12, 13, 14}));
  EXPECT_EQ(bench.probe.next_timer(), never);
}

TEST(Endpoint, TakesAFrameAtItsLastBitThoughItWasOpenedEarly) {
  Bench bench{Options{}};
  Frame errored = ethernet_on(0, 100);
  errored.errored = true;
  bench.deliver(errored, 2us);
  Frame& growing = bench.link.down.open(5us);
  bench.run(3us);
  growing = ethernet_on(0, 1000);
  bench.link.down.close();
  bench.run(10us);
  EXPECT_EQ(bench.probe.received, Times{5us + wire_time(8 + 1000 + 4) + 1us});
}

TEST(Endpoint, WakesOnceForEachFrame) {
  Bench bench{Options{}};
  bench.probe.queue(0, 1000, 100);
  for (int i = 0; i < 100; ++i) bench.deliver(ethernet_on(0, 100), 2us + i * 50ns);
  bench.run(1ms);
  EXPECT_EQ(bench.starts[0].back(), 99 * wire_time(1024));
  EXPECT_LE(sc_core::sc_delta_count(), 200U + 2);
}

TEST(Credits, TrainingOffersEachVlItsBufferUpToTheCap) {
  for (const auto& [buffer, blocks] : {std::pair{6400U, 100}, std::pair{1U << 20, 2048}}) {
    Options options = infiniband(0b0010'0100);
    options.endpoint.receive_buffer = {buffer};
    Bench bench{options};
    ASSERT_EQ(bench.training.size(), 2U);
    const CreditUpdate last = decode_credit_update(bench.training[1]).value_or(CreditUpdate{});
    EXPECT_EQ(last.op, 1);
    EXPECT_EQ(last.vl, 5);
    EXPECT_EQ(last.fccl, blocks);
    EXPECT_TRUE(bench.probe.quiet());
  }
  EXPECT_TRUE(Bench{Options{}}.training.empty());
}

TEST(Credits, APacketGoesOnlyWhenAllItsBlocksAreGranted) {
  Bench bench{infiniband(0b1000)};
  // With its VCRC, a frame of 128 bytes takes three blocks.
  bench.probe.queue(3, 128, 2);
  bench.probe.queue(index(management_lane), 256);
  bench.probe.train(credit({.op = 1, .vl = 3, .fccl = 5}));
  bench.deliver(credit({.op = 2, .vl = 3, .fccl = 100}), 2us);
  bench.deliver(credit({.vl = 11, .fccl = 100}), 3us);
  bench.deliver(credit({.vl = 3, .fccl = 6}), 5us);
  bench.run(4us);
  EXPECT_EQ(bench.probe.waiting_for(), "credit on VL 3");
  bench.run(10us);
  EXPECT_EQ(bench.starts[3], (Times{0us, 5us}));
  EXPECT_EQ(bench.starts[index(management_lane)], Times{wire_time(130)});
  EXPECT_EQ(bench.probe.waiting_for(), "");
}

TEST(Credits, AnIdleWireReturnsThemAtOnceAndTheyWrap) {
  Bench bench{infiniband(0b0010)};
  for (int i = 0; i < 100; ++i) bench.deliver(blocks_on(1, 50), 2us + i * 1us);
  bench.deliver(blocks_on(15, 4), 200us);
  bench.run(1ms);
  ASSERT_EQ(bench.updates.size(), 100U);
  for (int i = 0; i < 100; ++i) {
    EXPECT_EQ(bench.update_times[i], bench.probe.received[i]);
    EXPECT_EQ(bench.updates[i].fccl, (2048 + 50 * (i + 1)) % 4096);
  }
  EXPECT_EQ(bench.probe.received.size(), 101U);
}

TEST(Credits, ABusyWireReturnsThemAQuarterWindowOr128BlocksAtATime) {
  for (const auto& [window, step] : {std::pair{160U, 40U}, std::pair{2048U, 128U}}) {
    Options options = infiniband(0b0001);
    options.endpoint.receive_buffer = {64 * window};
    Bench bench{options};
    bench.probe.queue(index(management_lane), 256, 1000);
    for (int i = 0; i < 40; ++i) bench.deliver(blocks_on(0, 8), 2us + i * 100ns);
    bench.run(10us);
    ASSERT_EQ(bench.updates.size(), 40 * 8 / step);
    EXPECT_EQ(bench.updates[1].fccl, window + 2 * step);
    bench.run(1ms);
    EXPECT_EQ(bench.updates.back().fccl, window + 40 * 8);
  }
}

TEST(Credits, ThePeersFctbsRecoversThoseOfALostPacket) {
  Bench bench{infiniband(0b0001)};
  Frame lost = blocks_on(0, 7);
  lost.errored = true;
  bench.deliver(lost, 2us);
  bench.deliver(credit({.fctbs = 7, .fccl = 2048}), 3us);
  bench.run(10us);
  ASSERT_EQ(bench.update_times, Times{3us});
  EXPECT_EQ(bench.updates[0].fccl, 2048 + 7);
}

TEST(Credits, AKeepAliveMakesUpForLostUpdates) {
  Options options = infiniband(0b1000);
  options.link.keepalive = 50us;
  options.endpoint.receive_buffer = {4096};
  BackToBack rig{options};
  rig.link.down.set_fault([](const Flight& flight) {
    return flight.frame.link_packet && flight.start < 50us ? Fate::lost : Fate::intact;
  });
  rig.post(rig.connect(), Verb::write, 4096);
  rig.run(100us);
  // Three packets of 17 blocks fit the window of 64.
  EXPECT_EQ(rig.a.packets.at(3).start, 50us + wire_time(6) + 1us);
  EXPECT_TRUE(rig.agree(4096));
}

TEST(Credits, ASenderThatIgnoresThemOverflowsTheBuffer) {
  Options options = infiniband(0b0001);
  options.endpoint.receive_buffer = {64 * 25};
  options.endpoint.receive_rate = gbps(1);
  Bench bench{options};
  for (int i = 0; i < 3; ++i) bench.deliver(blocks_on(0, 10), 2us + i * 100ns);
  bench.run(3us);
  const Time drain = 100 * wire_time(638);
  EXPECT_FALSE(bench.probe.quiet());
  EXPECT_EQ(bench.probe.next_timer(), 2us + drain);
  bench.run(1ms);
  EXPECT_EQ(bench.probe.overflows(), 1U);
  EXPECT_EQ(bench.probe.received, (Times{2us + drain, 2us + 2 * drain}));
  EXPECT_EQ(bench.update_times, bench.probe.received);
}

TEST(KeepAlives, LieOnAGridAndGoAheadOfData) {
  Options options = infiniband(0b0011);
  options.link.keepalive = 10us;
  Bench bench{options};
  bench.probe.train(credit({.vl = 1, .fccl = 100}));
  bench.probe.call_at(10us, [&] { bench.probe.queue(1, 126); });
  bench.run(25us);
  const Time each = wire_time(6);
  ASSERT_EQ(bench.update_times, (Times{10us, 10us + each, 20us, 20us + each}));
  EXPECT_EQ(bench.starts[1], Times{10us + 2 * each});
  EXPECT_EQ(bench.updates[3].vl, 1);
  EXPECT_EQ(bench.updates[3].fctbs, 2);
  EXPECT_TRUE(bench.probe.quiet());
  EXPECT_EQ(bench.probe.next_timer(), never);
}

TEST(KeepAlives, ARestLeavesThemOutAndChangesNothingAfterIt) {
  const auto frame_times = [](Time resume, bool rest) {
    Options options = infiniband(0xFF);
    options.link.keepalive = 10us;
    Bench bench{options};
    bench.probe.call_at(resume, [&] { bench.probe.queue(index(management_lane), 256); });
    bench.run(15us);
    if (rest) bench.probe.rest_until(resume);
    bench.run(125us);
    bench.update_times.push_back(bench.starts[index(management_lane)].at(0));
    return bench.update_times;
  };
  for (const Time resume : Times{17us, 95us, 100us, 100us + 1ns, 100us + 8 * wire_time(6)}) {
    Times with = frame_times(resume, true), without = frame_times(resume, false);
    std::erase_if(without, [&](Time time) { return time < resume; });
    // The round at 10 us came before the rest, and the one at 100 us may straddle its end.
    EXPECT_EQ(std::erase_if(with, [&](Time time) { return time < resume; }),
              resume == 100us + 1ns ? 8U + 3 : 8U);
    EXPECT_EQ(with, without);
  }
}

TEST(Pause, StopsEachPriorityAloneForItsQuanta) {
  for (unsigned paused = 0; paused < data_lanes; ++paused) {
    Bench bench{Options{}};
    bench.deliver(pause(paused, 1000), 2us);
    bench.run(3us);
    EXPECT_FALSE(bench.probe.quiet());
    EXPECT_EQ(bench.probe.next_timer(), never);
    for (unsigned lane = 0; lane < data_lanes; ++lane) bench.probe.queue(lane, 100);
    bench.run(4us);
    const Time end = 2us + wire_time(1000 * 64);
    EXPECT_EQ(bench.probe.next_timer(), end);
    EXPECT_EQ(bench.probe.waiting_for(),
              "the end of a pause on priority " + std::to_string(paused));
    bench.run(20us);
    for (unsigned lane = 0; lane < data_lanes; ++lane) {
      EXPECT_EQ(bench.starts[lane].at(0) > 4us, lane == paused);
    }
    EXPECT_EQ(bench.starts[paused], Times{end});
    EXPECT_TRUE(bench.probe.quiet() && bench.probe.received.empty());
  }
}

TEST(Pause, AHostTakesANewTimeForTheOldAndResumesAtZero) {
  for (unsigned priority = 0; priority < data_lanes; ++priority) {
    for (const std::uint16_t quanta : {0, 10, 5000}) {
      Bench bench{Options{}};
      bench.deliver(pause(priority, 1000), 2us);
      bench.deliver(pause(priority, quanta), 4us);
      bench.probe.call_at(3us, [&] { bench.probe.queue(priority, 100); });
      bench.run(1ms);
      EXPECT_EQ(bench.starts[priority], Times{4us + wire_time(64 * quanta)});
    }
  }
}

TEST(Pause, ActsAfterTheResponseTimeAndOnlyOnLosslessPriorities) {
  Options options;
  options.endpoint.pause_response = 500ns;
  options.endpoint.lossless = 0b0001;
  Bench bench{options};
  bench.deliver(pause(1, 1000), 1500ns);
  bench.deliver(pause(0, 1000), 2us);
  // One frame each 100 ns.
  bench.probe.queue(0, 1250 - 24, 26);
  bench.probe.queue(1, 100);
  bench.run(1ms);
  EXPECT_EQ(bench.starts[0].at(24), 2400ns);
  EXPECT_EQ(bench.starts[0].at(25), 2500ns + wire_time(1000 * 64));
  EXPECT_EQ(bench.starts[1], Times{2500ns});
}

TEST(Pause, AFillingBufferSendsXoffRefreshesItAndThenXon) {
  for (unsigned priority = 0; priority < data_lanes; ++priority) {
    Options options;
    options.endpoint.receive_buffer = {100'000};
    options.endpoint.receive_rate = gbps(1);
    Bench bench{options};
    for (int i = 0; i < 80; ++i) bench.deliver(ethernet_on(priority, 1000), 2us + i * 82ns);
    bench.run(1ms);

    // Headroom is 25,000 bytes of cable, 394 quanta and three frames, which leaves 37,028 bytes.
    // XON lies two frames lower, at 28,580, so it goes when 52 frames have drained, 8 us apart.
    const Time xoff = 2us + 37 * 82ns, refresh = wire_time(0xFFFF * 64) / 2;
    ASSERT_EQ(bench.pause_times, (Times{xoff, xoff + refresh, xoff + 2 * refresh, 2us + 52 * 8us}));
    for (const PauseRequest& request : bench.pauses) {
      EXPECT_EQ(request.priorities, 1 << priority);
      EXPECT_EQ(request.quanta[priority], &request == &bench.pauses.back() ? 0 : 0xFFFF);
    }
    EXPECT_EQ(bench.probe.received.size(), 80U);
    EXPECT_TRUE(bench.probe.quiet());
    EXPECT_EQ(bench.probe.next_timer(), never);
  }
}

}  // namespace
}  // namespace weir
