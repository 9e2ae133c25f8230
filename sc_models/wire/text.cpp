#include "weir/wire/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "weir/wire/input_error.hpp"
#include "weir/wire/quantity.hpp"

namespace weir {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

char small_letter(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

/// Of the string that `text` begins with, in any of TOML's four forms. JSON's is one of them.
std::size_t string_length(std::string_view text) {
  const char quote = text.front();
  const std::string_view tripled = quote == '"' ? R"(""")" : "'''";
  const std::string_view mark = tripled.substr(0, text.starts_with(tripled) ? 3 : 1);
  for (std::size_t at = mark.size(); at < text.size(); ++at) {
    if (text[at] == '\\' && quote == '"') {
      ++at;
    } else if (text[at] == quote && text.substr(at).starts_with(mark)) {
      // The contents of a long string may end in quotes of their own.
      return mark == tripled ? std::min(text.find_first_not_of(quote, at), text.size()) : at + 1;
    }
  }
  return text.size();
}

}  // namespace

InputStream open_input(const std::filesystem::path& path) {
  std::error_code ignored;
  const bool folder = std::filesystem::is_directory(path, ignored);
  InputStream stream{folder ? nullptr : std::fopen(path.c_str(), "rbe"), std::fclose};
  if (stream) return stream;
  const int error = folder ? EISDIR : errno;
  throw InputError(fmt::format("cannot read {}: {}", path.string(), std::strerror(error)));
}

std::optional<std::string_view> LineReader::next() {
  if (error_ != 0) return std::nullopt;
  line_.clear();
  int c = getc_unlocked(stream_);
  if (after_return_ && c == '\n') c = getc_unlocked(stream_);
  if (c != EOF) ++number_;
  for (; c != EOF && c != '\n' && c != '\r'; c = getc_unlocked(stream_)) {
    if (line_.size() == longest_line.count) {
      throw InputError(fmt::format("a line has at most {}", pretty(longest_line)));
    }
    line_ += static_cast<char>(c);
  }
  if (c == EOF && std::ferror(stream_) != 0) error_ = errno;
  if (line_.starts_with(byte_order_mark)) line_.erase(0, byte_order_mark.size());
  if (c == EOF && line_.empty()) return std::nullopt;
  ended_ = c != EOF;
  after_return_ = c == '\r';
  return line_;
}

std::optional<std::string_view> LineReader::next_plain() {
  const auto line = next();
  if (error_ != 0) throw InputError(fmt::format("reading fails ({})", std::strerror(error_)));
  if (line && line->find('\0') != std::string_view::npos) {
    throw InputError("it is not plain text; if it is UTF-16 or compressed, save it as UTF-8");
  }
  return line;
}

std::string read_text(const std::filesystem::path& path, Bytes largest) {
  const InputStream stream = open_input(path);
  LineReader lines{stream.get()};
  std::string text;
  try {
    while (const auto line = lines.next_plain()) {
      if (text.size() + line->size() > largest.count) {
        throw InputError(fmt::format("a file of this kind has at most {}", pretty(largest)));
      }
      (text += *line) += '\n';
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}:{}: {}", path.string(), lines.number(), error.what()));
  }
  return text;
}

int first_visible(std::FILE* stream) {
  constexpr std::size_t most_blanks = 4096;
  const std::string skipped = fmt::format("{} \t\r\n", byte_order_mark);
  std::string head;
  int visible = EOF;
  for (int c = 0; visible == EOF && head.size() < most_blanks && (c = std::fgetc(stream)) != EOF;) {
    head += static_cast<char>(c);
    if (skipped.find(head.back()) == std::string::npos) visible = c;
  }
  std::clearerr(stream);
  std::for_each(head.rbegin(), head.rend(), [&](unsigned char c) { std::ungetc(c, stream); });
  return visible;
}

std::string lower_case(std::string_view text) {
  std::string lower{text};
  std::ranges::transform(lower, lower.begin(), small_letter);
  return lower;
}

bool same_letters(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, small_letter, small_letter);
}

std::string punctuation_of(std::string_view text) {
  std::string marks;
  while (!text.empty()) {
    std::size_t length = 1;
    switch (text.front()) {
      case '"':
      case '\'':
        length = string_length(text);
        marks.append(std::ranges::count(text.substr(0, length), '\n'), '\n');
        break;
      case '#': length = std::min(text.find('\n'), text.size()); break;
      case '[':
      case ']':
      case '{':
      case '}':
      case ',':
      case '.':
      case ':':
      case '=':
      case '\n': marks += text.front(); break;
      default: break;
    }
    text.remove_prefix(length);
  }
  return marks;
}

std::optional<std::size_t> line_nested_too_deep(std::string_view punctuation) {
  std::size_t line = 1, brackets = 0, parts = 1;
  for (const char mark : punctuation) {
    if (mark == '\n') ++line;
    if (mark == '[' || mark == '{') ++brackets;
    if ((mark == ']' || mark == '}') && brackets > 0) --brackets;
    parts = mark == '.' ? parts + 1 : 1;
    if (std::max(brackets, parts) > deepest_nesting) return line;
  }
  return std::nullopt;
}

}  // namespace weir
