// A text file as lines of words, for the readers of other tools' formats.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "weir/wire/input_error.hpp"
#include "weir/wire/text.hpp"

namespace weir {

/// A number and its unit, as in `100 Gb/s`, are one word. Every error is an InputError that names
/// the file and the line.
class WordLines {
 public:
  explicit WordLines(const std::filesystem::path& path);
  /// `text` is as `read_text` gives it.
  WordLines(std::string text, std::string name);
  WordLines(const WordLines&) = delete;

  /// Moves to the next line that has a word before any `#`. False at the end of the file.
  bool next();
  void rewind();

  /// The whole line, its comment included.
  std::string_view text() const { return line_; }
  const std::vector<std::string_view>& words() const { return words_; }
  std::size_t size() const { return words_.size(); }
  std::string_view operator[](std::size_t word) const { return words_[word]; }
  bool says(std::size_t word, std::string_view keyword) const {
    return same_letters(words_[word], keyword);
  }
  const std::string& name() const { return name_; }
  unsigned number() const { return number_; }
  /// As in "flow.txt:7".
  std::string where() const;

  /// `what` is as in "the source". A whole number may be written like 1e6.
  std::uint64_t whole(std::string_view word, std::string_view what,
                      std::uint64_t most = UINT32_MAX) const;
  /// Not negative.
  double real(std::string_view word, std::string_view what) const;
  /// The result of `parse`, one of quantity.hpp's.
  template <typename Parse>
  auto quantity(Parse parse, std::string_view word) const {
    try {
      return parse(word);
    } catch (const InputError& error) {
      refuse(error.what());
    }
  }

  [[noreturn]] void refuse(std::string_view cause) const { refuse_at(number_, cause); }
  /// Line 0 stands for the whole file.
  [[noreturn]] void refuse_at(unsigned line, std::string_view cause) const;

 private:
  bool is_unit(std::string_view word);

  std::string contents_, name_;
  std::string_view rest_, line_;
  std::vector<std::string_view> words_;
  unsigned number_ = 0;
  /// The answers of `is_unit`, which are slow to find.
  std::map<std::string_view, bool> units_;
};

/// Passes the rows after those that a file of HPCC's has `declared`, as in "3 flows". Returns a
/// warning if there are any.
std::vector<std::string> skip_uncounted_rows(WordLines& lines, std::string_view declared);

bool is_number(std::string_view word);
/// Whether it is like `1MB`: a number, and letters after it.
bool has_unit(std::string_view word);

}  // namespace weir
