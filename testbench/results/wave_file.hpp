// Verilator's FST writer reports no failed write, so weir looks before and after it.
#pragma once

#include <filesystem>

namespace weir {

/// The writer maps temporary files, and dies of SIGBUS if they have no room. Throws InputError.
void expect_room_for_waves();

/// Throws InputError unless the closed file has all its blocks.
void expect_whole_waves(const std::filesystem::path& file);

}  // namespace weir
