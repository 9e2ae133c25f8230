#include "weir/peers/lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>

#include "weir/wire/quantity.hpp"

namespace weir {
namespace {

std::optional<double> to_real(std::string_view word) {
  if (word.starts_with('+')) word.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
  if (error != std::errc{} || end != word.end() || !std::isfinite(value)) return std::nullopt;
  return value;
}

template <typename Parse>
bool parses(Parse parse, std::string_view text) try {
  parse(text);
  return true;
} catch (const InputError&) {
  return false;
}

}  // namespace

WordLines::WordLines(const std::filesystem::path& path)
    : WordLines(read_text(path), path.string()) {}

WordLines::WordLines(std::string text, std::string name)
    : contents_(std::move(text)), name_(std::move(name)) {
  // Text that was pasted from a page has no-break spaces.
  for (std::size_t at = 0; (at = contents_.find("\u00A0", at)) != std::string::npos;) {
    contents_.replace(at, 2, "  ");
  }
  rewind();
}

void WordLines::rewind() {
  rest_ = contents_;
  number_ = 0;
}

bool WordLines::next() {
  constexpr std::string_view blanks = " \t\f\v\x1A";
  words_.clear();
  while (words_.empty() && !rest_.empty()) {
    line_ = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(std::min(rest_.size(), line_.size() + 1));
    ++number_;
    const std::string_view code = line_.substr(0, line_.find('#'));
    for (std::size_t at = 0; (at = code.find_first_not_of(blanks, at)) != std::string_view::npos;) {
      const std::string_view word = code.substr(at, code.find_first_of(blanks, at) - at);
      at += word.size();
      if (!words_.empty() && is_number(words_.back()) && is_unit(word)) {
        words_.back() = {words_.back().begin(), word.end()};
      } else {
        words_.push_back(word);
      }
    }
  }
  return !words_.empty();
}

bool WordLines::is_unit(std::string_view word) {
  constexpr std::size_t longest = 16;
  if (word.size() > longest || is_number(word)) return false;
  const auto [known, fresh] = units_.try_emplace(word);
  if (fresh) {
    const std::string one = fmt::format("1 {}", word);
    known->second = parses(parse_time, one) || parses(parse_rate, one) || parses(parse_size, one);
  }
  return known->second;
}

std::string WordLines::where() const { return fmt::format("{}:{}", name_, number_); }

double WordLines::real(std::string_view word, std::string_view what) const {
  const std::optional<double> value = to_real(word);
  if (!value) refuse(fmt::format("{} is \"{}\", which is not a number", what, word));
  if (*value < 0) refuse(fmt::format("{} is {}, which is negative", what, word));
  return *value;
}

std::uint64_t WordLines::whole(std::string_view word, std::string_view what,
                               std::uint64_t most) const {
  const double value = real(word, what);
  if (value != std::floor(value)) {
    refuse(fmt::format("{} is {}, which is not a whole number", what, word));
  }
  if (value > static_cast<double>(most)) {
    refuse(fmt::format("{} is {}, and can be at most {}", what, word, most));
  }
  return static_cast<std::uint64_t>(value);
}

void WordLines::refuse_at(unsigned line, std::string_view cause) const {
  throw InputError(line == 0 ? fmt::format("{}: {}", name_, cause)
                             : fmt::format("{}:{}: {}", name_, line, cause));
}

std::vector<std::string> skip_uncounted_rows(WordLines& lines, std::string_view declared) {
  std::uint64_t rows = 0;
  while (lines.next() && is_number(lines[0])) ++rows;
  if (rows == 0) return {};
  return {fmt::format("{} declares {}, so as in HPCC it is read without its last {}", lines.name(),
                      declared, counted(rows, "row"))};
}

bool is_number(std::string_view word) { return to_real(word).has_value(); }

bool has_unit(std::string_view word) {
  return word.find_first_of("0123456789") < 2 && std::isalpha(word.back() & 0xFF) != 0;
}

}  // namespace weir
