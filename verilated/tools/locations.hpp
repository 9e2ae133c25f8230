// Where the running program and its files are. No path is compiled in, so an installed weir may be
// moved.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

namespace weir {

std::filesystem::path own_program();

/// The libraries that `weir exec` and `weir record` load into other programs.
std::filesystem::path library_folder();

/// An entry, as NAME:TYPE, of the CMake cache in `build`; nothing if either is missing.
std::optional<std::filesystem::path> cached_path(const std::filesystem::path& build,
                                                 std::string_view entry);

/// The checkout whose build folder holds this program; nothing for one that is installed.
std::optional<std::filesystem::path> find_source_folder();
/// The same, for what cannot do without. Throws InputError.
std::filesystem::path source_folder();

}  // namespace weir
