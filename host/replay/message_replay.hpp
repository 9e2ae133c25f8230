#pragma once

#include <memory>

#include "weir/replay/replay_settings.hpp"
#include "weir/trace/trace.hpp"
#include "weir/traffic/workload.hpp"
#include "weir/wire/class_map.hpp"

namespace weir {

/// The priority or service level that a captured flow has under `classes`.
Priority flow_priority(const Trace& trace, const TraceFlow& flow, const ClassMap& classes);

/// Replays a trace's messages through the NICs, in causal or timed mode. `trace` must outlive the
/// workload, and its UD messages must fit the NICs' MTU.
std::unique_ptr<Workload> start_replay(const Trace& trace, const ReplaySettings& settings,
                                       const ClassMap& classes, const WorkloadContext& context);

}  // namespace weir
