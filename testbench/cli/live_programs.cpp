#include "weir/cli/live_programs.hpp"

#include <fmt/core.h>

#include "weir/cli/stop_signal.hpp"
#include "weir/device/drivers.hpp"
#include "weir/tools/locations.hpp"
#include "weir/wire/input_error.hpp"

namespace weir {

ExecSettings prepare_programs(const std::vector<std::string>& words, double patience_seconds) {
  constexpr double most_patience = 1e6;
  if (!(patience_seconds > 0 && patience_seconds <= most_patience)) {
    throw InputError(fmt::format("--patience {}: expected seconds above 0 and up to {}",
                                 patience_seconds, most_patience));
  }
  std::vector<std::vector<std::string>> commands(1);
  for (const std::string& word : words) {
    if (word == ":::") {
      commands.emplace_back();
    } else {
      commands.back().push_back(word);
    }
  }
  for (std::size_t host = 0; host < commands.size(); ++host) {
    if (!commands[host].empty()) continue;
    throw InputError(fmt::format(
        "host{} has no command; try: weir exec -- ib_write_bw ::: ib_write_bw 127.0.0.1", host));
  }
  catch_stop_signals();
  return {.commands = std::move(commands),
          .libraries = library_folder(),
          .drivers = make_drivers,
          .patience = std::chrono::duration<double>{patience_seconds},
          .stop = &stop_signal()};
}

}  // namespace weir
