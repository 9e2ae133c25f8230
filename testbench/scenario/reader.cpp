#include "weir/scenario/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "weir/examples/examples.hpp"
#include "weir/scenario/collective_keys.hpp"
#include "weir/scenario/congestion_keys.hpp"
#include "weir/scenario/host_keys.hpp"
#include "weir/scenario/keys.hpp"
#include "weir/scenario/names.hpp"
#include "weir/scenario/nearest.hpp"
#include "weir/scenario/node_keys.hpp"
#include "weir/scenario/scenario_file.hpp"
#include "weir/scenario/source_kind.hpp"
#include "weir/scenario/vxlan_keys.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/quantity.hpp"
#include "weir/wire/text.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;

std::string fault_prefix(std::size_t number) { return fmt::format("fault.{}.", number); }

/// How many entries an array of tables has. They must be numbered without a gap.
std::size_t count_entries(const Document& document, const std::string& array,
                          std::string_view typical_key) {
  auto names = document.children(array);
  if (const auto excess = names.find(fmt::to_string(most_scenario_entries));
      excess != names.end()) {
    excess->second->refuse(
        fmt::format("a scenario has at most {} entries of {}{}", most_scenario_entries, array,
                    array == "traffic" ? "; a file of flows can hold more" : ""));
  }
  std::size_t count = 0;
  while (names.erase(fmt::to_string(count)) != 0) ++count;
  if (!names.empty()) {
    const Setting* setting = names.begin()->second;
    setting->refuse(
        setting->origin.layer == 0
            ? fmt::format("each entry of {0} starts with [[{0}]], in double brackets", array)
            : fmt::format("{0} entries are numbered from 0 without a gap, as in {0}.0.{1}, and the "
                          "next new one is {0}.{2}",
                          array, typical_key, count));
  }
  return count;
}

/// The switch is under test, so its own flow control is lost unless the scenario says otherwise.
FaultDirection usual_direction(FaultKind kind) {
  if (kind == FaultKind::lost_packet) return FaultDirection::to_switch;
  return is_counted(kind) ? FaultDirection::to_host : FaultDirection::both;
}

class Reader {
 public:
  explicit Reader(const Document& document) : document_(document) {}

  Scenario read() && {
    declare_keys();
    for (const Setting* setting : document_.settings()) read(*setting);
    if (const Setting* file = document_.find("fabric.file")) {
      Shape& shape = scenario_.fabric.shape;
      shape.file = fs::absolute(file->origin.folder / shape.file);
      if (document_.find("fabric.topology") == nullptr) shape.kind = TopologyKind::file;
    }
    if (std::string& rtl = scenario_.switches.hardware.rtl; !rtl.empty()) {
      const fs::path folder = document_.find("switch.hardware.rtl")->origin.folder / rtl;
      std::error_code ignored;
      if (!find_example_rtl(rtl) || fs::is_directory(folder, ignored)) rtl = fs::absolute(folder);
    }
    const Setting* alpha = document_.find("switch.alpha");
    if (scenario_.switches.hardware.queueing == Queueing::shared &&
        (alpha == nullptr || codec::spells(alpha->value, "auto"))) {
      scenario_.switches.alpha_log2 = 0;
    }
    EcnSettings& ecn = scenario_.switches.ecn;
    if (implies_marking(scenario_.nic.congestion) && !document_.find("switch.ecn.enabled")) {
      ecn.enabled = true;
    }
    if (ecn.kmin > ecn.kmax) {
      later("switch.ecn.kmin", "switch.ecn.kmax")
          .refuse(fmt::format("kmin ({}) is above kmax ({})", exact(ecn.kmin), exact(ecn.kmax)));
    }
    for (std::size_t number = 0; number < entries_.size(); ++number) {
      scenario_.traffic.push_back(finish(entries_[number], traffic_prefix(number)));
    }
    for (std::size_t number = 0; number < scenario_.faults.size(); ++number) {
      finish(scenario_.faults[number], fault_prefix(number));
    }
    return std::move(scenario_);
  }

