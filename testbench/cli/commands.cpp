#include "weir/cli/commands.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include "weir/cli/live_programs.hpp"
#include "weir/cli/progress_line.hpp"
#include "weir/cli/stop_signal.hpp"
#include "weir/examples/examples.hpp"
#include "weir/fabric/ranks.hpp"
#include "weir/fabric/simulate.hpp"
#include "weir/record/record.hpp"
#include "weir/results/output_folder.hpp"
#include "weir/results/wave_file.hpp"
#include "weir/scenario/named_rtl.hpp"
#include "weir/synth/synth.hpp"
#include "weir/tools/folders.hpp"
#include "weir/tools/locations.hpp"
#include "weir/trace/inspect.hpp"
#include "weir/trace/recording.hpp"
#include "weir/trace/trace_writer.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/quantity.hpp"

namespace weir {
namespace {

void warn(const std::string& message) { std::cerr << "weir: warning: " << message << '\n'; }

/// With exactly one newline at its end.
void print(std::string_view text) {
  std::cout << text << (text.ends_with('\n') ? "" : "\n") << std::flush;
}

WaveWindow parse_window(const std::string& text) {
  try {
    const std::size_t colon = text.find(':');
    if (colon == std::string::npos) throw InputError("expected FROM:TO, such as 10us:12us");
    WaveWindow window{{}, parse_time(text.substr(0, colon)), parse_time(text.substr(colon + 1))};
    if (window.from >= window.to) throw InputError("FROM must come before TO");
    return window;
  } catch (const InputError& error) {
    throw InputError(fmt::format("--waves {}: {}", text, error.what()));
  }
}

/// weir prints no colour, and its only control sequence is that which rewrites the progress line.
bool takes_control_sequences(int descriptor) {
  const char *no_color = std::getenv("NO_COLOR"), *terminal = std::getenv("TERM");
  if (no_color != nullptr && *no_color != '\0') return false;
  return isatty(descriptor) != 0 && (terminal == nullptr || std::string_view{terminal} != "dumb");
}

Result simulate_with_progress(const Scenario& scenario, RunOptions options) {
  ProgressLine line{std::cerr,
                    takes_control_sequences(STDERR_FILENO) && options.programs == nullptr};
  const auto start = std::chrono::steady_clock::now();
  if (options.programs == nullptr) options.stop = &stop_signal();
  options.progress = [&, begun = false](const Progress& progress) mutable {
    // Until now there was nothing to keep, and a signal ended even a build of hardware at once.
    if (!std::exchange(begun, true)) catch_stop_signals();
    line.update(progress, std::chrono::steady_clock::now() - start);
  };
  return simulate(scenario, options);
}

/// A scenario's first line is a comment that says what it shows.
std::string_view description(const Example& example) {
  if (example.is_trace()) return "A verbs trace, recorded from a stock program.";
  if (!example.is_scenario()) return "A capture, for `weir replay` and `weir inspect`.";
  return example.text().substr(2, example.text().find('\n') - 2);
}

}  // namespace

bool run_command(const RunArguments& arguments, const std::string& program, Ranks* ranks) {
  const Scenario scenario = arguments.scenario
                                ? load_scenario(*arguments.scenario, arguments.amendments)
                                : parse_scenario("", arguments.amendments);
  RunOptions options{.skip_idle = !arguments.no_skip, .ranks = ranks};
  if (arguments.waves) options.waves = parse_window(*arguments.waves);
  options.waves_of = arguments.waves_of;
  std::optional<ExecSettings> programs;
  if (arguments.programs) {
    options.programs = &programs.emplace(prepare_programs(*arguments.programs, arguments.patience));
  }
  if (ranks != nullptr && ranks->own() != 0) {
    if (arguments.pcap) options.pcap_folder.emplace();
    // Rank 0 ends the run, and needs this rank's counters to do so.
    catch_stop_signals();
    assist(scenario, options);
    return true;
  }

  // A write past `ulimit -f` then fails, with a message. Unlike SIG_IGN, no child inherits this.
  if (std::signal(SIGXFSZ, [](int) {}) == SIG_IGN) std::signal(SIGXFSZ, SIG_IGN);
  options.warn = warn;
  options.tell = [](const std::string& news) { std::cerr << "weir: " << news << '\n'; };
  OutputFolder output{arguments.out,
                      scenario,
                      {arguments.pcap, options.waves.has_value(), arguments.scenario.value_or("")}};
  options.scratch_folder = output.scratch();
  if (arguments.pcap) options.pcap_folder = output.pcap_folder();
  if (options.waves) {
    expect_room_for_waves();
    options.waves->file = output.waves_file();
  }

  const Result result = simulate_with_progress(scenario, options);
  if (options.waves) expect_whole_waves(options.waves->file);
  if (options.waves && options.waves->from > result.sim_time) {
    warn(fmt::format("the run ended at {}, before the --waves window", pretty(result.sim_time)));
  }
  for (const Failure& failure : result.failures) {
    if (failure.check == "program") std::cerr << "weir: " << failure.message << '\n';
  }
  const SavedRun saved = output.save(result);
  for (const std::string& name : saved.set_aside) warn(set_aside_warning(saved.folder / name));
  print(summary(result, saved, program));
  return result.verdict == Verdict::pass;
}

bool regress_command(const RegressOptions& options) {
  const RegressOutcome outcome = regress(options, std::cerr);
  print(outcome.summary);
  return outcome.passed;
}

bool synth_command(const SynthArguments& arguments) {
  for (const std::string& override : arguments.overrides) {
    if (!override.starts_with("switch.hardware.") && !override.starts_with("switch.buffer") &&
        override != "switch.reduction.groups=0") {
      throw InputError(
          fmt::format("--set {}: only switch.hardware.*, switch.buffer and "
                      "switch.reduction.groups=0 change the hardware",
                      override));
    }
  }
  const SwitchSection section = parse_scenario("", {.overrides = arguments.overrides}).switches;
  SynthSettings settings = settings_for(arguments.top, section.hardware_ports.value_or(8),
                                        section.hardware, section.buffer);
  settings.own_rtl = own_rtl_of(section.hardware);
  if (section.reduction.groups == 0U && arguments.top != "weir_port")
    settings.parameters["ReduceBytes"] = 0;
  settings.out = arguments.out;
  settings.max_depth = arguments.max_depth;
  const SynthReport report =
      synthesise(settings, [](const std::string& step) { std::cerr << "weir: " << step << '\n'; });
  print(synth_summary(report));
  return report.failures.empty();
}

bool validate_command(const validation::Options& options) {
  const validation::Outcome outcome = validation::validate(options, std::cerr);
  print(outcome.summary);
  return outcome.passed;
}

void inspect_command(const std::vector<std::string>& files, bool json) {
  std::visit(
      [&](const auto& recording) {
        for (const std::string& warning : recording.warnings) warn(warning);
        print(json ? inspection_json(recording) : inspection_text(recording));
      },
      load_recording(capture_sources(files)));
}

void convert_command(const std::vector<std::string>& files, const std::string& trace) {
  // No capture passes this, so no input is ever replaced.
  check_trace_output(trace);
  const Trace captured = load_trace(capture_sources(files));
  if (captured.messages.empty()) {
    throw InputError(fmt::format("{}: there is no message that weir understands among {}{}",
                                 fmt::join(files, ", "),
                                 counted(captured.packets.size(), "RDMA packet"),
                                 captured.frame_kinds.empty() ? "" : ": " + captured.frame_kinds));
  }
  for (const std::string& warning : captured.warnings) warn(warning);
  write_verbs_trace(trace, [&](TraceSink& sink) { describe_requests(captured, sink); });
  std::cerr << fmt::format("weir: wrote {} of {} to {}\n",
                           counted(captured.messages.size(), "request"),
                           counted(captured.hosts.size(), "host"), trace);
}

int record_command(const std::vector<std::string>& program, const std::string& trace) {
  const Recorded recorded =
      record_program({program, trace, library_folder() / "libweir-record.so"});
  for (const std::string& warning : recorded.warnings) warn(warning);
  return recorded.status;
}

void examples_command(const std::optional<std::string>& name) {
  if (!name) {
    for (const Example& example : examples()) {
      print(fmt::format("{:<15}{}", example.name(), description(example)));
    }
  } else if (const auto example = find_example_scenario(*name)) {
    print(example->text());
  } else if (const auto module = find_example_rtl(*name)) {
    print(module->text());
  } else if (const auto trace = find_example_capture(*name); trace) {
    if (!trace->is_trace())
      throw InputError(*name + " is a capture, and no text; try `weir inspect " + *name + '`');
    print(trace->text());
  } else {
    for (const auto kind : {profiles(), node_profiles()}) {
      const auto profile = std::ranges::find(kind, *name, &Example::name);
      if (profile != kind.end()) return print(profile->text());
    }
    throw InputError(
        fmt::format("no built-in scenario is named \"{}\"; see `weir examples`", *name));
  }
}

}  // namespace weir
