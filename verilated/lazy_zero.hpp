#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>
#include <memory>

namespace weir {

/// Clears a verilated RAM without touching its whole pages. Most of a buffer is never used, and
/// then takes neither memory nor time.
inline void zero_lazily(void* ram, std::size_t bytes) {
  const auto page = static_cast<std::size_t>(getpagesize());
  void* pages = ram;
  std::size_t rest = bytes;
  if (std::align(page, page, pages, rest) == nullptr ||
      madvise(pages, rest - rest % page, MADV_DONTNEED) != 0) {
    std::memset(ram, 0, bytes);
    return;
  }
  std::memset(ram, 0, bytes - rest);
  std::memset(static_cast<std::byte*>(ram) + bytes - rest % page, 0, rest % page);
}

}  // namespace weir
