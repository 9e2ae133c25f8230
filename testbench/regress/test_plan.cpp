#include "weir/regress/test_plan.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "weir/scenario/codec.hpp"
#include "weir/scenario/nearest.hpp"
#include "weir/wire/input_error.hpp"

namespace weir {
namespace {

const Names known_keys{"folders",       "feature.name",   "feature.description",
                       "feature.tests", "feature.proofs", "feature.covers",
                       "waiver.file",   "waiver.text",    "waiver.reason"};

Names list(const Value& value) {
  Names names;
  for (const Value& item : codec::items(value)) names.push_back(codec::scalar(item));
  return names;
}

template <typename Entry>
Entry& entry(std::vector<Entry>& entries, std::size_t number, const Setting& setting) {
  if (entries.size() <= number) entries.resize(number + 1);
  if (entries[number].where.empty()) entries[number].where = setting.origin.where;
  return entries[number];
}

void read(TestPlan& plan, const Setting& setting) {
  const std::string& key = setting.key;
  const Value& value = setting.value;
  if (key == "folders") {
    plan.folders = list(value);
    if (plan.folders.empty()) throw InputError("name at least one, such as \"tests/rtl\"");
    return;
  }

  // TABLE.NUMBER.FIELD
  const std::string table = key.substr(0, key.find('.'));
  if (table != "feature" && table != "waiver") {
    throw InputError("unknown key; a plan has folders, [[feature]] and [[waiver]]");
  }
  const std::size_t digits = table.size() + 1, dot = key.find_first_not_of("0123456789", digits);
  if (key.size() <= digits || dot == digits || (dot != std::string::npos && key[dot] != '.') ||
      std::min(dot, key.size()) > digits + 4) {
    throw InputError("each entry starts with [[" + table + "]], in double brackets");
  }
  if (dot == std::string::npos) throw InputError("this entry is empty");
  const std::size_t number = std::stoul(key.substr(digits));
  const std::string field = table + key.substr(dot);

  const auto feature = [&]() -> Feature& { return entry(plan.features, number, setting); };
  const auto waiver = [&]() -> Waiver& { return entry(plan.waivers, number, setting); };
  if (field == "feature.name") {
    feature().name = codec::scalar(value);
  } else if (field == "feature.description") {
    feature().description = codec::scalar(value);
  } else if (field == "feature.tests") {
    feature().tests = list(value);
  } else if (field == "feature.proofs") {
    feature().proofs = list(value);
  } else if (field == "feature.covers") {
    feature().covers = list(value);
  } else if (field == "waiver.file") {
    waiver().file = codec::scalar(value);
  } else if (field == "waiver.text") {
    waiver().text = codec::scalar(value);
  } else if (field == "waiver.reason") {
    waiver().reason = codec::scalar(value);
  } else {
    throw InputError("unknown key; the nearest known key is " + nearest_key(field, known_keys));
  }
}

bool blank(const std::string& text) {
  return text.find_first_not_of(" \t\r\n") == std::string::npos;
}

}  // namespace

TestPlan parse_test_plan(const std::string& toml, const std::string& name) {
  TestPlan plan;
  const Document document{toml, name, {}};
  for (const Setting* setting : document.settings()) {
    try {
      read(plan, *setting);
    } catch (const InputError& error) {
      setting->refuse(error.what());
    }
  }

  if (plan.features.empty()) throw InputError(name + ": a plan needs at least one [[feature]]");
  std::set<std::string> names;
  for (const Feature& feature : plan.features) {
    if (blank(feature.name)) throw InputError(feature.where + ": a feature needs a name");
    if (!names.insert(feature.name).second) {
      throw InputError(feature.where + ": there is already a feature named " + feature.name);
    }
  }
  for (Waiver& waiver : plan.waivers) {
    if (blank(waiver.file) || blank(waiver.text) || blank(waiver.reason)) {
      throw InputError(waiver.where + ": a waiver needs a file, a text and a reason");
    }
    if (waiver.file.starts_with("rtl/")) waiver.file.erase(0, waiver.file.find('/') + 1);
  }
  return plan;
}

bool matches(const std::string& pattern, const std::string& name) {
  return pattern == name || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

bool matches_any(const Names& patterns, const std::string& name) {
  return std::ranges::any_of(patterns, [&](const auto& pattern) { return matches(pattern, name); });
}

bool matches_proof(const std::string& pattern, const std::string& test) {
  const std::string whole = is_proof(pattern) ? pattern : proof_prefix + pattern;
  return matches(whole, test) || matches(whole + "/*", test);
}

bool Feature::claims(const std::string& test) const {
  if (!is_proof(test)) return matches_any(tests, test);
  return std::ranges::any_of(proofs, [&](const auto& each) { return matches_proof(each, test); });
}

}  // namespace weir
