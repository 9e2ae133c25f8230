#include "weir/scenario/keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "weir/nic/verbs.hpp"
#include "weir/scenario/codec.hpp"
#include "weir/scenario/collective_keys.hpp"
#include "weir/scenario/congestion_keys.hpp"
#include "weir/scenario/copy_keys.hpp"
#include "weir/scenario/fabric_keys.hpp"
#include "weir/scenario/hardware_keys.hpp"
#include "weir/scenario/host_keys.hpp"
#include "weir/scenario/node_keys.hpp"
#include "weir/scenario/open_loop_keys.hpp"
#include "weir/scenario/vxlan_keys.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/limits.hpp"
#include "weir/wire/quantity.hpp"
#include "weir/wire/text.hpp"

namespace weir {
namespace {

using namespace codec;
using Keys = std::vector<Key>;

constexpr std::uint64_t most_messages = 1'000'000'000;
constexpr std::uint64_t most_queue_pairs = 65'536;
constexpr std::uint64_t most_losses = 1'000'000;
constexpr Bytes largest_buffer{1 << 30};
constexpr Time longest_time = std::chrono::days{1};
constexpr Time shortest_time = std::chrono::nanoseconds{1};

/// A key that is read but not written.
Key unwritten(Key read_only) {
  read_only.write = [] { return std::nullopt; };
  return read_only;
}

template <std::size_t count>
Codec<std::array<std::uint8_t, count>> byte_array(const Codec<std::uint8_t>& item) {
  using Array = std::array<std::uint8_t, count>;
  return converted<Array>(
      list(item, count, count),
      [](const std::vector<std::uint8_t>& bytes) {
        Array field{};
        std::ranges::copy(bytes, field.begin());
        return field;
      },
      [](const Array& field) { return std::vector(field.begin(), field.end()); });
}

/// A list of priorities, held as a flag for each.
template <typename Flags>
Codec<Flags> priority_set() {
  return converted<Flags>(
      list(integer<std::size_t>(0, data_lanes - 1), 0, data_lanes),
      [](const std::vector<std::size_t>& priorities) {
        Flags field{};
        for (const std::size_t priority : priorities) field[priority] = true;
        return field;
      },
      [](const Flags& field) {
        std::vector<std::size_t> priorities;
        for (std::size_t priority = 0; priority < data_lanes; ++priority) {
          if (field[priority]) priorities.push_back(priority);
        }
        return priorities;
      });
}

Codec<std::uint8_t> data_lane() { return integer<std::uint8_t>(0, data_lanes - 1); }

Codec<std::uint8_t> virtual_lane() {
  return {[](const Value& value) -> std::uint8_t {
            const auto vl = integer<std::uint8_t>(0, 15).read(value);
            if (vl < data_lanes || vl == 15) return vl;
            throw InputError(fmt::format("there is no VL {}; use 0 to 7, or 15 to drop", vl));
          },
          data_lane().write};
}

Codec<std::vector<VlWeight>> vl_table() {
  const Codec<VlWeight> entry{
      [](const Value& value) {
        const std::vector<Value> pair = items(value);
        if (pair.size() != 2) throw InputError("expected [vl, blocks] pairs, as in [[0, 64]]");
        return VlWeight{data_lane().read(pair[0]), integer<std::uint8_t>(0, 255).read(pair[1])};
      },
      [](const VlWeight& field) { return fmt::format("[{}, {}]", field.vl, field.blocks); }};
  return list(entry, 0, vl_table_entries);
}

/// A name may hold a comma, so only an array is a list of files.
Codec<std::vector<std::string>> file_names() {
  const Codec<std::string> name = file_name();
  const auto names = list(name, 0, std::numeric_limits<std::size_t>::max());
  return {[=](const Value& value) {
            return value.items ? names.read(value) : std::vector{name.read(value)};
          },
          names.write};
}

/// A map is given whole as an array or by entry as a table. Its changed entries are written.
template <std::size_t count>
void add_map_keys(Keys& keys, const std::string& name, std::array<std::uint8_t, count>& map,
                  const std::array<std::uint8_t, count>& usual, const Codec<std::uint8_t>& item) {
  keys.push_back(unwritten(key(name, map, byte_array<count>(item))));
  for (std::size_t from = 0; from < count; ++from) {
    const Key entry = key(fmt::format("{}.{}", name, from), map[from], item);
    keys.push_back(map[from] == usual[from] ? unwritten(entry) : entry);
  }
}

Keys switch_keys(SwitchSection& section) {
  const Codec<Bytes> threshold = size({}, largest_buffer);
  const Codec<Time> watchdog_time = time(shortest_time, std::chrono::minutes{1});
  Keys keys{
      key("switch.buffer", section.buffer, or_auto(size({1}, largest_buffer))),
      key("switch.forwarding", section.cut_through, choice(forwarding_names)),
      key("switch.speedup", section.speedup, real(1, 4)),
      key("switch.alpha", section.alpha_log2, or_off(alpha())),
      key("switch.trust", section.classes.trust, choice(trust_names)),
      key("switch.lifetime", section.lifetime,
          or_off(time(shortest_time, longest_time), SwitchSection{}.lifetime)),
      key("switch.pfc.enabled", section.pfc.enabled, boolean()),
      key("switch.pfc.priorities", section.pfc.priorities,
          or_auto(priority_set<std::bitset<data_lanes>>())),
      key("switch.pfc.xoff", section.pfc.xoff, or_auto(threshold)),
      key("switch.pfc.xon", section.pfc.xon, or_auto(threshold)),
      key("switch.pfc.headroom", section.pfc.headroom, or_auto(threshold)),
      key("switch.pfc.quanta", section.pfc.quanta, integer<std::uint16_t>(1, 0xFFFF)),
      key("switch.pfc.watchdog.enabled", section.pfc.watchdog.enabled, boolean()),
      key("switch.pfc.watchdog.detect", section.pfc.watchdog.detect, watchdog_time),
      key("switch.pfc.watchdog.restore", section.pfc.watchdog.restore, watchdog_time),
      key("switch.ecn.enabled", section.ecn.enabled, boolean()),
      key("switch.ecn.kmin", section.ecn.kmin, threshold),
      key("switch.ecn.kmax", section.ecn.kmax, threshold),
      key("switch.ecn.pmax", section.ecn.pmax, real(0, 1)),
      key("switch.fecn.threshold", section.fecn.threshold, or_auto(threshold)),
      key("switch.fecn.min_packet", section.fecn.min_packet, size({}, {8191})),
      key("switch.fecn.gap", section.fecn.gap, integer<std::uint16_t>(0, 0xFFFF)),
      key("switch.fecn.victim_mask", section.fecn.victim_mask,
          or_auto(list(integer<PortId>(0, most_ports - 1), 0, most_ports))),
      key("switch.trim.enabled", section.trim.enabled, boolean()),
      key("switch.trim.threshold", section.trim.threshold, threshold),
      key("switch.trim.size", section.trim.size, size({64}, {256})),
      key("switch.trim.dscp", section.trim.dscp, integer<std::uint8_t>(0, 63)),
      key("switch.reduction.groups", section.reduction.groups, or_auto(integer<unsigned>(0, 255))),
      key("switch.reduction.window", section.reduction.window, or_auto(threshold)),
      key("switch.scheduler.strict", section.ets.strict,
          priority_set<std::array<bool, data_lanes>>()),
      key("switch.scheduler.weights", section.ets.weights,
          byte_array<data_lanes>(integer<std::uint8_t>(1, 255))),
      key("switch.scheduler.patience", section.patience, or_auto(integer<std::uint8_t>(0, 255))),
      key("switch.vl_arbitration.high", section.vl_arbitration.high, vl_table()),
      key("switch.vl_arbitration.low", section.vl_arbitration.low, vl_table()),
      key("switch.vl_arbitration.high_limit", section.vl_arbitration.high_limit,
          integer<std::uint8_t>(0, 255)),
  };
  ClassMap& maps = section.classes;
  const ClassMap usual;
  add_map_keys(keys, "switch.dscp_map", maps.dscp_to_priority, usual.dscp_to_priority, data_lane());
  add_map_keys(keys, "switch.pcp_map", maps.pcp_to_priority, usual.pcp_to_priority, data_lane());
  add_map_keys(keys, "switch.sl_to_vl", maps.sl_to_vl, usual.sl_to_vl, virtual_lane());
  return keys;
}

Keys nic_keys(NicSection& nic) {
  const auto psn = converted<Psn>(
      integer<std::uint32_t>(0, 0xFF'FFFF), [](std::uint32_t number) { return Psn{number}; },
      [](Psn field) { return field.value(); });
  const Key encapsulation =
      key("nic.encapsulation", nic.encapsulation, or_auto(choice(encapsulation_names)));
  return {
      // It is read before any other key, by `read_profile`.
      {"nic.profile", [](const Value&) {}, [&nic] { return toml_string(nic.host.profile); }},
      algorithm_key(nic.congestion),
      nic.encapsulation == Encapsulation::infiniband ? unwritten(encapsulation) : encapsulation,
      key("nic.vlan", nic.vlan, or_off(integer<std::uint16_t>(0, 4094))),
      key("nic.ack_timeout", nic.ack_timeout, time({}, std::chrono::hours{3})),
      key("nic.retries", nic.retries, integer<unsigned>(0, 255)),
      key("nic.ack_every", nic.ack_every, integer<unsigned>(0, 1 << 20)),
      key("nic.rnr_timer", nic.rnr_timer, integer<std::uint8_t>(0, 31)),
      key("nic.rnr_retries", nic.rnr_retries, or_off(integer<unsigned>(0, 255))),
      key("nic.outstanding_reads", nic.outstanding_reads, integer<unsigned>(1, max_fetches)),
      key("nic.out_of_order", nic.out_of_order, or_auto(boolean())),
      key("nic.retransmission", nic.retransmission, or_auto(choice(retransmission_names))),
      key("nic.first_psn", nic.first_psn, or_auto(psn)),
      key("nic.receive_buffer", nic.receive_buffer, size({1}, largest_buffer)),
      key("nic.receive_rate", nic.receive_rate, or_auto(rate({1'000'000}))),
      key("nic.pause_response", nic.pause_response, time({}, std::chrono::seconds{1})),
  };
}

Keys run_keys(Scenario& scenario) {
  return {
      key("run.program_priorities", scenario.program_priorities,
          priority_set<std::bitset<data_lanes>>()),
      key("run.seed", scenario.seed, whole_number(0, std::numeric_limits<std::uint64_t>::max())),
      key("run.slowdown", scenario.slowdown, or_auto(boolean())),
      key("run.time_limit", scenario.time_limit, or_off(time(shortest_time, longest_time))),
      key("run.warmup", scenario.window.warmup, time({}, longest_time)),
      key("run.measure", scenario.window.measure, or_off(time(shortest_time, longest_time))),
      key("run.cooldown", scenario.window.cooldown, or_auto(time({}, longest_time))),
  };
}

Key bound_key(const std::string& name, std::map<std::string, double>& bounds, Dimension dimension) {
  const auto limit = or_off(bound(dimension));
  return {"expect." + name,
          [=, &bounds](const Value& value) {
            if (const auto number = limit.read(value)) bounds[name] = *number;
          },
          [=, &bounds] {
            return bounds.contains(name) ? std::optional{limit.write(bounds.at(name))}
                                         : std::nullopt;
          }};
}

Keys expect_keys(Expectations& expect) {
  Keys keys{key("expect.lossless", expect.lossless, boolean())};
  for (const NamedMetric& metric : metrics) {
    for (const std::string_view side : {"min", "max"}) {
      keys.push_back(
          bound_key(fmt::format("{}_{}", side, metric.name), expect.bounds, metric.dimension));
    }
  }
  return keys;
}

Key pattern_key(TrafficEntry& entry, std::string name) {
  using Choice = std::pair<TrafficKind, std::optional<Pattern>>;
  std::vector<Named<Choice>> names;
  for (const auto& [word, pattern] : pattern_names) {
    names.push_back({word, {TrafficKind::pattern, pattern}});
  }
  names.insert(names.end(), {{"poisson", {TrafficKind::poisson, {}}},
                             {"file", {TrafficKind::file, {}}},
                             {"copy", {TrafficKind::copy, {}}},
                             {"remote-gpu", {TrafficKind::remote_gpu, {}}},
                             {"trace", {TrafficKind::trace, {}}}});
  for (const Collective collective : collectives) {
    if (collective == Collective::all_to_all) continue;
    names.push_back({name_of(collective), {TrafficKind::collective, {}}});
  }
  const Codec<Choice> words = choice(names);
  return {std::move(name),
          [&entry, words](const Value& value) {
            std::tie(entry.kind, entry.pattern) = words.read(value);
            for (const Collective collective : collectives) {
              if (spells(value, name_of(collective))) entry.collective.collective = collective;
            }
            if (entry.pattern == Pattern::all_to_all && entry.collective_all_to_all) {
              entry.kind = TrafficKind::collective;
              entry.pattern.reset();
            }
            if (entry.has_load && entry.takes_load()) entry.kind = TrafficKind::poisson;
          },
          [&entry, words] {
            return entry.kind == TrafficKind::collective
                       ? toml_string(name_of(entry.collective.collective))
                       : words.write(
                             {entry.pattern ? TrafficKind::pattern : entry.kind, entry.pattern});
          }};
}

Codec<std::string> link_name() {
  return {[](const Value& value) { return lower_case(scalar(value)); }, toml_string};
}

/// FROM:TO or [FROM, TO], with either end left open if it is empty.
Codec<TraceWindow> trace_window() {
  const auto read = [](const Value& value) {
    if (!value.items && (spells(value, "off") || spells(value, "auto"))) return TraceWindow{};
    Value listed = value;
    std::ranges::replace(listed.text, ':', ',');
    if (listed.text.starts_with(',')) listed.text.insert(0, "0s");
    if (listed.text.ends_with(',')) listed.text += "off";
    const std::vector<Value> ends = items(listed);
    if (ends.size() != 2) throw InputError("expected FROM:TO, such as 1ms:2ms, 1ms: or :2ms");
    const auto end = time({}, longest_time);
    const TraceWindow window{end.read(ends[0]), or_off(end).read(ends[1]).value_or(never)};
    if (window.from >= window.to) throw InputError("FROM must come before TO");
    return window;
  };
  return {
      read, [](const TraceWindow& field) {
        return toml_string(exact(field.from) + ':' + (field.to == never ? "" : exact(field.to)));
      }};
}

}  // namespace

std::vector<Key> scenario_keys(Scenario& scenario) {
  Keys all;
  for (const Keys& section :
       {fabric_keys(scenario.fabric), switch_keys(scenario.switches), nic_keys(scenario.nic),
        host_keys(scenario.nic), congestion_keys(scenario.nic.congestion), node_keys(scenario.node),
        hardware_keys(scenario.switches), vxlan_keys(scenario.vxlan), run_keys(scenario),
        expect_keys(scenario.expect)}) {
    all.insert(all.end(), section.begin(), section.end());
  }
  return all;
}

std::vector<Key> traffic_keys(TrafficEntry& entry, const std::string& prefix) {
  PatternSettings& settings = entry.synthetic;
  const bool trace = !entry.pattern;
  settings.pattern = entry.pattern.value_or(settings.pattern);
  const bool streams = !trace && entry.pattern != Pattern::ping_pong;
  const auto host = integer<HostId>(0, most_hosts - 1);
  const auto messages = whole_number(1, most_messages);
  const Key bytes = key(prefix + "size", settings.size, size({}, max_message_size), !trace);
  Keys keys{
      pattern_key(entry, prefix + "pattern"),
      key(prefix + "src", settings.source, host, !trace && settings.has_source()),
      key(prefix + "dst", settings.destination, host, !trace && settings.has_destination()),
      key(prefix + "shift", settings.shift,
          integer<unsigned>(0, std::numeric_limits<unsigned>::max()),
          entry.pattern == Pattern::permutation),
      key(prefix + "transport", settings.service, choice(service_names), !trace),
      key(prefix + "op", settings.verb, choice(verb_names), !trace),
      is_atomic(settings.verb) ? unwritten(bytes) : bytes,
      key(prefix + "count", settings.count, messages, !trace),
      key(prefix + "depth", settings.depth, messages, !trace),
      key(prefix + "priority", settings.priority, integer<Priority>(0, 15), !trace),
      key(prefix + "inline", settings.inline_size, or_auto(size({}, most_inline)), !trace),
      key(prefix + "signal_every", settings.signal_every, messages, !trace),
      key(prefix + "qps", settings.queue_pairs, whole_number(1, most_queue_pairs), streams),
      key(prefix + "post_list", settings.post_list, messages, streams),
      key(prefix + "memory", settings.memory, choice(memory_names), !trace),
      key(prefix + "file", entry.replay.files, file_names(), trace),
      key(prefix + "mode", entry.replay.mode, choice(mode_names), trace),
      key(prefix + "window", entry.replay.window, trace_window(), trace),
      key(prefix + "time_scale", entry.replay.time_scale, real(0, 1e6), trace),
      key(prefix + "map", entry.replay.map, list(host, 0, most_hosts * most_hosts), trace),
      key(prefix + "clones", entry.replay.clones, integer<unsigned>(1, most_hosts), trace),
      key(prefix + "start", trace ? entry.replay.start : settings.start, time({}, longest_time)),
  };
  const bool open_loop = entry.kind == TrafficKind::file || entry.kind == TrafficKind::poisson;
  // A pattern with a load keeps src, dst and shift.
  if (open_loop) std::for_each(keys.begin() + 4, keys.end(), [](Key& key) { key.applies = false; });
  // Of two keys with one name, the first counts.
  const Keys more = open_loop_keys(entry, prefix);
  keys.insert(open_loop ? keys.begin() + 4 : keys.end(), more.begin(), more.end());
  if (const Keys own = copy_keys(entry, prefix); !own.empty()) {
    std::for_each(keys.begin() + 1, keys.end(), [](Key& key) { key.applies = false; });
    keys.insert(keys.begin() + 1, own.begin(), own.end());
  }
  const bool collective = entry.kind == TrafficKind::collective;
  for (std::size_t i = 1; collective && i < keys.size(); ++i) keys[i].applies = false;
  const Keys job = collective_keys(entry, prefix);
  keys.insert(collective ? keys.begin() + 1 : keys.end(), job.begin(), job.end());
  return keys;
}

std::vector<Key> fault_keys(FaultEntry& entry, const std::string& prefix) {
  using enum FaultKind;
  FaultSettings& fault = entry.settings;
  const FaultKind kind = fault.kind;
  const bool counted = is_counted(kind), lasts = kind != link_up;
  const auto duration = [&fault](const Value& value) {
    const std::optional<Time> span = or_off(time(Time{1}, longest_time)).read(value);
    fault.until = span ? fault.at + *span : never;
  };
  return {
      key(prefix + "kind", fault.kind, choice(fault_names)),
      key(prefix + "link", entry.link, link_name()),
      key(prefix + "at", fault.at, time({}, longest_time)),
      key(prefix + "until", fault.until, or_never(time(Time{1}, 2 * longest_time)), lasts),
      unwritten({prefix + "duration", duration, {}, lasts}),
      key(prefix + "direction", fault.direction, choice(direction_names),
          counted || kind == bit_errors || kind == packet_errors),
      key(prefix + "ber", fault.probability, real(0, 1), kind == bit_errors),
      key(prefix + "probability", fault.probability, real(0, 1), kind == packet_errors),
      key(prefix + "count", fault.count, whole_number(1, most_losses), counted),
      key(prefix + "frames", fault.frames, choice(pause_frame_names), kind == lost_pause),
      key(prefix + "priorities", fault.priorities, priority_set<std::bitset<data_lanes>>(),
          kind == pause_storm),
      key(prefix + "rate", fault.rate, rate(gbps(1)), kind == degrade),
  };
}

}  // namespace weir
