#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "weir/results/formats.hpp"
#include "weir/results/measured.hpp"
#include "weir/results/totals.hpp"
#include "weir/scenario/names.hpp"
#include "weir/wire/class_map.hpp"

namespace weir {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;

Json spread_json(const std::optional<Spread>& measured) {
  const Spread spread = measured.value_or(Spread{});
  return {{"min", nanoseconds(spread.min)},
          {"p50", nanoseconds(spread.p50)},
          {"p99", nanoseconds(spread.p99)},
          {"max", nanoseconds(spread.max)}};
}

Json split_json(const Totals& sum) {
  Json json;
  for (std::size_t i = 0; i < sum.split_ns.size(); ++i)
    json[std::string{latency_parts[i].name}] = sum.split_ns[i];
  return json;
}

Json recorded_json(const std::optional<Comparison>& both) {
  if (!both) return {};
  return {{"messages", both->messages},
          {"recorded_fct_ns", spread_json(both->recorded)},
          {"fct_ns", spread_json(both->simulated)}};
}

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json measured_json(const std::optional<Measured>& window) {
  if (!window) return {};
  Json latency;
  if (window->latency) {
    latency["mean"] = window->latency->mean_ns;
    latency.update(spread_json(window->latency->spread));
  }
  return {{"from_ns", nanoseconds(window->from)},
          {"to_ns", nanoseconds(window->to)},
          {"messages", window->messages},
          {"unfinished", window->unfinished},
          {"offered_gbps", or_null(window->offered_gbps)},
          {"accepted_gbps", or_null(window->accepted_gbps)},
          {"latency_ns", latency},
          {"saturated", or_null(window->saturated)}};
}

Json bottleneck_json(const Bottleneck& found) {
  return {{"kind", found.kind}, {"where", found.where}, {"text", found.text}};
}

Json failures_json(const Result& result) {
  Json list = Json::array();
  for (const Failure& failure : result.failures) {
    list.push_back({{"check", failure.check},
                    {"time_ns", nanoseconds(failure.time)},
                    {"cycle", cycle_at(result, failure.time)},
                    {"where", failure.where},
                    {"message", failure.message}});
  }
  return list;
}

Json drops_json(const std::array<std::uint64_t, drop_reasons>& drops) {
  Json by_reason = Json::object();
  for (std::size_t reason = 0; reason < drop_reasons; ++reason) {
    const std::string key{name(static_cast<DropReason>(reason))};
    if (drops[reason] != 0) by_reason[key] = drops[reason];
  }
  return by_reason;
}

Json lane_json(std::size_t lane, const LaneCounters& counters) {
  return {{"lane", vl_of(static_cast<Lane>(lane))},
          {"rx_packets", counters.rx_packets},
          {"rx_bytes", counters.rx_bytes},
          {"tx_packets", counters.tx_packets},
          {"tx_bytes", counters.tx_bytes},
          {"drops", counters.drops},
          {"ecn_marks", counters.ecn_marks},
          {"pauses_sent", counters.pauses_sent},
          {"pauses_received", counters.pauses_received},
          {"peak_held_bytes", counters.peak_held.count},
          {"peak_queued_bytes", counters.peak_queued.count}};
}

void add_thresholds(Json& json, const LaneBuffer& buffer, LinkType link) {
  json["lossless"] = buffer.lossless;
  if (buffer.lossless && link == LinkType::roce) {
    json["xoff_bytes"] = buffer.limit.count;
    json["xon_bytes"] = buffer.xon.count;
    json["headroom_bytes"] = buffer.headroom.count;
  } else {
    json["limit_bytes"] = buffer.limit.count;
  }
  if (buffer.alpha_log2) json["alpha"] = std::ldexp(1.0, *buffer.alpha_log2);
}

/// The lanes that have a share of the buffer, or that counted anything.
Json lanes_json(const SwitchReport& node, std::size_t port) {
  const SwitchSettings& settings = node.settings;
  Json list = Json::array();
  for (std::size_t lane = 0; lane < all_lanes; ++lane) {
    Json json = lane_json(lane, node.counters[port].lanes[lane]);
    bool in_use = json != lane_json(lane, {});
    if (lane < data_lanes) {
      const LaneBuffer& buffer = settings.ports.at(port).lanes[lane];
      add_thresholds(json, buffer, settings.link);
      in_use = in_use || buffer.limit != Bytes{};
    }
    if (in_use) list.push_back(std::move(json));
  }
  return list;
}

Json switch_json(const SwitchReport& node) {
  Json ports = Json::array();
  for (std::size_t port = 0; port < node.counters.size(); ++port) {
    ports.push_back({{"port", port},
                     {"peer", node.peers.at(port)},
                     {"drops_by_reason", drops_json(node.counters[port].drops)},
                     {"lanes", lanes_json(node, port)}});
  }
  const SwitchSettings& settings = node.settings;
  return {{"name", node.name},
          {"link", name_in(link_names, settings.link)},
          {"radix", node.hardware.ports},
          {"width_bits", 8 * node.hardware.beat.count},
          {"clock_period_ns", nanoseconds(settings.clock_period)},
          {"buffer_bytes", settings.buffer.count},
          {"ports", ports}};
}

Json replay_json(const ReplayReport& report) {
  const TraceFindings& found = report.findings;
  return {{"mode", name_in(mode_names, report.mode)},
          {"hosts", report.hosts},
          {"map", report.map},
          {"recorded_span_ns", nanoseconds(report.recorded_span)},
          {"simulated_span_ns", nanoseconds(report.simulated_span)},
          {"trace_packets", report.trace_packets},
          {"trace_messages", report.trace_messages},
          {"replayed", report.replayed},
          {"repaired", report.repaired},
          {"skipped", report.skipped},
          {"other_frames", found.other_frames},
          {"pause_frames", found.pause_frames},
          {"cnps", found.cnps},
          {"duplicates", found.duplicates},
          {"management_packets", found.management_packets},
          {"cut_frames", found.cut_frames},
          {"icrc_bad", found.icrc_bad},
          {"unknown_opcodes", found.unknown_opcodes},
          {"psn_gaps", found.psn_gaps},
          {"orphan_acks", found.orphan_acks},
          {"retransmissions", found.retransmissions}};
}

Json time_or_null(bool known, Time time) { return known ? Json(nanoseconds(time)) : Json(); }

Json faults_json(const Result& result) {
  Json list = Json::array();
  for (const auto& [fault, effect] : result.faults) {
    const FaultSettings& settings = fault.settings;
    list.push_back({{"kind", name_in(fault_names, settings.kind)},
                    {"link", fault.link},
                    {"at_ns", nanoseconds(settings.at)},
                    {"until_ns", time_or_null(settings.until != never, settings.until)},
                    {"took_effect", effect.any()},
                    {"packets", effect.packets},
                    {"control_frames", effect.control_frames},
                    {"first_ns", time_or_null(effect.any(), effect.first)},
                    {"last_ns", time_or_null(effect.any(), effect.last)}});
  }
  return list;
}

/// The notes that are lines of the summary.
Json lines_json(const std::vector<Note>& notes) {
  Json list = Json::array();
  for (const Note& note : notes) {
    if (!note.text.empty()) list.push_back({{"label", note.label}, {"text", note.text}});
  }
  return list;
}

void add_notes(Json& json, const std::vector<Note>& notes) {
  for (const Note& note : notes) {
    if (note.key.empty()) continue;
    Json& object = json[note.key].emplace_back(Json::object());
    for (const auto& [name, value] : note.fields) {
      object[name] = std::visit([](const auto& held) { return Json(held); }, value);
    }
  }
}

}  // namespace

