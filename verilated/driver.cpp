#include "weir/verilated/driver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "weir/verilated/reduction_driver.hpp"
#include "weir/wire/big_endian.hpp"
#include "weir/wire/flow_control.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/random.hpp"

namespace weir {
namespace {

// Covers the cycles from a grant to its first beat, and a few rounds lost to other outputs. More
// would lengthen the reaction to a pause.
constexpr std::uint64_t egress_slack_cells = 16;
// Beside the slack, what may leave after a pause has come: the cycles until it blocks a grant, the
// beats still in the crossbar, and the registers behind the FIFO.
constexpr std::uint64_t pause_overrun_cells = 14;
constexpr std::uint64_t credit_batch_blocks = 128;
constexpr int alpha_bias = 8;
// Queues that differ by less than this count as equal: turns alone bunch as many frames together.
constexpr std::uint64_t level_step_frames = 4;
// Every header that the switch rewrites lies within this.
constexpr Bytes smallest_stub{64};
constexpr std::size_t weights_in_word = 16;
constexpr std::uint64_t heaviest_weight = 15;
constexpr std::uint64_t locally_administered_mac = 0x02'77'00'00'00'00;

/// What has been read back. It fits every entry of that register, on every port.
using FittingValues = std::set<std::pair<Register, std::uint64_t>>;

class PortProgrammer {
 public:
  PortProgrammer(RegisterBus& bus, const SwitchSettings& settings,
                 std::span<const LinkSettings> links, PortId port, FittingValues& fitting)
      : bus_(bus),
        fitting_(fitting),
        settings_(settings),
        links_(links),
        port_(port),
        link_(links[index(port)]),
        own_(settings.ports[index(port)]) {}

  void run(PathChoice choice) {
    set(Register::infiniband, settings_.link == LinkType::infiniband);
    set(Register::max_frame_bytes, settings_.max_frame.count);
    set(Register::egress_slack_cells, slack());
    set(Register::patience, settings_.patience);
    // A link may slow down under a frame that is being cut through, so its lowest rate counts.
    for (std::size_t output = 0; output < links_.size(); ++output) {
      set(Register::cut_through, output,
          settings_.cut_through && links_[output].rate <= link_.slowest());
    }
    buffer();
    paths(choice);
    if (settings_.link == LinkType::infiniband) {
      credits();
      virtual_lanes();
      fecn();
    } else {
      pauses();
      priorities();
      ecn();
      if (settings_.trim.enabled) trimming();
    }
    set(Register::ecn_lanes, settings_.ecn.enabled ? 0xFF : 0);
    set(Register::seed, static_cast<std::uint32_t>(hash_of(settings_.seed, port_)));
    set(Register::enable, 1);
  }

 private:
  void set(Register target, std::uint64_t value) { set(target, 0, value); }
  void set(Register target, std::size_t at, std::uint64_t value) {
    bus_.write(target, port_, at, value);
    if (!fitting_.emplace(target, value).second) return;
    bus_.post_read(target, port_, at, [target, value](std::uint64_t held) {
      if (held == value) return;
      throw InputError(
          fmt::format("a setting is too large for the switch: its {} register cannot hold {}",
                      name(target), value));
    });
  }
  std::uint64_t cells(Bytes size) const { return size.count / link_.beat.count; }
  std::uint64_t cycles(Time time) const {
    return divide_up(time.count(), settings_.clock_period.count());
  }

  // On a slow link, a few wide cells are all of the time that PFC allows for stopping.
  std::uint64_t slack() const {
    if (settings_.link == LinkType::infiniband) return egress_slack_cells;
    const std::uint64_t allowed = cells(link_.rate.bytes_in(peer_response_time(link_.rate)));
    return std::min(egress_slack_cells, allowed - std::min(allowed, pause_overrun_cells));
  }

  void buffer() {
    std::uint64_t lossless = 0;
    for (std::size_t l = 0; l < data_lanes; ++l) {
      const LaneBuffer& lane = own_.lanes[l];
      lossless |= std::uint64_t{lane.lossless} << l;
      set(Register::limit_cells, l, cells(lane.limit));
      set(Register::xon_offset_cells, l, cells(lane.limit) - cells(lane.xon));
      set(Register::headroom_cells, l, cells(lane.headroom));
      set(Register::alpha, l, lane.alpha_log2 ? *lane.alpha_log2 + alpha_bias : 0);
    }
    set(Register::limit_cells, index(management_lane), cells(settings_.management_buffer));
    set(Register::lossless, lossless);
    set(Register::buffer_cells, cells(settings_.buffer));
    set(Register::pool_cells, cells(own_.pool));
  }

