#include "weir/wire/quantity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <limits>
#include <optional>
#include <span>

#include "weir/wire/input_error.hpp"
#include "weir/wire/text.hpp"

namespace weir {
namespace {

/// `scale / divisor` picoseconds, bytes or bits a second.
struct Unit {
  std::string_view name;
  std::uint64_t scale;
  std::uint64_t divisor = 1;
};
using Units = std::span<const Unit>;

constexpr std::uint64_t kilo = 1'000, mega = kilo * kilo, giga = mega * kilo, tera = giga * kilo;

// What is written, largest first.
constexpr Unit time_units[] = {{"s", tera}, {"ms", giga}, {"us", mega}, {"ns", kilo}, {"ps", 1}};
constexpr Unit rate_units[] = {{"Gb/s", giga}, {"Mb/s", mega}, {"kb/s", kilo}, {"b/s", 1}};
constexpr Unit decimal_sizes[] = {{"TB", tera}, {"GB", giga}, {"MB", mega}, {"kB", kilo}, {"B", 1}};
constexpr Unit binary_sizes[] = {
    {"TiB", 1ULL << 40}, {"GiB", 1ULL << 30}, {"MiB", 1ULL << 20}, {"KiB", 1ULL << 10}, {"B", 1}};

// What is read, in lower case.
constexpr Unit time_prefixes[] = {{"", tera},      {"m", giga},      {"milli", giga},  {"u", mega},
                                  {"micro", mega}, {"\u00B5", mega}, {"\u03BC", mega}, {"n", kilo},
                                  {"nano", kilo},  {"p", 1},         {"pico", 1}};
constexpr Unit decimal_prefixes[] = {{"", 1}, {"k", kilo}, {"m", mega}, {"g", giga}, {"t", tera}};
constexpr Unit binary_prefixes[] = {
    {"ki", 1ULL << 10}, {"mi", 1ULL << 20}, {"gi", 1ULL << 30}, {"ti", 1ULL << 40}};
/// A signal covers 198 m of cable in a microsecond.
constexpr Unit length_prefixes[] = {
    {"", mega, 198}, {"k", giga, 198}, {"kilo", giga, 198}, {"c", 10 * kilo, 198}};
/// Four lanes after line coding, unless the name gives another rate.
constexpr Unit infiniband_rates[] = {{"sdr", 8 * giga},
                                     {"ddr", 16 * giga},
                                     {"qdr", 32 * giga},
                                     {"fdr10", 40 * giga},
                                     {"fdr", 4 * 14'062'500'000 * 64 / 66},
                                     {"edr", 100 * giga},
                                     {"hdr100", 100 * giga},
                                     {"hdr", 200 * giga},
                                     {"ndr200", 200 * giga},
                                     {"ndr", 400 * giga},
                                     {"xdr", 800 * giga}};

/// Word processors put no-break and thin spaces before a unit.
std::string without_spaces(std::string_view text) {
  std::string result{text};
  for (const std::string_view space : {" ", "\t", "\u00A0", "\u2009", "\u202F"}) {
    for (std::size_t at = 0; (at = result.find(space, at)) != std::string::npos;) {
      result.erase(at, space.size());
    }
  }
  return result;
}

/// The unit that `name` spells as one of `prefixes` and one of `endings`.
std::optional<Unit> find_unit(const std::string& name, Units prefixes,
                              std::initializer_list<std::string_view> endings) {
  const std::string lower = lower_case(name);
  for (const Unit& prefix : prefixes) {
    if (!lower.starts_with(prefix.name)) continue;
    if (std::ranges::count(endings, lower.substr(prefix.name.size())) != 0) return prefix;
  }
  return std::nullopt;
}

/// A number and its unit. The number stays decimal, so that 0.001ms is exactly 1us.
class Quantity {
 public:
  Quantity(std::string_view text, std::string_view kind, std::string_view example)
      : text_(text), kind_(kind), example_(example) {
    std::string_view rest = text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
    if (rest.starts_with('-')) refuse("it is negative");
    if (rest.starts_with('+')) rest.remove_prefix(1);
    take_digits(rest);
    take_exponent(rest);
    if (rest.starts_with(',')) refuse("a comma could mark either thousands or decimals");
    unit_ = without_spaces(rest);
  }

  const std::string& unit() const { return unit_; }
  bool zero() const { return digits_ == 0; }
  /// As 12.000 has in much of Europe.
  bool may_have_thousands() const { return exponent_ == -3 && digits_ >= kilo && digits_ < mega; }

  /// To the nearest base unit, or exactly if it must be `whole`.
  std::uint64_t in(const std::optional<Unit>& unit, bool whole = false) const {
    if (!unit) refuse(unit_.empty() ? "it has no unit" : fmt::format("\"{}\" is no unit", unit_));
    if (zero()) return 0;
    constexpr __uint128_t roomy = __uint128_t{1} << 120;
    __uint128_t numerator = __uint128_t{digits_} * unit->scale, denominator = unit->divisor;
    for (std::int64_t e = exponent_; e > 0 && numerator < roomy; --e) numerator *= 10;
    for (std::int64_t e = exponent_; e < 0 && denominator < roomy; ++e) denominator *= 10;
    if (whole && numerator % denominator != 0) refuse("it is not a whole number of bytes");
    const __uint128_t value = (numerator + denominator / 2) / denominator;
    if (value > std::numeric_limits<std::int64_t>::max()) refuse("it is too large");
    if (value == 0) refuse("it is too small to tell from zero");
    return static_cast<std::uint64_t>(value);
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw InputError(fmt::format("cannot read \"{}\" as {}: {}; write it like {}", text_, kind_,
                                 cause, example_));
  }

 private:
  void take_digits(std::string_view& rest) {
    bool any = false, fraction = false;
    for (; !rest.empty(); rest.remove_prefix(1)) {
      const char c = rest.front();
      if (c == '.' && !fraction) {
        fraction = true;
      } else if (c >= '0' && c <= '9') {
        if (digits_ >= giga * giga) refuse("it has too many digits");
        digits_ = digits_ * 10 + static_cast<unsigned>(c - '0');
        exponent_ -= fraction ? 1 : 0;
        any = true;
      } else if (c != '_' || !any) {
        break;
      }
    }
    if (!any) refuse("it does not start with a number");
  }

  void take_exponent(std::string_view& rest) {
    if (!rest.starts_with('e') && !rest.starts_with('E')) return;
    const std::string_view digits = rest.substr(rest.substr(1).starts_with('+') ? 2 : 1);
    int exponent = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), exponent);
    if (error != std::errc{}) refuse("its exponent is out of range or missing");
    exponent_ += exponent;
    rest = {end, digits.end()};
  }

