#include "random_frames.hpp"

#include "weir/wire/class_map.hpp"
#include "weir/wire/ethernet.hpp"
#include "weir/wire/flow_control.hpp"

namespace weir::test {
namespace {

// One more group has no route, and floods.
constexpr unsigned routed_groups = 3;
constexpr std::size_t longest_flow = 64;
constexpr std::size_t ipv4_bytes = 20, grh_bytes = 40, psn_offset = 9;
// Beyond what the RTL's length counters hold.
constexpr std::size_t jumbo_bytes = 9216;
constexpr std::uint16_t arp_type = 0x0806;

constexpr std::initializer_list<Encapsulation> on_ethernet{
    Encapsulation::roce_v2_ipv4, Encapsulation::roce_v2_ipv6, Encapsulation::roce_v1};

Address group_address(Encapsulation encapsulation, std::uint64_t group) {
  Address address = all_hosts_address(encapsulation);
  address.bytes.back() += group;
  return address;
}

}  // namespace

std::vector<Route> random_routes(LinkType link, std::size_t ports, Dice& dice) {
  std::vector<Route> routes;
  for (const Encapsulation encapsulation :
       link == LinkType::roce ? std::vector(on_ethernet) : std::vector{Encapsulation::infiniband}) {
    for (std::size_t port = 0; port < ports; ++port) {
      routes.push_back({host_address(encapsulation, HostId(port)), {PortId(port)}});
    }
    // RoCEv1 has the groups of IPv6.
    if (encapsulation == Encapsulation::roce_v1) continue;
    for (unsigned group = 0; group < routed_groups; ++group) {
      Route& route = routes.emplace_back(Route{group_address(encapsulation, group)});
      const std::size_t first = dice.below(ports);
      for (std::size_t port = 0; port < ports; ++port) {
        if (port == first || dice.one_in(2)) route.ports.push_back(PortId(port));
      }
    }
  }
  return routes;
}

FrameSource::FrameSource(const SwitchSettings& settings, Bytes cell, PortId port,
                         std::bitset<all_lanes> lanes, std::uint64_t seed)
    : settings_(settings), cell_(cell), port_(port), lanes_(lanes), dice_(seed) {}

std::size_t FrameSource::sound(Frame& frame) {
  if (left_in_flow_ == 0) start_flow();
  --left_in_flow_;
  build(draw_size(), frame);
  return copies_;
}

void FrameSource::faulty(Frame& frame) {
  sound(frame);
  const std::size_t size = frame.bytes.size(), most = settings_.max_frame.count;
  const std::size_t network = layout_.network_offset;
  switch (dice_.below(9)) {
    case 0: frame.errored = true; break;
    case 1: resize(dice_.between(1, smallest_ethernet_frame - 1), frame); break;
    case 2: resize(size - dice_.skewed(1, size - 1), frame); break;
    case 3: resize(size + dice_.skewed(1, most), frame); break;
    case 4: build(most + (infiniband() ? 4 : 1) * dice_.skewed(1, 200), frame); break;
    case 5: resize(dice_.skewed(most + 1, jumbo_bytes), frame); break;
    case 6: state_size(dice_.skewed(0, 0xFFFF), frame); break;
    case 7: frame.bytes[network + dice_.below(2)] = dice_.below(256); break;
    default: {
      const std::size_t bit = dice_.below(8 * layout_.transport_offset);
      frame.bytes[bit / 8] ^= 1 << bit % 8;
    }
  }
  frame.errored |= dice_.one_in(10);
}

void FrameSource::pause(Frame& frame) {
  PauseRequest request{.priorities = dice_.pick<std::uint8_t>(
                           {0xFF, std::uint8_t(dice_.next()), std::uint8_t(1 << dice_.below(8))})};
  for (std::uint16_t& quanta : request.quanta) {
    quanta = dice_.one_in(50) ? 0xFFFF : dice_.skewed(0, 4000);
  }
  encode(request, frame);
}

void FrameSource::hostile(Frame& frame) {
  switch (dice_.below(8)) {
    case 0:
      frame = {};
      resize(dice_.skewed(1, jumbo_bytes), frame);
      break;
    case 1: forge_control(frame); break;
    case 2:
    case 3: faulty(frame); break;
    default: sound(frame);
  }
}

void FrameSource::start_flow() {
  left_in_flow_ = dice_.skewed(1, longest_flow);
  const Transport transport{.opcode = request_opcode(Service::rc, Verb::send, true, true),
                            .destination_qp = Qpn(index(port_))};
  while (true) {
    Envelope envelope = draw_envelope();
    const Address destination = envelope.destination;
    // The encoder gives a GRH to multicast only.
    const bool add_grh = infiniband() && dice_.one_in(4);
    if (add_grh) envelope.destination = all_hosts_address(envelope.encapsulation);
    layout_ = encode(envelope, transport, 0, headers_);
    headers_.resize(layout_.length);
    if (add_grh) store_field<2>(headers_, 2, destination.low_word());

    const auto route = std::ranges::find(settings_.routes, destination, &Route::destination);
    copies_ = settings_.ports.size() - 1;
    ip_ = infiniband() || !dice_.one_in(40);
    if (ip_ && route != settings_.routes.end()) {
      const bool skips = destination.multicast() && std::ranges::count(route->ports, port_) != 0;
      copies_ = destination.multicast() ? route->ports.size() - (skips ? 1 : 0) : 1;
    }
    if (!infiniband()) vary_ethernet();

    const Lane lane = settings_.classes.lane_of(settings_.link, headers_).value();
    const bool mapped = !infiniband() || settings_.classes.sl_to_vl[envelope.sl] < data_lanes;
    if (copies_ != 0 && lanes_[index(lane)] && mapped) break;
  }
  // Each of these frames is work for many outputs.
  left_in_flow_ = divide_up(left_in_flow_, copies_);
}

Envelope FrameSource::draw_envelope() {
  const Encapsulation encapsulation =
      infiniband() ? Encapsulation::infiniband : dice_.pick(on_ethernet);
  // One port is favoured by all, and so congested.
  const std::size_t ports = settings_.ports.size();
  const std::size_t to = dice_.one_in(ports) ? settings_.seed % ports : dice_.below(ports);
  Envelope envelope{
      .encapsulation = encapsulation,
      .source = host_address(encapsulation, HostId(index(port_))),
      .destination = dice_.one_in(8) ? group_address(encapsulation, dice_.below(routed_groups + 1))
                                     : host_address(encapsulation, HostId(to)),
      .vl = dice_.member(lanes_.to_ulong()),
      .sl = std::uint8_t(dice_.below(16)),
      .dscp = std::uint8_t(dice_.below(64)),
      .ecn = Ecn(dice_.below(4))};
  if (envelope.vl == index(management_lane)) envelope.vl = management_vl;
  if (!infiniband() && dice_.one_in(2)) envelope.vlan_tag = dice_.below(0x10000);
  return envelope;
}

// The formats that the encoder does not make: a second tag, IPv4 options, and no IP at all.
void FrameSource::vary_ethernet() {
  const auto insert = [&](std::size_t at, std::size_t count, std::uint8_t byte) {
    headers_.insert(headers_.begin() + static_cast<std::ptrdiff_t>(at), count, byte);
    layout_.transport_offset += count;
  };
  std::size_t& network = layout_.network_offset;
  if (layout_.envelope.vlan_tag && dice_.one_in(2)) {
    insert(ethertype_offset, vlan_tag_bytes, 0);
    store_field<2>(headers_, ethertype_offset,
                   dice_.pick({ethertype::service_vlan, ethertype::vlan}));
    store_field<2>(headers_, ethernet_header_bytes, dice_.next());
    network += vlan_tag_bytes;
  }
  if (!ip_) {
    store_field<6>(headers_, 0, 0xFFFF'FFFF'FFFF);
    store_field<2>(headers_, network - 2, arp_type);
  } else if (layout_.envelope.encapsulation == Encapsulation::roce_v2_ipv4 && dice_.one_in(4)) {
    const std::size_t words = dice_.between(1, 10);
    constexpr std::uint8_t no_operation = 1;
    insert(network + ipv4_bytes, 4 * words, no_operation);
    headers_[network] += words;
  }
}

std::size_t FrameSource::draw_size() {
  const std::size_t least = headers_.size(), most = settings_.max_frame.count;
  const std::size_t step = infiniband() ? 4 : 1;
  // The smaller of two, so that most frames are short, and cheap.
  std::size_t size = std::min({dice_.skewed(least, most), dice_.skewed(least, most)});
  if (dice_.one_in(3)) {
    const std::size_t edge = dice_.pick<std::size_t>({cell_.count, credit_block_bytes});
    size = divide_up(size, edge) * edge + step * dice_.below(5) - 2 * step;
  } else if (dice_.one_in(10)) {
    size = dice_.pick({least, least + step, most - step, most});
  }
  return std::clamp(size, least, most) / step * step;
}

// The switch reads no checksum or ICRC, so they are left as they fall.
void FrameSource::build(std::size_t size, Frame& frame) {
  frame.link_packet = frame.errored = false;
  frame.bytes = headers_;
  // No two frames are alike, or the scoreboard could not tell them apart.
  store_field<3>(frame.bytes, layout_.transport_offset + psn_offset, frames_++);
  resize(infiniband() ? size : std::max(size, smallest_ethernet_frame), frame);
  state_size(size, frame);
}

void FrameSource::state_size(std::size_t size, Frame& frame) const {
  const std::size_t network = layout_.network_offset;
  if (infiniband()) {
    store_field<2>(frame.bytes, 4, size / 4);
  } else if (layout_.envelope.encapsulation == Encapsulation::roce_v2_ipv4) {
    store_field<2>(frame.bytes, network + 2, size - network);
  } else {
    store_field<2>(frame.bytes, network + 4, size - network - grh_bytes);
  }
}

void FrameSource::resize(std::size_t size, Frame& frame) {
  const std::size_t kept = std::min(size, frame.bytes.size());
  frame.bytes.resize(size);
  dice_.fill(std::span(frame.bytes).subspan(kept));
}

void FrameSource::forge_control(Frame& frame) {
  if (infiniband()) {
    encode(CreditUpdate{.vl = std::uint8_t(dice_.below(data_lanes)),
                        .fctbs = std::uint16_t(dice_.next()),
                        .fccl = std::uint16_t(dice_.next())},
           frame);
  } else {
    pause(frame);
  }
  switch (dice_.below(6)) {
    case 0: frame.errored = true; break;
    case 1: resize(dice_.skewed(1, 300), frame); break;
    case 2: {
      // The operation and the VL, or the opcode.
      const std::size_t at = infiniband() ? 0 : ethernet_header_bytes;
      frame.bytes[at + dice_.below(3)] = dice_.skewed(0, 255);
      break;
    }
    default: break;
  }
}

}  // namespace weir::test
