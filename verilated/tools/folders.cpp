#include "weir/tools/folders.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>

#include "weir/tools/files.hpp"
#include "weir/wire/crc.hpp"
#include "weir/wire/input_error.hpp"

namespace weir {

void expect_writable(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::path nearest = folder;
  while (nearest.has_relative_path() && !exists(nearest, error)) nearest = nearest.parent_path();
  error = try_writing_in(nearest);
  if (error) cannot_write_results(folder, error.message());
}

FolderLock::FolderLock(const std::filesystem::path& folder) {
  expect_writable(folder);
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) cannot_write_results(folder, error.message());
  descriptor_ = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(descriptor_);
    cannot_write_results(folder, "another weir is using it; give each its own --out");
  }
}

FolderLock::~FolderLock() { close(descriptor_); }

std::filesystem::path set_aside(const std::filesystem::path& file) {
  for (unsigned number = 1;; ++number) {
    std::filesystem::path spare = file.string() + ".old" + std::to_string(number);
    if (exists(symlink_status(spare))) continue;
    std::filesystem::rename(file, spare);
    return spare;
  }
}

std::string set_aside_warning(const std::filesystem::path& new_name) {
  return "a file that weir did not write was in the way, and is now " + new_name.string();
}

std::string until_edited(const std::filesystem::path& file) {
  const std::string text = read_file(file);
  const std::uint32_t sum =
      crc32({reinterpret_cast<const std::uint8_t*>(text.data()), text.size()});
  return file.filename().string() + '\t' + std::to_string(sum);
}

std::set<std::string> own_files(const std::filesystem::path& folder) {
  std::set<std::string> names;
  std::ifstream list{folder / own_files_list};
  for (std::string line; std::getline(list, line);) {
    std::erase(line, '\r');
    const std::string name = line.substr(0, line.find('\t'));
    if (name == line) {
      names.insert(name);
    } else if (std::error_code ignored;
               is_regular_file(folder / name, ignored) && until_edited(folder / name) != line) {
      names.erase(name);
    }
  }
  return names;
}

void cannot_write_results(const std::filesystem::path& folder, const std::string& cause) {
  throw InputError("cannot write results to \"" + folder.string() + "\": " + cause);
}

}  // namespace weir
