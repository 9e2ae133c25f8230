// The command line: its grammar and its exit statuses.
#include <CLI/CLI.hpp>
#include <cstdlib>
#include <iostream>
#include <systemc>

#include "weir/cli/commands.hpp"
#include "weir/cli/grammar.hpp"
#include "weir/cli/mpi_ranks.hpp"
#include "weir/cli/stop_signal.hpp"
#include "weir/wire/input_error.hpp"

namespace {

enum ExitStatus { all_held = 0, check_failed = 1, bad_input = 2 };

using weir::grammar::add_out, weir::grammar::add_repeatable;

void add_run_options(CLI::App& command, weir::RunArguments& arguments) {
  add_repeatable(command, "--set", arguments.amendments.overrides, "KEY=VALUE",
                 "Change a scenario key; repeatable");
  add_out(command, arguments.out);
  command.add_option("--seed", arguments.amendments.seed, "Set run.seed")->type_name("N");
  command.add_flag("--pcap", arguments.pcap, "Capture every link into DIR/pcap/");
  command.add_option("--waves", arguments.waves, "Dump that span of time into DIR/waves.fst")
      ->type_name("FROM:TO");
  command.add_option("--waves-of", arguments.waves_of, "The switch to dump (default the first)")
      ->type_name("SWITCH")
      ->needs("--waves");
  command.add_flag("--no-skip", arguments.no_skip, "Evaluate idle cycles too; same digest");
}

void add_files(CLI::App& command, std::vector<std::string>& files) {
  command.add_option("FILE", files, "Captures or verbs traces of one run, or a built-in one")
      ->type_name("")
      ->take_all()
      ->required();
}

void add_replay_options(CLI::App& command, weir::Amendments& amendments) {
  const auto add = [&](const char* name, const char* key, const char* type, const char* help) {
    command.add_option(name, amendments.replay_options[key], help)->type_name(type);
  };
  add("--mode", "mode", "MODE", "causal (default), timed or wire");
  add("--window", "window", "FROM:TO", "Replay only that part of the trace, such as 1ms:2ms");
  add("--time-scale", "time_scale", "X", "Multiply recorded times and think times by X");
  add("--map", "map", "H,H,...", "The fabric's host for each of the trace's");
  add("--clones", "clones", "N", "Run N copies side by side, each on hosts of its own");
}

void add_trace_output(CLI::App& command, std::string& trace) {
  command.add_option("-o,--output", trace, "The trace to write; gzipped if it ends in .gz")
      ->type_name("TRACE")
      ->required();
}

void add_regress_options(CLI::App& command, weir::RegressOptions& options) {
  command.add_option("--seeds", options.seeds, "Run each random test with N seeds (default 1)")
      ->type_name("N");
  command.add_option("--seed", options.first_seed, "The first seed (default 1)")->type_name("N");
  command.add_option("--shard", options.shard, "Run the Kth of N parts, counting from 1")
      ->type_name("K/N");
  add_repeatable(command, "--set", options.overrides, "KEY=VALUE", "Set a switch.hardware key");
  command.add_option("--plan", options.plan, "The test plan (default tests/plan.toml)")
      ->type_name("FILE");
  add_repeatable(command, "--feature", options.features, "NAME",
                 "Run only that feature; repeatable");
  add_repeatable(command, "--test", options.tests, "NAME",
                 "Run only that test or proof; repeatable");
  command.add_option("--waves", options.waves, "Dump those cycles of one test into DIR/test.fst")
      ->type_name("FROM:TO");
  command.add_option("--build", options.build, "Run the tests of that build folder as they stand")
      ->type_name("DIR");
  command.add_option("--jobs", options.jobs, "Jobs at a time (default WEIR_JOBS, or all cores)")
      ->type_name("N");
  command.add_option("--merge", options.merge, "Judge the results of all shards as one")
      ->type_name("DIR")
      ->take_all();
  add_out(command, options.out);
}

void add_synth_options(CLI::App& command, weir::SynthArguments& arguments) {
  add_repeatable(command, "--set", arguments.overrides, "KEY=VALUE",
                 "Set a switch.hardware key, switch.buffer, or switch.reduction.groups=0");
  command.add_option("--top", arguments.top, "weir_switch (default), weir_axi_switch or weir_port")
      ->type_name("MODULE");
  command.add_option("--max-depth", arguments.max_depth, "Fail above N levels of LUTs")
      ->type_name("N");
  add_out(command, arguments.out);
}

void add_validate_options(CLI::App& command, weir::validation::Options& options) {
  command.add_option("--data", options.data, "What holds measurements/ (default WEIR_TEST_DATA)")
      ->type_name("DIR");
  CLI::Option* out =
      command.add_option("--out", options.out, "Where the page goes (default the checkout's docs)")
          ->type_name("DIR");
  command
      .add_option("--only", options.only,
                  "Print pcie, connectx6, nodes or dcqcn, and write no page")
      ->type_name("PART")
      ->excludes(out);
}

/// `ranks` is null for a process alone.
int run_command_line(int argc, char** argv, weir::MpiRanks* ranks) {
  const bool leads = ranks == nullptr || ranks->own() == 0;
  CLI::App app{"weir carries RDMA traffic through a cycle-accurate RTL switch.", "weir"};
  app.set_version_flag("--version", "weir " WEIR_VERSION);
  app.option_defaults()->take_last();
  app.require_subcommand(0, 1);
  app.footer(
      "Exit status: 0 all checks held, 1 a check failed, 2 bad input.\n"
      "Example: weir run incast");

  weir::RunArguments arguments;
  CLI::App& run = *app.add_subcommand("run", "Simulate a scenario");
  run.add_option("SCENARIO", arguments.scenario, "A TOML file, or the name of a built-in example")
      ->type_name("")
      ->required();
  add_run_options(run, arguments);
  run.footer("Example: weir run incast --set fabric.rate=400Gbps --set switch.buffer=1MiB");

  CLI::App& replay = *app.add_subcommand("replay", "Replay captures or verbs traces");
  add_files(replay, arguments.amendments.captures);
  add_replay_options(replay, arguments.amendments);
  replay.add_option("--scenario", arguments.scenario, "The fabric, and any traffic to run beside")
      ->type_name("SCENARIO");
  add_run_options(replay, arguments);
  replay.footer("Example: weir replay write-bw --set fabric.rate=400Gbps");

  // What follows `--` is not for the parser, which would take `[a,b]` for a list.
  const auto is_mark = [](std::string_view word) { return word == "--"; };
  std::vector<std::string> program;
  if (const std::string_view name = argc > 1 ? argv[1] : ""; name == "exec" || name == "record") {
    char** const mark = std::find_if(argv, argv + argc, is_mark);
    program.assign(std::min(mark + 1, argv + argc), argv + argc);
    argc = static_cast<int>(mark - argv);
    if (name == "exec") arguments.programs = program;
  }
  CLI::App& exec = *app.add_subcommand("exec", "Run verbs programs, one on each simulated host");
  exec.add_option("--scenario", arguments.scenario, "The fabric, and any traffic to run beside")
      ->type_name("SCENARIO");
  add_run_options(exec, arguments);
  exec.add_option("--patience", arguments.patience,
                  "Real time for which a program may compute without a pause (default 20)")
      ->type_name("SECONDS");
  exec.allow_extras();
  exec.footer(
      "The commands follow --, with ::: between them.\n"
      "Example: weir exec -- ib_write_bw ::: ib_write_bw 127.0.0.1");

  std::vector<std::string> files;
  bool json = false;
  CLI::App& inspect = *app.add_subcommand("inspect", "Say what captures or traces hold and lack");
  add_files(inspect, files);
  inspect.add_flag("--json", json, "Print JSON");
  inspect.footer("Example: weir inspect sample");

  std::string trace;
  CLI::App& convert = *app.add_subcommand("convert", "Turn captures into a verbs trace");
  add_files(convert, files);
  add_trace_output(convert, trace);
  convert.footer("Example: weir convert sample -o sample.jsonl");

  CLI::App& record = *app.add_subcommand("record", "Record a program's verbs calls into a trace");
  add_trace_output(record, trace);
  record.allow_extras();
  record.footer(
      "The command follows --, and weir exits as it does.\n"
      "Example: weir record -o a.jsonl -- ib_write_bw");

  std::optional<std::string> example;
  CLI::App& examples = *app.add_subcommand("examples", "List the built-in examples, or print one");
  examples.add_option("NAME", example, "The scenario to print")->type_name("");
  examples.footer("Example: weir examples incast > mine.toml");

  std::vector<weir::grammar::Subcommand> studies;
  for (const auto add :
       {weir::grammar::add_sweep_commands, weir::grammar::add_trial_commands,
        weir::grammar::add_report_commands, weir::grammar::add_completion_commands}) {
    std::ranges::move(add(app), std::back_inserter(studies));
  }

  weir::RegressOptions regression;
  CLI::App& regress = *app.add_subcommand("regress", "Run the RTL's test plan, with coverage");
  add_regress_options(regress, regression);
  regress.footer("Example: weir regress --seeds 20 --shard 1/4 --out shard1");

  weir::SynthArguments synthesis;
  CLI::App& synth = *app.add_subcommand("synth", "Give the RTL's area and logic depth, with Yosys");
  add_synth_options(synth, synthesis);
  synth.footer("Example: weir synth --set switch.hardware.ports=4 --set switch.buffer=64KiB");

  weir::validation::Options validation;
  CLI::App& validate = *app.add_subcommand("validate", "Set the models beside measured hardware");
  add_validate_options(validate, validation);
  validate.footer("Example: weir validate --data ~/weir-data --only pcie");

  try {
    if (argc > 1 && std::string_view{argv[1]} == "help") {
      app.parse(std::string{argc > 2 ? argv[2] : ""} + " --help");
    }
    app.parse(argc, argv);
  } catch (const CLI::Success& help_or_version) {
    if (leads) app.exit(help_or_version);
    return all_held;
  } catch (const CLI::ParseError& error) {
    if (argc > 1 && argv[1][0] != '-' && app.get_subcommands().empty()) {
      std::string message = '"' + std::string{argv[1]} + "\" is no command; use one of:";
      for (const CLI::App* command : app.get_subcommands({})) message += ' ' + command->get_name();
      throw weir::InputError(message);
    }
    const auto given = app.get_subcommands();
    throw weir::InputError(std::string{error.what()} + "; see `weir " +
                           (given.empty() ? "" : given.front()->get_name() + ' ') + "--help`");
  }

  for (const auto& [command, goes] : {std::pair{&exec, "commands go"}, {&record, "command goes"}}) {
    if (command->remaining_size() == 0) continue;
    throw weir::InputError('"' + command->remaining().front() + "\" is no option of `weir " +
                           command->get_name() + "`; the " + goes + " after --");
  }
  if (run || replay || exec) {
    const bool held = weir::run_command(arguments, argv[0], ranks);
    if (!exec && ranks == nullptr) weir::pass_on_stop_signal();
    return held ? all_held : check_failed;
  }
  if (ranks != nullptr) {
    if (ranks->leave() || !leads) return bad_input;
    std::cerr << "weir: warning: only run, replay and exec are split, so rank 0 does this alone\n";
  }
  for (const auto& study : studies) {
    if (*study.app) return study.run() ? all_held : check_failed;
  }
  if (regress) return weir::regress_command(regression) ? all_held : check_failed;
  if (validate) return weir::validate_command(validation) ? all_held : check_failed;
  if (synth) return weir::synth_command(synthesis) ? all_held : check_failed;
  if (record) return weir::record_command(program, trace);
  if (convert) {
    weir::convert_command(files, trace);
  } else if (inspect) {
    weir::inspect_command(files, json);
  } else if (examples) {
    weir::examples_command(example);
  } else {
    std::cerr << app.help();
    return bad_input;
  }
  return all_held;
}

}  // namespace