 private:
  void declare_keys() {
    for (const auto& [name, setting] : document_.children("fabric.links")) {
      scenario_.fabric.links[name] = {};
    }
    if (const Setting* profile = document_.find("nic.profile"))
      read_profile(*profile, scenario_.nic);
    for (const auto& [name, setting] : document_.children("nic.pcie.slots")) {
      scenario_.nic.host.slots[name] = {};
    }
    read_node_profile(document_, scenario_.node);
    declare_tenants(document_, scenario_.vxlan);
    declare(scenario_keys(scenario_));
    for (std::size_t number = 0, count = count_traffic(document_); number < count; ++number) {
      TrafficEntry& entry = entries_.emplace_back();
      const std::string prefix = traffic_prefix(number);
      entry.collective_all_to_all = means_collective(document_, prefix);
      const Setting* load = document_.find(prefix + "load");
      entry.has_load = load != nullptr && !codec::spells(load->value, "off");
      if (entry.has_load) entry.kind = TrafficKind::poisson;
      // The pattern decides which other keys apply.
      const Key pattern = traffic_keys(entry, prefix).front();
      if (const Setting* setting = document_.find(pattern.name)) read(*setting, pattern);
      if (entry.pattern == Pattern::incast) entry.synthetic.destination = HostId{0};
      declare(traffic_keys(entry, prefix));
    }
    scenario_.faults.resize(count_entries(document_, "fault", "kind"));
    for (std::size_t number = 0; number < scenario_.faults.size(); ++number) {
      declare_fault(scenario_.faults[number], fault_prefix(number));
    }
  }

  void declare_fault(FaultEntry& entry, const std::string& prefix) {
    // The kind decides which other keys apply, and a duration counts from the start.
    const Setting* kind = document_.find(prefix + "kind");
    for (Key& key : fault_keys(entry, prefix)) {
      const Setting* setting = document_.find(key.name);
      if (setting == nullptr) continue;
      if (setting == kind || key.name == prefix + "at") read(*setting, key);
    }
    entry.settings.direction = usual_direction(entry.settings.kind);
    std::vector<Key> keys = fault_keys(entry, prefix);
    // Without a kind, that is the mistake to report, unless a misspelling explains it.
    for (Key& key : keys) key.applies = key.applies || kind == nullptr;
    declare(keys);
  }

  void declare(const std::vector<Key>& keys) {
    for (const Key& key : keys) keys_.emplace(key.name, key);
  }

  static void read(const Setting& setting, const Key& key) {
    try {
      key.read(setting.value);
    } catch (const InputError& error) {
      setting.refuse(error.what());
    }
  }

  void read(const Setting& setting) const {
    if (is_empty_table(setting)) return;
    const auto found = keys_.find(setting.key);
    if (found == keys_.end()) refuse_unknown(setting);
    if (found->second.applies) return read(setting, found->second);

    const std::string prefix = setting.key.substr(0, setting.key.rfind('.') + 1);
    if (prefix.starts_with("nic.")) {
      // An override may take the profile away from under its parameters, as in a sweep.
      const Setting* profile = document_.find("nic.profile");
      if (profile != nullptr && profile->origin.layer > 0) return;
      setting.refuse("the ideal NIC has no host side; set nic.profile, such as \"connectx6\"");
    }
    if (prefix.starts_with("node.")) {
      if (outdated(setting, "node.profile")) return;
      setting.refuse("node.profile is none, so the hosts have no GPUs");
    }
    if (prefix.starts_with("fault.")) {
      if (!outdated(setting, prefix + "kind")) refuse_for_kind(setting, prefix);
      return;
    }
    const std::string pattern = prefix + "pattern";
    if (outdated(setting, pattern)) return;
    const TrafficEntry& entry = entries_.at(std::stoul(prefix.substr(prefix.find('.') + 1)));
    if (entry.takes_load() && outdated(setting, prefix + "load")) return;
    const bool needs_load = setting.key == prefix + "cdf" || setting.key == prefix + "duration";
    const char* load = entry.has_load ? " with a load" : needs_load ? " without a load" : "";
    setting.refuse(fmt::format("this key does not apply to pattern {}{}",
                               keys_.at(pattern).write().value_or(""),
                               entry.takes_load() ? load : ""));
  }

  [[noreturn]] void refuse_for_kind(const Setting& setting, const std::string& prefix) const {
    std::vector<std::string> own;
    for (const auto& [name, key] : keys_) {
      if (key.applies && name.starts_with(prefix) && name != prefix + "kind") {
        own.push_back(name.substr(prefix.size()));
      }
    }
    setting.refuse(fmt::format("this key does not apply to kind {}, which takes {}",
                               keys_.at(prefix + "kind").write().value_or(""),
                               fmt::join(own, ", ")));
  }

  bool is_empty_table(const Setting& setting) const {
    if (!setting.value.items || !setting.value.items->empty()) return false;
    const auto next = keys_.lower_bound(setting.key + ".");
    return setting.key == "traffic" || setting.key == "fault" || setting.key == "fabric.links" ||
           setting.key == "vxlan.tenants" ||
           (next != keys_.end() && next->first.starts_with(setting.key + "."));
  }

