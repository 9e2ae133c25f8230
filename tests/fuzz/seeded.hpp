// RapidCheck, with the same cases in every run unless RC_PARAMS asks for others.
#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include <cstdlib>

namespace weir::fuzz {

inline const int seeded = setenv("RC_PARAMS", "seed=1 max_success=200", 0);

/// Evenly from 0 to `end` - 1.
inline std::uint64_t pick_below(std::uint64_t end) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::uint64_t>(0, end));
}

}  // namespace weir::fuzz
