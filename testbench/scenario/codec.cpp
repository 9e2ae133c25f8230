#include "weir/scenario/codec.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>
#include <cmath>
#include <limits>

#include "weir/wire/input_error.hpp"
#include "weir/wire/quantity.hpp"

namespace weir::codec {
namespace {

constexpr std::uint64_t largest_toml_integer = std::numeric_limits<std::int64_t>::max();
/// Every whole number up to this is exact as a double.
constexpr std::uint64_t largest_exact = 1ULL << 53;

/// Nothing unless the number is all of `text`.
template <typename T, typename... Base>
std::optional<T> parse_number(std::string text, Base... base) {
  std::erase(text, '_');
  if (text.starts_with('+')) text.erase(0, 1);
  T number{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number, base...);
  return error == std::errc{} && stop == end ? std::optional{number} : std::nullopt;
}

/// 0.2, 20% or 1/5.
std::optional<double> parse_real(const std::string& text) {
  const std::size_t mark = text.find_first_of("/:%");
  const auto number = parse_number<double>(text.substr(0, mark));
  if (mark == std::string::npos) return number;
  const auto divisor = text.substr(mark) == "%" ? 100 : parse_number<double>(text.substr(mark + 1));
  if (!number || !divisor || *divisor == 0) return std::nullopt;
  return *number / *divisor;
}

/// 255, 0xFF or 1e6.
std::optional<std::uint64_t> parse_whole(const std::string& text) {
  if (text.starts_with("0x")) return parse_number<std::uint64_t>(text.substr(2), 16);
  if (const auto number = parse_number<std::uint64_t>(text)) return number;
  const double real = parse_number<double>(text).value_or(-1);
  if (real < 0 || real >= largest_exact || real != std::floor(real)) return std::nullopt;
  return static_cast<std::uint64_t>(real);
}

[[noreturn]] void expected(const std::string& what, const Value& value) {
  throw InputError(fmt::format("expected {}, not \"{}\"", what, value.text));
}

template <typename T>
Codec<T> quantity(T (*parse)(std::string_view), T min, T max) {
  return {[=](const Value& value) {
            const T field = parse(scalar(value));
            if (field < min || field > max) {
              expected(fmt::format("{} to {}", pretty(min), pretty(max)), value);
            }
            return field;
          },
          [](const T& field) { return toml_string(exact(field)); }};
}

}  // namespace

const std::string& scalar(const Value& value) {
  if (value.items) throw InputError("expected one value, not an array or a table");
  return value.text;
}

std::vector<Value> items(const Value& value) {
  return value.items ? *value.items : split_at_commas(value.text);
}

bool spells(const Value& value, std::string_view word) {
  const auto bare = [](std::string_view text) {
    std::string letters;
    for (const unsigned char c : text) {
      if (c != '-' && c != '_' && c != ' ') letters += static_cast<char>(std::tolower(c));
    }
    return letters;
  };
  return bare(value.text) == bare(word);
}

std::size_t choose(const Value& value, const Words& words) {
  const auto spelled = [&](std::string_view word) { return spells(value, word); };
  const auto found = std::ranges::find_if(words, spelled);
  if (found != words.end()) return static_cast<std::size_t>(found - words.begin());

  std::string offered = fmt::to_string(fmt::join(words, ", "));
  if (words.size() > 1) offered.replace(offered.rfind(','), 1, " or");
  expected(offered, value);
}

std::string toml_array(const std::vector<std::string>& items) {
  return fmt::format("[{}]", fmt::join(items, ", "));
}

void check_length(std::size_t length, std::size_t min, std::size_t max) {
  if (length >= min && length <= max) return;
  throw InputError(
      fmt::format("expected {}{} values, not {}", min == max ? "" : "at most ", max, length));
}

Codec<bool> boolean() {
  return {[](const Value& value) {
            const auto spelled = [&](std::string_view word) { return spells(value, word); };
            if (std::ranges::any_of(Words{"true", "on", "yes", "1"}, spelled)) return true;
            if (std::ranges::any_of(Words{"false", "off", "no", "0"}, spelled)) return false;
            expected("true or false", value);
          },
          [](bool field) { return fmt::to_string(field); }};
}

Codec<std::uint64_t> whole_number(std::uint64_t min, std::uint64_t max) {
  return {[=](const Value& value) {
            const auto number = parse_whole(scalar(value));
            if (number && *number >= min && *number <= max) return *number;
            expected(fmt::format("a whole number from {} to {}", min, max), value);
          },
          [](std::uint64_t field) {
            const std::string digits = fmt::to_string(field);
            return field > largest_toml_integer ? toml_string(digits) : digits;
          }};
}

Codec<double> real(double min, double max) {
  return {[=](const Value& value) {
            const auto number = parse_real(scalar(value));
            if (number && *number >= min && *number <= max) return *number;
            expected(fmt::format("a number from {} to {}", min, max), value);
          },
          [](double field) { return fmt::to_string(field); }};
}

Codec<Time> time(Time min, Time max) { return quantity(parse_time, min, max); }
Codec<Time> delay() { return quantity<Time>(parse_delay, {}, std::chrono::milliseconds{10}); }
Codec<Rate> rate(Rate min) { return quantity(parse_rate, min, gbps(1600)); }
Codec<Bytes> size(Bytes min, Bytes max) { return quantity(parse_size, min, max); }

Codec<Bytes> mtu() {
  return {[](const Value& value) {
            const Bytes field = parse_size(scalar(value));
            if (!std::has_single_bit(field.count) || field.count < 256 || field.count > 4096) {
              expected("256, 512, 1024, 2048 or 4096 bytes of payload", value);
            }
            return field;
          },
          [](Bytes field) { return fmt::to_string(field.count); }};
}

Codec<Time> or_never(const Codec<Time>& inner, Time usual) {
  return converted<Time>(
      or_off(inner, std::optional{usual}),
      [](std::optional<Time> field) { return field.value_or(never); },
      [](Time field) { return field == never ? std::nullopt : std::optional{field}; });
}

Codec<std::string> file_name() {
  return {[](const Value& value) {
            if (scalar(value).empty()) throw InputError("the name is empty");
            return value.text;
          },
          toml_string};
}

Codec<int> alpha() {
  return {[](const Value& value) {
            const auto number = parse_real(scalar(value));
            for (int log2 = -7; log2 <= 7; ++log2) {
              if (number == std::ldexp(1.0, log2)) return log2;
            }
            expected("a power of two from 1/128 to 128", value);
          },
          [](int log2) { return fmt::to_string(std::ldexp(1.0, log2)); }};
}

Codec<double> bound(Dimension dimension) {
  const auto whole = [](double field) { return static_cast<std::uint64_t>(std::llround(field)); };
  switch (dimension) {
    case Dimension::time:
      return converted<double>(time({}, std::chrono::days{100}), nanoseconds,
                               [](double ns) { return Time{std::llround(ns * 1e3)}; });
    case Dimension::rate:
      return converted<double>(
          quantity(parse_rate, {}, Rate{largest_exact}),
          [](Rate field) { return static_cast<double>(field.bits_per_second) / 1e9; },
          [=](double field) { return Rate{whole(field * 1e9)}; });
    case Dimension::size:
      return converted<double>(
          size({}, {largest_exact}), [](Bytes field) { return static_cast<double>(field.count); },
          [=](double field) { return Bytes{whole(field)}; });
    case Dimension::count: break;
  }
  return integer<double>(0, largest_exact);
}

}  // namespace weir::codec
