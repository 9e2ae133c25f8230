// A scenario's text and overrides as a flat list of dotted keys, before any has a meaning.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

/// Every scalar is text, so a value from the command line reads just as one from a file does.
struct Value {
  std::string text;
  /// An array. An empty table is an empty array too.
  std::optional<std::vector<Value>> items;
};

struct Origin {
  /// "incast.toml:12", or "--set fabric.hosts=4".
  std::string where;
  /// What relative paths start from; empty for the working folder.
  std::filesystem::path folder;
  /// Zero for the file, then rising with each amendment.
  unsigned layer = 0;
  unsigned line = 0;
};

struct Setting {
  std::string key;
  Value value;
  Origin origin;

  /// "incast.toml:12: fabric.hosts", or "--set fabric.hosts=4".
  std::string place() const;
  /// Throws an InputError that gives the place, the key and the cause.
  [[noreturn]] void refuse(std::string_view cause) const;
};

/// The tables of an array are numbered from 0, as in "traffic.0.size".
class Document {
 public:
  Document(std::string_view toml, const std::string& name, const std::filesystem::path& folder);

  /// Applies KEY=VALUE. A value that is no TOML string, array or table is taken as it stands.
  void assign(const std::string& assignment);
  void set(const std::string& key, Value value, const std::string& where);
  void erase(const std::string& key) { settings_.erase(key); }

  const Setting* find(const std::string& key) const;
  /// The names directly under the table `key`, each with one of its settings.
  std::map<std::string, const Setting*> children(const std::string& key) const;
  /// In the order that the user gave them.
  std::vector<const Setting*> settings() const;

 private:
  void add(Setting setting);

  std::map<std::string, Setting> settings_;
  unsigned layer_ = 0;
};

/// In lower case, but for the name that the user gave a tenant.
std::string plain_key(const std::string& key);

/// Without the spaces and tabs at either end.
std::string trimmed(std::string_view text);

/// `text` as a TOML string.
std::string toml_string(std::string_view text);

/// "a, b" as {"a", "b"}.
std::vector<Value> split_at_commas(std::string_view text);

}  // namespace weir
