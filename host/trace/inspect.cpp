#include "weir/trace/inspect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "weir/trace/findings.hpp"
#include "weir/wire/packet.hpp"
#include "weir/wire/quantity.hpp"

namespace weir {
namespace {

using Json = nlohmann::ordered_json;
using Lines = std::vector<std::string>;
/// Names and how often each occurs, the commonest first.
using Tally = std::vector<std::pair<std::string, std::uint64_t>>;

constexpr std::size_t label_width = 10, text_width = 88;

constexpr std::array encapsulation_keys{"infiniband", "roce-v1", "roce-v2-ipv4", "roce-v2-ipv6"};
constexpr std::array encapsulation_names{"InfiniBand", "RoCEv1", "RoCEv2 over IPv4",
                                         "RoCEv2 over IPv6"};

template <typename Key, typename Namer>
Tally tally(const std::map<Key, std::uint64_t>& counts, Namer name_of) {
  Tally result;
  for (const auto& [key, count] : counts) result.emplace_back(name_of(key), count);
  std::ranges::stable_sort(result, std::greater{}, &Tally::value_type::second);
  return result;
}

Tally tally_opcodes(const Trace& trace) {
  std::map<Opcode, std::uint64_t> counts;
  for (const TracePacket& captured : trace.packets) {
    if (const auto packet = decode(trace.link, captured.bytes)) ++counts[packet->transport.opcode];
  }
  return tally(counts, [](Opcode opcode) { return name(opcode); });
}

Tally tally_verbs(const std::map<Verb, std::uint64_t>& counts) {
  constexpr std::array names{
      "WRITE",     "WRITE with immediate", "SEND", "SEND with immediate", "READ",
      "Fetch-Add", "Compare-Swap"};
  return tally(counts, [&](Verb verb) { return names[index(verb)]; });
}

Tally tally_verbs(const Trace& trace) {
  std::map<Verb, std::uint64_t> counts;
  for (const TraceMessage& message : trace.messages) ++counts[message.verb];
  return tally_verbs(counts);
}

Bytes message_bytes(const Trace& trace) {
  Bytes total;
  for (const TraceMessage& message : trace.messages) total += message.size;
  return total;
}

Time span_of(const Trace& trace) {
  return trace.packets.empty() ? Time{} : trace.packets.back().time;
}

Lines assumptions(const Trace& trace) {
  if (trace.packets.empty()) {
    Lines lines{"nothing to replay: there is no RDMA packet"};
    if (!trace.frame_kinds.empty()) lines.push_back("the frames are " + trace.frame_kinds);
    return lines;
  }
  Lines lines{fmt::format("{}, {}, MTU {}; rate and delay come from the scenario",
                          counted(trace.hosts.size(), "host"),
                          encapsulation_names[index(trace.encapsulation)], trace.mtu.count)};
  if (trace.messages.empty()) {
    lines.emplace_back("no message is understood, so only --mode wire can replay this");
  } else {
    lines.push_back(fmt::format("causal and timed mode post {} and leave out {}",
                                counted(trace.messages.size(), "message"),
                                counted(trace.findings.skipped_packets, "packet")));
  }
  const std::uint64_t cut = trace.findings.cut_frames;
  lines.push_back(fmt::format("wire mode sends {}{}", counted(trace.packets.size(), "packet"),
                              cut > 0 ? fmt::format(", {} of them padded with zeros", cut) : ""));
  return lines;
}

/// Joins `items` with commas into at most `most_lines` lines, and counts those that do not fit.
Lines wrapped(const Lines& items, std::size_t most_lines) {
  constexpr std::size_t room_for_more = sizeof ", and 100 more";
  Lines lines;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const bool last_line = lines.size() == most_lines;
    const std::size_t width = text_width - (last_line && i + 1 < items.size() ? room_for_more : 0);
    if (!lines.empty() && lines.back().size() + 2 + items[i].size() < width) {
      lines.back() += ", " + items[i];
    } else if (last_line) {
      lines.back() += fmt::format(", and {} more", items.size() - i);
      break;
    } else {
      if (!lines.empty()) lines.back() += ",";
      lines.push_back(items[i]);
    }
  }
  return lines;
}

/// A heading, and below it as much of a tally as fits.
Lines with_tally(const std::string& heading, const Tally& counts) {
  Lines items;
  for (const auto& [name, count] : counts) items.push_back(fmt::format("{} {}", count, name));
  Lines lines = wrapped(items, 4);
  lines.insert(lines.begin(), heading);
  return lines;
}

Lines at_most_a_few(Lines lines) {
  constexpr std::size_t most = 8;
  if (const std::size_t all = lines.size(); all > most) {
    lines.resize(most - 1);
    lines.push_back(fmt::format("and {} more; --json lists all", all - lines.size()));
  }
  return lines;
}

Lines file_lines(const Trace& trace) {
  if (trace.files.size() == 1) {
    const TraceFile& file = trace.files.front();
    return {fmt::format("{}: {}, {}", file.name, file.link_type, counted(file.frames, "frame"))};
  }
  return at_most_a_few(describe_clocks(trace));
}

Lines host_lines(const Trace& trace) {
  Lines items;
  for (const Address& host : trace.hosts) {
    items.push_back(fmt::format("{} = {}", items.size(), host.text()));
  }
  return wrapped(items, 2);
}

std::string packet_counts(const Trace& trace) {
  const TraceFindings& found = trace.findings;
  std::string text = fmt::format("{} RDMA", trace.packets.size());
  const auto add = [&](std::uint64_t count, std::string_view noun) {
    if (count > 0) text += ", " + counted(count, noun);
  };
  if (found.management_packets > 0)
    text += fmt::format(" ({} management)", found.management_packets);
  if (found.cnps > 0) text += fmt::format(" ({})", counted(found.cnps, "CNP"));
  add(found.duplicates, "duplicate");
  add(found.pause_frames - found.link_pauses, "PFC frame");
  add(found.link_pauses, "link pause");
  add(found.credit_packets, "flow-control packet");
  add(found.other_frames - found.pause_frames - found.credit_packets, "other frame");
  return text;
}

Json files_json(const Trace& trace) {
  Json files = Json::array();
  for (const TraceFile& file : trace.files) {
    Json& entry = files.emplace_back();
    entry["name"] = file.name;
    entry["link_type"] = file.link_type;
    entry["frames"] = file.frames;
    entry["complete"] = file.damage.empty();
    entry["host"] = file.host ? Json(file.host->text()) : Json();
    entry["clock_reference"] = trace.files[file.reference].name;
    entry["clock_offset_ns"] = file.clock_offset.count();
  }
  return files;
}

Json tally_json(const Tally& counts) {
  Json object = Json::object();
  for (const auto& [name, count] : counts) object[name] = count;
  return object;
}

/// Text under labels.
struct Sections {
  std::string text;

