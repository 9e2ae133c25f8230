// Included before generated code. Verilator clears and copies wide signals in loops over their
// words, which g++ neither unrolls nor, where they are dead, removes. That costs a third of the
// time.
#pragma once

#include <verilated.h>

#define VL_ZERO_W(bits, to) __builtin_memset(&(to)[0], 0, 4 * VL_WORDS_I(bits))
#define VL_ASSIGN_W(bits, to, from) __builtin_memcpy(&(to)[0], &(from)[0], 4 * VL_WORDS_I(bits))
#define VL_COND_WIWW(bits, to, condition, then, otherwise) \
  __builtin_memcpy(&(to)[0], (condition) ? &(then)[0] : &(otherwise)[0], 4 * VL_WORDS_I(bits))
