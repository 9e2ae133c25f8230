#include "weir/trace/trace_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "weir/trace/capture_stream.hpp"
#include "weir/trace/trace.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/limits.hpp"
#include "weir/wire/quantity.hpp"

namespace weir {
namespace {

using JsonValue = nlohmann::json;

constexpr std::uint64_t largest_qp = 0xFF'FFFF, largest_host = most_hosts - 1;
/// Well above what any device takes.
constexpr Bytes largest_inline{65536};

std::string as_json_string(const std::string& text) {
  constexpr std::size_t longest = 40;
  return JsonValue(text.substr(0, longest))
      .dump(-1, ' ', false, JsonValue::error_handler_t::replace);
}

[[noreturn]] void expect_instead(std::string_view what, const JsonValue& value) {
  const std::string found = value.is_string()       ? as_json_string(value.get<std::string>())
                            : value.is_structured() ? fmt::format("an {}", value.type_name())
                                                    : value.dump();
  throw InputError(fmt::format("expected {}, not {}", what, found));
}

/// Exports from tables quote every number, and JavaScript quotes those that a double cannot hold.
std::optional<JsonValue> unquoted_number(const JsonValue& value) {
  if (!value.is_string()) return std::nullopt;
  const auto& text = value.get_ref<const std::string&>();
  if (text.find_first_not_of("0123456789.") != std::string::npos) return std::nullopt;
  JsonValue number = JsonValue::parse(text, nullptr, false);
  if (!number.is_number()) return std::nullopt;
  return std::optional<JsonValue>{std::in_place, std::move(number)};
}

/// Programs that have only one kind of number write 4096.0 or 1e6.
std::uint64_t as_whole(const JsonValue& value, std::uint64_t most) {
  if (value.is_number_unsigned() && value.get<std::uint64_t>() <= most) return value;
  if (const auto number = unquoted_number(value)) return as_whole(*number, most);
  const double real = value.is_number_float() ? value.get<double>() : -1;
  if (real >= 0 && real <= static_cast<double>(most) && real == std::floor(real)) {
    return static_cast<std::uint64_t>(real);
  }
  expect_instead(fmt::format("a whole number from 0 to {}", most), value);
}

template <typename T, std::uint64_t most>
T as_number(const JsonValue& value) {
  return static_cast<T>(as_whole(value, most));
}

bool as_flag(const JsonValue& value) {
  if (!value.is_boolean()) expect_instead("true or false", value);
  return value;
}

std::string as_text(const JsonValue& value) {
  if (!value.is_string()) expect_instead("a string", value);
  // It will be printed, and must not break a line or steer a terminal.
  std::string text = value;
  std::ranges::replace_if(
      text, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
  return text;
}

std::string as_lower_word(const JsonValue& value) {
  std::string word = value.is_string() ? lower_case(value.get_ref<const std::string&>()) : "";
  word.erase(word.find_last_not_of(' ') + 1).erase(0, word.find_first_not_of(' '));
  std::ranges::replace(word, '_', '-');
  return word;
}

template <typename T, const auto& words>
T as_word(const JsonValue& value) {
  const auto found = std::find(words.begin(), words.end(), as_lower_word(value));
  if (found == words.end()) expect_instead(fmt::format("one of {}", fmt::join(words, ", ")), value);
  return static_cast<T>(found - words.begin());
}

Stamp as_stamp(const JsonValue& value) {
  if (value.is_number_unsigned()) return Stamp{value.get<std::uint64_t>()} * 1000;
  if (value.is_number_integer()) return Stamp{value.get<std::int64_t>()} * 1000;
  if (const auto number = unquoted_number(value)) return as_stamp(*number);
  if (value.is_string()) return parse_time(as_text(value)).count();
  if (!value.is_number() || std::abs(value.get<double>()) > 1e20) {
    expect_instead("nanoseconds, or a time such as \"3us\"", value);
  }
  return static_cast<Stamp>(std::round(static_cast<long double>(value.get<double>()) * 1000));
}

Time as_span(const JsonValue& value) {
  const Stamp span = as_stamp(value);
  if (span < 0 || span > Time{longest_trace}.count()) expect_instead("0 to 24 hours", value);
  return Time{static_cast<std::int64_t>(span)};
}

Bytes as_size(const JsonValue& value) {
  if (!value.is_string()) return {as_whole(value, max_message_size.count)};
  const Bytes size = parse_size(as_text(value));
  if (size > max_message_size) expect_instead("at most 2 GiB", value);
  return size;
}

Bytes as_mtu(const JsonValue& value) {
  const Bytes mtu = as_size(value);
  if (std::has_single_bit(mtu.count) && mtu.count >= 256 && mtu.count <= 4096) return mtu;
  expect_instead("256, 512, 1024, 2048 or 4096", value);
}

Rate as_rate(const JsonValue& value) { return parse_rate(as_text(value)); }

/// Nothing for a name, such as 10.0.0.1 or inf.
std::optional<double> spelt_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc{} || stop != end || !std::isfinite(number)) return std::nullopt;
  return number;
}

std::string as_host(const JsonValue& value) {
  if (value.is_number()) return std::to_string(as_whole(value, largest_host));
  std::string name = value.is_string() ? as_text(value) : "";
  name.erase(name.find_last_not_of(' ') + 1).erase(0, name.find_first_not_of(' '));
  if (name.empty()) expect_instead("a host's number or name", value);
  if (name.size() == all_hosts.size() && as_lower_word(name) == all_hosts) {
    return std::string{all_hosts};
  }
  if (name.find_first_not_of("0123456789") == std::string::npos) {
    return as_host(JsonValue(std::strtoull(name.c_str(), nullptr, 10)));
  }
  const auto number = spelt_number(name);
  return number ? as_host(JsonValue(*number)) : name;
}

std::string as_one_host(const JsonValue& value) {
  std::string name = as_host(value);
  if (name == all_hosts) expect_instead("one host", value);
  return name;
}

std::vector<std::string> as_hosts(const JsonValue& value) {
  if (!value.is_array()) expect_instead("a list of hosts", value);
  std::vector<std::string> hosts;
  for (const JsonValue& host : value) hosts.push_back(as_one_host(host));
  return hosts;
}

std::uint64_t as_count(const JsonValue& value) { return as_whole(value, 1ULL << 53); }

std::uint64_t as_count_or_all(const JsonValue& value) {
  return as_lower_word(value) == "all" ? WaitLine::all : as_count(value);
}

std::size_t count_fields(const JsonValue& value) {
  if (!value.is_structured()) return 0;
  std::size_t count = value.is_object() ? value.size() : 0;
  for (const JsonValue& inner : value) count += count_fields(inner);
  return count;
}

std::string read_failure(int error) {
  if (error == gzip_cut_short) return "its gzip data ends";
  if (error == gzip_damaged) return "its gzip data is damaged";
  return fmt::format("reading fails ({})", std::strerror(error));
}

/// One JSON object, which knows what has been asked of it. Its keys are in any letter case.
class Fields {
 public:
  explicit Fields(const JsonValue& value) {
    if (!value.is_object()) expect_instead("an object in braces", value);
    left_.reserve(value.size());
    for (const auto& [key, field] : value.get_ref<const JsonValue::object_t&>()) {
      if (!field.is_null()) left_.emplace_back(key, &field);
    }
  }

