#include "weir/link/kernel.hpp"

namespace weir {

// The standard allows one elaboration a process. The reference kernel keeps all of its state behind
// one exported pointer, and swapping that gives another.
Kernel::Kernel()
    : outer_(sc_core::sc_curr_simcontext), context_(std::make_unique<sc_core::sc_simcontext>()) {
  sc_core::sc_curr_simcontext = context_.get();
}

Kernel::~Kernel() {
  // Asking makes the kernel free the cancelled events at the head of its queue, which it would
  // leak.
  sc_core::sc_time next;
  context_->next_time(next);
  context_.reset();
  sc_core::sc_curr_simcontext = outer_;
}

void Kernel::run_until(Time time) {
  if (time <= now()) return;
  sc_core::sc_start(
      sc_core::sc_time::from_value(static_cast<std::uint64_t>((time - now()).count())));
}

}  // namespace weir
