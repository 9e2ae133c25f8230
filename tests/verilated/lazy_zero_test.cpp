#include "weir/verilated/lazy_zero.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

namespace weir {
namespace {

TEST(LazyZero, ClearsExactlyItsBytesWhereverTheyLieAmongThePages) {
  const auto page = static_cast<std::ptrdiff_t>(getpagesize());
  for (const std::ptrdiff_t bytes : {page / 2, page, 2 * page + 1, 5 * page}) {
    for (std::ptrdiff_t from = 0; from <= page; from += 8) {
      std::vector<char> memory(7 * page, 1);
      zero_lazily(&memory[from], bytes);
      ASSERT_EQ(std::count(memory.begin(), memory.end(), 0), bytes);
      ASSERT_EQ(std::count(&memory[from], &memory[from + bytes], 0), bytes);
    }
  }
}

}  // namespace
}  // namespace weir
