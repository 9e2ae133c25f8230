// Ctrl-C, SIGTERM and SIGHUP as a request to end a run and keep what it has.
#pragma once

#include <csignal>

namespace weir {

/// The number of the first such signal since `catch_stop_signals`, or 0.
const volatile std::sig_atomic_t& stop_signal();

/// One that comes over a second after the first still ends the process at once.
void catch_stop_signals();

/// Ends the process by the signal that was caught, if any, so that a shell's loop ends too.
void pass_on_stop_signal();

}  // namespace weir
