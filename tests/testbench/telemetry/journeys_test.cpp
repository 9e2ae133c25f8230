// The table of packets under way.
#include "weir/telemetry/journeys.hpp"

#include <gtest/gtest.h>

#include <array>
#include <bit>

#include "weir/telemetry/link_meter.hpp"

namespace weir::test {
namespace {

std::array<std::uint8_t, 8> frame_numbered(std::uint64_t number) {
  return std::bit_cast<std::array<std::uint8_t, 8>>(number);
}

class JourneyTable : public testing::Test {
 protected:
  void add(std::uint64_t frame, std::int64_t arrival) {
    journeys.add(frame_numbered(frame), {.link = &link, .arrival = Time{arrival}});
  }
  /// The arrival of what is taken, or -1.
  std::int64_t take(std::uint64_t frame, Time time = never) {
    const Journey none{.arrival = Time{-1}};
    return journeys.take(frame_numbered(frame), link, time).value_or(none).arrival.count();
  }

  LinkMeter link{"a", "b", {}};
  Journeys journeys;
};

TEST_F(JourneyTable, GivesTheLatestCopyThatHasArrivedAndGivesItOnce) {
  for (const int arrival : {10, 30, 20}) add(7, arrival);
  EXPECT_EQ(take(7, Time{25}), 20);
  EXPECT_EQ(take(7, Time{25}), 10);
  EXPECT_EQ(take(7, Time{25}), -1);
  EXPECT_EQ(take(7), 30);
}

TEST_F(JourneyTable, LosesOnlyWhatIsPrunedAsItGrows) {
  constexpr int count = 5000;
  for (int frame = 0; frame < count; ++frame) add(frame, frame);
  journeys.prune([](const Journey& journey) { return journey.arrival.count() % 3 == 0; });
  for (int frame = count; frame < 2 * count; ++frame) add(frame, frame);
  for (int frame = 0; frame < 2 * count; ++frame) {
    ASSERT_EQ(take(frame), frame < count && frame % 3 == 0 ? -1 : frame);
  }
}

}  // namespace
}  // namespace weir::test
