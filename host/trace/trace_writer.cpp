#include "weir/trace/trace_writer.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <memory>
#include <nlohmann/json.hpp>
#include <random>

#include "weir/trace/capture_stream.hpp"
#include "weir/trace/trace_reader.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/quantity.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_write_trace(const fs::path& path, int error) {
  throw InputError(fmt::format("cannot write {}: {}", path.string(), std::strerror(error)));
}

/// A JSON object, from which empty values are left out.
class ObjectText {
 public:
  void raw(std::string_view key, std::string_view json) {
    fmt::format_to(std::back_inserter(text_), "{}\"{}\":{}", text_.empty() ? '{' : ',', key, json);
  }
  void put(std::string_view key, std::integral auto number) { raw(key, fmt::to_string(+number)); }
  void put(std::string_view key, bool flag) { raw(key, flag ? "true" : "false"); }
  void put(std::string_view key, Bytes size) { put(key, size.count); }
  void put(std::string_view key, Rate rate) { put(key, exact(rate)); }
  void put(std::string_view key, Time span) { put(key, Stamp{span.count()}); }
  void put(std::string_view key, Stamp stamp) {
    const Stamp size = stamp < 0 ? -stamp : stamp;
    raw(key, fmt::format("{}{}{}", stamp < 0 ? "-" : "", size / 1000,
                         size % 1000 == 0 ? "" : fmt::format(".{:03}", size % 1000)));
  }
  void put(std::string_view key, const std::string& text) {
    if (!text.empty()) raw(key, dumped(text));
  }
  template <typename T>
  void put(std::string_view key, const std::optional<T>& value) {
    if (value) put(key, *value);
  }
  template <typename T>
  void word(std::string_view key, const std::optional<T>& value, const auto& words) {
    if (value) raw(key, fmt::format("\"{}\"", words[index(*value)]));
  }

  static std::string dumped(const nlohmann::json& value) {
    return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
  std::string closed() && { return std::move(text_) + '}'; }

 private:
  std::string text_;
};

class TraceFormatter final : public TraceSink {
 public:
  TraceFormatter(gzFile file, const fs::path& path) : file_(file), path_(path) {}

  void add(const HeaderLine& header) override {
    ObjectText line;
    line.put("weir_trace", trace_version);
    line.put("program", header.program);
    line.put("src", header.source);
    if (!header.hosts.empty()) line.raw("hosts", ObjectText::dumped(header.hosts));
    line.word("link", header.link, link_words);
    line.word("encapsulation", header.encapsulation, encapsulation_words);
    line.put("mtu", header.mtu);
    line.put("rate", header.rate);
    line.put("clock", header.clock);
    line.put("start", header.start);
    line.put("requests", header.requests);
    if (!header.sees_writes) line.put("sees_writes", false);
    line.put("incomplete", header.incomplete);
    write(std::move(line));
  }

  void add(const QpLine& qp) override {
    ObjectText line;
    line.raw("type", "\"qp\"");
    put_ends(line, qp);
    line.put("mtu", qp.limits.mtu);
    line.put("reads", qp.limits.reads);
    line.put("depth", qp.limits.depth);
    line.put("receives", qp.limits.receives);
    write(std::move(line));
  }

  void add(const RequestLine& request) override {
    ObjectText line;
    put_ends(line, request);
    line.word("op", std::optional{request.verb}, op_words);
    if (!is_atomic(request.verb)) line.put("bytes", request.size);
    if (request.word != 0) line.put("word", request.word);
    if (!request.flags.signalled) line.put("signalled", false);
    line.put("inline", request.flags.inlined);
    if (request.flags.fence) line.put("fence", true);
    if (request.flags.more) line.put("more", true);
    line.put("latency", request.latency);
    line.put("think", request.think);
    std::vector<std::string> waits;
    for (const WaitLine& wait : request.after) {
      ObjectText object;
      object.put("qp", wait.qp);
      object.put("peer", wait.peer);
      object.raw(seen_words[index(wait.what)],
                 wait.count == WaitLine::all ? "\"all\"" : fmt::to_string(wait.count));
      object.put("think", wait.think);
      waits.push_back(std::move(object).closed());
    }
    if (waits.size() == 1) line.raw("after", waits.front());
    if (waits.size() > 1) line.raw("after", fmt::format("[{}]", fmt::join(waits, ",")));
    write(std::move(line));
  }

