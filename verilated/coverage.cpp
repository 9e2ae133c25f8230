#include "coverage.hpp"

#include <unistd.h>
#include <verilated.h>
#include <verilated_cov.h>

#include <cstdlib>
#include <string>

namespace weir {

void save_coverage([[maybe_unused]] VerilatedContext& context) {
#if VM_COVERAGE
  static unsigned saved = 0;
  if (const char* folder = std::getenv("WEIR_COVERAGE_DIR")) {
    const std::string name = std::to_string(getpid()) + '-' + std::to_string(saved++) + ".dat";
    context.coveragep()->write((folder + ('/' + name)).c_str());
  }
#endif
}

}  // namespace weir
