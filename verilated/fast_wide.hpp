// Included before generated code. Verilator works on wide signals in loops over their words, which
// g++ neither unrolls nor, where they are dead, removes. That costs a third of the time.
#pragma once

#include <verilated.h>

#include <array>
#include <cstring>
#include <functional>

namespace weir {

/// The result is put together apart, so that g++ need not fear that it overlaps an operand.
template <std::size_t words, typename Operation>
void word_by_word(EData* to, const EData* left, const EData* right) {
  std::array<EData, words> result;
  for (std::size_t i = 0; i < words; ++i) result[i] = Operation{}(left[i], right[i]);
  std::memcpy(to, result.data(), sizeof result);
}

}  // namespace weir

#define VL_ZERO_W(bits, to) __builtin_memset(&(to)[0], 0, 4 * VL_WORDS_I(bits))
#define VL_ASSIGN_W(bits, to, from) __builtin_memcpy(&(to)[0], &(from)[0], 4 * VL_WORDS_I(bits))
#define VL_COND_WIWW(bits, to, condition, then, otherwise) \
  __builtin_memcpy(&(to)[0], (condition) ? &(then)[0] : &(otherwise)[0], 4 * VL_WORDS_I(bits))
#define VL_AND_W(words, ...) weir::word_by_word<words, std::bit_and<>>(__VA_ARGS__)
#define VL_OR_W(words, ...) weir::word_by_word<words, std::bit_or<>>(__VA_ARGS__)
#define VL_XOR_W(words, ...) weir::word_by_word<words, std::bit_xor<>>(__VA_ARGS__)
