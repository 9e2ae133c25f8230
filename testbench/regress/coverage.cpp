#include "weir/regress/coverage.hpp"

#include <algorithm>
#include <charconv>

#include "weir/wire/input_error.hpp"

namespace weir {
namespace {

// A record is C 'FIELDS' COUNT, and a field is \1 KEY \2 VALUE.
constexpr std::string_view header = "# SystemC::Coverage-3", record_start = "C '\1";
constexpr char field_start = '\1', value_start = '\2';

/// Removes and returns what comes before the first `separator`, or everything.
std::string_view take(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

template <typename Number>
bool parse(std::string_view text, Number& number) {
  return std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc{};
}

CoverPoint parse_point(std::string_view fields) {
  CoverPoint point;
  while (!fields.empty()) {
    std::string_view value = take(fields, field_start);
    const std::string_view key = take(value, value_start);
    if (key == "f") point.file = value;
    if (key == "l") parse(value, point.line);
    if (key == "n") parse(value, point.column);
    if (key == "o") point.name = value;
    if (key == "S") point.span = value;
    if (key == "page") {
      point.kind = take(value, '/');
      point.module = value.substr(0, value.find("__"));  // The parameters follow.
    }
  }
  return point;
}

std::string field(const std::string& key, const std::string& value) {
  return value.empty() ? "" : field_start + key + value_start + value;
}

}  // namespace

std::vector<unsigned> CoverPoint::lines(unsigned last) const {
  std::vector<unsigned> all;
  if (line <= last) all.push_back(line);
  for (std::string_view rest = span; !rest.empty();) {
    std::string_view range = take(rest, ',');
    unsigned from = 1, to = 0;
    parse(take(range, '-'), from);
    if (!parse(range, to)) to = from;
    for (unsigned each = std::max(from, 1U); each <= std::min(to, last); ++each) {
      if (each != line) all.push_back(each);
    }
  }
  return all;
}

void add_coverage(Coverage& sum, std::string_view text, const std::string& name) {
  if (!text.ends_with('\n') || take(text, '\n') != header) {
    throw InputError(name + " is no whole coverage file of Verilator's");
  }
  for (unsigned number = 2; !text.empty(); ++number) {
    const std::string_view record = take(text, '\n');
    const std::size_t end = record.rfind("' ");
    CoverPoint point;
    std::uint64_t count = 0;
    if (record.starts_with(record_start) && end != std::string_view::npos &&
        parse(record.substr(end + 2), count)) {
      point = parse_point(record.substr(0, end).substr(record_start.size()));
    }
    if (point.file.empty() || point.line == 0) {
      throw InputError(name + ':' + std::to_string(number) + ": this is no coverage point");
    }
    sum[std::move(point)] += count;
  }
}

std::string coverage_text(const Coverage& coverage) {
  std::string text = std::string{header} + '\n';
  for (const auto& [point, count] : coverage) {
    text += "C '" + field("f", point.file) + field("l", std::to_string(point.line)) +
            field("n", std::to_string(point.column)) +
            field("page", point.kind + '/' + point.module) + field("o", point.name) +
            field("S", point.span) + field("h", point.module) + "' " + std::to_string(count) + '\n';
  }
  return text;
}

}  // namespace weir
