// The switch among peers that send random frames and obey its flow control, with every checker on.
#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "dice.hpp"
#include "harness.hpp"

namespace weir::test {

/// What the peers do. By default they send sound frames on lossless lanes, and take all that comes.
struct Conduct {
  /// From all peers together.
  std::uint64_t frames = 0;
  /// Some frames are faulty, and some are on lossy lanes or VL15.
  bool careless = false;
  /// One peer in so many takes its frames slowly, and so pauses the switch or withholds credit.
  std::optional<unsigned> slow_one_in;
  /// The others send PFC frames at random.
  bool storms = false;
  /// This peer sends anything at all, at once. Its own breaches of flow control are not failures.
  std::optional<unsigned> hostile;
  /// Draws the registers that the driver sets to constants.
  bool tuned = false;
};

class RandomFabric : public Harness {
 public:
  struct Totals {
    std::uint64_t sent = 0;
    /// The copies that the sound ones among them should become, and the good frames that arrived.
    std::uint64_t due = 0, received = 0;
  };

  RandomFabric(Plan plan, const Conduct& conduct, Dice& dice,
               const std::optional<WaveRequest>& waves = {});
  ~RandomFabric();

  /// Runs until the peers have sent `frames`, all has come to rest, or a check has failed.
  void run(std::uint64_t frames = std::numeric_limits<std::uint64_t>::max());
  /// Runs to rest, and makes the end-of-run checks.
  SwitchCounters finish();
  /// Ends the run where it stands, and gives the model back in that state.
  std::unique_ptr<Model> unplug();

  Totals totals() const;
  std::uint64_t cycles() const { return switch_->cycles(); }
  /// "check at place: message", for each failure so far.
  Words failures() const;
  std::uint64_t bad_cycle() const { return Harness::bad_cycle(failures_); }

 private:
  class Peer;

  bool at_rest();
  void check_progress();
  void collect_failures();

  Conduct conduct_;
  std::vector<std::unique_ptr<Peer>> peers_;
  std::vector<Failure> failures_;
};

}  // namespace weir::test
