// Tables, as CSV under a line of column names.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "weir/wire/units.hpp"

namespace weir {

/// What a file has shown of how it was saved.
struct CsvDialect {
  /// A comma, a semicolon or a tab.
  char separator = 0;
  /// A point or a comma, once a number has had one.
  char decimal_mark = 0;
};

/// Columns are found in any letter case. Each function throws an InputError that names its column.
struct CsvRow {
  const std::vector<std::string>&header, &fields;
  CsvDialect& dialect;

  const std::string& text(const std::string& column) const;
  bool says(const std::string& column, const std::string& words) const;
  double number(const std::string& column) const;
  double positive(const std::string& column) const;
  Bytes size(const std::string& column, Bytes most = {64ULL << 30}) const;
};

/// Holds one row at a time, and returns how many there were. Puts the file and the line before any
/// InputError of `each`.
std::size_t for_each_row(const std::filesystem::path& file,
                         const std::function<void(const CsvRow&)>& each);
/// The same, but a file with no row is an InputError too.
void read_rows(const std::filesystem::path& file, const std::function<void(const CsvRow&)>& each);

}  // namespace weir