  void operator()(std::string_view label, const Lines& lines) {
    for (const std::string& line : lines) {
      text += fmt::format("{:{}}{}\n", std::exchange(label, ""), label_width, line);
    }
  }
};

Lines message_lines(std::uint64_t messages, std::size_t flows, Bytes bytes, const Tally& verbs) {
  return with_tally(
      fmt::format("{} in {}, {}", messages, counted(flows, "flow"), counted(bytes.count, "byte")),
      verbs);
}

// A file's name need not be UTF-8.
std::string printed(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

struct ScriptTotals {
  std::map<Verb, std::uint64_t> verbs;
  Bytes bytes;
  std::size_t flows = 0;
  /// Requests that wait for something, and that have a recorded latency.
  std::uint64_t waiting = 0, measured = 0;
};

ScriptTotals totals_of(const Script& script) {
  ScriptTotals totals;
  ScriptStep step;
  for (std::size_t stream = 0; stream < script.streams.size(); ++stream) {
    totals.flows += script.streams[stream].flows.size();
    for (StepReader reader{script, stream}; reader.next(step);) {
      ++totals.verbs[step.verb];
      totals.bytes += step.size;
      totals.waiting += !step.waits.empty();
      totals.measured += step.latency.has_value();
    }
  }
  return totals;
}

std::optional<Encapsulation> encapsulation_of(const Script& script) {
  if (script.link == LinkType::infiniband) return Encapsulation::infiniband;
  if (!script.link) return script.encapsulation;
  return script.encapsulation.value_or(Encapsulation::roce_v2_ipv4);
}

Lines assumptions(const Script& script, const ScriptTotals& totals) {
  if (script.streams.empty()) return {"nothing to replay: there is no request"};
  const auto encapsulation = encapsulation_of(script);
  Lines lines{
      fmt::format(
          "{}{}{}; all else comes from the scenario", counted(script.hosts.size(), "host"),
          encapsulation ? fmt::format(", {}", encapsulation_names[index(*encapsulation)]) : "",
          script.mtu ? fmt::format(", MTU {}", script.mtu->count) : ""),
      fmt::format("{} of the messages wait for a completion or an arrival in causal mode",
                  totals.waiting),
      fmt::format("{} have a recorded latency to set beside the simulated one", totals.measured)};
  lines.insert(lines.end(), script.assumptions.begin(), script.assumptions.end());
  return lines;
}

}  // namespace

std::string inspection_text(const Script& script) {
  const ScriptTotals totals = totals_of(script);
  Lines files, hosts;
  for (const ScriptFile& file : script.files) {
    files.push_back(
        fmt::format("{}: verbs trace, {}{}{}", file.name, counted(file.requests, "request"),
                    file.programs.empty() ? "" : " of ", fmt::join(file.programs, "; ")));
  }
  for (const ScriptHost& host : script.hosts) {
    const std::string number = fmt::to_string(index(host.number));
    hosts.push_back(host.name == number ? number : number + " = " + host.name);
  }
  Sections section;
  section(files.size() == 1 ? "File" : "Files", at_most_a_few(files));
  section("Hosts", wrapped(hosts, 2));
  if (!script.streams.empty()) section("Span", {pretty(script.span)});
  section("Messages",
          message_lines(script.requests(), totals.flows, totals.bytes, tally_verbs(totals.verbs)));
  section("Defects", script.warnings.empty() ? Lines{"none"} : at_most_a_few(script.warnings));
  section("Replay", at_most_a_few(assumptions(script, totals)));
  return section.text;
}

std::string inspection_json(const Script& script) {
  const ScriptTotals totals = totals_of(script);
  // It has every field that captures have, with no packet to count.
  Json json = Json::parse(inspection_json(Trace{}));
  json["kind"] = "verbs";
  json["messages"] = script.requests();
  json["bytes"] = totals.bytes.count;
  json["flows"] = totals.flows;
  json["mtu"] = script.mtu ? Json(script.mtu->count) : Json();
  if (script.link) json["link"] = link_words[index(*script.link)];
  if (const auto encapsulation = encapsulation_of(script)) {
    json["encapsulation"] = encapsulation_keys[index(*encapsulation)];
  }
  json["span_ns"] = floor<std::chrono::nanoseconds>(script.span).count();
  for (const ScriptHost& host : script.hosts) json["hosts"].push_back(host.name);
  json["verbs"] = tally_json(tally_verbs(totals.verbs));
  for (const ScriptFile& file : script.files) {
    json["files"].push_back({{"name", file.name},
                             {"requests", file.requests},
                             {"complete", file.complete},
                             {"programs", file.programs}});
  }
  json["warnings"] = script.warnings;
  json["assumptions"] = assumptions(script, totals);
  json["streams"] = script.streams.size();
  json["waiting_messages"] = totals.waiting;
  json["recorded_latencies"] = totals.measured;
  return printed(json);
}

std::string inspection_text(const Trace& trace) {
  Sections section;
  section(trace.files.size() == 1 ? "File" : "Files", file_lines(trace));
  if (!trace.packets.empty()) {
    section("Link", {encapsulation_names[index(trace.encapsulation)]});
    section("Hosts", host_lines(trace));
    section("Span", {pretty(span_of(trace))});
  }
  section("Packets", with_tally(packet_counts(trace), tally_opcodes(trace)));
  section("Messages", message_lines(trace.messages.size(), trace.flows.size(), message_bytes(trace),
                                    tally_verbs(trace)));
  const Lines defects = describe_defects(trace);
  section("Defects", defects.empty() ? Lines{"none"} : defects);
  section("Replay", assumptions(trace));
  return section.text;
}

std::string inspection_json(const Trace& trace) {
  const TraceFindings& found = trace.findings;
  const std::initializer_list<std::pair<const char*, std::uint64_t>> counts{
      {"format", 1},
      {"rdma_packets", trace.packets.size()},
      {"management_packets", found.management_packets},
      {"messages", trace.messages.size()},
      {"bytes", message_bytes(trace).count},
      {"flows", trace.flows.size()},
      {"mtu", trace.mtu.count},
      {"icrc_bad", found.icrc_bad},
      {"cut_frames", found.cut_frames},
      {"unreadable_frames", found.unreadable_frames},
      {"unknown_opcodes", found.unknown_opcodes},
      {"psn_gaps", found.psn_gaps},
      {"missing_packets", found.missing_packets},
      {"sequence_naks", found.sequence_naks},
      {"other_naks", found.other_naks},
      {"retransmissions", found.retransmissions},
      {"out_of_order", found.out_of_order},
      {"orphan_acks", found.orphan_acks},
      {"repaired_messages", found.repaired_messages},
      {"skipped_packets", found.skipped_packets},
      {"backward_steps", found.backward_steps},
      {"moved_requests", found.moved_requests},
      {"duplicates", found.duplicates},
      {"cnps", found.cnps},
      {"other_frames", found.other_frames},
      {"pause_frames", found.pause_frames},
      {"credit_packets", found.credit_packets}};
  Json json;
  for (const auto& [key, count] : counts) json[key] = count;
  json["kind"] = "capture";
  if (trace.packets.empty()) {
    json["link"] = nullptr;
    json["encapsulation"] = nullptr;
  } else {
    json["link"] = trace.link == LinkType::infiniband ? "infiniband" : "roce";
    json["encapsulation"] = encapsulation_keys[index(trace.encapsulation)];
  }
  json["span_ns"] = floor<std::chrono::nanoseconds>(span_of(trace)).count();
  json["hosts"] = Json::array();
  for (const Address& host : trace.hosts) json["hosts"].push_back(host.text());
  json["opcodes"] = tally_json(tally_opcodes(trace));
  json["verbs"] = tally_json(tally_verbs(trace));
  json["files"] = files_json(trace);
  json["warnings"] = trace.warnings;
  json["assumptions"] = assumptions(trace);
  return printed(json);
}

}  // namespace weir