  void paths(PathChoice choice) {
    set(Register::path_choice, index(choice));
    set(Register::path_seed, static_cast<std::uint32_t>(mix(settings_.seed + golden_step)));
    set(Register::flowlet_gap_cycles, cycles(settings_.paths.flowlet_gap));
    set(Register::level_shift,
        std::countr_zero(std::bit_ceil(cells(settings_.max_frame * level_step_frames))));
    for (const PortId output : own_.barred) {
      if (index(output) < links_.size()) set(Register::barred, index(output), 1);
    }
    for (std::size_t output = 0; output < links_.size(); ++output) {
      if (!settings_.ports[output].floods) set(Register::unflooded, output, 1);
    }
  }

  void trimming() {
    const TrimSettings& trim = settings_.trim;
    if (trim.size < smallest_stub) {
      throw InputError(
          fmt::format("trimming to {} bytes would cut into the headers; it must leave at least {}",
                      trim.size.count, smallest_stub.count));
    }
    set(Register::trim_bytes, trim.size.count);
    set(Register::trim_dscp, trim.dscp);
    set(Register::trim_lane, settings_.classes.dscp_to_priority[trim.dscp]);
    set(Register::trim_threshold_cells, std::max<std::uint64_t>(cells(trim.threshold), 1));
  }

  void credits() {
    std::uint64_t batch = credit_batch_blocks;
    for (const LaneBuffer& lane : own_.lanes) {
      if (lane.lossless)
        batch = std::min(batch, lane.limit.count / block_in_cells(link_.beat).count / 4);
    }
    set(Register::credit_batch_blocks, batch);
    set(Register::keepalive_mask, cycles(link_.keepalive) - 1);
  }

  void virtual_lanes() {
    for (std::size_t output = 0; output < links_.size(); ++output) {
      const auto special = own_.sl_to_vl.find(static_cast<PortId>(output));
      const auto& map =
          special == own_.sl_to_vl.end() ? settings_.classes.sl_to_vl : special->second;
      std::uint64_t row = 0;
      for (std::size_t sl = 0; sl < map.size(); ++sl) row |= std::uint64_t{map[sl]} << (4 * sl);
      set(Register::sl_to_vl, output, row);
    }
    const auto table = [&](Register target, const std::vector<VlWeight>& entries) {
      for (std::size_t e = 0; e < entries.size(); ++e) {
        set(target, e, entries[e].vl * 256U + entries[e].blocks);
      }
    };
    table(Register::vl_high, settings_.vl_arbitration.high);
    table(Register::vl_low, settings_.vl_arbitration.low);
    set(Register::high_limit, settings_.vl_arbitration.high_limit);
    set(Register::lifetime_cycles, settings_.lifetime ? cycles(*settings_.lifetime) : 0);
  }

  void pauses() {
    set(Register::mac_address, locally_administered_mac + index(port_));
    set(Register::pause_quanta, settings_.pause_quanta);
    set(Register::quantum_cycles, cycles(link_.rate.time_for(pause_quantum * 65536)));
    set(Register::refresh_cycles,
        cycles(link_.rate.time_for(pause_quantum * settings_.pause_quanta) / 2));
    const WatchdogSettings& watchdog = settings_.watchdog;
    set(Register::watchdog_detect_cycles, watchdog.enabled ? cycles(watchdog.detect) : 0);
    set(Register::watchdog_restore_cycles, watchdog.enabled ? cycles(watchdog.restore) : 0);
  }

  void priorities() {
    const ClassMap& classes = settings_.classes;
    set(Register::trust_pcp, classes.trust == Trust::pcp);
    for (std::size_t dscp = 0; dscp < classes.dscp_to_priority.size(); ++dscp) {
      set(Register::dscp_map, dscp, classes.dscp_to_priority[dscp]);
    }
    const EtsSettings& ets = settings_.ets;
    // The lightest lane gets one frame a round, which keeps rounds, and so bursts, short.
    const std::uint64_t lightest = *std::min_element(ets.weights.begin(), ets.weights.end());
    std::uint64_t strict = 0;
    for (std::size_t l = 0; l < data_lanes; ++l) {
      strict |= std::uint64_t{ets.strict[l]} << l;
      set(Register::pcp_map, l, classes.pcp_to_priority[l]);
      set(Register::quantum_bytes, l, settings_.max_frame.count * ets.weights[l] / lightest);
    }
    set(Register::strict, strict);
  }

  void fecn() {
    const FecnSettings& fecn = settings_.fecn;
    set(Register::fecn_threshold_cells, cells(fecn.threshold));
    set(Register::fecn_min_bytes, fecn.min_packet.count);
    set(Register::fecn_spared, (std::uint64_t{fecn.gap} << 32) / (fecn.gap + 1));
    set(Register::fecn_victim_mask, own_.in_victim_mask);
  }

