#include "weir/fabric/fabric.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "weir/copies/node_copy.hpp"
#include "weir/copies/remote_gpu.hpp"
#include "weir/exec/programs.hpp"
#include "weir/fabric/open_loop_plan.hpp"
#include "weir/replay/message_replay.hpp"
#include "weir/wire/random.hpp"

namespace weir {

Fabric::Fabric(Plan plan, const RunOptions& options)
    : plan_(std::move(plan)),
      warn_(options.warn),
      recorder_(log_, faults_, telemetry_, plan_.scenario.window, options.scratch_folder),
      network_(plan_, options, log_, faults_, telemetry_) {
  for (std::uint32_t number = 0; options.pcap_folder && number < plan_.links.size(); ++number) {
    const Link& link = network_.links()[number];
    CaptureWriter& writer =
        recorder_.capture(*options.pcap_folder / (link.name + ".pcap"), link.settings().type);
    network_.capture(CableId{number}, std::bind_front(&CaptureWriter::write, &writer));
  }
  add_hosts();
  if (plan_.scenario.node.present()) add_nodes();
  bring_links_up();
  if (!plan_.traffic.wire) start_workloads();
  if (options.programs != nullptr) add_programs(*options.programs);
}

void Fabric::add_hosts() {
  for (std::uint32_t number = 0; number < plan_.topology.hosts; ++number) {
    const HostId host{number};
    Link& link = this->link(host);
    recorder_.watch(link, host);
    NicProbe& probe = telemetry_.add_host(link.lower());
    if (plan_.traffic.wire) {
      const Time start = std::get<ReplaySettings>(plan_.scenario.traffic.front()).start;
      auto player = std::make_unique<WirePlayer>(link.name.c_str(), link, plan_.endpoint,
                                                 plan_.traffic.traces.at(0).frames, host, start);
      players_.push_back(player.get());
      hosts_.push_back(std::move(player));
    } else {
      auto nic = std::make_unique<Nic>(
          link.name.c_str(), link, host_address(plan_.transport.encapsulation, host),
          plan_.endpoint, plan_.transport,
          plan_.hosts.empty() ? std::nullopt : std::optional{plan_.hosts.at(number)});
      telemetry_.name_host(nic->address(), link.name);
      nics_.push_back(nic.get());
      hosts_.push_back(std::move(nic));
    }
    hosts_.back()->observe(probe);
    faults_.attach(host, *hosts_.back());
  }
}

void Fabric::add_nodes() {
  for (Nic* nic : nics_) {
    const std::string name = host_name(nodes_.size()) + "_node";
    nodes_.push_back(gpu::make_node(name.c_str(), plan_.scenario.node.settings,
                                    std::bind_front(&Nic::call_at, nic)));
  }
}

void Fabric::bring_links_up() {
  std::vector<std::vector<Frame>> from_hosts;
  from_hosts.reserve(hosts_.size());
  for (const auto& host : hosts_) from_hosts.push_back(host->training_frames());
  const auto to_hosts = network_.train(from_hosts);
  for (std::size_t host = 0; host < hosts_.size(); ++host) {
    for (const Frame& frame : to_hosts[host]) hosts_[host]->train(frame);
  }
}

void Fabric::start_workloads() {
  const Scenario& scenario = plan_.scenario;
  std::vector<gpu::Node*> nodes(nodes_.size());
  std::ranges::transform(nodes_, nodes.begin(), [](const auto& node) { return node.get(); });
  const auto context_of = [&](std::size_t entry) {
    return WorkloadContext{nics_,
                           recorder_,
                           plan_.transport.encapsulation,
                           hash_of(scenario.seed, entry),
                           scenario.nic.first_psn,
                           nodes};
  };
  // The switches already know the queue pairs for their results, as each host's first.
  std::map<std::size_t, std::unique_ptr<CollectiveJob>> jobs;
  for (const auto& [entry, job] : plan_.collectives) {
    jobs[entry] = prepare_collective(job, context_of(entry));
  }
  for (std::size_t entry = 0; entry < scenario.traffic.size(); ++entry) {
    const WorkloadContext context = context_of(entry);
    if (jobs.contains(entry)) {
      jobs[entry]->start();
      workloads_.push_back(std::move(jobs[entry]));
    } else if (const auto* pattern = std::get_if<PatternSettings>(&scenario.traffic[entry])) {
      workloads_.push_back(start_pattern(*pattern, context));
    } else if (const auto* copy = std::get_if<NodeCopySettings>(&scenario.traffic[entry])) {
      workloads_.push_back(start_node_copy(*copy, context));
    } else if (const auto* remote = std::get_if<RemoteGpuSettings>(&scenario.traffic[entry])) {
      workloads_.push_back(start_remote_gpu(*remote, plan_.local_copies.at(entry), context));
    } else if (plan_.traffic.traces.contains(entry)) {
      workloads_.push_back(start_replay(*plan_.traffic.traces.at(entry).messages,
                                        scenario.switches.classes, context));
    } else {
      workloads_.push_back(start_open_loop(plan_, entry, context));
    }
  }
}

void Fabric::add_programs(const ExecSettings& settings) {
  const Scenario& scenario = plan_.scenario;
  DriverContext context{
      .workload = {nics_, recorder_.for_programs(), plan_.transport.encapsulation,
                   hash_of(scenario.seed, scenario.traffic.size()), scenario.nic.first_psn},
      .classes = plan_.endpoint.classes,
      .lanes = plan_.traffic.lanes.to_ulong()};
  for (std::size_t host = 0; host < nics_.size(); ++host) {
    context.rates.push_back(plan_.links[host].rate);
  }
  std::unique_ptr<Programs> programs = start_programs(settings, std::move(context));
  programs_ = programs.get();
  workloads_.push_back(std::move(programs));
}

std::optional<Verdict> Fabric::review_programs(bool quiet) {
  if (programs_ == nullptr) return std::nullopt;
  programs_->review(quiet && next_host_timer() == never);
  const std::optional<Mishap>& mishap = programs_->mishap();
  if (!mishap) return std::nullopt;
  log_.add({"program", mishap->time, mishap->host ? host_name(index(*mishap->host)) : "",
            mishap->message});
  return mishap->hang ? Verdict::deadlock : Verdict::fail;
}

Progress Fabric::progress() const {
  Progress progress{.time = now(), .packets = recorder_.packets()};
  for (const auto& workload : workloads_) {
    progress.planned += workload->planned();
    progress.finished += workload->finished();
  }
  if (plan_.traffic.wire) {
    progress.finished = progress.planned = plan_.traffic.traces.at(0).frames.packets.size();
    for (const WirePlayer* player : players_) progress.finished -= player->unsent();
  }
  return progress;
}

bool Fabric::stalled_for_good() const {
  return std::ranges::any_of(hosts_, [](const auto& host) { return host->stalled_for_good(); });
}

Time Fabric::last_movement() const {
  Time last = network_.state().last_movement;
  for (const auto& host : hosts_) last = std::max(last, host->last_release());
  return last;
}

bool Fabric::done() const {
  const Progress so_far = progress();
  return so_far.finished == so_far.planned && !carries_packets() &&
         std::ranges::none_of(nics_, &Nic::landing) && (programs_ == nullptr || programs_->over());
}

bool Fabric::quiet() const {
  return !carries_packets() && network_.state().credits_home &&
         std::all_of(hosts_.begin(), hosts_.end(), [](const auto& host) { return host->quiet(); });
}

Time Fabric::next_timer() const {
  return std::min(next_host_timer(), programs_ != nullptr ? programs_->next_timer() : never);
}

Time Fabric::next_host_timer() const {
  Time next = never;
  for (const auto& host : hosts_) next = std::min(next, host->next_timer());
  return next;
}

Time Fabric::next_timeout() const {
  Time next = never;
  for (const Nic* nic : nics_) next = std::min(next, nic->next_timeout());
  return next;
}

void Fabric::rest_until(Time time) {
  network_.rest_until(time);
  for (const auto& host : hosts_) host->rest_until(time);
}

std::vector<std::string> Fabric::waiting_for() {
  std::vector<std::string> lines = faults_.in_force();
  for (std::string& line : network_.waiting_for()) lines.push_back(std::move(line));
  for (std::size_t host = 0; host < hosts_.size(); ++host) {
    const std::string obstacle = hosts_[host]->waiting_for();
    if (!obstacle.empty())
      lines.push_back(fmt::format("{} waits for {}", host_name(host), obstacle));
  }
  for (const auto& workload : workloads_) {
    for (std::string& line : workload->waiting_for()) lines.push_back(std::move(line));
  }
  return lines;
}

void Fabric::check_hosts() {
  for (std::size_t host = 0; host < hosts_.size(); ++host) {
    if (const auto overflows = hosts_[host]->overflows();
        overflows != 0 && plan_.scenario.expect.lossless) {
      log_.add({"expect.lossless", now(), host_name(host),
                fmt::format("{} packets found nic.receive_buffer full{}", overflows,
                            faults_.history(static_cast<HostId>(host), {}))});
    }
  }
  for (std::size_t host = 0; host < nics_.size(); ++host) {
    if (const auto malformed = nics_[host]->counters().malformed; malformed != 0) {
      log_.add({"end_to_end", now(), host_name(host),
                fmt::format("{} packets had a bad ICRC or did not decode", malformed)});
    }
  }
}

std::vector<ReplayReport> Fabric::replay_reports() const {
  std::vector<ReplayReport> reports;
  for (const auto& [entry, trace] : plan_.traffic.traces) {
    ReplayReport& report = reports.emplace_back(trace.report);
    report.replayed = trace.messages ? workloads_[entry]->finished() : progress().finished;
    if (trace.messages) report.simulated_span = dynamic_cast<Replay&>(*workloads_[entry]).span();
  }
  return reports;
}

Result Fabric::finish(bool complete) {
  if (programs_ != nullptr) programs_->end();
  Result result{.scenario = plan_.scenario, .stopped = !complete, .notes = plan_.notes};
  recorder_.finish(result);
  if (complete) {
    faults_.check_links_up(result.sim_time, log_);
  } else {
    result.sim_time = now();
  }
  network_.finish(complete, result);
  check_hosts();
  std::vector<NicLoad> loads(nics_.size());
  std::ranges::transform(nics_, loads.begin(), &Nic::load);
  telemetry_.finish(loads, result);

  for (const Nic* nic : nics_) result.retransmits += nic->counters().retransmits;
  result.replays = replay_reports();
  result.failures = log_.failures();
  std::stable_sort(result.failures.begin(), result.failures.end(), FailureLog::before);
  for (Failure& failure : result.failures) faults_.spell_out(failure);
  result.faults = faults_.reports();
  for (const auto& workload : workloads_) {
    for (Note& note : workload->notes()) result.notes.push_back(std::move(note));
  }
  if (!warn_) return result;
  for (const auto& workload : workloads_) std::ranges::for_each(workload->warnings(), warn_);
  std::ranges::for_each(faults_.warnings(result.failures), warn_);
  return result;
}

}  // namespace weir