int sc_main(int argc, char** argv) {
  const std::unique_ptr<weir::MpiRanks> ranks = weir::MpiRanks::join();
  int status = bad_input;
  std::optional<std::string> trouble;
  try {
    status = run_command_line(argc, argv, ranks.get());
    if (!std::cout.flush()) throw weir::InputError("cannot write to standard output");
  } catch (const weir::InputError& error) {
    trouble = error.what();
  } catch (const std::bad_alloc&) {
    trouble = "out of memory";
  } catch (const std::exception& error) {
    trouble = std::string{"internal error: "} + error.what();
  }
  if (ranks) {
    trouble = ranks->leave(trouble);
    // mpirun would end rank 0 before it had spoken, if another rank gave a bad status.
    if (ranks->own() != 0) return all_held;
  }
  if (!trouble) return status;
  // A message may quote input of any length, and has the place first and the cause last.
  if (constexpr std::size_t kept = 2000; trouble->size() > 2 * kept) {
    trouble->replace(kept, trouble->size() - 2 * kept, " ... ");
  }
  std::cerr << "weir: " << *trouble << '\n';
  return bad_input;
}

// SystemC's own main would print a banner.
int main(int argc, char** argv) {
  setenv("SYSTEMC_DISABLE_COPYRIGHT_MESSAGE", "1", 1);
  return sc_core::sc_elab_and_sim(argc, argv);
}
