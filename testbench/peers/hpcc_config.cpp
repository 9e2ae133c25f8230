#include "weir/peers/hpcc_config.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "weir/peers/topology_file.hpp"
#include "weir/peers/wiring.hpp"
#include "weir/wire/quantity.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;

struct PlainKey {
  std::string_view theirs, ours, unit;
};

constexpr PlainKey plain_keys[] = {
    {"SIMULATOR_STOP_TIME", "run.time_limit", "s"},
    {"RANDOM_SEED", "run.seed"},
    {"ALPHA_RESUME_INTERVAL", "nic.dcqcn.alpha_period", "us"},
    {"RATE_DECREASE_INTERVAL", "nic.dcqcn.cut_period", "us"},
    {"RP_TIMER", "nic.dcqcn.timer", "us"},
    {"EWMA_GAIN", "nic.dcqcn.g"},
    {"FAST_RECOVERY_TIMES", "nic.dcqcn.fast_steps"},
    {"RATE_AI", "nic.dcqcn.additive_step"},
    {"RATE_HAI", "nic.dcqcn.hyper_step"},
    {"MIN_RATE", "nic.dcqcn.min_rate"},
};

constexpr std::pair<std::uint64_t, std::string_view> lacking_modes[] = {
    {3, "HPCC"}, {7, "TIMELY"}, {8, "DCTCP"}, {10, "HPCC-PINT"}};

/// What a port of the usual hardware holds.
constexpr Bytes most_port_buffer{1 << 20};

std::string with_unit(std::string_view word, std::string_view usual) {
  return fmt::format("{}{}", word, has_unit(word) ? "" : usual);
}

class ConfigImport {
 public:
  ConfigImport(const std::string& text, const fs::path& path)
      : lines_(text, path.string()), folder_(fs::absolute(path).lexically_normal().parent_path()) {
    while (lines_.next()) unread_.emplace(lower_case(lines_[0]), lines_[0]);
  }

  ImportedConfig run(bool chosen) && {
    congestion(chosen);
    routing();
    files();
    for (const PlainKey& key : plain_keys) {
      if (find(key.theirs)) set(key.ours, with_unit(lines_[1], key.unit));
    }
    flag("CLAMP_TARGET_RATE", "nic.dcqcn.clamp_target");
    if (!flag("ENABLE_PFC", "switch.pfc.enabled")) set("expect.lossless", "false");
    packets();
    marking();
    buffer();
    faults();
    if (find("HAS_WIN") && whole(1) != 0) {
      warn("a queue pair here has no window, so queues can be longer");
    }
    if (!unread_.empty()) {
      std::set<std::string_view> keys;
      for (const auto& [lower, key] : unread_) keys.insert(key);
      config_.warnings.push_back(fmt::format("{}: ignored, for want of a setting: {}",
                                             lines_.name(), fmt::join(keys, ", ")));
    }
    return std::move(config_);
  }

 private:
  /// Moves to the last line of `key`, which is the one that counts.
  bool find(std::string_view key, std::size_t values = 1) {
    unsigned last = 0;
    for (lines_.rewind(); lines_.next();) {
      if (lines_.says(0, key)) last = lines_.number();
    }
    origin_ = lines_.name();
    if (last == 0) return false;
    for (lines_.rewind(); lines_.number() != last;) lines_.next();
    if (lines_.size() <= values) {
      lines_.refuse(fmt::format("{} needs {}", key, counted(values, "value")));
    }
    if (!key.ends_with("_MAP") && lines_.size() > values + 1 && is_number(lines_[values + 1])) {
      lines_.refuse(fmt::format("{} takes only {}", key, counted(values, "value")));
    }
    unread_.erase(lower_case(key));
    origin_ = fmt::format("{}: {}", lines_.where(), key);
    return true;
  }

