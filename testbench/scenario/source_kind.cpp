#include "weir/scenario/source_kind.hpp"

#include <algorithm>
#include <array>

#include "weir/examples/examples.hpp"
#include "weir/scenario/scenario_file.hpp"
#include "weir/wire/text.hpp"

namespace weir {

std::optional<Example> built_in(std::optional<Example> (*find)(std::string_view),
                                const std::string& name, const std::filesystem::path& folder) {
  const auto example = find(name);
  std::error_code ignored;
  const bool meant = example && name == example->name() &&
                     !std::filesystem::is_regular_file(folder / name, ignored);
  return meant ? example : std::nullopt;
}

std::string path_of(const std::string& file) {
  return file == "-" ? std::string{standard_input} : file;
}

// A capture, gzipped or not, has a zero in its header, and a verbs trace starts with a brace.
bool is_recording(const std::string& source) {
  if (capture_sources({source}).front().contents) return true;
  // What is read from a pipe is gone.
  std::error_code ignored;
  if (source.ends_with(".toml") || !std::filesystem::is_regular_file(source, ignored)) return false;
  const InputStream stream = open_input(source);
  if (first_visible(stream.get()) == '{') return true;
  std::array<char, 64> head{};
  const std::size_t size = std::fread(head.data(), 1, head.size(), stream.get());
  return std::count(head.begin(), head.begin() + size, 0) != 0;
}

}  // namespace weir
