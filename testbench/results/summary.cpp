#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "weir/copies/node_copy.hpp"
#include "weir/results/fault_text.hpp"
#include "weir/results/formats.hpp"
#include "weir/results/measured.hpp"
#include "weir/results/summary_row.hpp"
#include "weir/results/totals.hpp"
#include "weir/scenario/names.hpp"
#include "weir/tools/process.hpp"
#include "weir/wire/flow_control.hpp"
#include "weir/wire/quantity.hpp"

namespace weir {
namespace {

// A path that starts with a dash would be read as an option.
std::string as_argument(const std::string& path) {
  return path.starts_with('-') ? "./" + path : path;
}

bool only_interrupted(const Result& result) {
  return result.failures.size() == 1 && result.failures.front().check == "interrupt";
}

std::string headline(const Result& result) {
  std::vector<std::string> checks;
  for (const Failure& failure : result.failures) {
    if (std::ranges::count(checks, failure.check) == 0) checks.push_back(failure.check);
  }
  if (only_interrupted(result)) return "INTERRUPTED: these are the results so far";
  switch (result.verdict) {
    case Verdict::pass: return "PASS: every check held";
    case Verdict::fail: return fmt::format("FAIL: {}", fmt::join(checks, ", "));
    case Verdict::deadlock: return "DEADLOCK: nothing moves, and there is work left";
    case Verdict::timeout: break;
  }
  return "TIMEOUT: the time limit came before the end of the work";
}

/// The one value that all links have, or "LEAST to MOST".
template <typename Value>
std::string range_text(const Result& result, Value LinkSettings::*field) {
  std::set<Value> values;
  for (const SwitchReport& node : result.switches) {
    for (const LinkSettings& link : node.links) values.insert(link.*field);
  }
  const std::string least = pretty(*values.begin());
  return values.size() == 1 ? least : least + " to " + pretty(*values.rbegin());
}

std::string fabric_text(const Result& result) {
  const FabricSection& fabric = result.scenario.fabric;
  // The cables of a file have rates and delays of their own.
  const bool own = fabric.shape.kind == TopologyKind::file;
  std::string text =
      fmt::format("{} on {} at {}, {} a link, MTU {}", counted(fabric.hosts.value_or(0), "host"),
                  result.switches.at(0).settings.link == LinkType::roce ? "RoCE" : "InfiniBand",
                  own ? range_text(result, &LinkSettings::rate) : pretty(fabric.rate),
                  own ? range_text(result, &LinkSettings::delay) : pretty(fabric.delay),
                  fabric.mtu.value_or(Bytes{}).count);
  for (const auto& [name, link] : fabric.links) {
    std::vector<std::string> changes;
    if (link.rate) changes.push_back(pretty(*link.rate));
    if (link.delay) changes.push_back(pretty(*link.delay));
    if (!changes.empty()) text += fmt::format("\n{}: {}", name, fmt::join(changes, ", "));
  }
  return text;
}

std::string topology_row(const Result& result) {
  const FabricSection& fabric = result.scenario.fabric;
  if (fabric.shape.kind == TopologyKind::single) return {};
  std::size_t ends = 0;
  for (const SwitchReport& node : result.switches) ends += node.peers.size();
  const std::string kind = fabric.shape.kind == TopologyKind::file
                               ? std::filesystem::path{fabric.shape.file}.filename().string()
                               : std::string{name_in(topology_names, fabric.shape.kind)};
  const std::size_t switches = result.switches.size();
  std::string text = fmt::format("{}: {} switch{}, with {} between them", kind, switches,
                                 switches == 1 ? "" : "es",
                                 counted((ends - fabric.hosts.value_or(0)) / 2, "link"));
  if (fabric.uplink_rate) text += " at " + pretty(*fabric.uplink_rate);
  return summary_row("topology", text);
}

std::string switch_text(const Result& result) {
  const SwitchReport& first = result.switches.at(0);
  std::set<unsigned> radices;
  for (const SwitchReport& node : result.switches) radices.insert(node.hardware.ports);
  const Variant& variant = result.scenario.switches.hardware;
  std::string unusual;
  if (variant.queueing == Queueing::fifo) unusual += ", FIFO inputs";
  if (variant.queueing == Queueing::shared) {
    unusual += ", one shared buffer";
  } else if (variant.iterations != 1) {
    unusual += fmt::format(", {} iterations", variant.iterations);
  }
  if (!variant.rtl.empty()) unusual += ", with the modules of " + variant.rtl;
  return fmt::format("{} ports of {} bits, {} a cycle, {} a port, {}{}", fmt::join(radices, " or "),
                     8 * first.hardware.beat.count, pretty(first.settings.clock_period),
                     pretty(result.scenario.switches.buffer.value_or(first.hardware.buffer)),
                     name_in(forwarding_names, first.settings.cut_through), unusual);
}

std::string reroute_row(const std::vector<RerouteReport>& reroutes) {
  if (reroutes.empty()) return {};
  std::uint64_t entries = 0;
  for (const RerouteReport& reroute : reroutes) entries += reroute.entries;
  return summary_row("reroutes",
                     fmt::format("{}, the first at {}; {} rewritten", reroutes.size(),
                                 pretty(reroutes.front().at), counted(entries, "route")));
}

std::string nic_text(const HostSection& host) {
  const pcie::LinkSettings& link = host.settings.pcie.link;
  return fmt::format("{}{} on PCIe Gen{} x{}", host.profile,
                     host.file.empty() ? "" : " with " + host.file, link.generation, link.lanes);
}

std::string node_text(const NodeSection& node) {
  const nvlink::Settings& links = node.settings.nvlink;
  return fmt::format("{}{}: {} a host, each with {} of NVLink {} {}", node.profile,
                     node.file.empty() ? "" : " with " + node.file,
                     counted(node.gpu_count(), "GPU"), counted(links.link_count(), "link"),
                     links.generation, links.switched ? "to NVSwitch" : "in a mesh");
}

std::string pattern_text(const PatternSettings& settings) {
  std::string text{name_in(pattern_names, settings.pattern)};
  if (settings.has_source()) text += fmt::format(" from host{}", index(settings.source));
  if (settings.has_destination()) text += fmt::format(" to host{}", index(settings.destination));
  return text;
}

std::string traffic_text(const PatternSettings& settings) {
  return fmt::format("{}: {} x {} {} {}, priority {}", pattern_text(settings), settings.count,
                     pretty(is_atomic(settings.verb) ? Bytes{8} : settings.size),
                     name_in(service_names, settings.service), name_in(verb_names, settings.verb),
                     index(settings.priority));
}

std::string traffic_text(const ReplaySettings& settings) {
  const std::string first = std::filesystem::path{settings.files.at(0)}.filename();
  const std::size_t others = settings.files.size() - 1;
  return fmt::format("{} replay of {}{}", name_in(mode_names, settings.mode), first,
                     others == 0 ? "" : " and " + counted(others, "other file"));
}

std::string traffic_text(const FlowFileSettings& settings) {
  return "the flows of " + std::filesystem::path{settings.file}.filename().string();
}

std::string traffic_text(const PoissonSettings& settings) {
  const std::string cdf = std::filesystem::path{settings.cdf}.filename();
  return fmt::format("{} at load {}: {} {}, priority {}",
                     settings.pattern ? pattern_text(*settings.pattern) : "poisson", settings.load,
                     name_in(verb_names, settings.verb),
                     cdf.empty() ? "of " + pretty(settings.size) : "with the sizes of " + cdf,
                     index(settings.priority));
}

std::string traffic_text(const NodeCopySettings& settings) {
  return fmt::format("copy in host{} from {} to {}{}: {} x {} by {}", index(settings.host),
                     copy_end_name(settings.from), copy_end_name(settings.to),
                     settings.both_ways ? " and back" : "", settings.count, pretty(settings.size),
                     settings.engine == gpu::Engine::copy ? "a copy engine" : "the cores");
}

std::string traffic_text(const RemoteGpuSettings& settings) {
  return fmt::format("remote-gpu from host{} to host{}: {} x {} through {} of {}, {} on {}{}",
                     index(settings.source), index(settings.destination), settings.count,
                     pretty(settings.size), counted(settings.buffers, "buffer"),
                     pretty(settings.chunk), settings.send ? "send" : "write",
                     counted(settings.queue_pairs, "QP"), settings.gpudirect ? ", GPUDirect" : "");
}

std::string traffic_text(const CollectiveSettings& settings) {
  const auto [least, most] = std::ranges::minmax(settings.sizes);
  return fmt::format("{}: {} x {}{}, algorithm {}, priority {}", name_of(settings.collective),
                     settings.count, pretty(least), least == most ? "" : " to " + pretty(most),
                     name_of(settings.algorithm), index(settings.priority));
}

std::string traffic_rows(const std::vector<Traffic>& traffic) {
  constexpr std::size_t most = 4;
  if (traffic.empty()) return {};
  std::vector<std::string> lines;
  for (std::size_t entry = 0; entry < std::min(traffic.size(), most); ++entry) {
    lines.push_back(
        std::visit([](const auto& each) { return traffic_text(each); }, traffic[entry]));
  }
  if (traffic.size() > most) lines.push_back(fmt::format("and {} more", traffic.size() - most));
  return summary_row("traffic", fmt::to_string(fmt::join(lines, "\n")));
}

std::string fault_rows(const std::vector<FaultReport>& faults) {
  constexpr std::size_t most = 8;
  std::string text;
  for (std::size_t number = 0; number < std::min(faults.size(), most); ++number) {
    text += summary_row(fmt::format("fault {}", number),
                        fault_text(faults[number].fault) + ": " + effect_text(faults[number]));
  }
  if (faults.size() <= most) return text;
  return text + summary_row("", fmt::format("and {} more in result.json", faults.size() - most));
}

std::string replay_text(const ReplayReport& report) {
  const bool wire = report.mode == ReplayMode::wire;
  const std::size_t clones = report.hosts.empty() ? 1 : report.map.size() / report.hosts.size();
  std::string text = fmt::format(
      "{} of {}{} replayed", report.replayed, clones > 1 ? fmt::format("{} x ", clones) : "",
      wire ? counted(report.trace_packets, "packet") : counted(report.trace_messages, "message"));
  if (report.trace_packets != 0) {
    text += fmt::format(", {} repaired; {} skipped", report.repaired,
                        counted(report.skipped, "packet"));
  }
  if (report.recorded_span == Time{}) return text;
  return text + fmt::format("\nthey took {} as recorded, and {} here", pretty(report.recorded_span),
                            pretty(report.simulated_span));
}

std::string delivery_text(const Result& result, const Totals& sum) {
  std::string packets = counted(result.packets, "packet");
  if (result.messages.empty()) return packets;
  std::string text = fmt::format("{} of {} in all, {}; goodput {}",
                                 counted(sum.messages, "message"), pretty(sum.bytes), packets,
                                 pretty(Rate{static_cast<std::uint64_t>(sum.goodput_gbps * 1e9)}));
  const std::uint64_t failed = result.messages.size() - sum.messages;
  if (failed != 0) text += fmt::format("\n{} failed", counted(failed, "more message"));
  return text;
}

std::string spread_row(std::string_view label, const std::optional<Spread>& spread) {
  if (!spread) return {};
  return summary_row(label,
                     fmt::format("min {}, median {}, p99 {}, max {}", pretty(spread->min),
                                 pretty(spread->p50), pretty(spread->p99), pretty(spread->max)));
}

std::string split_row(const Totals& sum) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < sum.split_ns.size(); ++i) {
    if (sum.split_ns[i] == 0) continue;
    const Time mean{std::llround(1e3 * sum.split_ns[i] / static_cast<double>(sum.messages))};
    parts.push_back(fmt::format("{} {}", latency_parts[i].label, pretty(mean)));
  }
  return parts.empty() ? "" : summary_row("mean latency", fmt::to_string(fmt::join(parts, " + ")));
}

