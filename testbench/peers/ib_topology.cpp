// A record a node, such as `Switch 8 "id" # "description"`, and in it a line a port, such as
// `[1] "far id"[3] # "description" lid 7 4xNDR`. ibsim reads what ibnetdiscover writes.
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <tuple>

#include "weir/peers/wiring.hpp"
#include "weir/wire/quantity.hpp"

namespace weir {
namespace {

struct IbPort {
  std::string far_node;
  std::uint64_t far_port = 1;
  std::optional<Rate> rate;
  unsigned line = 0;
};

struct IbNode {
  enum class Kind : std::uint8_t { switch_chip, adapter, router };

  Kind kind{};
  std::string description;
  std::uint64_t port_count = 0;
  std::map<std::uint64_t, IbPort> ports;

  /// A SHARP aggregation node shows as an adapter, but is part of its switch.
  bool is_host() const {
    return kind == Kind::adapter &&
           lower_case(description).find("aggregation node") == std::string::npos;
  }
};

/// By id.
using IbNodes = std::map<std::string, IbNode>;

constexpr std::string_view decimal_digits = "0123456789";

std::optional<IbNode::Kind> record_kind(std::string_view word) {
  if (same_letters(word, "Switch")) return IbNode::Kind::switch_chip;
  if (same_letters(word, "Ca") || same_letters(word, "Hca")) return IbNode::Kind::adapter;
  if (same_letters(word, "Rt")) return IbNode::Kind::router;
  return std::nullopt;
}

/// Takes all up to `close` from `rest`, and gives what follows `open` in it.
std::optional<std::string_view> take_between(std::string_view& rest, char open, char close) {
  const std::size_t from = rest.find(open);
  const std::size_t to = from == std::string_view::npos ? from : rest.find(close, from + 1);
  if (to == std::string_view::npos) return std::nullopt;
  const std::string_view inside = rest.substr(from + 1, to - from - 1);
  rest.remove_prefix(to + 1);
  return inside;
}

/// From a word such as "4xNDR" in a port's comment, after the far node's description.
std::optional<Rate> commented_rate(const WordLines& lines, std::string_view text) {
  const std::string lower = lower_case(text.substr(text.rfind('"') + 1));
  const std::string_view comment = lower;
  for (std::size_t x = 0; (x = comment.find('x', x + 1)) != std::string_view::npos;) {
    const std::size_t from = comment.find_last_not_of(decimal_digits, x - 1) + 1;
    if (from == x || comment.substr(x + 1, 3).find("dr") != 1) continue;
    const std::string_view speed = comment.substr(x + 1, comment.find_first_of(" \t", x) - x - 1);
    const std::uint64_t lanes = lines.whole(comment.substr(from, x - from), "the width", 12);
    if (lanes == 0) lines.refuse("the width is zero");
    return Rate{lines.quantity(parse_rate, speed).bits_per_second * lanes / 4};
  }
  return std::nullopt;
}

void read_port(const WordLines& lines, IbNode& node) {
  std::string_view rest = lines.text();
  const auto number = take_between(rest, '[', ']');
  const auto far_node = take_between(rest, '"', '"');
  if (!number || !far_node) lines.refuse("expected a port, like [1] \"far node\"[3]");
  const std::size_t hash = std::min(rest.find('#'), rest.size());
  IbPort port{std::string{*far_node}, 1, commented_rate(lines, rest.substr(hash)), lines.number()};
  rest = rest.substr(0, hash);
  if (const auto far_port = take_between(rest, '[', ']')) {
    port.far_port = lines.whole(*far_port, "the far port");
  }
  const std::uint64_t near_port = lines.whole(*number, "the port", node.port_count);
  if (!node.ports.emplace(near_port, std::move(port)).second) {
    lines.refuse(fmt::format("port {} is listed twice", near_port));
  }
}

IbNode& read_heading(const WordLines& lines, IbNodes& nodes) {
  std::string_view rest = lines.text();
  const auto id = take_between(rest, '"', '"');
  if (!id) lines.refuse("expected a node, like Switch 8 \"name\"");
  IbNode node{.kind = *record_kind(lines[0]),
              .description = std::string{take_between(rest, '"', '"').value_or(*id)},
              .port_count = lines.whole(lines[1].substr(0, lines[1].find('"')), "the port count")};
  const auto [at, added] = nodes.emplace(*id, std::move(node));
  if (!added) lines.refuse(fmt::format("node \"{}\" has a second record", *id));
  return at->second;
}

IbNodes read_records(WordLines& lines) {
  IbNodes nodes;
  IbNode* node = nullptr;
  unsigned switches = 0;
  for (lines.rewind(); lines.next();) {
    const std::string first = lower_case(lines[0].substr(0, lines[0].find_first_of("=\"")));
    if (record_kind(first) && lines.size() > 1) {
      node = &read_heading(lines, nodes);
      if (node->kind == IbNode::Kind::switch_chip && ++switches > most_listed_switches) {
        lines.refuse(fmt::format("a topology has at most {} switches", most_listed_switches));
      }
    } else if (first.starts_with('[')) {
      if (node == nullptr) lines.refuse("a port must follow its node, like Switch 8 \"name\"");
      read_port(lines, *node);
    } else if (first == "include" || first == "module" || first == "do" || first.starts_with('@')) {
      lines.refuse(fmt::format(
          "ibsim's {} is not read: give the output of ibnetdiscover for that network instead",
          first.starts_with('@') ? "port alias" : first));
    } else {
      node = nullptr;  // GUIDs, vendors and the headings of chassis
    }
  }
  return nodes;
}

/// A cable may be listed at either end or at both. Afterwards it is at both.
void pair_ports(const WordLines& lines, IbNodes& nodes) {
  for (auto& [id, node] : nodes) {
    for (auto& [number, port] : node.ports) {
      const auto refuse = [&, &port = port](std::string_view cause) {
        lines.refuse_at(port.line, fmt::format("the cable leads to port {} of \"{}\", {}",
                                               port.far_port, port.far_node, cause));
      };
      const auto far = nodes.find(port.far_node);
      if (far == nodes.end()) refuse("which has no record; the file may be cut short");
      if (port.far_port > far->second.port_count) refuse("which has no such port");
      if (node.is_host() && far->second.is_host()) refuse("and neither end is a switch");
      const IbPort& back =
          far->second.ports.try_emplace(port.far_port, IbPort{id, number, port.rate, port.line})
              .first->second;
      if (back.far_node != id || back.far_port != number) {
        refuse(fmt::format("but line {} joins that to port {} of \"{}\"", back.line, back.far_port,
                           back.far_node));
      }
      if (!port.rate) port.rate = back.rate;
    }
  }
}

/// Small letters, digits and underscores. "MF0;leaf-1:MQM9700/U1" is a switch called leaf-1.
std::string plain_name(std::string_view text) {
  if (std::string_view rest = text; text.starts_with("MF")) {
    text = take_between(rest, ';', ':').value_or(text);
  }
  std::string name;
  for (const char c : text) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0) {
      name += static_cast<char>(std::tolower(c));
    } else if (!name.empty() && !name.ends_with('_')) {
      name += '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();
  return name.empty() || name.starts_with("host") ? "switch_" + name : name;
}

/// Sorts "leaf2" before "leaf10".
std::string natural_key(std::string_view name) {
  std::string key;
  while (!name.empty()) {
    const std::string_view digits = name.substr(0, name.find_first_not_of(decimal_digits));
    key += digits.empty() ? std::string{name[0]} : fmt::format("{:0>20}", digits);
    name.remove_prefix(std::max<std::size_t>(digits.size(), 1));
  }
  return key;
}

struct NamedSwitch {
  std::string id, name, natural;
  bool hostless = false;
};

/// Those with hosts first, and then by name, since the file's own order is that of discovery.
std::vector<NamedSwitch> name_switches(const IbNodes& nodes) {
  std::vector<NamedSwitch> switches;
  std::map<std::string, unsigned> described;
  for (const auto& [id, node] : nodes) {
    if (node.kind != IbNode::Kind::switch_chip) continue;
    switches.push_back({id, plain_name(node.description)});
    ++described[switches.back().name];
  }
  std::set<std::string> taken;
  for (NamedSwitch& named : switches) {
    // Unmanaged switches all have their maker's description.
    if (described[named.name] > 1) named.name = plain_name(named.id);
    while (!taken.insert(named.name).second) named.name += '_';
    named.natural = natural_key(named.name);
    named.hostless = std::ranges::none_of(nodes.at(named.id).ports, [&](const auto& port) {
      return nodes.at(port.second.far_node).is_host();
    });
  }
  std::ranges::sort(switches, {}, [](const NamedSwitch& named) {
    return std::tie(named.hostless, named.natural, named.name);
  });
  return switches;
}

}  // namespace

bool starts_ib_record(const WordLines& lines) {
  return lines.size() > 1 && record_kind(lines[0]) && decimal_digits.find(lines[1][0]) < 10;
}

Topology read_ib_topology(WordLines& lines) {
  IbNodes nodes = read_records(lines);
  pair_ports(lines, nodes);
  const std::vector<NamedSwitch> switches = name_switches(nodes);

  Wiring wiring;
  std::map<std::string, std::size_t> places;
  for (const NamedSwitch& named : switches) {
    places[named.id] = wiring.switches.size();
    wiring.switches.push_back(named.name);
  }
  for (std::size_t place = 0; place < switches.size(); ++place) {
    for (const auto& [number, port] : nodes.at(switches[place].id).ports) {
      const auto far = places.find(port.far_node);
      if (far != places.end() && far->second > place) {
        wiring.trunks.push_back({place, far->second, port.rate});
      } else if (nodes.at(port.far_node).is_host()) {
        wiring.hosts.push_back({place, 0, port.rate});
      }
    }
  }
  if (wiring.hosts.empty()) lines.refuse_at(0, "no cable joins a host to a switch");
  return wiring.build(lines);
}

}  // namespace weir