  std::string_view text_, kind_, example_;
  std::uint64_t digits_ = 0;
  std::int64_t exponent_ = 0;
  std::string unit_;
};

Time to_time(const Quantity& quantity, std::optional<Unit> unit = std::nullopt) {
  if (quantity.zero() && quantity.unit().empty()) return {};
  if (!unit)
    unit = find_unit(quantity.unit(), time_prefixes, {"s", "sec", "secs", "second", "seconds"});
  return Time{static_cast<std::int64_t>(quantity.in(unit))};
}

const Unit& largest_within(std::uint64_t value, Units units) {
  return *std::find_if(units.begin(), units.end() - 1,
                       [&](const Unit& unit) { return unit.scale <= value; });
}

/// `unit.scale` is a power of ten.
std::string exact_in(std::uint64_t value, const Unit& unit) {
  std::string fraction = fmt::to_string(unit.scale + value % unit.scale);
  fraction[0] = '.';
  fraction.erase(fraction.find_last_not_of(".0") + 1);
  return fmt::format("{}{}{}", value / unit.scale, fraction, unit.name);
}

std::string rounded(std::uint64_t value, Units units) {
  const Unit& unit = largest_within(value, units);
  const double number = static_cast<double>(value) / static_cast<double>(unit.scale);
  return number < 1000 ? fmt::format("{:.4g} {}", number, unit.name)
                       : fmt::format("{:.0f} {}", number, unit.name);
}

}  // namespace

Time parse_time(std::string_view text) { return to_time({text, "a time", "1us or 2.5ms"}); }

Time parse_delay(std::string_view text) {
  const Quantity quantity{text, "a delay", "1us, or 50m for a length of cable"};
  return to_time(quantity, find_unit(quantity.unit(), length_prefixes,
                                     {"m", "metre", "metres", "meter", "meters"}));
}

Rate parse_rate(std::string_view text) {
  if (const auto named = find_unit(without_spaces(text), infiniband_rates, {"", "4x"})) {
    return {named->scale};
  }
  const Quantity quantity{text, "a rate", "100Gbps, or SDR to XDR"};
  const std::string& unit = quantity.unit();
  if (unit.empty()) quantity.refuse("it has no unit");
  const bool shouted = unit.ends_with("BPS") || unit.ends_with("BE") || unit.find("BIT") == 1;
  if (unit.find('B') != std::string::npos && !shouted) {
    quantity.refuse("a capital B could mean bytes or bits");
  }
  return {quantity.in(find_unit(unit, decimal_prefixes,
                                {"", "b", "bps", "b/s", "b/sec", "bit", "bits", "bit/s", "bits/s",
                                 "bit/sec", "bits/sec", "be", "e", "ige"}))};
}

Bytes parse_size(std::string_view text) {
  const Quantity quantity{text, "a size", "4096, 1MB (10^6 bytes) or 1MiB (2^20)"};
  const std::string& name = quantity.unit();
  if (name.ends_with('b') && name != lower_case(name)) {
    quantity.refuse("a small b could mean bits or bytes");
  }
  if (!name.empty() && find_unit(name, decimal_prefixes, {""})) {
    quantity.refuse(fmt::format("{} alone could be a power of 1000 or of 1024", name));
  }
  auto unit = find_unit(name, decimal_prefixes, {"", "b", "byte", "bytes"});
  if (!unit) unit = find_unit(name, binary_prefixes, {"", "b"});
  if (unit && unit->scale == 1 && quantity.may_have_thousands()) {
    quantity.refuse("its point could mark either thousands or decimals");
  }
  return {quantity.in(unit, true)};
}

std::string exact(Time time) {
  if (time < Time::zero()) return "-" + exact(-time);
  const auto count = static_cast<std::uint64_t>(time.count());
  return count == 0 ? "0ns" : exact_in(count, largest_within(count, time_units));
}

std::string exact(Rate rate) { return exact_in(rate.bits_per_second, {"Gbps", giga}); }

std::string exact(Bytes size) {
  Unit best{"B", 1};
  for (const Units units : {Units{decimal_sizes}, Units{binary_sizes}}) {
    for (const Unit& unit : units) {
      const bool divides = size.count != 0 && size.count % unit.scale == 0;
      if (divides && unit.scale > best.scale) best = unit;
    }
  }
  return fmt::format("{}{}", size.count / best.scale, best.name);
}

std::string pretty(Time time) {
  if (time < Time::zero()) return "-" + pretty(-time);
  return time == Time::zero() ? "0 ns"
                              : rounded(static_cast<std::uint64_t>(time.count()), time_units);
}

std::string pretty(Rate rate) { return rounded(rate.bits_per_second, rate_units); }

std::string pretty(Bytes size) {
  return rounded(size.count, std::has_single_bit(size.count) ? binary_sizes : decimal_sizes);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace weir
