// Text as editors and other programs save it. Every reader of text takes its lines from here.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "weir/wire/limits.hpp"

namespace weir {

using InputStream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

/// The path that `-` stands for.
inline constexpr std::string_view standard_input = "/dev/stdin";

/// Throws InputError.
InputStream open_input(const std::filesystem::path& path);

/// Lines end in LF, CRLF or CR. Any may begin with a byte-order mark, since `cat` joins files.
class LineReader {
 public:
  explicit LineReader(std::FILE* stream) : stream_(stream) {}

  /// Without its mark and its end. It lasts until the next call. One beyond `longest_line` is an
  /// InputError that gives only the cause.
  std::optional<std::string_view> next();
  /// The same, but a zero byte or a failed read is an InputError too.
  std::optional<std::string_view> next_plain();

  /// Of the last line, from 1.
  std::uint64_t number() const { return number_; }
  /// Whether the last line had an end.
  bool ended() const { return ended_; }
  /// The errno that stopped the lines before the end of the file, or zero.
  int error() const { return error_; }

 private:
  std::FILE* stream_;
  std::string line_;
  std::uint64_t number_ = 0;
  bool ended_ = false, after_return_ = false;
  int error_ = 0;
};

/// A file's lines, each ending in LF. Throws an InputError that names the file.
std::string read_text(const std::filesystem::path& path, Bytes largest = largest_text);

/// The first character that is neither blank nor part of a byte-order mark, or EOF if none comes
/// soon. It takes nothing out of the stream.
int first_visible(std::FILE* stream);

/// Of ASCII letters.
std::string lower_case(std::string_view text);
bool same_letters(std::string_view a, std::string_view b);

/// The brackets, separators and line ends of JSON or TOML, outside strings and comments.
std::string punctuation_of(std::string_view text);

/// The line, from 1, on which brackets or the parts of a dotted key exceed `deepest_nesting`.
/// The libraries that read those formats would run out of stack or memory instead.
std::optional<std::size_t> line_nested_too_deep(std::string_view punctuation);

}  // namespace weir