std::string recorded_rows(const Totals& sum) {
  if (!sum.recorded) return {};
  std::string text = spread_row("as recorded", sum.recorded->recorded);
  if (sum.recorded->messages == sum.messages) return text;
  return text + summary_row("", "for " + counted(sum.recorded->messages, "message")) +
         spread_row("those, replayed", sum.recorded->simulated);
}

std::string drops_text(const Result& result) {
  if (result.drops == 0) return "none";
  std::vector<std::string> parts;
  const auto drops = drops_by_reason(result);
  for (std::size_t reason = 0; reason < drop_reasons; ++reason) {
    if (drops[reason] == 0) continue;
    parts.push_back(fmt::format("{} {}", drops[reason], name(static_cast<DropReason>(reason))));
  }
  return fmt::format("{} ({})", counted(result.drops, "packet"), fmt::join(parts, ", "));
}

std::string credit_text(Bytes limit, Bytes cell) {
  const std::uint64_t blocks =
      std::min<std::uint64_t>(limit.count / block_in_cells(cell).count, credit_cap_blocks);
  return fmt::format("lossless, {} of buffer, credit for {} at a time", pretty(limit),
                     pretty(Bytes{credit_block_bytes} * blocks));
}

std::string lane_text(const SwitchReport& node, const LaneBuffer& buffer, Bytes peak) {
  const bool pfc = buffer.lossless && node.settings.link == LinkType::roce;
  std::string limit = pretty(buffer.limit);
  if (buffer.alpha_log2)
    limit += fmt::format(" or less by alpha {}", std::ldexp(1.0, *buffer.alpha_log2));
  std::string kind = "lossy, drops above " + limit;
  if (buffer.lossless) {
    kind = pfc ? fmt::format("lossless, XOFF {} + headroom {}", limit, pretty(buffer.headroom))
               : credit_text(buffer.limit, node.hardware.beat);
  }
  Bytes room = pfc ? buffer.limit + buffer.headroom : buffer.limit;
  if (!buffer.alpha_log2) room = std::min(room, node.settings.buffer);
  return fmt::format("{}; peak {} ({}% full)", kind, pretty(peak),
                     100 * peak.count / std::max<std::uint64_t>(room.count, 1));
}

