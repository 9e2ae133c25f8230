// What the commands that write a folder of results have in common.
#pragma once

#include <filesystem>
#include <set>
#include <string>

namespace weir {

/// Refuses, before any work is done, a folder that is full or read-only, or that could not be made.
/// It makes nothing.
void expect_writable(const std::filesystem::path& folder);

/// Makes a folder that is writable, and keeps other commands out of it for as long as it lives.
/// Every error is an InputError.
class FolderLock {
 public:
  explicit FolderLock(const std::filesystem::path& folder);
  ~FolderLock();
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

 private:
  int descriptor_ = -1;
};

/// Moves a file that weir did not write to the first free name of the form FILE.oldN.
std::filesystem::path set_aside(const std::filesystem::path& file);
std::string set_aside_warning(const std::filesystem::path& new_name);

/// Has a line for each file that a run or its report wrote into the same folder.
inline constexpr const char* own_files_list = ".weir-files";
/// A further line for that list, by which a file that it names becomes the user's once it is
/// edited.
std::string until_edited(const std::filesystem::path& file);
/// The names in that list, if `folder` has one, but for such edited files.
std::set<std::string> own_files(const std::filesystem::path& folder);

[[noreturn]] void cannot_write_results(const std::filesystem::path& folder,
                                       const std::string& cause);

}  // namespace weir
