// Every format of text that people give weir.
#include <algorithm>
#include <sstream>

#include "targets.hpp"
#include "weir/peers/flow_file.hpp"
#include "weir/peers/hpcc_config.hpp"
#include "weir/peers/topology_file.hpp"
#include "weir/regress/test_plan.hpp"
#include "weir/scenario/scenario_file.hpp"
#include "weir/sweep/grid.hpp"
#include "weir/tools/csv.hpp"
#include "weir/trace/inspect.hpp"
#include "weir/trace/recording.hpp"
#include "weir/verilated/own_rtl.hpp"
#include "weir/wire/quantity.hpp"
#include "weir/wire/text.hpp"

namespace weir::fuzz {
namespace {

std::vector<std::string> lines_of(std::string_view input) {
  std::vector<std::string> lines;
  std::istringstream stream{std::string{input}};
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

/// Some formats name further files, and a made-up name should not lead out of the seeds.
void refuse_far_paths(std::string_view input) {
  for (const std::string_view start : {"\"/", "'/", " /", "\t/", "=/", ".."}) {
    if (input.find(start) != std::string_view::npos) throw InputError("it may name a far file");
  }
}

void read_quantity(std::string_view input) {
  bool accepted = false;
  const auto attempt = [&](auto parse) {
    try {
      const auto value = parse(input);
      require(read_back([&] { return parse(exact(value)); }) == value, "exact text parses back");
      accepted = true;
    } catch (const InputError&) {
      return;  // It may be of another kind.
    }
  };
  attempt(parse_time);
  attempt(parse_delay);
  attempt(parse_rate);
  attempt(parse_size);
  if (!accepted) throw InputError("it is no quantity");
}

void read_trace(std::string_view input) {
  const Recording recording = load_recording({{file_of(input)}});
  const auto* script = std::get_if<Script>(&recording);
  if (script == nullptr) throw InputError("it is a capture");
  inspection_text(*script);
  inspection_json(*script);
  ScriptStep step;
  for (std::size_t number = 0; number < script->streams.size(); ++number) {
    const ScriptStream& stream = script->streams[number];
    for (StepReader reader{*script, number}; reader.next(step);) {
      require(step.flow < stream.flows.size() && step.time >= Time{}, "a step has a flow and time");
      for (const ScriptWait& wait : step.waits) {
        require(wait.counter < stream.counters.size(), "a wait has a counter");
      }
    }
  }
}

void read_table(std::string_view input) {
  read_rows(file_of(input), [](const CsvRow& row) {
    row.text("name");
    row.number("x");
    require(row.size("bytes") > Bytes{}, "a size is above zero");
  });
}

void read_wiring(std::string_view input) {
  const Topology topology = read_topology(file_of(input));
  require(topology.hosts > 0 && topology.radix() <= most_ports, "it is within the limits");
  for (std::size_t number = 0; number < topology.cables.size(); ++number) {
    const Cable& cable = topology.cables[number];
    require(cable.lower.has_value() == (number >= topology.hosts), "hosts' cables come first");
    require(index(topology.cable_at(cable.upper)) == number, "a cable is in its port");
  }
}

void read_flows(std::string_view input) {
  const FlowFile file = read_flow_file({.file = file_of(input), .start_unit = Time{1}});
  for (const ListedFlow& flow : file.list.flows) {
    require(index(std::max(flow.source, flow.destination)) < file.nodes, "a flow joins nodes");
    require(flow.size <= max_message_size && flow.start >= Time{}, "a flow is within the limits");
  }
}

void read_cdf(std::string_view input) {
  const SizeCdf cdf = read_size_cdf(file_of(input));
  require(cdf.points.back().share == 1 && cdf.mean() >= 1, "shares end at 1, and sizes are real");
}

void read_config(std::string_view input) {
  refuse_far_paths(input);
  const std::string text = read_text(file_of(input));
  if (!is_hpcc_config(text)) throw InputError("it is not HPCC's");
  require(!import_hpcc_config(text, WEIR_FUZZ_SEEDS "/config.txt", false).entries.empty(),
          "it sets keys");
}

void check_written_form(const Scenario& scenario) {
  const std::string written = scenario_toml(scenario);
  require(read_back([&] { return scenario_toml(parse_scenario(written)); }) == written,
          "a resolved scenario loads to itself");
}

void read_scenario(std::string_view input) {
  refuse_far_paths(input);
  check_written_form(parse_scenario(read_text(file_of(input))));
}

/// A line is the argument of one `--vary`, whose first point is then given to `--set`.
void read_options(std::string_view input) {
  refuse_far_paths(input);
  if (input.find('\0') != std::string_view::npos) throw InputError("no argument holds a zero");
  const sweep::Grid grid = sweep::read_grid(lines_of(input));
  check_written_form(parse_scenario("", {.overrides = grid.assignments(grid.points.at(0))}));
}

void read_plan(std::string_view input) {
  require(!parse_test_plan(std::string{input}, "plan").features.empty(), "a plan has features");
}

/// The first line is the file's name.
void read_own_rtl(std::string_view input) {
  const std::size_t end = std::min(input.find('\n'), input.size());
  const std::string ours = "prim/weir_round_robin.sv";
  ModuleSources sources{.files = {{"rtl/weir.f", ours + '\n'}}};
  const auto replaced = replace_modules(
      sources, {{std::string{input.substr(0, end)}, std::string{input.substr(end)}}});
  require(replaced == std::vector{ours}, "it replaces a file of the list");
  const std::vector<std::string> list = lines_of(sources.files.front().contents);
  require(list.size() == 1 && "rtl/" + list[0] == sources.files.back().name,
          "the list names the new file alone");
}

}  // namespace

std::vector<Target> text_targets() {
  return {{"quantity", read_quantity},  {"verbs_trace", read_trace}, {"csv", read_table},
          {"topology", read_wiring},    {"flows", read_flows},       {"cdf", read_cdf},
          {"hpcc_config", read_config}, {"scenario", read_scenario}, {"options", read_options},
          {"test_plan", read_plan},     {"own_rtl", read_own_rtl}};
}

}  // namespace weir::fuzz
