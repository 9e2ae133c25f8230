#include "targets.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

namespace weir::fuzz {
namespace {

Target chosen_target() {
  const char* name = std::getenv("WEIR_FUZZ_TARGET");
  for (const Target& target : all_targets()) {
    if (name != nullptr && target.name == name) return target;
  }
  throw std::invalid_argument("WEIR_FUZZ_TARGET must name a folder of " WEIR_FUZZ_SEEDS);
}

}  // namespace

std::vector<Target> all_targets() {
  std::vector<Target> all = binary_targets();
  for (const Target& target : text_targets()) all.push_back(target);
  for (const Target& target : result_targets()) all.push_back(target);
  return all;
}

std::filesystem::path file_of(std::string_view contents) {
  static const int file = memfd_create("input", MFD_CLOEXEC);
  require(ftruncate(file, 0) == 0 &&
              pwrite(file, contents.data(), contents.size(), 0) == std::ssize(contents),
          "a file can be made in memory");
  return "/proc/self/fd/" + std::to_string(file);
}

/// libFuzzer calls this.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  static const Target target = chosen_target();
  target.read({reinterpret_cast<const char*>(data), size});
  return 0;
} catch (const InputError&) {
  return 0;
}

}  // namespace weir::fuzz
