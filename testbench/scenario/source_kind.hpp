// What the name of a scenario, capture or trace stands for.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace weir {

struct Example;

/// Only a bare name stands for an example, so that a missing "incast.toml" is not run unnoticed as
/// something else. A folder does not hide one: results are often named after their scenario.
std::optional<Example> built_in(std::optional<Example> (*find)(std::string_view),
                                const std::string& name, const std::filesystem::path& folder = {});

/// `-` stands for standard input.
std::string path_of(const std::string& file);

/// Whether it is a capture or a verbs trace, built in or by its contents, rather than a scenario.
bool is_recording(const std::string& source);

}  // namespace weir
