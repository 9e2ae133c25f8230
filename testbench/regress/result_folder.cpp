#include "weir/regress/result_folder.hpp"

#include <unistd.h>

#include <fstream>

#include "weir/tools/files.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;

const std::string list_name = ".weir-regress-files", scratch_name = ".weir-regress-partial";

void remove_listed(const fs::path& folder) {
  std::ifstream list{folder / list_name};
  for (std::string line; std::getline(list, line);) {
    const fs::path name = fs::path{line}.lexically_normal();
    if (name.empty() || name.is_absolute() || *name.begin() == "..") continue;
    fs::remove(folder / name);
    if (name.has_parent_path()) rmdir((folder / name.parent_path()).c_str());  // If now empty.
  }
  fs::remove(folder / list_name);
}

}  // namespace

ResultFolder::ResultFolder(const fs::path& path, std::ostream& warnings)
    : lock_(path), path_(fs::absolute(path)), warnings_(warnings) {
  remove_listed(path_);
  fs::remove_all(scratch());
  fs::create_directory(scratch());
}

ResultFolder::~ResultFolder() {
  std::error_code ignored;
  fs::remove_all(scratch(), ignored);
}

fs::path ResultFolder::scratch() const { return path_ / scratch_name; }

fs::path ResultFolder::claim(const std::string& name) {
  fs::path file = path_ / name;
  if (fs::exists(fs::symlink_status(file))) {
    warnings_ << "weir: warning: " << set_aside_warning(set_aside(file)) << '\n';
  }
  write_file(path_ / list_name, name + '\n', std::ios::app);
  fs::create_directories(file.parent_path());
  return file;
}

void ResultFolder::write(const std::string& name, std::string_view contents) {
  replace_file(claim(name), contents);
}

}  // namespace weir
