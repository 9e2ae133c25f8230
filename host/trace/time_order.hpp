// One file's records in order of time, whatever its clock did.
#pragma once

#include "weir/trace/capture.hpp"

namespace weir {

/// Packets to one queue pair keep the file's order, which is more trustworthy than its clock.
/// Where the clock was set back, time goes on from where it was. Adds the steps to `findings`.
void sort_by_time(Capture& capture, TraceFindings& findings);

}  // namespace weir
