#include "weir/compare/child_run.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "weir/tools/files.hpp"
#include "weir/tools/folders.hpp"
#include "weir/tools/locations.hpp"
#include "weir/tools/process.hpp"
#include "weir/wire/input_error.hpp"

namespace weir {
namespace {

constexpr int bad_input_status = 2, timed_out_status = 124, signal_status = 128;

/// A run that is refused ends with one message, which follows any warnings.
std::string last_message(const std::string& output) {
  constexpr std::string_view start = "\nweir: ";
  const std::size_t at = ('\n' + output).rfind(start);
  const std::string text = output.substr(at == std::string::npos ? 0 : at + start.size() - 1);
  return text.substr(0, text.find_last_not_of('\n') + 1);
}

bool blames_arguments(const std::string& message) {
  return !message.starts_with("internal error") && !message.starts_with("out of memory") &&
         !message.starts_with("cannot write");
}

}  // namespace

ChildRun run_child(const std::vector<std::string>& arguments, const std::filesystem::path& out,
                   const std::filesystem::path& log, const ChildLimits& limits) {
  Command command{.time_limit = limits.time};
  std::vector<std::string>& words = command.words;
  if (limits.file_size) {
    words = {"prlimit", "--core=0", fmt::format("--fsize={}", limits.file_size->count)};
  }
  words.push_back(own_program());
  words.insert(words.end(), arguments.begin(), arguments.end());
  words.push_back("--out=" + out.string());

  const int status = run_process(command, log);
  if (limits.time && status == timed_out_status) return {ChildRun::End::out_of_time};
  if (status < bad_input_status) {
    if (auto result = read_stored_run(out)) return {.result = std::move(*result)};
  }
  const std::string message = last_message(read_file(log));
  // Where the signal is ignored, the write fails instead.
  if (limits.file_size &&
      (status == signal_status + SIGXFSZ || message.starts_with("cannot write"))) {
    return {ChildRun::End::out_of_disk};
  }
  if (status != bad_input_status) {
    throw InputError(fmt::format("`weir {}` ended with status {}{}{}", shell_line(arguments),
                                 status, message.empty() ? "" : ": ", message));
  }
  if (!blames_arguments(message)) throw InputError(message);
  return {.end = ChildRun::End::refused, .refusal = message};
}

TrialFolder::TrialFolder(const std::filesystem::path& parent, const std::string& prefix)
    : path_(std::filesystem::absolute(parent) / (prefix + "XXXXXX")) {
  if (mkdtemp(path_.data()) == nullptr) cannot_write_results(parent, std::strerror(errno));
}

TrialFolder::~TrialFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace weir