  std::uint64_t whole(std::size_t word) const {
    return lines_.whole(lines_[word], lines_[0], std::uint64_t{1} << 53);
  }
  Bytes size(std::string_view usual_unit) const {
    return has_unit(lines_[1])
               ? lines_.quantity(parse_size, lines_[1])
               : lines_.quantity(parse_size, fmt::format("{}{}", whole(1), usual_unit));
  }
  void set(std::string_view key, std::string value) {
    config_.entries.push_back({std::string{key}, std::move(value), origin_});
  }
  void warn(std::string_view text) {
    config_.warnings.push_back(fmt::format("{}: {}", origin_, text));
  }
  /// False only if the file says so.
  bool flag(std::string_view theirs, std::string_view ours) {
    if (!find(theirs)) return true;
    set(ours, whole(1) != 0 ? "true" : "false");
    return whole(1) != 0;
  }

  void congestion(bool chosen) {
    const std::uint64_t mode = find("CC_MODE") ? whole(1) : 1;
    if (mode > 1 && !chosen) {
      const auto* const known = std::ranges::find_if(
          lacking_modes, [&](const auto& lacking) { return lacking.first == mode; });
      lines_.refuse(fmt::format(
          "CC_MODE {} is {}, a congestion control that weir lacks; it has 1 (DCQCN) and 0 (none), "
          "and --set nic.congestion=dcqcn runs the rest of this file with the first",
          mode, known == std::end(lacking_modes) ? "not one of HPCC's own" : known->second));
    }
    set("nic.congestion", mode == 1 ? "dcqcn" : "none");
    set("nic.dcqcn.variant", "hpcc");
  }

  /// These keys are ConWeave's.
  void routing() {
    if (find("ENABLE_IRN") && whole(1) != 0) set("nic.retransmission", "selective");
    if (!find("LB_MODE")) return;
    switch (whole(1)) {
      case 0: return set("fabric.routing", "ecmp");
      case 2: return set("fabric.routing", "adaptive");
      case 6: return set("fabric.routing", "flowlet");
      case 3: return warn("weir lacks CONGA, so fabric.routing holds, which is ecmp by default");
      case 9: return warn("weir lacks ConWeave, so fabric.routing holds, which is ecmp by default");
      default:
        return warn("weir lacks this mode, so fabric.routing holds, which is ecmp by default");
    }
  }

  /// These tools are run from a folder above their config.txt, and users move the files together.
  std::string locate(std::string_view key) {
    if (!find(key)) lines_.refuse_at(0, fmt::format("it has no {}", key));
    const fs::path named{lines_[1]};
    std::vector places{folder_ / named, folder_.parent_path() / named, folder_ / named.filename(),
                       fs::absolute(named)};
    for (fs::path above = folder_; above.has_relative_path();) {
      above = above.parent_path();
      places.push_back(above / named);
    }
    for (const fs::path& path : places) {
      std::error_code ignored;
      if (fs::is_regular_file(path, ignored)) return path;
    }
    lines_.refuse(fmt::format(
        "{} is {}, which is not beside this file, in a folder above or in the working folder", key,
        lines_[1]));
  }

  void files() {
    const std::string topology = locate("TOPOLOGY_FILE");
    topology_ = read_topology(topology);
    set("fabric.topology", "file");
    set("fabric.file", topology);
    const std::string flows = locate("FLOW_FILE");
    set("traffic.0.pattern", "file");
    set("traffic.0.file", flows);
  }

  void packets() {
    const std::uint64_t payload = find("PACKET_PAYLOAD_SIZE") ? size("B").count : 1000;
    const std::uint64_t mtu =
        std::clamp<std::uint64_t>(std::bit_floor(payload + payload / 3), 256, 4096);
    set("fabric.mtu", fmt::to_string(mtu));
    if (mtu != payload) warn(fmt::format("{} is not an RDMA MTU, so {} is used", payload, mtu));
    if (find("L2_ACK_INTERVAL"))
      set("nic.ack_every", fmt::to_string(divide_up(size("B").count, mtu)));
  }

