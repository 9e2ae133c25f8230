#include "weir/tools/locations.hpp"

#include <fstream>
#include <string>

#include "weir/wire/input_error.hpp"

namespace weir {

namespace fs = std::filesystem;

fs::path own_program() { return fs::read_symlink("/proc/self/exe"); }

fs::path library_folder() {
  const fs::path folder = own_program().parent_path(), built = folder / "lib/weir";
  return folder.filename() == "bin" && !exists(built) ? folder.parent_path() / "lib/weir" : built;
}

std::optional<fs::path> cached_path(const fs::path& build, std::string_view entry) {
  const std::string start = std::string{entry} + '=';
  std::ifstream cache{build / "CMakeCache.txt"};
  for (std::string line; std::getline(cache, line);) {
    if (line.starts_with(start)) return line.substr(start.size());
  }
  return std::nullopt;
}

std::optional<fs::path> find_source_folder() {
  for (fs::path folder = own_program(); folder.has_relative_path();) {
    folder = folder.parent_path();
    auto sources = cached_path(folder, "weir_SOURCE_DIR:STATIC");
    std::error_code ignored;
    if (sources && exists(*sources / "dev", ignored)) return sources;
  }
  return std::nullopt;
}

fs::path source_folder() {
  if (auto sources = find_source_folder()) return *sources;
  throw InputError("this command needs a checkout of weir's sources, and " +
                   own_program().string() +
                   " is not in the build folder of one; run it in a checkout, with ./dev run");
}

}  // namespace weir
