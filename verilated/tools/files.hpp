// Whole files. Every error is an InputError that names the file and the cause.
#pragma once

#include <filesystem>
#include <functional>
#include <ios>
#include <string>
#include <string_view>
#include <system_error>

namespace weir {

std::string read_file(const std::filesystem::path& path);
/// JSON or TOML that weir wrote and anyone may have changed since. Refuses what nests too deep.
std::string read_nested_file(const std::filesystem::path& path);

void write_file(const std::filesystem::path& path, std::string_view contents,
                std::ios::openmode mode = std::ios::trunc);
/// For contents that are too large to hold.
void write_file(const std::filesystem::path& path, const std::function<void(std::ostream&)>& write,
                std::ios::openmode mode = std::ios::trunc);

/// Writes under another name and renames, so that `path` has its old contents or all of the new,
/// whenever the process ends and whoever else writes it.
void replace_file(const std::filesystem::path& path, std::string_view contents);

/// Tries whether a file in `folder` can take a byte, and gives the cause if not. It leaves nothing.
std::error_code try_writing_in(const std::filesystem::path& folder);

}  // namespace weir