  /// From a count and as many pairs of a rate and a value.
  void threshold(std::string_view theirs, std::string_view ours, std::string_view unit) {
    if (!find(theirs)) return;
    find(theirs, 1 + 2 * whole(1));
    std::map<std::optional<Rate>, std::string_view> values;
    for (std::size_t pair = 1; pair <= whole(1); ++pair) {
      const std::string_view word = lines_[2 * pair];
      const Rate rate = has_unit(word) ? lines_.quantity(parse_rate, word) : Rate{whole(2 * pair)};
      values[rate] = lines_[2 * pair + 1];
    }
    const std::optional<Rate> rate = topology_.cables.front().rate;
    if (!values.contains(rate)) {
      lines_.refuse(fmt::format("{} has no entry for the rate of the first host's link", theirs));
    }
    const std::string_view value = values[rate];
    set(ours, with_unit(value, unit));
    if (std::ranges::any_of(topology_.cables,
                            [&](const Cable& cable) { return values[cable.rate] != value; })) {
      warn(fmt::format("all links take the first host's value, {}", with_unit(value, unit)));
    }
  }

  void marking() {
    set("switch.ecn.enabled", !find("ENABLE_QCN") || whole(1) != 0 ? "true" : "false");
    threshold("KMIN_MAP", "switch.ecn.kmin", "kB");
    threshold("KMAX_MAP", "switch.ecn.kmax", "kB");
    threshold("PMAX_MAP", "switch.ecn.pmax", "");
  }

  /// HPCC's ports share one buffer, and here each has its own.
  void buffer() {
    constexpr std::uint64_t kibi = 1024;
    const Bytes whole_buffer = find("BUFFER_SIZE") ? size("MiB") : Bytes{16 * kibi * kibi};
    const Bytes share = Bytes{kibi} * (whole_buffer.count / kibi / topology_.radix());
    set("switch.buffer", exact(std::min(share, most_port_buffer)));
    if (share > most_port_buffer) {
      warn(fmt::format("a port's share is {}, of which {} is used", pretty(share),
                       pretty(most_port_buffer)));
    }
  }

  void fault(std::string kind, const Cable& cable, std::string_view key, std::string value) {
    const std::string prefix = fmt::format("fault.{}.", faults_++);
    set(prefix + "kind", std::move(kind));
    set(prefix + "link", cable.name);
    set(prefix + std::string{key}, std::move(value));
  }

  const Cable& cable_between(std::uint64_t a, std::uint64_t b) const {
    const std::set<std::string> wanted{hpcc_switch_name(a), hpcc_switch_name(b)};
    for (std::size_t number = 0; number < topology_.cables.size(); ++number) {
      const Cable& cable = topology_.cables[number];
      const std::string lower =
          cable.lower
              ? topology_[cable.lower->node].name
              : hpcc_switch_name(topology_.file_numbers.empty() ? number
                                                                : topology_.file_numbers[number]);
      if (std::set{lower, topology_[cable.upper.node].name} == wanted) return cable;
    }
    lines_.refuse(fmt::format("no link joins nodes {} and {}", a, b));
  }

  void faults() {
    // Its time is in microseconds after the 2 s at which HPCC's flows start.
    if (find("LINK_DOWN", 3) && whole(1) != 0) {
      fault("link-down", cable_between(whole(2), whole(3)), "at",
            fmt::format("{}us", 2'000'000 + whole(1)));
    }
    if (!find("ERROR_RATE_PER_LINK") || lines_.real(lines_[1], lines_[0]) == 0) return;
    for (const Cable& cable : topology_.cables) {
      if (cable.error_rate != 0) continue;
      fault("packet-errors", cable, "probability", std::string{lines_[1]});
    }
  }

  WordLines lines_;
  fs::path folder_;
  /// The keys as they are spelt, by their lower case.
  std::map<std::string, std::string_view> unread_;
  /// Of the key that was last looked for.
  std::string origin_;
  Topology topology_;
  unsigned faults_ = 0;
  ImportedConfig config_;
};

}  // namespace

bool is_hpcc_config(const std::string& text) {
  for (WordLines lines{text, ""}; lines.next();) {
    const bool toml = lines.size() > 1 && lines[1].starts_with('=');
    if (!toml && (lines.says(0, "TOPOLOGY_FILE") || lines.says(0, "FLOW_FILE") ||
                  lines.says(0, "CC_MODE"))) {
      return true;
    }
  }
  return false;
}

ImportedConfig import_hpcc_config(const std::string& text, const fs::path& path, bool chosen) {
  return ConfigImport{text, path}.run(chosen);
}

}  // namespace weir
