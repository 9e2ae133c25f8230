#include "weir/scenario/copy_keys.hpp"

#include "weir/scenario/node_keys.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/limits.hpp"

namespace weir {
namespace {

constexpr Named<gpu::Engine> engine_names[] = {{"copy", gpu::Engine::copy},
                                               {"cores", gpu::Engine::cores}};
constexpr Named<bool> chunk_verbs[] = {{"write", false}, {"send", true}};

codec::Codec<unsigned> gpu_or_host() {
  const auto number = codec::integer<unsigned>(0, nvlink::most_gpus - 1);
  return {[number](const Value& value) {
            if (codec::spells(value, "host")) return gpu::host_memory;
            try {
              return number.read(value);
            } catch (const InputError& error) {
              throw InputError(std::string{error.what()} + "; give a GPU's number, or \"host\"");
            }
          },
          [number](unsigned field) {
            return field == gpu::host_memory ? toml_string("host") : number.write(field);
          }};
}

}  // namespace

std::vector<Key> copy_keys(TrafficEntry& entry, const std::string& prefix) {
  using namespace codec;
  const auto host = integer<HostId>(0, most_hosts - 1);
  const auto copies = whole_number(1, 1'000'000);
  const auto start = time({}, std::chrono::days{1});
  if (entry.kind == TrafficKind::copy) {
    NodeCopySettings& copy = entry.copy;
    return {key(prefix + "host", copy.host, host),
            key(prefix + "from", copy.from, gpu_or_host()),
            key(prefix + "to", copy.to, gpu_or_host()),
            key(prefix + "size", copy.size, size({1}, {1ULL << 38})),
            key(prefix + "count", copy.count, copies),
            key(prefix + "engine", copy.engine, choice(engine_names)),
            key(prefix + "pull", copy.pull, boolean()),
            key(prefix + "both_ways", copy.both_ways, boolean()),
            key(prefix + "payload", copy.payload, or_auto(boolean())),
            key(prefix + "start", copy.start, start)};
  }
  if (entry.kind != TrafficKind::remote_gpu) return {};
  RemoteGpuSettings& remote = entry.remote_gpu;
  return {key(prefix + "src", remote.source, host),
          key(prefix + "dst", remote.destination, host),
          key(prefix + "gpu", remote.gpu, integer<unsigned>(0, nvlink::most_gpus - 1)),
          key(prefix + "size", remote.size, size({1}, most_copy_payload)),
          key(prefix + "count", remote.count, copies),
          key(prefix + "chunk", remote.chunk, size({64}, most_copy_payload)),
          key(prefix + "buffers", remote.buffers, integer<unsigned>(1, 4096)),
          key(prefix + "qps", remote.queue_pairs, integer<unsigned>(1, 1024)),
          key(prefix + "op", remote.send, choice(chunk_verbs)),
          key(prefix + "gpudirect", remote.gpudirect, boolean()),
          key(prefix + "staging", remote.staging, or_off(byte_rate())),
          key(prefix + "priority", remote.priority, integer<Priority>(0, 15)),
          key(prefix + "start", remote.start, start)};
}

}  // namespace weir
