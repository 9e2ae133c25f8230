#include "weir/scenario/profile_keys.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "weir/scenario/nearest.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/text.hpp"

namespace weir {

std::optional<Example> find_profile(std::span<const Example> built_in, const Value& name) {
  for (const Example& profile : built_in) {
    if (codec::spells(name, profile.name())) return profile;
  }
  return std::nullopt;
}

std::string profile_names(std::span<const Example> built_in) {
  std::string names;
  for (const Example& profile : built_in) {
    names += fmt::format("{}{}", names.empty() ? "" : ", ", profile.name());
  }
  return names;
}

Document open_profile(const Setting& profile, const std::string& choices) {
  const std::filesystem::path file = profile.origin.folder / profile.value.text;
  std::string text;
  try {
    text = read_text(file, largest_scenario);
  } catch (const InputError& error) {
    profile.refuse(fmt::format("expected {} or a profile's file; {}", choices, error.what()));
  }
  Document document{text, file, {}};
  if (document.settings().empty()) profile.refuse(file.string() + " holds no parameter");
  return document;
}

void read_profile_keys(const Document& document, const std::vector<Key>& keys,
                       const std::string& table) {
  std::vector<std::string> known;
  known.reserve(keys.size());
  for (const Key& each : keys) known.push_back(each.name.substr(table.size()));

  const auto name_of = [&](const Setting* setting) {
    return setting->key.substr(setting->key.starts_with(table) ? table.size() : 0);
  };
  std::vector<const Setting*> settings = document.settings();
  std::stable_partition(settings.begin(), settings.end(),
                        [&](const Setting* setting) { return name_of(setting) == "base"; });
  for (const Setting* setting : settings) {
    const std::string name = name_of(setting);
    const auto found = std::find(known.begin(), known.end(), name);
    if (found == known.end()) {
      if (setting->value.items && setting->value.items->empty()) continue;
      setting->refuse("unknown key; the nearest known key is " + nearest_key(name, known));
    }
    try {
      if (!codec::spells(setting->value, "auto")) keys[found - known.begin()].read(setting->value);
    } catch (const InputError& error) {
      setting->refuse(error.what());
    }
  }
}

void default_to_profile(std::vector<Key>& keys, const std::vector<Key>& usual) {
  auto of_profile = usual.begin();
  for (Key& each : keys) {
    const Key plain = each;
    each.read = [plain](const Value& value) {
      if (!codec::spells(value, "auto")) plain.read(value);
    };
    each.write = [plain, profiles_value = (of_profile++)->write()] {
      const std::optional<std::string> value = plain.write();
      const std::string automatic = toml_string("auto");
      return value != profiles_value || value == automatic ? value : automatic + "  # " + *value;
    };
  }
}

}  // namespace weir