  /// Sets `into` if the field is there, and says whether it was.
  template <typename T, typename Convert>
  bool take(std::string_view key, T& into, Convert convert) {
    const auto named = [key](const Field& field) { return same_letters(field.first, key); };
    const auto found = std::ranges::find_if(left_, named);
    if (found == left_.end()) return false;
    if (std::any_of(found + 1, left_.end(), named)) {
      throw InputError(fmt::format("{} is given twice", key));
    }
    try {
      into = convert(*found->second);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", key, error.what()));
    }
    left_.erase(found);
    return true;
  }

  using Field = std::pair<std::string_view, const JsonValue*>;
  const std::vector<Field>& left() const { return left_; }

 private:
  std::vector<Field> left_;
};

class TraceParser {
 public:
  TraceParser(const std::string& name, TraceSink& sink) : name_(name), sink_(sink) {}

  ReadTrace read(std::FILE* stream) && {
    LineReader lines{stream};
    try {
      while (const auto line = lines.next()) {
        number_ = lines.number();
        parse(*line, lines.ended());
      }
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", name_, lines.number(), error.what()));
    }
    check_expansion(name_, lines.error());
    if (!begun_) throw InputError(fmt::format("cannot read {}: it has no whole line", name_));
    if (cut_.empty() && lines.error() != 0) {
      cut_ = fmt::format("{} after line {}", read_failure(lines.error()), number_);
    }
    end_part();
    if (!cut_.empty()) {
      result_.complete = false;
      result_.warnings.push_back(
          fmt::format("{} was cut short: {}; it is used up to there", name_, cut_));
    }
    for (const auto& [what, line] : ignored_) {
      result_.warnings.push_back(
          fmt::format("{}:{}: this version of weir ignores {}", name_, line, what));
    }
    return std::move(result_);
  }