 private:
  static void put_ends(ObjectText& line, const auto& ends) {
    line.put("t", ends.time);
    line.put("src", ends.source);
    line.put("qp", ends.qp);
    line.put("dst", ends.path.destination);
    line.put("dst_qp", ends.path.destination_qp);
    line.word("transport", ends.path.service, transport_words);
    line.put("priority", ends.path.priority);
    line.put("dscp", ends.path.dscp);
    line.put("pcp", ends.path.pcp);
  }

  void write(ObjectText line) {
    const std::string text = std::move(line).closed() + '\n';
    if (gzfwrite(text.data(), text.size(), 1, file_) != 1) cannot_write_trace(path_, errno);
  }

  gzFile file_;
  const fs::path& path_;
};

/// A name beside `target` that no other writer uses, on this machine or another. An interrupt waits
/// until that name is gone.
class DraftFile {
 public:
  explicit DraftFile(const fs::path& target) {
    std::random_device random;
    path_ = target.parent_path() / fmt::format(".weir-trace-{:08x}{:08x}", random(), random());
    sigset_t held;
    sigemptyset(&held);
    for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ}) sigaddset(&held, signal);
    pthread_sigmask(SIG_BLOCK, &held, &mask_);
  }
  ~DraftFile() {
    unlink(path_.c_str());
    pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
  }
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
  sigset_t mask_{};
};

/// A pipe or a terminal cannot be replaced.
bool is_device(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

/// Where the file really is, so that a link to it stays a link.
fs::path real_place(const fs::path& path) {
  std::error_code error;
  fs::path real = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) cannot_write_trace(path, error.value());
  return real;
}

}  // namespace

void check_trace_output(const fs::path& path) {
  if (path.empty()) throw InputError("the name of the trace to write is empty");
  if (path == "-") {
    throw InputError(
        "-o takes a file's name, and - is none; for standard output, give /dev/stdout");
  }
  if (is_device(path)) return;
  const fs::path real = real_place(path);
  if (fs::is_directory(real)) cannot_write_trace(path, EISDIR);
  if (access((real.parent_path() / ".").c_str(), W_OK) != 0) cannot_write_trace(path, errno);
  if (!fs::exists(real)) return;
  if (access(real.c_str(), W_OK) != 0) cannot_write_trace(path, errno);
  if (fs::is_empty(real)) return;

  const InputStream stream = open_stream({path.string()});
  LineReader lines{stream.get()};
  const bool text = holds_verbs_trace(stream.get());
  std::optional<std::string_view> line;
  try {
    while (text && (line = lines.next()) && line->find('{') == std::string_view::npos) continue;
  } catch (const InputError&) {
    line.reset();  // No trace has so long a line.
  }
  if (!line || line->find("\"weir_trace\"") == std::string_view::npos) {
    throw InputError(
        fmt::format("{} is not a verbs trace, so it is kept; give -o another name", path.string()));
  }
}

void write_verbs_trace(const fs::path& path, const std::function<void(TraceSink&)>& produce) {
  const auto write_to = [&](const fs::path& place, std::string mode) {
    mode += path.extension() == ".gz" ? "" : "T";
    std::unique_ptr<gzFile_s, decltype(&gzclose)> file{gzopen(place.c_str(), mode.c_str()),
                                                       gzclose};
    if (!file) cannot_write_trace(path, errno);
    TraceFormatter formatter{file.get(), path};
    produce(formatter);
    if (gzclose(file.release()) != Z_OK) cannot_write_trace(path, errno);
  };
  check_trace_output(path);
  if (is_device(path)) return write_to(path, "a");
  const fs::path real = real_place(path);
  const DraftFile draft{real};
  write_to(draft.path(), "wx");
  if (std::rename(draft.path().c_str(), real.c_str()) != 0) cannot_write_trace(path, errno);
}

}  // namespace weir
