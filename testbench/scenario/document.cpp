#include "weir/scenario/document.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <set>
#include <sstream>
#include <tuple>

#include "weir/wire/input_error.hpp"
#include "weir/wire/text.hpp"

namespace weir {
namespace {

Value to_value(const toml::node& node) {
  if (const auto* string = node.as_string()) return {trimmed(string->get())};
  if (const auto* integer = node.as_integer()) return {fmt::to_string(integer->get())};
  if (const auto* real = node.as_floating_point()) return {fmt::format("{:#}", real->get())};
  if (const auto* array = node.as_array()) {
    std::vector<Value> items;
    for (const toml::node& item : *array) items.push_back(to_value(item));
    return {{}, std::move(items)};
  }
  std::ostringstream text;
  text << toml::toml_formatter{node};
  return {text.str()};
}

/// Appends a setting for each leaf under `node`, with only the line of its origin filled in.
void flatten(const toml::node& node, const std::string& key, std::vector<Setting>& leaves) {
  const std::string prefix = key.empty() ? "" : key + ".";
  const Origin origin{.line = node.source().begin.line};
  if (const auto* table = node.as_table()) {
    if (table->empty() && !key.empty()) leaves.push_back({key, {{}, std::vector<Value>{}}, origin});
    std::set<std::string> arrays;
    for (const auto& [name, child] : *table) {
      if (child.is_array_of_tables() && !arrays.insert(lower_case(name.str())).second) {
        throw toml::parse_error("an array of tables is spelt in two letter cases", child.source());
      }
      flatten(child, prefix + std::string{name.str()}, leaves);
    }
  } else if (node.is_array_of_tables()) {
    unsigned number = 0;
    for (const toml::node& child : *node.as_array()) {
      flatten(child, prefix + fmt::to_string(number++), leaves);
    }
  } else {
    leaves.push_back({key, to_value(node), origin});
  }
}

/// A quantity without quotes is the commonest mistake, and TOML's own message does not say so.
std::string_view quoting_hint(const toml::parse_error& error) {
  for (const std::string_view context : {"parsing value", "parsing decimal", "parsing floating",
                                         "parsing key-value pair: expected a comment"}) {
    if (error.description().find(context) != std::string_view::npos) {
      return "; words and numbers with units need quotes, as in rate = \"100Gbps\"";
    }
  }
  return {};
}

[[noreturn]] void refuse_nesting(const std::string& where) {
  throw InputError(fmt::format("{}: keys and values nest at most {} deep", where, deepest_nesting));
}

}  // namespace

std::string Setting::place() const {
  return origin.layer == 0 ? fmt::format("{}: {}", origin.where, key) : origin.where;
}

void Setting::refuse(std::string_view cause) const {
  throw InputError(fmt::format("{}: {}", place(), cause));
}

Document::Document(std::string_view toml, const std::string& name,
                   const std::filesystem::path& folder) {
  if (const auto line = line_nested_too_deep(punctuation_of(toml))) {
    refuse_nesting(fmt::format("{}:{}", name, *line));
  }
  std::vector<Setting> leaves;
  try {
    flatten(toml::parse(toml), "", leaves);
  } catch (const toml::parse_error& error) {
    throw InputError(fmt::format("{}:{}: not valid TOML: {}{}", name, error.source().begin.line,
                                 error.description(), quoting_hint(error)));
  }
  for (Setting& leaf : leaves) {
    leaf.origin.where = fmt::format("{}:{}", name, leaf.origin.line);
    leaf.origin.folder = folder;
    if (find(leaf.key) != nullptr) leaf.refuse("it is set twice");
    add(std::move(leaf));
  }
}

void Document::assign(const std::string& assignment) {
  const std::string where = "--set " + assignment;
  const std::size_t equals = assignment.find('=');
  const std::string key = trimmed(assignment.substr(0, equals));
  if (equals == std::string::npos || key.empty()) {
    throw InputError(where + ": expected KEY=VALUE, such as fabric.hosts=4");
  }
  const std::string text = trimmed(assignment.substr(equals + 1));
  if (text.find_first_of("[{\"'") != 0) return set(key, {text}, where);

  if (line_nested_too_deep(punctuation_of(text))) refuse_nesting("--set " + key);
  std::vector<Setting> leaves;
  try {
    flatten(toml::parse("value = " + text).at("value"), key, leaves);
  } catch (const toml::parse_error& error) {
    // The shell takes the quotes out of ["a.pcap","b.pcap"].
    if (!text.starts_with('[') || !text.ends_with(']')) {
      throw InputError(fmt::format("{}: not valid TOML: {}", where, error.description()));
    }
    leaves.push_back({key, {{}, split_at_commas(text.substr(1, text.size() - 2))}});
  }
  for (Setting& leaf : leaves) set(leaf.key, std::move(leaf.value), where);
}

void Document::set(const std::string& key, Value value, const std::string& where) {
  add({key, std::move(value), {.where = where, .layer = ++layer_}});
}

void Document::add(Setting setting) {
  const std::string key = setting.key = plain_key(setting.key);
  settings_.insert_or_assign(key, std::move(setting));
}

const Setting* Document::find(const std::string& key) const {
  const auto found = settings_.find(plain_key(key));
  return found == settings_.end() ? nullptr : &found->second;
}

std::map<std::string, const Setting*> Document::children(const std::string& key) const {
  const std::string prefix = key + ".";
  std::map<std::string, const Setting*> names;
  for (auto at = settings_.lower_bound(prefix);
       at != settings_.end() && at->first.starts_with(prefix); ++at) {
    const std::string rest = at->first.substr(prefix.size());
    names.emplace(rest.substr(0, rest.find('.')), &at->second);
  }
  return names;
}

std::vector<const Setting*> Document::settings() const {
  std::vector<const Setting*> ordered;
  ordered.reserve(settings_.size());
  for (const auto& [key, setting] : settings_) ordered.push_back(&setting);
  std::ranges::stable_sort(ordered, {}, [](const Setting* setting) {
    return std::tuple{setting->origin.layer, setting->origin.line};
  });
  return ordered;
}

std::string plain_key(const std::string& key) {
  constexpr std::string_view tenants = "vxlan.tenants.";
  std::string plain = lower_case(key);
  if (plain.starts_with(tenants)) {
    const std::size_t length = key.find('.', tenants.size()) - tenants.size();
    plain.replace(tenants.size(), length, key, tenants.size(), length);
  }
  return plain;
}

std::string trimmed(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \t") + 1);
  return std::string{text.substr(std::min(text.find_first_not_of(" \t"), text.size()))};
}

std::string toml_string(std::string_view text) {
  std::ostringstream quoted;
  quoted << toml::toml_formatter{toml::value<std::string>{text},
                                 toml::format_flags::allow_unicode_strings};
  return quoted.str();
}

std::vector<Value> split_at_commas(std::string_view text) {
  std::vector<Value> items;
  std::istringstream stream{std::string{text}};
  for (std::string item; std::getline(stream, item, ',');) items.push_back({trimmed(item)});
  return items;
}

}  // namespace weir
