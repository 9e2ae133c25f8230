#include "weir/scenario/congestion_keys.hpp"

#include <algorithm>
#include <type_traits>

#include "weir/congestion/scheme.hpp"
#include "weir/scenario/codec.hpp"

namespace weir {
namespace {

using congestion::Parameter;
using congestion::Quantity;

codec::Codec<std::string> one_of(std::vector<std::string> names) {
  return {[names = std::move(names)](const Value& value) {
            return names[codec::choose(value, {names.begin(), names.end()})];
          },
          toml_string};
}

template <typename T>
codec::Codec<T> codec_for(const Parameter& parameter) {
  constexpr std::size_t longest_list = 1 << 16;
  const Quantity &least = parameter.least, &most = parameter.most;
  if constexpr (std::is_same_v<T, bool>) {
    return codec::boolean();
  } else if constexpr (std::is_same_v<T, std::string>) {
    return one_of(parameter.words);
  } else if constexpr (std::is_same_v<T, std::vector<double>>) {
    return codec::list(codec_for<double>(parameter), 0, longest_list);
  } else if constexpr (std::is_same_v<T, Rate>) {
    return codec::rate(std::get<T>(least));
  } else if constexpr (std::is_same_v<T, Time>) {
    return codec::time(std::get<T>(least), std::get<T>(most));
  } else if constexpr (std::is_same_v<T, Bytes>) {
    return codec::size(std::get<T>(least), std::get<T>(most));
  } else if constexpr (std::is_same_v<T, double>) {
    return codec::real(std::get<T>(least), std::get<T>(most));
  } else {
    return codec::whole_number(std::get<T>(least), std::get<T>(most));
  }
}

Quantity read_quantity(const Parameter& parameter, const Value& value) {
  return std::visit(
      [&]<typename T>(const T&) -> Quantity { return codec_for<T>(parameter).read(value); },
      parameter.value);
}

std::string write_quantity(const Parameter& parameter) {
  return std::visit(
      [&]<typename T>(const T& value) { return codec_for<T>(parameter).write(value); },
      parameter.value);
}

std::optional<std::string> write_parameter(const congestion::Settings& settings,
                                           const congestion::Entry& entry, std::size_t place) {
  if (settings.algorithm != entry.name) return std::nullopt;
  const std::vector<Parameter> all = congestion::parameters_of(entry, settings);
  const Parameter& parameter = all[place];
  const auto given = settings.given.find(settings.algorithm);
  if (given != settings.given.end() && given->second.contains(parameter.name)) {
    return write_quantity(parameter);
  }
  // A default that cannot be given stands for a value that the algorithm works out.
  if (parameter.value.index() == parameter.least.index() && parameter.value < parameter.least) {
    return toml_string("auto");
  }
  // So that the variant of a resolved scenario can still be changed.
  const bool follows_variant = std::any_of(all.begin(), all.begin() + static_cast<long>(place),
                                           [](const Parameter& p) { return !p.words.empty(); });
  return (follows_variant ? toml_string("auto") + "  # " : "") + write_quantity(parameter);
}

template <typename T>
Key cnp_key(const congestion::Settings& settings, const std::string& name, T& field,
            const codec::Codec<T>& kind) {
  return {"nic.cnp." + name, [&field, kind](const Value& value) { field = kind.read(value); },
          [&settings, &field, kind] {
            return settings.algorithm == "none" ? std::nullopt : std::optional{kind.write(field)};
          }};
}

}  // namespace

Key algorithm_key(congestion::Settings& settings) {
  std::vector<std::string> names{"none"};
  for (const congestion::Entry& entry : congestion::catalogue()) names.emplace_back(entry.name);
  return {
      "nic.congestion",
      [&settings, names](const Value& value) { settings.algorithm = one_of(names).read(value); },
      [&settings] { return toml_string(settings.algorithm); }};
}

std::vector<Key> congestion_keys(congestion::Settings& settings) {
  congestion::CnpSettings& cnp = settings.cnp;
  const auto wait = codec::time({}, std::chrono::seconds{1});
  std::vector<Key> keys{
      cnp_key(settings, "dscp", cnp.dscp, codec::or_auto(codec::integer<std::uint8_t>(0, 63))),
      cnp_key(settings, "priority", cnp.priority,
              codec::or_auto(codec::integer<Priority>(0, data_lanes - 1))),
      cnp_key(settings, "generation_delay", cnp.generation_delay, wait),
      cnp_key(settings, "reaction_delay", cnp.reaction_delay, wait),
  };
  for (const congestion::Entry& entry : congestion::catalogue()) {
    const std::string table{entry.name};
    const std::vector<Parameter> parameters = congestion::parameters_of(entry, {});
    for (std::size_t place = 0; place < parameters.size(); ++place) {
      const Parameter& parameter = parameters[place];
      const auto read = [&settings, table, parameter](const Value& value) {
        if (codec::spells(value, "auto")) return;
        settings.given[table][parameter.name] = read_quantity(parameter, value);
      };
      keys.push_back({"nic." + table + "." + parameter.name, read, [&settings, entry, place] {
                        return write_parameter(settings, entry, place);
                      }});
    }
  }
  return keys;
}

bool implies_marking(const congestion::Settings& settings) {
  const auto scheme = congestion::make_scheme(settings);
  return scheme && scheme->algorithm.link == LinkType::infiniband &&
         scheme->algorithm.feedback != congestion::Feedback::none;
}

}  // namespace weir
