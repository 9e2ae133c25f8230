// Every key of a scenario, declared once for reading, writing and spelling hints.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weir/scenario/codec.hpp"
#include "weir/scenario/document.hpp"
#include "weir/scenario/scenario.hpp"

namespace weir {

/// It refers to a field, which must outlive it.
struct Key {
  std::string name;
  /// Throws an InputError that gives the cause.
  std::function<void(const Value&)> read;
  /// As TOML; nothing for a key that is better left out.
  std::function<std::optional<std::string>()> write;
  /// False for a key that its entry's pattern or kind has no use for.
  bool applies = true;
};

template <typename T>
Key key(std::string name, T& field, const codec::Codec<T>& codec, bool applies = true) {
  return {std::move(name), [&field, codec](const Value& value) { field = codec.read(value); },
          [&field, codec] { return codec.write(field); }, applies};
}

/// It is not written while `file` is empty.
inline Key file_key(std::string name, std::string& file, bool applies = true) {
  Key sparse = key(std::move(name), file, codec::file_name(), applies);
  sparse.write = [&file] { return file.empty() ? std::nullopt : std::optional{toml_string(file)}; };
  return sparse;
}

enum class TrafficKind : std::uint8_t {
  pattern,
  trace,
  file,
  poisson,
  copy,
  remote_gpu,
  collective
};

/// A [[traffic]] table, with room for the keys of every pattern.
struct TrafficEntry {
  /// Nothing unless that is its kind, or it has a load, which makes its kind `poisson`.
  std::optional<Pattern> pattern = Pattern::flow;
  PatternSettings synthetic;
  ReplaySettings replay;
  TrafficKind kind = TrafficKind::pattern;
  FlowFileSettings flow_file;
  PoissonSettings poisson;
  NodeCopySettings copy;
  RemoteGpuSettings remote_gpu;
  CollectiveSettings collective;
  /// Which of the two "all-to-all" names.
  bool collective_all_to_all = false;
  bool has_load = false;

  /// Whether a load would turn its pattern into random arrivals.
  bool takes_load() const {
    return pattern && pattern != Pattern::all_to_all && pattern != Pattern::ping_pong;
  }
};

/// All but the traffic and the faults. There are keys for the links that `scenario.fabric.links`
/// already names.
std::vector<Key> scenario_keys(Scenario& scenario);

/// Their names start with `prefix`, and the first is the pattern.
std::vector<Key> traffic_keys(TrafficEntry& entry, const std::string& prefix);

/// Likewise, and the first is the kind. `duration` is read into `until`, and so comes after `at`.
std::vector<Key> fault_keys(FaultEntry& entry, const std::string& prefix);

}  // namespace weir
