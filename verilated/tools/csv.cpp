#include "weir/tools/csv.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "weir/wire/input_error.hpp"
#include "weir/wire/quantity.hpp"
#include "weir/wire/text.hpp"

namespace weir {
namespace {

constexpr std::string_view separators = ",;\t";

/// The commonest outside quotes in the line of column names.
char find_separator(std::string_view line) {
  std::string unquoted;
  bool quoted = false;
  for (const char c : line) {
    quoted = quoted != (c == '"');
    if (!quoted) unquoted += c;
  }
  return std::ranges::max(separators, {}, [&](char c) { return std::ranges::count(unquoted, c); });
}

/// Adds a line to the last of `fields`. `quoted` says whether it starts, and then ends, in quotes.
void add_fields(std::string_view line, char separator, std::vector<std::string>& fields,
                bool& quoted) {
  bool begun = quoted, just_closed = false;
  for (const char c : line) {
    // A quote in the middle of a field, as in 19" rack, is one of its characters.
    const bool mark = c == '"' && (quoted || just_closed || !begun);
    if (mark) {
      if (just_closed) fields.back() += c;
      quoted = !quoted;
    } else if (c == separator && !quoted) {
      fields.emplace_back();
    } else {
      fields.back() += c;
    }
    just_closed = mark && !quoted;
    begun = quoted || (c != separator && (begun || (c != ' ' && c != '\t')));
  }
  if (quoted) fields.back() += '\n';
  if (fields.back().size() > longest_line.count) {
    throw InputError(fmt::format("a quote is still open after {}", pretty(longest_line)));
  }
}

void trim_field(std::string& field) {
  field.erase(field.find_last_not_of(" \t") + 1);
  field.erase(0, field.find_first_not_of(" \t"));
}

/// A semicolon parts the fields where the comma is the decimal mark. There 1.234 could be either of
/// two numbers, and so could 1,234 elsewhere, until another number has shown the mark.
void check_decimal_mark(const std::string& column, const std::string& field, CsvDialect& dialect) {
  const std::size_t at = field.find_first_of(".,");
  if (at == std::string::npos) return;
  const bool thousands = at <= 3 && field.size() == at + 4 && !field.starts_with('0');
  const char usual = dialect.separator == ';' ? ',' : '.';
  const bool unclear = dialect.decimal_mark == 0 ? field[at] != usual && thousands
                                                 : field[at] != dialect.decimal_mark;
  if (unclear) {
    throw InputError(fmt::format(
        "{} is \"{}\", whose \"{}\" could mark thousands or decimals; save the file with commas "
        "between fields, a point before decimals and nothing between thousands",
        column, field, field[at]));
  }
  dialect.decimal_mark = field[at];
}

std::optional<double> finite_number(const CsvRow& row, const std::string& column) {
  const std::string& field = row.text(column);
  std::string digits = field.substr(field.starts_with('+') ? 1 : 0);
  std::ranges::replace(digits, ',', '.');
  double value = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.c_str(), end, value);
  if (error != std::errc{} || stop != end || !std::isfinite(value)) return std::nullopt;
  check_decimal_mark(column, field, row.dialect);
  return value;
}

}  // namespace

const std::string& CsvRow::text(const std::string& column) const {
  const auto named = [&](const std::string& name) { return same_letters(name, column); };
  const auto found = std::ranges::find_if(header, named);
  if (found == header.end()) {
    throw InputError(fmt::format("the first line has no column \"{}\"", column));
  }
  if (std::any_of(found + 1, header.end(), named)) {
    throw InputError(fmt::format("the first line has two columns \"{}\"", column));
  }
  if (fields.size() != header.size()) {
    throw InputError(
        fmt::format("it has {} fields under {} columns", fields.size(), header.size()));
  }
  return fields[found - header.begin()];
}

bool CsvRow::says(const std::string& column, const std::string& words) const {
  return same_letters(text(column), words);
}

double CsvRow::number(const std::string& column) const {
  if (const std::optional<double> value = finite_number(*this, column)) return *value;
  throw InputError(fmt::format("{} is \"{}\", and must be a number", column, text(column)));
}

double CsvRow::positive(const std::string& column) const {
  if (const double value = finite_number(*this, column).value_or(0); value > 0) return value;
  throw InputError(fmt::format("{} is \"{}\", and must be a number above 0", column, text(column)));
}

Bytes CsvRow::size(const std::string& column, Bytes most) const {
  const double value = positive(column);
  if (value != std::floor(value) || value > static_cast<double>(most.count)) {
    throw InputError(
        fmt::format("{} must be a whole number of bytes, up to {}", column, pretty(most)));
  }
  return {static_cast<std::uint64_t>(value)};
}

std::size_t for_each_row(const std::filesystem::path& file,
                         const std::function<void(const CsvRow&)>& each) {
  const InputStream stream = open_input(file);
  LineReader lines{stream.get()};
  CsvDialect dialect;
  std::vector<std::string> header, fields;
  std::size_t rows = 0;
  bool quoted = false;
  try {
    while (const auto line = lines.next_plain()) {
      if (!quoted && header.empty()) {
        // Excel takes the separator from such a line, and programs write one for it.
        if (line->size() == 5 && line->starts_with("sep=")) continue;
        dialect.separator = find_separator(*line);
      }
      if (!quoted) fields.assign(1, {});
      add_fields(*line, dialect.separator, fields, quoted);
      if (quoted) continue;
      std::ranges::for_each(fields, trim_field);
      if (std::ranges::all_of(fields, &std::string::empty)) continue;
      while (fields.size() > header.size() && fields.back().empty()) fields.pop_back();
      if (header.empty()) {
        header = fields;
      } else {
        ++rows;
        each({header, fields, dialect});
      }
    }
    if (quoted) throw InputError("the file ends inside quotes");
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}:{}: {}", file.string(), lines.number(), error.what()));
  }
  return rows;
}

void read_rows(const std::filesystem::path& file, const std::function<void(const CsvRow&)>& each) {
  if (for_each_row(file, each) == 0) throw InputError(fmt::format("{} has no rows", file.string()));
}

}  // namespace weir
