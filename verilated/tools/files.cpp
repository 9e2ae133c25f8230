#include "weir/tools/files.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <random>
#include <sstream>

#include "weir/wire/input_error.hpp"
#include "weir/wire/text.hpp"

namespace weir {
namespace {

[[noreturn]] void cannot(const std::string& verb, const std::filesystem::path& path, int error) {
  throw InputError("cannot " + verb + ' ' + path.string() + ": " + std::strerror(error));
}

/// A hidden file under a name that no other process uses, on this machine or another.
class DraftFile {
 public:
  explicit DraftFile(const std::filesystem::path& folder) {
    std::random_device random;
    path_ = folder / fmt::format(".weir-draft-{:08x}{:08x}", random(), random());
  }
  ~DraftFile() {
    std::error_code ignored;
    std::filesystem::remove(path_, ignored);
  }
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;

  std::error_code write(std::string_view contents) const {
    std::ofstream file{path_, std::ios::binary};
    if (file << contents) file.close();
    return {file ? 0 : errno, std::generic_category()};
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace

std::string read_file(const std::filesystem::path& path) {
  std::ifstream file{path, std::ios::binary};
  if (!file) cannot("read", path, errno);
  if (std::filesystem::is_directory(path)) cannot("read", path, EISDIR);
  std::ostringstream contents;
  contents << file.rdbuf();
  return std::move(contents).str();
}

std::string read_nested_file(const std::filesystem::path& path) {
  std::string text = read_file(path);
  if (const auto line = line_nested_too_deep(punctuation_of(text))) {
    throw InputError(
        fmt::format("{}:{}: values nest at most {} deep", path.string(), *line, deepest_nesting));
  }
  return text;
}

void write_file(const std::filesystem::path& path, std::string_view contents,
                std::ios::openmode mode) {
  const auto write = [contents](std::ostream& out) { out << contents; };
  write_file(path, write, mode);
}

void write_file(const std::filesystem::path& path, const std::function<void(std::ostream&)>& write,
                std::ios::openmode mode) {
  std::ofstream file{path, mode | std::ios::binary};
  if (!file) cannot("write", path, errno);
  write(file);
  file.close();
  if (!file) cannot("write", path, errno);
}

void replace_file(const std::filesystem::path& path, std::string_view contents) {
  const DraftFile draft{path.parent_path()};
  std::error_code error = draft.write(contents);
  if (!error) std::filesystem::rename(draft.path(), path, error);
  if (error) cannot("write", path, error.value());
}

std::error_code try_writing_in(const std::filesystem::path& folder) {
  return DraftFile{folder}.write("\n");
}

}  // namespace weir