 private:
  void parse(std::string_view line, bool ended) {
    // A file system may give zeros for what it had not yet written.
    if (!ended) line = line.substr(0, line.find('\0'));
    if (std::ranges::all_of(line, [](char c) { return c == ' ' || c == '\t'; })) return;
    if (const std::size_t zero = line.find('\0'); zero != std::string_view::npos) {
      throw InputError(fmt::format("a zero byte at column {}", zero + 1));
    }

    const std::string punctuation = punctuation_of(line);
    if (line_nested_too_deep(punctuation)) {
      throw InputError(fmt::format("values nest at most {} deep", deepest_nesting));
    }
    JsonValue value;
    try {
      value = JsonValue::parse(line);
    } catch (const JsonValue::parse_error& error) {
      const bool unfinished = error.byte > line.size();
      if (unfinished && !ended) {
        cut_ = fmt::format("it ends in the middle of line {}", number_);
        return;
      }
      throw InputError(fmt::format(
          "not valid JSON {}; a trace has one whole object on each line",
          unfinished ? "at the end of the line" : fmt::format("at column {}", error.byte)));
    } catch (const JsonValue::out_of_range&) {
      throw InputError("a number is too large");
    }
    // The library would keep the last without a word.
    if (std::cmp_not_equal(count_fields(value), std::ranges::count(punctuation, ':'))) {
      throw InputError("a field is given twice");
    }
    Fields fields{value};
    dispatch(fields);
  }

  void dispatch(Fields& fields) {
    std::uint64_t version = 0;
    std::string type = "request";
    if (fields.take("weir_trace", version, as_count)) {
      header(fields, version);
    } else if (!begun_) {
      throw InputError(R"(a verbs trace begins with the line {"weir_trace": 1})");
    } else if (fields.take("type", type, as_lower_word); type == "qp") {
      queue_pair(fields);
    } else if (type != "request") {
      return ignore("lines of type " + as_json_string(type));
    } else if (!std::ranges::all_of(fields.left(), is_private)) {
      request(fields);
    }
    ignore_rest(fields);
  }

  void header(Fields& fields, std::uint64_t version) {
    if (version != trace_version) {
      throw InputError(
          fmt::format("the trace has version {} of the format, and this weir reads version {}",
                      version, trace_version));
    }
    end_part();
    HeaderLine line;
    fields.take("link", line.link, as_word<LinkType, link_words>);
    fields.take("encapsulation", line.encapsulation, as_word<Encapsulation, encapsulation_words>);
    fields.take("mtu", line.mtu, as_mtu);
    fields.take("rate", line.rate, as_rate);
    fields.take("hosts", line.hosts, as_hosts);
    fields.take("src", line.source, as_one_host);
    fields.take("program", line.program, as_text);
    fields.take("clock", line.clock, as_text);
    fields.take("incomplete", line.incomplete, as_text);
    fields.take("start", line.start, as_stamp);
    fields.take("requests", line.requests, as_count);
    fields.take("sees_writes", line.sees_writes, as_flag);
    sink_.add(line);
    begun_ = true;
    promised_ = line.requests.value_or(0);
    if (!line.incomplete.empty()) cut_ = line.incomplete;
  }

  void end_part() {
    if (cut_.empty() && requests_ < promised_) {
      cut_ = fmt::format("it has {} of the {} that its header counts", requests_,
                         counted(promised_, "request"));
    }
    requests_ = 0;
  }

  template <typename Line>
  static void take_ends(Fields& fields, Line& line) {
    fields.take("t", line.time, as_stamp);
    fields.take("src", line.source, as_one_host);
    fields.take("qp", line.qp, as_number<std::uint32_t, largest_qp>);
    fields.take("dst", line.path.destination, as_host);
    fields.take("dst_qp", line.path.destination_qp, as_number<std::uint32_t, largest_qp>);
    fields.take("transport", line.path.service, as_word<Service, transport_words>);
    fields.take("priority", line.path.priority, as_number<std::uint8_t, 15>);
    fields.take("dscp", line.path.dscp, as_number<std::uint8_t, 63>);
    fields.take("pcp", line.path.pcp, as_number<std::uint8_t, 7>);
  }

