// How each kind of value is read from a scenario, checked, and written back.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "weir/scenario/document.hpp"
#include "weir/scenario/metric.hpp"
#include "weir/scenario/names.hpp"

namespace weir::codec {

template <typename T>
struct Codec {
  /// Throws an InputError that gives the cause, but not the key.
  std::function<T(const Value&)> read;
  /// As TOML.
  std::function<std::string(const T&)> write;
};

using Words = std::vector<std::string_view>;

/// The text of a value that must not be an array.
const std::string& scalar(const Value& value);
/// An array's items. A scalar is a list of one, or of its parts between commas.
std::vector<Value> items(const Value& value);
/// Whether `value` is `word`, in any letter case, and ignoring -, _ and spaces.
bool spells(const Value& value, std::string_view word);
/// The place of `value` in `words`.
std::size_t choose(const Value& value, const Words& words);
std::string toml_array(const std::vector<std::string>& items);

Codec<bool> boolean();
Codec<std::uint64_t> whole_number(std::uint64_t min, std::uint64_t max);
Codec<double> real(double min, double max);
Codec<Time> time(Time min, Time max);
Codec<Time> delay();
Codec<Rate> rate(Rate min);
Codec<Bytes> size(Bytes min, Bytes max);
Codec<Bytes> mtu();
/// "off" is `never`, and "auto" is `usual`.
Codec<Time> or_never(const Codec<Time>& inner, Time usual = never);
Codec<std::string> file_name();
/// A power of two, held as its logarithm.
Codec<int> alpha();
Codec<double> bound(Dimension dimension);

/// `inner`, for a field of another type.
template <typename T, typename Inner, typename From, typename To>
Codec<T> converted(const Codec<Inner>& inner, From from, To to) {
  return {[=](const Value& value) -> T { return from(inner.read(value)); },
          [=](const T& field) { return inner.write(to(field)); }};
}

/// For any unsigned type or identifier.
template <typename T>
Codec<T> integer(std::uint64_t min, std::uint64_t max) {
  return converted<T>(
      whole_number(min, max), [](std::uint64_t number) { return static_cast<T>(number); },
      [](T field) { return static_cast<std::uint64_t>(field); });
}

template <typename T>
Codec<T> choice(const std::vector<Named<T>>& names) {
  Words words;
  for (const Named<T>& named : names) words.push_back(named.name);
  return {[=](const Value& value) { return names[choose(value, words)].value; },
          [=](const T& field) { return toml_string(name_in(names, field)); }};
}

template <typename T, std::size_t count>
Codec<T> choice(const Named<T> (&names)[count]) {
  return choice(std::vector<Named<T>>{names, names + count});
}

/// "auto" is no value.
template <typename T>
Codec<std::optional<T>> or_auto(const Codec<T>& inner) {
  return {[=](const Value& value) {
            return spells(value, "auto") ? std::nullopt : std::optional{inner.read(value)};
          },
          [=](const std::optional<T>& field) {
            return field ? inner.write(*field) : toml_string("auto");
          }};
}

/// "off" is no value, and "auto" is `usual`.
template <typename T>
Codec<std::optional<T>> or_off(const Codec<T>& inner, const std::optional<T>& usual = {}) {
  return {[=](const Value& value) -> std::optional<T> {
            if (spells(value, "auto")) return usual;
            if (spells(value, "off") || spells(value, "none") || spells(value, "false")) return {};
            return inner.read(value);
          },
          [=](const std::optional<T>& field) {
            return field ? inner.write(*field) : toml_string("off");
          }};
}

void check_length(std::size_t length, std::size_t min, std::size_t max);

template <typename T>
Codec<std::vector<T>> list(const Codec<T>& item, std::size_t min, std::size_t max) {
  return {[=](const Value& value) {
            std::vector<T> field;
            for (const Value& each : items(value)) field.push_back(item.read(each));
            check_length(field.size(), min, max);
            return field;
          },
          [=](const std::vector<T>& field) {
            std::vector<std::string> written;
            written.reserve(field.size());
            for (const T& each : field) written.push_back(item.write(each));
            return toml_array(written);
          }};
}

}  // namespace weir::codec