/// Such as "; DSCP 24-31, 46". Nothing unless the DSCP decides.
std::string dscp_text(const SwitchSettings& settings, std::size_t lane) {
  if (settings.link != LinkType::roce || settings.classes.trust != Trust::dscp) return "";
  const auto& map = settings.classes.dscp_to_priority;
  std::vector<std::string> spans;
  for (std::size_t first = 0, last = 0; first < map.size(); first = ++last) {
    while (last + 1 < map.size() && map[last + 1] == map[first]) ++last;
    if (map[first] != lane) continue;
    spans.push_back(first == last ? fmt::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return spans.empty() ? "" : fmt::format("; DSCP {}", fmt::join(spans, ", "));
}

/// Nothing unless the lane took packets in. It is of the input where it was fullest.
std::string lane_row(const Result& result, std::size_t lane) {
  std::string text;
  std::pair<Bytes, std::uint64_t> fullest;
  for (const SwitchReport& node : result.switches) {
    for (std::size_t port = 0; port < node.counters.size(); ++port) {
      const LaneCounters& counters = node.counters[port].lanes[lane];
      const std::pair fill{counters.peak_held, counters.rx_packets};
      if (counters.rx_packets == 0 || fill <= fullest) continue;
      fullest = fill;
      const bool ethernet = node.settings.link == LinkType::roce;
      text = summary_row(
          fmt::format("{} {}", ethernet ? "priority" : "VL", lane),
          fmt::format("{} on {}port {}{}",
                      lane_text(node, node.settings.ports.at(port).lanes[lane], fill.first),
                      result.switches.size() > 1 ? node.name + " " : "", port,
                      dscp_text(node.settings, lane)));
    }
  }
  return text;
}

std::string speed_text(const Result& result) {
  const std::string ranks = result.ranks > 1 ? fmt::format(" on {} ranks", result.ranks) : "";
  std::string text =
      fmt::format("{} in {:.2f} s of CPU{}; {} evaluated", pretty(result.sim_time),
                  result.cpu_seconds, ranks, counted(result.rtl_cycles, "RTL cycle"));
  if (result.cpu_seconds > 0) {
    text += fmt::format(", {:.0f}k a second",
                        static_cast<double>(result.rtl_cycles) / result.cpu_seconds / 1e3);
  }
  return text;
}

/// The first failure of each check. One fault tends to repeat.
std::string failure_lines(const Result& result) {
  std::string text;
  std::set<std::string> shown;
  for (const Failure& failure : result.failures) {
    if (!shown.insert(failure.check).second) continue;
    text += fmt::format("\n{} failed at {} (cycle {}){}{}\n", failure.check, exact(failure.time),
                        cycle_at(result, failure.time), failure.where.empty() ? "" : ", ",
                        failure.where);
    text += summary_row("", failure.message);
  }
  if (const std::size_t more = result.failures.size() - shown.size(); more != 0) {
    text += fmt::format("\nresult.json lists {}.\n", counted(more, "more failure"));
  }
  return text;
}

/// The window is mostly before the failure, where its cause is.
std::string rerun_command(const Result& result, const SavedRun& saved, const std::string& program) {
  using Nanoseconds = std::chrono::nanoseconds;
  const Time time = result.failures.front().time,
             cycle = result.switches.at(0).settings.clock_period;
  const Time from = std::chrono::floor<Nanoseconds>(std::max(time - 2000 * cycle, Time::zero()));
  const Time to = std::chrono::ceil<Nanoseconds>(time + 200 * cycle);
  std::vector<std::string> words{as_argument(program),
                                 "run",
                                 as_argument(saved.folder / "scenario.toml"),
                                 "--waves",
                                 exact(from) + ':' + exact(to),
                                 "--out",
                                 as_argument(saved.folder / "rerun")};
  for (const SwitchReport& node : std::span{result.switches}.subspan(1)) {
    if ((result.failures.front().where + ' ').starts_with(node.name + ' ')) {
      words.insert(words.end(), {"--waves-of", node.name});
    }
  }
  for (const Note& note : result.notes) {
    if (note.key != "programs") continue;
    const bool first = std::exchange(words[1], "exec") != "exec";
    if (first) words.insert(words.begin() + 2, "--scenario");
    words.emplace_back(first ? "--" : ":::");
    const auto& command = std::get<std::vector<std::string>>(note.fields.at(1).second);
    words.insert(words.end(), command.begin(), command.end());
  }
  return shell_line(words);
}

}  // namespace

std::string summary(const Result& result, const SavedRun& saved, const std::string& program) {
  const Totals sum = totals(result);
  std::string text = headline(result) + "\n\n";
  text += summary_row("fabric", fabric_text(result));
  text += topology_row(result);
  text += summary_row("switch", switch_text(result));
  if (!result.scenario.nic.host.ideal())
    text += summary_row("NIC", nic_text(result.scenario.nic.host));
  if (result.scenario.node.present()) text += summary_row("node", node_text(result.scenario.node));
  text += traffic_rows(result.scenario.traffic);
  for (const ReplayReport& report : result.replays)
    text += summary_row("replay", replay_text(report));
  text += fault_rows(result.faults);
  text += reroute_row(result.reroutes);
  text += summary_row("delivered", delivery_text(result, sum));
  text += spread_row("completion time", sum.fct);
  text += recorded_rows(sum);
  if (const auto window = measured(result)) text += summary_row("measured", measured_text(*window));
  text += split_row(sum);
  text += summary_row("bottleneck", result.bottleneck.text);
  for (const Note& note : result.notes) {
    if (!note.text.empty()) text += summary_row(note.label, note.text);
  }
  text += spread_row("switch latency", result.switch_latency);
  text += summary_row("drops", drops_text(result));
  if (result.scenario.switches.trim.enabled)
    text += summary_row("trimmed", counted(result.trims, "packet"));
  if (!result.faults.empty())
    text += summary_row("link losses", counted(result.link_losses, "frame"));
  text += summary_row(
      "congestion",
      fmt::format("{}, {}, {}; deepest queue {}", counted(result.pause_frames, "pause frame"),
                  counted(result.ecn_marks, "ECN mark"), counted(result.retransmits, "retransmit"),
                  pretty(result.peak_queue)));
  for (std::size_t lane = 0; lane < data_lanes; ++lane) text += lane_row(result, lane);
  text += summary_row("simulated", speed_text(result));
  text +=
      summary_row("digest", fmt::format("{:016x} (seed {})", result.digest, result.scenario.seed));
  text += summary_row("files",
                      fmt::format("{}: {}", saved.folder.string(), fmt::join(saved.names, ", ")));
  if (result.failures.empty()) return text;
  if (only_interrupted(result)) return text + failure_lines(result);
  return fmt::format("{}{}\nTo see waves around the first failure:\n  {}\n", text,
                     failure_lines(result), rerun_command(result, saved, program));
}

}  // namespace weir
