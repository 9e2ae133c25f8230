#include "weir/trace/trace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <set>

#include "weir/trace/capture.hpp"
#include "weir/trace/connection.hpp"
#include "weir/trace/findings.hpp"
#include "weir/trace/merge.hpp"
#include "weir/trace/messages.hpp"
#include "weir/trace/recording.hpp"
#include "weir/trace/script_builder.hpp"
#include "weir/trace/trace_reader.hpp"
#include "weir/trace/tunnels.hpp"
#include "weir/wire/input_error.hpp"

namespace weir {
namespace {

void choose_link(const std::vector<Capture>& captures, Trace& trace) {
  const std::string *infiniband = nullptr, *ethernet = nullptr;
  for (const Capture& capture : captures) {
    for (const Record& record : capture.records) {
      const bool native = record.packet.envelope.encapsulation == Encapsulation::infiniband;
      (native ? infiniband : ethernet) = &capture.file.name;
    }
  }
  if (infiniband != nullptr && ethernet != nullptr) {
    throw InputError(fmt::format(
        "{} holds InfiniBand and {} holds RoCE, but a fabric has one link type; give them apart",
        *infiniband, *ethernet));
  }
  trace.link = infiniband != nullptr ? LinkType::infiniband : LinkType::roce;
}

void count_packets(std::span<const Record> records, TraceFindings& findings) {
  for (const Record& record : records) {
    const bool known = describe(record.transport().opcode).has_value();
    findings.management_packets += record.management();
    findings.cnps += record.cnp();
    findings.unknown_opcodes += !known && !record.cnp();
    findings.cut_frames += record.cut();
    findings.icrc_bad += !record.cut() && !icrc_good(record.packet, record.bytes);
    if (is_nak(record)) ++(is_sequence_nak(record) ? findings.sequence_naks : findings.other_naks);
  }
}

Encapsulation commonest_encapsulation(std::span<const Record> records) {
  std::array<std::size_t, index(Encapsulation::roce_v2_ipv6) + 1> counts{};
  for (const Record& record : records) ++counts[index(record.packet.envelope.encapsulation)];
  return static_cast<Encapsulation>(std::ranges::max_element(counts) - counts.begin());
}

Bytes find_mtu(std::span<const Record> records) {
  std::uint64_t largest = 0;
  bool segmented = false;
  for (const Record& record : records) {
    const auto info = describe(record.transport().opcode);
    largest = std::max<std::uint64_t>(largest, record.packet.payload_size);
    segmented |= info && !info->last;
  }
  const std::uint64_t least = segmented ? smallest_mtu : Trace{}.mtu.count;
  return {std::clamp(std::bit_ceil(largest), least, largest_mtu)};
}

std::vector<Address> find_hosts(std::span<const Record> records) {
  std::set<Address> hosts;
  for (const Record& record : records) {
    hosts.insert(record.source());
    if (!record.destination().multicast()) hosts.insert(record.destination());
  }
  return {hosts.begin(), hosts.end()};
}

HostId host_of(const Trace& trace, const Address& address) {
  return static_cast<HostId>(std::lower_bound(trace.hosts.begin(), trace.hosts.end(), address) -
                             trace.hosts.begin());
}

std::optional<HostId> destination_of(const Trace& trace, const Record& record) {
  if (record.destination().multicast()) return std::nullopt;
  return host_of(trace, record.destination());
}

void add_flows(std::vector<Record>& records, Trace& trace) {
  TraceFindings& findings = trace.findings;
  std::vector<CapturedConnection> connections = find_connections(records);
  std::uint64_t unpaired = pair_responses(records, connections);
  findings.moved_requests = put_requests_first(records, connections);
  if (findings.moved_requests > 0) {
    connections = find_connections(records);
    unpaired = pair_responses(records, connections);
  }

  std::uint64_t connected = 0;
  for (const CapturedConnection& connection : connections) {
    const std::size_t first = connection.requests.front().packet;
    add_messages(records, connection, trace.flows.size(), trace);
    trace.flows.push_back({.source = host_of(trace, records[first].source()),
                           .destination = destination_of(trace, records[first]),
                           .service = connection.service,
                           .first_packet = first});
    connected += connection.requests.size() + connection.responses.size();
  }
  std::ranges::sort(trace.messages, {}, &TraceMessage::posted);
  findings.skipped_packets = records.size() - connected + findings.orphan_acks;
  findings.orphan_acks += unpaired;
}

void add_packets(std::vector<Record> records, Trace& trace) {
  const Time start = records.front().time;
  trace.packets.reserve(records.size());
  for (Record& record : records) {
    const Time arrival = std::max(record.time, record.arrival.value_or(record.time));
    trace.packets.push_back({.time = record.time - start,
                             .source = host_of(trace, record.source()),
                             .destination = destination_of(trace, record),
                             .bytes = std::move(record.bytes),
                             .size = frame_size(record.packet),
                             .flight = arrival - record.time});
  }
}

Trace merge_into_trace(std::vector<Capture> captures) {
  Trace trace;
  open_tunnels(captures);
  choose_link(captures, trace);
  std::vector<Record> records = merge_captures(std::move(captures), trace);
  if (!records.empty()) {
    count_packets(records, trace.findings);
    trace.encapsulation = commonest_encapsulation(records);
    trace.mtu = find_mtu(records);
    trace.hosts = find_hosts(records);
    if (trace.hosts.size() > most_hosts) {
      throw InputError(
          fmt::format("{}: there are {} hosts, and a trace has at most {}; select some with tshark",
                      trace.files.front().name, trace.hosts.size(), most_hosts));
    }
    add_flows(records, trace);
    add_packets(std::move(records), trace);
  }

  for (const auto& lines :
       {describe_clocks(trace), describe_defects(trace), describe_congestion(trace)}) {
    trace.warnings.insert(trace.warnings.end(), lines.begin(), lines.end());
  }
  return trace;
}

}  // namespace

Trace load_trace(const std::vector<CaptureSource>& sources) {
  Recording recording = load_recording(sources);
  if (auto* trace = std::get_if<Trace>(&recording)) return std::move(*trace);
  throw InputError(sources.front().name + " is a verbs trace, and this needs captures");
}

Recording load_recording(const std::vector<CaptureSource>& sources) {
  std::vector<Capture> captures;
  ScriptBuilder builder;
  std::vector<std::string> warnings;
  const CaptureSource* verbs = nullptr;
  if (std::ranges::count(sources, standard_input, &CaptureSource::name) > 1) {
    throw InputError("standard input is given twice, and can be read once");
  }
  for (const CaptureSource& source : sources) {
    InputStream stream = open_stream(source);
    if (holds_verbs_trace(stream.get())) {
      verbs = &source;
      ScriptFile& file = builder.begin_file(source.name);
      const ReadTrace read = read_verbs_trace(stream.get(), source.name, builder);
      file.complete = read.complete;
      warnings.insert(warnings.end(), read.warnings.begin(), read.warnings.end());
    } else {
      captures.push_back(read_capture(source, std::move(stream)));
    }
    if (verbs != nullptr && !captures.empty()) {
      throw InputError(fmt::format(
          "{} is a verbs trace and {} is a capture; give them apart, or use `weir convert` first",
          verbs->name, captures.front().file.name));
    }
  }
  if (verbs == nullptr) return merge_into_trace(std::move(captures));
  Script script = std::move(builder).finish();
  script.warnings.insert(script.warnings.begin(), warnings.begin(), warnings.end());
  return script;
}

}  // namespace weir
