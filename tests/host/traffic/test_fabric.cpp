#include "test_fabric.hpp"

#include <deque>
#include <string>

namespace weir {

class TestFabric::Port final : public Endpoint {
 public:
  Port(const sc_core::sc_module_name& name, Link& link, TestFabric& fabric, std::size_t number)
      : Endpoint(name, link.down, link.up, {}), fabric_(fabric), number_(number) {}

  void send(const Frame& frame) {
    queue_.push_back(frame);
    wake();
  }

 private:
  void receive(const Frame& frame) override { fabric_.forward(number_, frame); }

  void transmit() override {
    if (queue_.empty()) return;
    const Lane lane = head_lane();
    if (!may_send(lane, queue_.front().bytes.size())) return;
    open() = std::move(queue_.front());
    queue_.pop_front();
    close(lane);
  }

  std::bitset<all_lanes> backlog() const override {
    return queue_.empty() ? 0 : 1U << index(head_lane());
  }

  Lane head_lane() const {
    return ClassMap{}.lane_of(fabric_.settings_.link.type, queue_.front().bytes).value_or(Lane{0});
  }

  TestFabric& fabric_;
  std::size_t number_;
  std::deque<Frame> queue_;
};

void train(Endpoint& a, Endpoint& b) {
  for (const Frame& frame : a.training_frames()) b.train(frame);
  for (const Frame& frame : b.training_frames()) a.train(frame);
}

TestFabric::TestFabric(const TestFabricSettings& settings) : settings_(settings) {
  for (std::uint32_t host = 0; host < settings.hosts; ++host) {
    const std::string number = std::to_string(host);
    Link& link = *links_.emplace_back(std::make_unique<Link>("link" + number, settings.link));
    nics_.push_back(
        std::make_unique<Nic>(("host" + number).c_str(), link,
                              host_address(settings.transport.encapsulation, HostId{host}),
                              EndpointSettings{}, settings.transport));
    ports_.push_back(std::make_unique<Port>(("port" + number).c_str(), link, *this, host));
    train(*nics_.back(), *ports_.back());
  }
}

TestFabric::~TestFabric() = default;

WorkloadContext TestFabric::context(std::uint64_t seed) {
  std::vector<Nic*> nics(nics_.size());
  std::ranges::transform(nics_, nics.begin(), [](const auto& nic) { return nic.get(); });
  return {nics, seen, settings_.transport.encapsulation, seed};
}

void TestFabric::forward(std::size_t from, Frame frame) {
  const std::optional<Packet> packet = decode(settings_.link.type, frame.bytes);
  if (!packet || (filter && !filter(*packet, frame))) return;
  const Address& destination = packet->envelope.destination;
  for (std::size_t to = 0; to < ports_.size(); ++to) {
    if (destination.multicast() ? to != from : destination == nics_[to]->address()) {
      ports_[to]->send(frame);
    }
  }
}

std::size_t TestFabric::frame_size(Opcode opcode, std::size_t payload) const {
  return encoded_size({.encapsulation = settings_.transport.encapsulation}, opcode, payload);
}

Time TestFabric::one_way(Opcode opcode, std::size_t payload) const {
  const LinkSettings& link = settings_.link;
  return 2 * (link.rate.time_for(link.framed(frame_size(opcode, payload))) + link.delay);
}

Time TestFabric::round_trip(Verb verb, std::size_t payload) const {
  return one_way(request_opcode(Service::rc, verb, true, true), payload) +
         one_way(Opcode::acknowledge, 0);
}

Time TestFabric::occupancy(Opcode opcode, std::size_t payload) const {
  return settings_.link.occupancy(frame_size(opcode, payload));
}

}  // namespace weir
