// Hosts around a forwarder that stands in for the switch.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "recorder.hpp"
#include "weir/nic/nic.hpp"
#include "weir/wire/packet.hpp"

namespace weir {

struct TestFabricSettings {
  unsigned hosts = 2;
  LinkSettings link;
  TransportSettings transport;
};

/// The forwarder stores each frame whole, in a queue without bound, and passes it on at once.
class TestFabric {
 public:
  explicit TestFabric(const TestFabricSettings& settings = {});
  ~TestFabric();

  WorkloadContext context(std::uint64_t seed = 1);
  void run_until(Time time) { kernel_.run_until(time); }

  /// From the first bit of a lone packet leaving one host to its last bit reaching another.
  Time one_way(Opcode opcode, std::size_t payload) const;
  /// The same for a one-packet RC message and its ACK.
  Time round_trip(Verb verb, std::size_t payload) const;
  /// How long a packet keeps its link busy.
  Time occupancy(Opcode opcode, std::size_t payload) const;

  /// Sees each packet at the forwarder, and may change it; false drops it.
  std::function<bool(const Packet&, Frame&)> filter;
  Recorder seen;

 private:
  class Port;
  void forward(std::size_t from, Frame frame);
  std::size_t frame_size(Opcode opcode, std::size_t payload) const;

  Kernel kernel_;
  TestFabricSettings settings_;
  std::vector<std::unique_ptr<Link>> links_;
  std::vector<std::unique_ptr<Nic>> nics_;
  std::vector<std::unique_ptr<Port>> ports_;
};

/// Brings up the link between two ends.
void train(Endpoint& a, Endpoint& b);

}  // namespace weir