  [[noreturn]] void refuse_unknown(const Setting& setting) const {
    std::vector<std::string> known;
    for (const auto& [name, key] : keys_) {
      if (key.applies || name.starts_with("nic.")) known.push_back(name);
    }
    // What is misspelt may be the only traffic or fault table.
    FaultEntry spare_fault;
    if (scenario_.faults.empty()) {
      for (const Key& key : fault_keys(spare_fault, fault_prefix(0))) known.push_back(key.name);
    }
    TrafficEntry spare;
    for (const Key& key : traffic_keys(spare, traffic_prefix(0))) known.push_back(key.name);
    // A table's name stands for its switch, and other tools have other words.
    constexpr std::pair<std::string_view, std::string_view> synonyms[] = {{".speed", ".rate"},
                                                                          {".bandwidth", ".rate"},
                                                                          {".latency", ".delay"},
                                                                          {".type", ".pattern"},
                                                                          {".bytes", ".size"}};
    std::string meant = setting.key + ".enabled";
    for (const auto& [theirs, ours] : synonyms) {
      if (!setting.key.ends_with(theirs)) continue;
      meant = setting.key.substr(0, setting.key.size() - theirs.size()).append(ours);
    }
    if (std::ranges::count(known, meant) == 0) meant = nearest_key(setting.key, known);
    setting.refuse("unknown key; the nearest known key is " + meant);
  }

  /// Whether `setting` is from the file, and an override has since changed the key that it went
  /// with. There is no way to unset it, so it is let go.
  bool outdated(const Setting& setting, const std::string& key) const {
    const Setting* changed = document_.find(key);
    return setting.origin.layer == 0 && changed != nullptr && changed->origin.layer > 0;
  }

  /// Of two keys that clash, the one to blame. At least one of them is set.
  const Setting& later(const std::string& a, const std::string& b) const {
    const auto all = document_.settings();
    return **std::find_if(all.rbegin(), all.rend(), [&](const Setting* setting) {
      return setting->key == a || setting->key == b;
    });
  }

  [[noreturn]] void refuse_missing(const std::string& key, std::string_view example) const {
    const std::string entry = key.substr(0, key.rfind('.'));
    const auto all = document_.settings();
    const Setting& first = **std::ranges::find_if(
        all, [&](const Setting* setting) { return (setting->key + ".").starts_with(entry + "."); });
    throw InputError(fmt::format("{}: {} is missing and has no default; give one, such as {}",
                                 first.origin.where, key, example));
  }

  PatternSettings pattern_of(const TrafficEntry& entry, const std::string& prefix) const {
    PatternSettings settings = entry.synthetic;
    settings.pattern = entry.pattern.value_or(settings.pattern);
    // A host sends to itself only where it is told to.
    if (settings.has_source() && settings.source == settings.destination &&
        document_.find(prefix + "dst") == nullptr) {
      settings.destination = HostId{0};
    }
    return settings;
  }

  Traffic finish(const TrafficEntry& entry, const std::string& prefix) const {
    if (entry.kind == TrafficKind::file) return finish(entry.flow_file, prefix);
    if (entry.kind == TrafficKind::poisson) return finish_random(entry, prefix);
    if (entry.kind == TrafficKind::copy) return finish(entry.copy, prefix);
    if (entry.kind == TrafficKind::remote_gpu) return finish(entry.remote_gpu, prefix);
    if (entry.kind == TrafficKind::collective) return finish(entry.collective, prefix);
    if (!entry.pattern) return finish(entry.replay, prefix);
    PatternSettings settings = pattern_of(entry, prefix);
    if (!supports(settings.service, settings.verb)) {
      later(prefix + "op", prefix + "transport")
          .refuse(fmt::format("transport {} cannot carry op {}; use op send or transport rc",
                              name_in(service_names, settings.service),
                              name_in(verb_names, settings.verb)));
    }
    const Setting* size = document_.find(prefix + "size");
    if (is_atomic(settings.verb)) {
      if (size != nullptr && settings.size != Bytes{8} && !outdated(*size, prefix + "op")) {
        size->refuse("an atomic works on 8 bytes; leave the size out");
      }
      settings.size = {};
    } else if (size == nullptr) {
      refuse_missing(prefix + "size", "\"1MB\"");
    }
    return settings;
  }

  ReplaySettings finish(ReplaySettings settings, const std::string& prefix) const {
    if (settings.files.empty()) refuse_missing(prefix + "file", "\"run.pcap\"");
    const fs::path& folder = document_.find(prefix + "file")->origin.folder;
    for (std::string& file : settings.files) {
      if (built_in(find_example_capture, file, folder)) continue;
      file = fs::absolute(folder / path_of(file));
    }
    return settings;
  }

