#include <gtest/gtest.h>

#include <fstream>

#include "weir/link/channel.hpp"
#include "weir/link/headroom.hpp"
#include "weir/wire/flow_control.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;

void send(Channel& channel, std::size_t size) {
  channel.open(channel.free_at()).bytes.resize(size);
  channel.close();
}

TEST(Link, FramingCostsWhatTheStandardsSay) {
  // A 4096-byte payload: 82 more bytes on Ethernet, and 26 on InfiniBand.
  EXPECT_EQ(LinkSettings{}.occupancy(4096 + 58), gbps(100).time_for(Bytes{4178}));
  EXPECT_EQ(LinkSettings{.type = LinkType::infiniband}.occupancy(4096 + 24),
            gbps(100).time_for(Bytes{4122}));
  // 148.8 million minimum frames a second.
  EXPECT_EQ(LinkSettings{}.occupancy(42), Time{6720});
}

TEST(Link, AFrameOccupiesItForItsBeatsIfThatIsLonger) {
  const LinkSettings link{.beat_time = Time{4096}};
  EXPECT_EQ(link.occupancy(65), 2 * link.beat_time);
  EXPECT_EQ(link.occupancy(79), link.rate.time_for(Bytes{79 + 24}));
}

TEST(Link, FramesArriveInOrderAfterTheirWireTimeAndTheDelay) {
  const Kernel kernel;
  Channel channel({.rate = gbps(8), .delay = 5us});
  send(channel, 988);
  send(channel, 88);
  EXPECT_EQ(channel.front()->arrival, 5us + 1000ns);
  channel.pop();
  EXPECT_EQ(channel.front()->arrival, 5us + 1012ns + 100ns);
  channel.pop();
  EXPECT_EQ(channel.front(), nullptr);
  EXPECT_FALSE(channel.carries_frames());
}

TEST(Link, AStreamedFrameIsTimedFromItsStartAndCanBeReadBeforeItsEnd) {
  Kernel kernel;
  Channel channel({.rate = gbps(8), .delay = 10ns});
  Frame& frame = channel.open(Time{});
  frame.bytes.resize(64);
  kernel.run_until(900ns);
  EXPECT_EQ(channel.front()->frame.bytes.size(), 64U);
  EXPECT_FALSE(channel.front()->complete());
  frame.bytes.resize(988);
  channel.close();
  EXPECT_EQ(channel.front()->arrival, 1010ns);
}

TEST(Link, ALostFrameNeverArrivesAndACorruptedOneIsErrored) {
  const Kernel kernel;
  Channel channel({});
  channel.set_fault([](const Flight& flight) {
    return flight.frame.bytes.size() == 100 ? Fate::lost : Fate::corrupted;
  });
  send(channel, 100);
  send(channel, 200);
  EXPECT_EQ(channel.front()->frame.bytes.size(), 200U);
  EXPECT_TRUE(channel.front()->frame.errored);
  EXPECT_EQ(channel.losses(), 2U);
}

TEST(Headroom, IsThePublishedFormulaWithTheWorstCellRounding) {
  // 400 Gb/s, 100 m and 4200-byte frames need 116.8 kB before rounding. A 65-byte frame takes 89
  // bytes of the wire and 128 of the buffer.
  const Bytes headroom = required_headroom({.rate = gbps(400), .delay = 505ns}, Bytes{4200});
  EXPECT_NEAR(headroom.count, 4200 + 116'800 * 128.0 / 89, 500);
}

Bytes proof_parameter(const std::string& job, const std::string& name) {
  std::ifstream jobs(WEIR_PROOF_JOBS);
  std::string line;
  while (std::getline(jobs, line) && line != "[\"" + job + "\"]") continue;
  while (std::getline(jobs, line) && !line.starts_with("parameters")) continue;
  const std::string key = " " + name + " = ";
  return {std::stoul(line.substr(line.find(key)).substr(key.size()))};
}

TEST(Headroom, IsNoLessThanWhatTheProofsShowToBeEnough) {
  for (const unsigned rate : {100, 25}) {
    const std::string job = "Pfc/Gbps" + std::to_string(rate);
    SCOPED_TRACE(job);
    // 512 bits at 1.25 x 100 Gb/s.
    const LinkSettings link{.rate = gbps(rate), .delay = 1us, .beat_time = Time{4096}};
    EXPECT_NEAR(proof_parameter(job, "CycleBytes").count, rate / 8.0 * 4.096, 0.5);
    EXPECT_EQ(proof_parameter(job, "CableBytes"), link.rate.bytes_in(link.delay));
    EXPECT_EQ(proof_parameter(job, "ResponseBytes"),
              link.rate.bytes_in(peer_response_time(link.rate)));
    EXPECT_GE(required_headroom(link, proof_parameter(job, "MaxBytes")),
              link.beat * proof_parameter(job, "HeadroomCells").count);
  }
}

}  // namespace
}  // namespace weir
