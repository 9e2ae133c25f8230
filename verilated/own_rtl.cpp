#include "weir/verilated/own_rtl.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <sstream>

#include "weir/wire/input_error.hpp"
#include "weir/wire/text.hpp"

namespace weir {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view rtl_key = "switch.hardware.rtl";

bool is_unit(const fs::path& file) { return file.extension() == ".sv" || file.extension() == ".v"; }

bool is_include(const fs::path& file) {
  return file.extension() == ".svh" || file.extension() == ".vh";
}

/// Identifiers and keywords, outside comments and strings.
std::vector<std::string_view> words_of(std::string_view text) {
  const auto in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  const auto skip = [&](std::size_t from, std::string_view end) {
    text.remove_prefix(std::min(text.find(end, from), text.size() - end.size()) + end.size());
  };
  std::vector<std::string_view> words;
  while (!text.empty()) {
    const std::size_t length = std::ranges::find_if_not(text, in_word) - text.begin();
    if (text.starts_with("//")) {
      skip(2, "\n");
    } else if (text.starts_with("/*")) {
      skip(2, "*/");
    } else if (text.starts_with('"')) {
      skip(1, "\"");
    } else {
      if (length != 0) words.push_back(text.substr(0, length));
      text.remove_prefix(std::max<std::size_t>(length, 1));
    }
  }
  return words;
}

std::vector<std::string> declared(std::string_view text, std::string_view keyword) {
  std::vector<std::string> names;
  bool follows = false;
  for (const std::string_view word : words_of(text)) {
    if (word == "automatic" || word == "static") continue;
    if (follows) names.emplace_back(word);
    follows = word == keyword;
  }
  return names;
}

/// A file list and CMake's lists both split at characters that a name may hold. An include keeps
/// its own name, by which it is found.
std::string listed_name(const fs::path& name) {
  std::string plain = is_unit(name) ? name : name.parent_path() / "";
  const auto odd = [](unsigned char c) { return std::isalnum(c) == 0 && c != '/' && c != '.'; };
  std::ranges::replace_if(plain, odd, '_');
  return "own/" + plain + (is_unit(name) ? "" : name.filename().string());
}

/// An editor's copies, and those that `weir synth` has made.
bool is_passed_over(const fs::path& path) {
  return path.filename().string().starts_with('.') || exists(path / "elaborate.ys");
}

}  // namespace

SourceFiles read_rtl_folder(const fs::path& folder) try {
  SourceFiles files;
  for (fs::recursive_directory_iterator entry{folder}, end; entry != end; ++entry) {
    const fs::path& file = entry->path();
    if (is_passed_over(file)) {
      entry.disable_recursion_pending();
      continue;
    }
    if (!is_unit(file) && !is_include(file)) continue;
    files.push_back({file.lexically_relative(folder), read_text(file)});
  }
  if (files.empty()) {
    throw InputError(fmt::format("{}: {} has no .sv or .v file", rtl_key, folder.string()));
  }
  std::ranges::sort(files, {}, &SourceFile::name);
  return files;
} catch (const fs::filesystem_error& error) {
  throw InputError(fmt::format("{}: cannot read the folder {}: {}", rtl_key, error.path1().string(),
                               error.code().message()));
}

std::vector<std::string> replace_modules(ModuleSources& sources, const SourceFiles& own) {
  std::map<std::string, std::string> files_by_module;
  std::string packages, modules, everything;
  for (const auto& [name, text] : own) {
    const std::string listed = listed_name(name);
    if (std::ranges::count(sources.files, "rtl/" + listed, &SourceFile::name) != 0) {
      throw InputError(
          fmt::format("{}: {} differs from another name only in its punctuation", rtl_key, name));
    }
    sources.files.push_back({"rtl/" + listed, text});
    everything += fmt::format("{}\n{}\n{}", listed, text.size(), text);
    if (!is_unit(name)) continue;
    const std::vector<std::string> own_packages = declared(text, "package");
    (own_packages.empty() ? modules : packages) += listed + '\n';
    for (const std::string& package : own_packages) {
      if (!package.starts_with("weir_")) continue;
      throw InputError(
          fmt::format("{}: {} declares {}, but the program depends on weir's packages as they are",
                      rtl_key, name, package));
    }
    for (const std::string& module : declared(text, "module")) {
      const auto [other, fresh] = files_by_module.emplace(module, name);
      if (fresh || other->second == name) continue;
      throw InputError(
          fmt::format("{}: both {} and {} declare {}", rtl_key, other->second, name, module));
    }
  }

  std::string& list = std::ranges::find(sources.files, "rtl/weir.f", &SourceFile::name)->contents;
  std::istringstream lines{list};
  std::string kept;
  std::vector<std::string> replaced;
  for (std::string line; std::getline(lines, line);) {
    if (files_by_module.contains(fs::path{line}.stem())) {
      replaced.push_back(line);
    } else {
      kept += line + '\n';
    }
  }
  if (replaced.empty()) {
    std::vector<std::string> names;
    names.reserve(files_by_module.size());
    for (const auto& [module, file] : files_by_module) names.push_back(module);
    throw InputError(
        fmt::format("{} replaces nothing: a module must have the name of one of weir's, such as "
                    "weir_round_robin, and the folder has {}",
                    rtl_key, names.empty() ? "no module" : fmt::to_string(fmt::join(names, ", "))));
  }
  list = kept + packages + modules;
  sources.hash += fmt::format("-{:016x}", std::hash<std::string>{}(everything));
  return replaced;
}

}  // namespace weir