  void queue_pair(Fields& fields) {
    QpLine line;
    take_ends(fields, line);
    fields.take("mtu", line.limits.mtu, as_mtu);
    fields.take("reads", line.limits.reads, as_number<std::uint32_t, 255>);
    fields.take("depth", line.limits.depth, as_number<std::uint32_t, largest_qp>);
    fields.take("receives", line.limits.receives, as_number<std::uint32_t, largest_qp>);
    sink_.add(line);
  }

  void request(Fields& fields) {
    RequestLine line;
    take_ends(fields, line);
    fields.take("op", line.verb, as_word<Verb, op_words>);
    const bool sized = fields.take("bytes", line.size, as_size);
    if (!is_atomic(line.verb)) {
      if (!sized) throw InputError("bytes is missing, and has no default");
    } else if (const Bytes size = std::exchange(line.size, {});
               size.count != 0 && size.count != 8) {
      throw InputError("bytes: an atomic works on 8 bytes; leave the size out");
    }
    fields.take("word", line.word, as_number<std::uint16_t, atomic_words - 1>);
    fields.take("signalled", line.flags.signalled, as_flag);
    fields.take("signaled", line.flags.signalled, as_flag);
    fields.take("inline", line.flags.inlined, as_flag);
    if (line.flags.inlined.value_or(false) && line.size > largest_inline) {
      throw InputError(fmt::format("inline: a request holds at most {} bytes, not {}",
                                   largest_inline.count, line.size.count));
    }
    fields.take("more", line.flags.more, as_flag);
    fields.take("fence", line.flags.fence, as_flag);
    fields.take("latency", line.latency, as_span);
    fields.take("think", line.think, as_span);
    fields.take("after", line.after, [this](const JsonValue& value) {
      std::vector<WaitLine> waits;
      if (!value.is_array()) {
        add_waits(value, waits);
      } else {
        for (const JsonValue& each : value) add_waits(each, waits);
      }
      return waits;
    });
    sink_.add(line);
    ++requests_;
  }

  void add_waits(const JsonValue& value, std::vector<WaitLine>& waits) {
    Fields fields{value};
    WaitLine wait;
    fields.take("qp", wait.qp, as_number<std::uint32_t, largest_qp>);
    fields.take("peer", wait.peer, as_host);
    fields.take("think", wait.think, as_span);
    for (const Seen what : {Seen::completed, Seen::received, Seen::written}) {
      wait.what = what;
      const auto convert = what == Seen::completed ? as_count_or_all : as_count;
      if (fields.take(seen_words[index(what)], wait.count, convert)) waits.push_back(wait);
    }
    ignore_rest(fields);
  }

  static bool is_private(const Fields::Field& field) {
    return same_letters(field.first, "comment") || field.first.starts_with('_');
  }

  void ignore_rest(const Fields& fields) {
    for (const Fields::Field& field : fields.left()) {
      if (!is_private(field)) ignore("the field " + as_json_string(std::string{field.first}));
    }
  }

  void ignore(const std::string& what) {
    constexpr std::size_t most_warnings = 8;
    if (ignored_.size() < most_warnings) ignored_.try_emplace(what, number_);
  }

  const std::string& name_;
  TraceSink& sink_;
  std::uint64_t number_ = 0;
  bool begun_ = false;
  /// Of the present part.
  std::uint64_t requests_ = 0, promised_ = 0;
  std::string cut_;
  /// With the line that first had it.
  std::map<std::string, std::uint64_t> ignored_;
  ReadTrace result_;
};

}  // namespace

bool holds_verbs_trace(std::FILE* stream) {
  const int opening = std::ungetc(std::fgetc(stream), stream), first = first_visible(stream);
  // A pcapng file begins with line ends and then its header's length, whose first byte may be this.
  if (first == '`') return opening != '\n';
  // All but the brace begin no trace, but are better refused as text.
  return first == '{' || first == '[' || first == '#' || first == '/';
}

ReadTrace read_verbs_trace(std::FILE* stream, const std::string& name, TraceSink& sink) {
  return TraceParser{name, sink}.read(stream);
}

}  // namespace weir
