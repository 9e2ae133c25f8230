#include "weir/synth/yosys.hpp"

#include <fmt/core.h>

#include <fstream>
#include <sstream>

#include "weir/tools/process.hpp"
#include "weir/wire/input_error.hpp"

namespace weir {

std::string read_text(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream{file}.rdbuf();
  return text.str();
}

void write_text(const std::filesystem::path& file, const std::string& text) {
  if (!(std::ofstream{file} << text << std::flush)) {
    throw InputError("cannot write " + file.string());
  }
}

std::string run_yosys(const std::filesystem::path& folder, const std::string& name,
                      const std::string& script) {
  const std::filesystem::path log_file = folder / (name + ".log");
  write_text(folder / (name + ".ys"), script);
  const int status = run_process(
      {.words = {source_folder() / "dev", "tool", "yosys", "-s", name + ".ys"}, .folder = folder},
      log_file);
  std::string log = read_text(log_file);
  if (status == 0) return log;

  // The front end's own message says more than Yosys's, which follows from it.
  std::size_t at = std::min(log.find("error: "), log.find("dev: Yosys"));
  if (at == std::string::npos) at = log.find("ERROR: ");
  const std::string cause = at == std::string::npos ? fmt::format("exit status {}", status)
                                                    : log.substr(at, log.find('\n', at) - at);
  throw InputError(fmt::format("Yosys failed: {}; see {}", cause, log_file.string()));
}

}  // namespace weir