  FlowFileSettings finish(FlowFileSettings settings, const std::string& prefix) const {
    if (settings.file.empty()) refuse_missing(prefix + "file", "\"flow.txt\"");
    settings.file = fs::absolute(document_.find(prefix + "file")->origin.folder / settings.file);
    return settings;
  }

  PoissonSettings finish_random(const TrafficEntry& entry, const std::string& prefix) const {
    PoissonSettings settings = entry.poisson;
    if (entry.pattern) settings.pattern = pattern_of(entry, prefix);
    const Setting* cdf = document_.find(prefix + "cdf");
    const Setting* size = document_.find(prefix + "size");
    if (cdf == nullptr && size == nullptr) {
      if (entry.pattern) refuse_missing(prefix + "size", "\"4KiB\"");
      refuse_missing(prefix + "cdf", "\"web_search.txt\"");
    }
    if (document_.find(prefix + "load") == nullptr) refuse_missing(prefix + "load", "0.3");
    if (cdf == nullptr) return settings;
    if (size != nullptr && !outdated(*size, cdf->key) && !outdated(*cdf, size->key)) {
      later(cdf->key, size->key).refuse("give cdf or size, not both");
    }
    const bool replaced = size != nullptr && outdated(*cdf, size->key);
    settings.cdf = replaced ? fs::path{} : fs::absolute(cdf->origin.folder / settings.cdf);
    return settings;
  }

  NodeCopySettings finish(NodeCopySettings settings, const std::string& prefix) const {
    if (settings.size == Bytes{}) refuse_missing(prefix + "size", "\"1GiB\"");
    if (settings.from != 0 && document_.find(prefix + "to") == nullptr) settings.to = 0;
    return settings;
  }

  RemoteGpuSettings finish(RemoteGpuSettings settings, const std::string& prefix) const {
    if (settings.size == Bytes{}) refuse_missing(prefix + "size", "\"16MiB\"");
    if (settings.source == settings.destination && document_.find(prefix + "dst") == nullptr) {
      settings.destination = HostId{0};
    }
    return settings;
  }

  CollectiveSettings finish(CollectiveSettings settings, const std::string& prefix) const {
    if (settings.collective == Collective::barrier) settings.sizes = {Bytes{}};
    if (settings.sizes.empty()) refuse_missing(prefix + "size", "\"1MB\"");
    const std::size_t element = combines(settings.collective) ? element_bytes(settings.type) : 1;
    for (const Bytes size : settings.sizes) {
      if (size.count % element == 0) continue;
      later(prefix + "size", prefix + "dtype")
          .refuse(fmt::format("{} bytes are no whole number of {} elements, of {} bytes each",
                              size.count, name_of(settings.type), element));
    }
    if (settings.algorithm == CollectiveAlgorithm::direct &&
        settings.collective != Collective::all_to_all) {
      later(prefix + "algorithm", prefix + "pattern").refuse("only an all-to-all can be direct");
    }
    if (!settings.stragglers.empty() && document_.find(prefix + "lateness") == nullptr) {
      refuse_missing(prefix + "lateness", "\"10us\"");
    }
    return settings;
  }

  void finish(FaultEntry& entry, const std::string& prefix) const {
    const auto require = [&](const std::string& key, std::string_view example) {
      if (!keys_.at(prefix + key).applies) return;
      const Setting* setting = document_.find(prefix + key);
      if (setting == nullptr) refuse_missing(prefix + key, example);
      entry.origins[key] = setting->place();
    };
    require("kind", "\"packet-errors\"");
    require("link", "\"host0\"");
    require("ber", "1e-9");
    require("probability", "0.001");
    require("rate", "\"25Gbps\"");

    const FaultSettings& fault = entry.settings;
    const Setting* until = document_.find(prefix + "until");
    const Setting* duration = document_.find(prefix + "duration");
    // An override of either replaces the file's other.
    if (until != nullptr && duration != nullptr &&
        (until->origin.layer == 0) == (duration->origin.layer == 0)) {
      later(until->key, duration->key).refuse("give until or duration, not both");
    }
    if (fault.until <= fault.at) {
      later(prefix + "at", prefix + "until")
          .refuse(
              fmt::format("until ({}) is not after at ({})", exact(fault.until), exact(fault.at)));
    }
  }

  const Document& document_;
  Scenario scenario_;
  /// Keys refer to the entries, so they must not move.
  std::deque<TrafficEntry> entries_;
  std::map<std::string, Key> keys_;
};

}  // namespace

std::string traffic_prefix(std::size_t number) { return fmt::format("traffic.{}.", number); }

std::size_t count_traffic(const Document& document) {
  return count_entries(document, "traffic", "size");
}

Scenario scenario_of(const Document& document) { return Reader{document}.read(); }

}  // namespace weir