  void ecn() {
    const EcnSettings& ecn = settings_.ecn;
    const std::uint64_t range = std::max<std::uint64_t>(cells(ecn.kmax) - cells(ecn.kmin), 1);
    set(Register::kmin_cells, cells(ecn.kmin));
    set(Register::kmax_cells, cells(ecn.kmax));
    set(Register::ecn_slope, static_cast<std::uint64_t>(ecn.pmax * 0xFFFF'FFFF) / range);
  }

  RegisterBus& bus_;
  FittingValues& fitting_;
  const SwitchSettings& settings_;
  std::span<const LinkSettings> links_;
  PortId port_;
  const LinkSettings& link_;
  const PortSettings& own_;
};

/// Keeps track of which way of its set each destination has.
class RouteProgrammer {
 public:
  RouteProgrammer(RegisterBus& bus, std::size_t ports)
      : bus_(bus), ports_(ports), ways_(bus.read(Register::route_ways)) {}

  // A switch of a large fabric spends more cycles on its table than on a short run. So the sets are
  // asked for back to back, and what the staging registers already hold is not written again.
  void store(const std::vector<Route>& routes) {
    for (const Route& route : routes) {
      put(key_of(route));
      bus_.post_read(Register::route_set, {}, 0,
                     [this, &route](std::uint64_t set) { place(route.destination, set); });
    }
    bus_.drain();
    for (const Route& route : routes) {
      put(stage(route));
      bus_.write(Register::route_store, {}, 0, way_of_.at(route.destination.bytes));
    }
  }

  RouteUpdate update(Time at, const Route& route) const {
    const auto way = way_of_.find(route.destination.bytes);
    if (way == way_of_.end()) {
      throw InputError(fmt::format("{} is rerouted, but has no route", route.destination.text()));
    }
    RouteUpdate update{at, route, stage(route)};
    update.writes.push_back({Register::route_store, 0, way->second});
    return update;
  }

 private:
  void place(const Address& destination, std::uint64_t set) {
    const std::uint64_t way = used_ways_[set]++;
    if (way == ways_) {
      throw InputError(fmt::format(
          "the forwarding table has no room for {}: {} other addresses hash to the same set",
          destination.text(), ways_));
    }
    way_of_[destination.bytes] = way;
  }

  void put(const std::vector<RouteWrite>& writes) {
    for (const RouteWrite& write : writes) {
      std::optional<std::uint64_t>& held = staged_[{write.target, write.index}];
      if (std::exchange(held, write.value) == write.value) continue;
      bus_.write(write.target, {}, write.index, write.value);
    }
  }

  static std::vector<RouteWrite> key_of(const Route& route) {
    const ByteView key = route.destination.bytes;
    return {{Register::route_key, 0, load_field<8>(key, 8)},
            {Register::route_key, 1, load_field<8>(key, 0)}};
  }

  std::vector<RouteWrite> stage(const Route& route) const {
    std::vector<RouteWrite> writes = key_of(route);
    const std::size_t first_weights = writes.size();
    for (std::size_t word = 0; word * weights_in_word < ports_; ++word) {
      writes.push_back({Register::route_weights, static_cast<std::uint8_t>(word), 0});
    }
    for (std::size_t member = 0; member < route.ports.size(); ++member) {
      const std::size_t port = index(route.ports[member]);
      const std::uint64_t weight = route.weights.empty() ? 1 : route.weights.at(member);
      if (weight == 0 || weight > heaviest_weight) {
        throw InputError(
            fmt::format("the route to {} gives port {} a weight of {}; it must be from 1 to {}",
                        route.destination.text(), port, weight, heaviest_weight));
      }
      // A port that is not in use is no destination anyway.
      if (port >= ports_) continue;
      writes[first_weights + port / weights_in_word].value |= weight
                                                              << (4 * (port % weights_in_word));
    }
    return writes;
  }

  RegisterBus& bus_;
  std::size_t ports_;
  std::uint64_t ways_;
  std::map<std::uint64_t, std::uint64_t> used_ways_;
  std::map<std::pair<Register, std::size_t>, std::optional<std::uint64_t>> staged_;
  std::map<decltype(Address::bytes), std::uint64_t> way_of_;
};

/// Where no route has two ports, `first` does the same as any choice, and is quicker to simulate.
PathChoice choice_of(const SwitchSettings& settings) {
  const auto has_groups = [](const std::vector<Route>& routes) {
    return std::ranges::any_of(routes, [](const Route& route) {
      return route.ports.size() > 1 && !route.destination.multicast();
    });
  };
  const bool groups = has_groups(settings.routes) ||
                      std::ranges::any_of(settings.reroutes, has_groups, &Reroute::routes);
  return groups ? settings.paths.choice : PathChoice::first;
}

Hardware read_hardware(RegisterBus& bus) {
  const Bytes beat{bus.read(Register::beat_bytes)};
  return {.ports = static_cast<unsigned>(bus.read(Register::ports)),
          .beat = beat,
          .buffer = beat * bus.read(Register::cells),
          .egress_fifo = beat * bus.read(Register::egress_cells),
          .max_frame = {bus.read(Register::frame_limit_bytes)},
          .reduce_groups = static_cast<unsigned>(bus.read(Register::reduce_groups)),
          .reduce_slots = static_cast<unsigned>(bus.read(Register::reduce_slots)),
          .reduce_memory = beat * bus.read(Register::reduce_cells),
          .queueing = static_cast<Queueing>(bus.read(Register::queueing))};
}

}  // namespace

Hardware probe(Model& model) {
  RegisterBus bus(model);
  bus.reset();
  return read_hardware(bus);
}

std::vector<RouteUpdate> program(RegisterBus& bus, const SwitchSettings& settings,
                                 std::span<const LinkSettings> links) {
  RouteProgrammer routes(bus, links.size());
  routes.store(settings.routes);
  program_reduction(bus, read_hardware(bus), settings);
  const PathChoice choice = choice_of(settings);
  FittingValues fitting;
  for (std::size_t port = 0; port < links.size(); ++port) {
    PortProgrammer(bus, settings, links, static_cast<PortId>(port), fitting).run(choice);
  }
  // By the time that this is answered, so are the posted reads, and the last write has acted.
  bus.read(Register::ready);
  std::vector<RouteUpdate> updates;
  for (const Reroute& reroute : settings.reroutes) {
    for (const Route& route : reroute.routes) updates.push_back(routes.update(reroute.at, route));
  }
  return updates;
}

SwitchCounters read_counters(RegisterBus& bus, std::size_t ports) {
  const Bytes cell{bus.read(Register::beat_bytes)};
  SwitchCounters counters(ports);
  for (std::size_t p = 0; p < ports; ++p) {
    // A register's entries are read back to back, when the first is needed.
    std::map<Register, std::vector<std::uint64_t>> rows;
    const auto get = [&](Register target, std::size_t at, std::size_t entries = all_lanes) {
      std::vector<std::uint64_t>& row = rows[target];
      if (row.empty()) {
        for (std::size_t i = 0; i < entries; ++i) {
          bus.post_read(target, static_cast<PortId>(p), i,
                        [&row](std::uint64_t value) { row.push_back(value); });
        }
        bus.drain();
      }
      return row.at(at);
    };
    PortCounters& port = counters[p];
    for (std::size_t reason = 0; reason < input_drop_reasons; ++reason) {
      port.drops[reason] = get(Register::reason_drops, reason, input_drop_reasons);
    }
    for (std::size_t l = 0; l < all_lanes; ++l) {
      const std::uint64_t expired = get(Register::lifetime_drops, l);
      const std::uint64_t flushed = get(Register::watchdog_drops, l);
      const std::uint64_t cut_off = get(Register::link_down_drops, l);
      port.drops[index(DropReason::link_down)] += cut_off;
      port.drops[index(DropReason::lifetime)] += expired;
      port.drops[index(DropReason::watchdog)] += flushed;
      port.lanes[l] = {.rx_packets = get(Register::rx_packets, l),
                       .rx_bytes = get(Register::rx_bytes, l),
                       .tx_packets = get(Register::tx_packets, l),
                       .tx_bytes = get(Register::tx_bytes, l),
                       .drops = get(Register::input_drops, l) + expired + flushed + cut_off,
                       .ecn_marks = get(Register::ecn_marks, l),
                       .pauses_sent = get(Register::pauses_sent, l),
                       .pauses_received = get(Register::pauses_received, l),
                       .watchdog_trips = get(Register::watchdog_trips, l),
                       .watchdog_restorations = get(Register::watchdog_restorations, l),
                       .watchdog_drops = flushed,
                       .trims = get(Register::trims, l),
                       .held = cell * get(Register::held_cells, l),
                       .peak_held = cell * get(Register::peak_held_cells, l),
                       .queued = cell * get(Register::queued_cells, l),
                       .peak_queued = cell * get(Register::peak_queued_cells, l)};
    }
    port.cells_in_use = get(Register::cells_in_use, 0, 1);
  }
  read_reduction(bus, counters);
  return counters;
}

}  // namespace weir
