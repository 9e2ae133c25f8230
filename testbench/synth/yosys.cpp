#include "weir/synth/yosys.hpp"

#include <fmt/core.h>

#include "weir/tools/files.hpp"
#include "weir/tools/locations.hpp"
#include "weir/tools/process.hpp"
#include "weir/wire/input_error.hpp"

namespace weir {

std::string run_yosys(const std::filesystem::path& folder, const std::string& name,
                      const std::string& script) {
  const std::filesystem::path log_file = folder / (name + ".log");
  write_file(folder / (name + ".ys"), script);
  Command yosys{.words = {"yosys", "-s", name + ".ys"}, .folder = folder};
  // A checkout has a Yosys of its own. An installed weir takes the user's.
  if (const auto sources = find_source_folder()) {
    yosys.words.insert(yosys.words.begin(), {*sources / "dev", "tool"});
  }
  const int status = run_process(yosys, log_file);
  std::string log = read_file(log_file);
  if (status == 0) return log;

  // The front end's own message says more than Yosys's, which follows from it.
  std::size_t at = std::min(log.find("error: "), log.find("dev: Yosys"));
  if (at == std::string::npos) at = log.find("ERROR: ");
  const std::string cause = at == std::string::npos ? fmt::format("exit status {}", status)
                                                    : log.substr(at, log.find('\n', at) - at);
  throw InputError(fmt::format("Yosys failed: {}; see {}", cause, log_file.string()));
}

}  // namespace weir
