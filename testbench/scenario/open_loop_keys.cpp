#include "weir/scenario/open_loop_keys.hpp"

namespace weir {

std::vector<Key> open_loop_keys(TrafficEntry& entry, const std::string& prefix) {
  using namespace codec;
  using namespace std::chrono_literals;
  constexpr Time day = 24h;
  const bool listed = entry.kind == TrafficKind::file, random = entry.kind == TrafficKind::poisson;
  FlowFileSettings& file = entry.flow_file;
  PoissonSettings& poisson = entry.poisson;
  const auto priority = integer<Priority>(0, 15);
  const std::vector<Named<Time>> units{{"ps", Time{1}}, {"ns", 1ns}, {"us", 1us}};
  std::vector<Named<Verb>> verbs{std::begin(verb_names), std::end(verb_names)};
  std::erase_if(verbs, [](const Named<Verb>& verb) { return is_atomic(verb.value); });
  Key bytes = key(prefix + "size", poisson.size, size({1}, max_message_size), random);
  if (!poisson.cdf.empty()) bytes.write = [] { return std::nullopt; };
  Key load = key(prefix + "load", poisson.load, real(1e-6, 2), random);
  // Such a pattern would be random by now, were its load not `off`.
  if (!random && entry.takes_load())
    load = {load.name, [](const Value&) {}, [] { return std::nullopt; }};
  return {
      file_key(prefix + "file", file.file, listed),
      key(prefix + "start_unit", file.start_unit, or_auto(choice(units)), listed),
      key(prefix + "trigger_delay", file.trigger_delay, time(Time{1}, 1s), listed),
      file_key(prefix + "cdf", poisson.cdf, random),
      bytes,
      load,
      key(prefix + "count", poisson.count, or_auto(whole_number(1, 1'000'000'000)), random),
      key(prefix + "duration", poisson.duration, or_off(time(1ns, day)), random),
      key(prefix + "op", poisson.verb, choice(verbs), random),
      key(prefix + "qps", poisson.queue_pairs, or_auto(whole_number(1, 65'536)), random),
      listed ? key(prefix + "priority", file.priority, or_auto(priority))
             : key(prefix + "priority", poisson.priority, priority, random),
      key(prefix + "start", listed ? file.start : poisson.start, time({}, day), listed || random),
  };
}

}  // namespace weir
