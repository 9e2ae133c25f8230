#include "weir/scenario/collective_keys.hpp"

#include <algorithm>

#include "weir/wire/limits.hpp"

namespace weir {
namespace {

template <typename T, std::size_t count>
codec::Codec<T> one_of(const T (&values)[count], const std::vector<Named<T>>& other_names = {}) {
  std::vector<Named<T>> names;
  for (const T value : values) names.push_back({name_of(value), value});
  names.insert(names.end(), other_names.begin(), other_names.end());
  return codec::choice(names);
}

/// "never" is for good.
codec::Codec<Time> lateness(Time longest) {
  const codec::Codec<Time> span = codec::time({}, longest);
  return {[span](const Value& value) {
            return codec::spells(value, "never") ? never : span.read(value);
          },
          [span](Time field) { return field == never ? toml_string("never") : span.write(field); }};
}

}  // namespace

std::vector<Key> collective_keys(TrafficEntry& entry, const std::string& prefix) {
  using namespace codec;
  using namespace std::chrono_literals;
  using enum CollectiveAlgorithm;
  constexpr Time day = 24h;
  constexpr std::uint64_t most_ranks = 1 << 20, most_sizes = 1024;
  CollectiveSettings& job = entry.collective;
  const auto rank = integer<unsigned>(0, most_ranks - 1);
  std::vector<Key> keys{
      key(prefix + "algorithm", job.algorithm,
          one_of({automatic, ring, tree, in_network, nvls, hierarchical, direct})),
      key(prefix + "within", job.within, one_of({automatic, ring, tree, nvls})),
      key(prefix + "between", job.between, one_of({automatic, ring, tree, in_network})),
      key(prefix + "size", job.sizes, list(size({}, largest_collective), 0, most_sizes)),
      key(prefix + "count", job.count, whole_number(1, 1'000'000)),
      key(prefix + "dtype", job.type,
          one_of(data_types, {{"fp16", DataType::float16},
                              {"half", DataType::float16},
                              {"bf16", DataType::bfloat16},
                              {"fp32", DataType::float32},
                              {"float", DataType::float32}})),
      key(prefix + "op", job.op, one_of(reduce_ops)),
      key(prefix + "payload", job.payload, boolean()),
      key(prefix + "hosts", job.hosts, list(integer<HostId>(0, most_hosts - 1), 0, most_hosts)),
      key(prefix + "root", job.root, rank),
      key(prefix + "start", job.start, time({}, day)),
      key(prefix + "priority", job.priority, integer<Priority>(0, 15)),
      key(prefix + "chunk", job.chunk, or_auto(size({256}, largest_chunk))),
      key(prefix + "depth", job.depth, integer<unsigned>(1, 65'536)),
      key(prefix + "reduce_rate", job.reduce_rate, or_off(rate({1'000'000}))),
      key(prefix + "stragglers", job.stragglers, list(rank, 0, most_ranks)),
      key(prefix + "lateness", job.lateness, lateness(1s)),
      key(prefix + "jitter", job.jitter, time({}, 1s)),
      key(prefix + "timeout", job.timeout, or_auto(time(1us, 1s))),
      key(prefix + "retries", job.retries, integer<unsigned>(0, 255)),
  };
  for (Key& each : keys) each.applies = entry.kind == TrafficKind::collective;
  return keys;
}

bool means_collective(const Document& document, const std::string& prefix) {
  const auto has = [&](const char* name) { return document.find(prefix + name) != nullptr; };
  const Setting* size = document.find(prefix + "size");
  if (std::ranges::any_of(std::array{"algorithm", "dtype", "payload"}, has) ||
      (size != nullptr && size->value.items)) {
    return true;
  }
  const bool gpus = document.find("node.gpus") || document.find("node.profile");
  return gpus && !has("op") && !has("memory");
}

}  // namespace weir
