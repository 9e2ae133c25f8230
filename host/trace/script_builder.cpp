#include "weir/trace/script_builder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "weir/trace/trace.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/limits.hpp"
#include "weir/wire/quantity.hpp"
#include "weir/wire/random.hpp"

namespace weir {
namespace {

constexpr Stamp longest_stamps = Time{longest_trace}.count();

std::uint64_t text_digest(std::string_view text) {
  std::uint64_t digest = 0;
  for (const unsigned char c : text) digest = hash_of(digest, c);
  return digest;
}

std::uint64_t path_digest(const TracePath& path) {
  return hash_of(text_digest(path.destination), path.destination_qp.value_or(0),
                 path.service.value_or(Service::rc), path.priority.value_or(0xFF),
                 path.dscp.value_or(0xFF), path.pcp.value_or(0xFF));
}

}  // namespace

ScriptFile& ScriptBuilder::begin_file(const std::string& name) {
  return script_.files.emplace_back(ScriptFile{name});
}

std::size_t ScriptBuilder::host(const std::string& name) {
  const auto [place, is_new] = places_.try_emplace(name, names_.size());
  if (is_new) names_.push_back(name);
  if (names_.size() > most_hosts) {
    throw InputError(fmt::format("a trace has at most {} hosts", most_hosts));
  }
  return place->second;
}

std::optional<std::size_t> ScriptBuilder::host_or_all(const std::string& name) {
  return name == all_hosts ? std::nullopt : std::optional{host(name)};
}

TracePart::Draft& ScriptBuilder::draft_of(const std::string& source) {
  TracePart& part = parts_.back();
  const std::string& name = source.empty() ? part.header.source : source;
  if (name.empty()) throw InputError("src is missing, and the header has none");
  const std::size_t place = host(name);
  part.digest = hash_of(part.digest, text_digest(name));
  TracePart::Draft& draft = part.drafts[place];
  draft.stream.host = place;
  return draft;
}

void ScriptBuilder::add(const HeaderLine& header) {
  ScriptFile& file = script_.files.back();
  parts_.push_back({.file = file.name,
                    .header = header,
                    .origin = header.start,
                    .digest = hash_of(text_digest(header.clock), text_digest(header.program))});
  for (const std::string& name : header.hosts) host(name);
  if (!header.program.empty() && std::ranges::count(file.programs, header.program) == 0) {
    file.programs.push_back(header.program);
  }
}

void ScriptBuilder::add(const QpLine& qp) {
  TracePart& part = parts_.back();
  TracePart::Draft& draft = draft_of(qp.source);
  draft.qps[qp.qp] = {qp, ++declarations_};
  const auto& [mtu, reads, depth, receives] = qp.limits;
  part.digest = hash_of(part.digest, qp.qp, path_digest(qp.path));
  part.details = hash_of(part.details, mtu.value_or(Bytes{}).count, reads.value_or(~0U),
                         depth.value_or(~0U), receives.value_or(~0U));
  if (qp.path.destination.empty()) return;
  const auto peer = host_or_all(qp.path.destination);
  if (!peer || !qp.time) return;
  part.connected.try_emplace(
      {draft.stream.host, qp.qp, *peer, qp.path.destination_qp.value_or(qp.qp)}, *qp.time);
}

std::size_t ScriptBuilder::flow_of(TracePart::Draft& draft, const RequestLine& request) {
  static const TracePart::Declared undeclared;
  const std::uint32_t qp = request.qp.value_or(0);
  const auto found = draft.qps.find(qp);
  const auto& [declared, serial] = found == draft.qps.end() ? undeclared : found->second;
  const TracePath &own = request.path, &usual = declared.path;

  const std::string& destination = own.destination.empty() ? usual.destination : own.destination;
  if (destination.empty()) {
    throw InputError(request.qp ? fmt::format("dst is missing, and no line of type qp before it "
                                              "gives one for qp {}",
                                              qp)
                                : "dst is missing, and has no default");
  }
  const TracePath& marks = own.priority || own.dscp || own.pcp ? own : usual;
  ScriptFlow flow{.qp = qp,
                  .destination_qp = own.destination_qp.value_or(usual.destination_qp.value_or(qp)),
                  .destination = host_or_all(destination),
                  .service = own.service.value_or(usual.service.value_or(Service::rc)),
                  .priority = marks.priority,
                  .dscp = marks.dscp,
                  .pcp = marks.pcp,
                  .limits = declared.limits};
  if (!supports(flow.service, request.verb)) {
    throw InputError(fmt::format("transport {} cannot carry op {}; use op send or transport rc",
                                 transport_words[index(flow.service)],
                                 op_words[index(request.verb)]));
  }
  if (!flow.destination && flow.service != Service::ud) {
    throw InputError("only transport ud can send to all hosts");
  }
  const auto [place, is_new] = draft.flows.try_emplace(
      {qp,
       flow.destination,
       serial,
       flow.destination_qp,
       flow.service,
       {flow.priority.value_or(0xFF), flow.dscp.value_or(0xFF), flow.pcp.value_or(0xFF)}},
      draft.stream.flows.size());
  if (is_new) draft.stream.flows.push_back(std::move(flow));
  return place->second;
}

/// Gives the time since the stream's previous request, or zero for its first.
Time ScriptBuilder::date(TracePart::Draft& draft, const RequestLine& request) {
  TracePart& part = parts_.back();
  const bool opens = draft.stream.requests == 0;
  const Stamp before = opens ? part.header.start.value_or(request.time.value_or(0)) : draft.last;
  const Stamp time = request.time.value_or(before + request.think.value_or(Time{}).count());
  if (time < before) {
    throw InputError(opens ? "t is before the header's start"
                           : "t is before that of its host's previous request; sort them by time");
  }
  if (opens) {
    draft.first = draft.last = draft.end = time;
    part.origin = std::min(before, part.origin.value_or(before));
  }
  if (time - part.origin.value_or(time) > longest_stamps) {
    throw InputError("t is over 24 hours after the start of the trace; times are in nanoseconds");
  }
  script_.dated = script_.dated && request.time;
  draft.end = std::max(draft.end, time + request.latency.value_or(Time{}).count());
  return Time{static_cast<std::int64_t>(time - std::exchange(draft.last, time))};
}

ScriptWait ScriptBuilder::wait_of(TracePart::Draft& draft, const RequestLine& request,
                                  const WaitLine& line) {
  const std::uint32_t qp = line.qp.value_or(request.qp.value_or(0));
  std::optional<std::size_t> peer;
  if (!line.peer.empty()) {
    peer = host_or_all(line.peer);
  } else if (!line.qp && !request.qp) {
    peer = draft.stream.flows[step_.flow].destination;
  }

  std::uint64_t count = line.count;
  if (line.what == Seen::completed) {
    const std::uint64_t posted = draft.posted[{qp, peer}];
    if (count == WaitLine::all) count = posted;
    if (count > posted) {
      throw InputError(fmt::format("after: it waits for {}, but follows only {} there",
                                   counted(count, "completion"), counted(posted, "request")));
    }
  }
  std::vector<ScriptCounter>& counters = draft.stream.counters;
  const auto [place, is_new] = draft.counters.try_emplace({line.what, qp, peer}, counters.size());
  if (is_new) counters.push_back({line.what, qp, peer});
  counters[place->second].awaited = std::max(counters[place->second].awaited, count);
  return {place->second, count, line.think.value_or(request.think.value_or(Time{}))};
}

void ScriptBuilder::add(const RequestLine& request) {
  TracePart& part = parts_.back();
  TracePart::Draft& draft = draft_of(request.source);
  step_.flow = flow_of(draft, request);
  step_.verb = request.verb;
  step_.size = request.size;
  step_.word = request.word;
  step_.flags = request.flags;
  step_.think = request.think;
  step_.latency = request.latency;
  const Time gap = date(draft, request);
  Time thought = request.think.value_or(Time{});
  part.digest = hash_of(part.digest, request.qp.value_or(0), path_digest(request.path),
                        request.verb, request.size.count, static_cast<std::uint64_t>(draft.last),
                        thought.count(), request.flags.signalled, request.flags.fence,
                        request.flags.more, request.flags.inlined.value_or(false));
  part.details = hash_of(part.details, request.word, request.latency.value_or(Time{}).count());
  step_.waits.clear();
  for (const WaitLine& line : request.after) {
    const ScriptWait& wait = step_.waits.emplace_back(wait_of(draft, request, line));
    thought = std::max(thought, wait.think);
    part.digest = hash_of(part.digest, line.what, wait.counter, wait.count, wait.think.count());
  }
  if ((draft.thought += thought) > longest_trace) {
    throw InputError("its host's think times add up to over 24 hours; they are in nanoseconds");
  }
  add_step(*script_.spool, draft.stream, step_, gap);

  ScriptFlow& flow = draft.stream.flows[step_.flow];
  flow.requests.add(request.verb);
  flow.bytes += request.size;
  flow.largest = std::max(flow.largest, request.size);
  ++draft.posted[{flow.qp, std::nullopt}];
  if (flow.destination) ++draft.posted[{flow.qp, flow.destination}];
  ++script_.files.back().requests;
}

Script ScriptBuilder::finish() && {
  join_parts(parts_, names_, script_);
  return std::move(script_);
}

}  // namespace weir