std::string result_json(const Result& result) {
  const Totals sum = totals(result);
  Json replays = Json::array();
  for (const ReplayReport& report : result.replays) replays.push_back(replay_json(report));
  Json reroutes = Json::array(), switches = Json::array();
  for (const auto& [at, changed, entries] : result.reroutes) {
    reroutes.push_back({{"at_ns", nanoseconds(at)}, {"switches", changed}, {"entries", entries}});
  }
  for (const SwitchReport& node : result.switches) switches.push_back(switch_json(node));
  Json json{{"format", format_version},
            {"verdict", name(result.verdict)},
            {"failures", failures_json(result)},
            {"digest", fmt::format("{:016x}", result.digest)},
            {"sim_time_ns", nanoseconds(result.sim_time)},
            {"cpu_s", result.cpu_seconds},
            {"rtl_cycles", result.rtl_cycles},
            {"ranks", result.ranks},
            {"partial", result.stopped},
            {"messages", sum.messages},
            {"bytes", sum.bytes.count},
            {"packets", result.packets},
            {"drops", result.drops},
            {"drops_by_reason", drops_json(drops_by_reason(result))},
            {"link_losses", result.link_losses},
            {"pause_frames", result.pause_frames},
            {"watchdog_trips", watchdog_trips(result)},
            {"ecn_marks", result.ecn_marks},
            {"cnps", result.cnps},
            {"retransmits", result.retransmits},
            {"trims", result.trims},
            {"peak_queue_bytes", result.peak_queue.count},
            {"fct_ns", spread_json(sum.fct)},
            {"latency_split_ns", split_json(sum)},
            {"recorded", recorded_json(sum.recorded)},
            {"switch_latency_ns", spread_json(result.switch_latency)},
            {"goodput_gbps", sum.goodput_gbps},
            {"measured", measured_json(measured(result))},
            {"bottleneck", bottleneck_json(result.bottleneck)},
            {"notes", lines_json(result.notes)},
            {"collectives", Json::array()},
            {"replays", replays},
            {"faults", faults_json(result)},
            {"reroutes", reroutes},
            {"switches", switches}};
  add_notes(json, result.notes);
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace weir
