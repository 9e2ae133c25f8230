// htsim's: counts, then lines such as `0->1 id 1 start 0 size 4096 send_done_trigger 1`, and
// `trigger id 1 oneshot`.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "weir/peers/flow_readers.hpp"
#include "weir/wire/quantity.hpp"

namespace weir {
namespace {

class MatrixReader {
 public:
  MatrixReader(WordLines& lines, std::optional<Time> start_unit)
      : lines_(lines), start_unit_(start_unit) {}

  FlowFile read() && {
    do read_line();
    while (lines_.next());
    check_count("connections", "connection", list_.flows.size());
    check_count("triggers", "trigger", std::ranges::count_if(defined_at_, std::identity{}));
    check_nodes();
    rehearse();
    FlowFile file{std::move(list_), static_cast<std::uint32_t>(counts_["nodes"])};
    if (has_prio_) {
      file.warnings.push_back(lines_.name() +
                              ": prio is not used: it ranks flows within htsim's transports, and "
                              "is not a priority on the wire");
    }
    return file;
  }

 private:
  void read_line() {
    if (lines_[0].find("->") != std::string_view::npos) return read_flow();
    const std::string first = lower_case(lines_[0]);
    if (first == "trigger") return read_trigger();
    if (first == "failure") {
      lines_.refuse("a failure names a link of htsim's own fat tree; give it as a [[fault]]");
    }
    if (first != "nodes" && first != "connections" && first != "triggers" && first != "failures") {
      lines_.refuse(fmt::format(
          "expected a count, a trigger or a flow like 0->1 start 0 size 4096, but found \"{}\"",
          lines_[0]));
    }
    std::size_t at = 0;
    counts_[first] = lines_.whole(value(at), lines_[0], most_workload_qps);
  }

  /// The word after that at `at`, to which it moves.
  std::string_view value(std::size_t& at) const {
    if (++at == lines_.size()) lines_.refuse(fmt::format("{} has no value", lines_[at - 1]));
    return lines_[at];
  }

  /// The place in the list of the trigger whose id is `word`.
  std::uint32_t trigger(std::string_view word) {
    const std::uint64_t id = lines_.whole(word, "the trigger");
    if (id == 0) lines_.refuse("triggers are numbered from 1");
    const auto [found, added] = places_.emplace(id, list_.triggers.size());
    if (added) {
      list_.triggers.push_back({id});
      defined_at_.push_back(0);
    }
    return found->second;
  }

  Time start(std::string_view word) const {
    if (!start_unit_ && !has_unit(word) && lines_.real(word, "the start") != 0) {
      lines_.refuse(fmt::format(
          "start {} is picoseconds to csg-htsim and microseconds to uet-htsim; set start_unit to "
          "\"ps\" or \"us\" in the file's [[traffic]]",
          word));
    }
    return flow_start(lines_, word, start_unit_.value_or(Time{}));
  }

  void read_flow() {
    const std::string_view ends = lines_[0];
    const std::size_t arrow = ends.find("->");
    ListedFlow flow{
        .source = static_cast<HostId>(lines_.whole(ends.substr(0, arrow), "the source")),
        .destination = static_cast<HostId>(lines_.whole(ends.substr(arrow + 2), "the destination")),
        .line = lines_.number()};
    bool timed = false;
    for (std::size_t at = 1; at < lines_.size(); ++at) {
      const std::string word = lower_case(lines_[at]);
      if (word == "start") {
        flow.start = start(value(at));
        timed = true;
      } else if (word == "size") {
        flow.size = flow_size(lines_, value(at));
      } else if (word == "trigger") {
        flow.trigger = trigger(value(at));
      } else if (word == "send_done_trigger") {
        flow.on_sent = trigger(value(at));
      } else if (word == "recv_done_trigger") {
        flow.on_landed = trigger(value(at));
      } else if (word == "id" || word == "prio") {
        lines_.whole(value(at), word);
        has_prio_ = has_prio_ || word == "prio";
      } else {
        lines_.refuse(fmt::format(
            "a flow has id, start, trigger, size, send_done_trigger, recv_done_trigger and prio, "
            "but no \"{}\"",
            word));
      }
    }
    if (timed == flow.trigger.has_value()) lines_.refuse("a flow has either a start or a trigger");
    if (flow.size == Bytes{}) lines_.refuse("a flow needs a size above 0, or it would never end");
    list_.flows.push_back(flow);
  }

  void read_trigger() {
    std::optional<std::uint32_t> place;
    std::string kind;
    std::uint64_t count = 0;
    for (std::size_t at = 1; at < lines_.size(); ++at) {
      const std::string word = lower_case(lines_[at]);
      if (word == "id") {
        place = trigger(value(at));
      } else if (word == "count") {
        count = lines_.whole(value(at), "the count");
      } else if (kind.empty() && (word == "oneshot" || word == "multishot" || word == "barrier")) {
        kind = word;
      } else {
        lines_.refuse(fmt::format("\"{}\" has no place in this trigger", word));
      }
    }
    if (!place || kind.empty() || (kind == "barrier" && count == 0)) {
      lines_.refuse("expected trigger id N, and oneshot, multishot or barrier count N");
    }
    if (const unsigned first = std::exchange(defined_at_[*place], lines_.number()); first != 0) {
      lines_.refuse(fmt::format("line {} has defined this trigger already", first));
    }
    if (kind != "multishot") list_.triggers[*place].fires_at = kind == "barrier" ? count : 1;
  }

  void check_count(const std::string& heading, std::string_view noun, std::uint64_t held) {
    if (counts_[heading] == held) return;
    lines_.refuse_at(
        0, fmt::format("it declares {} and holds {}", counted(counts_[heading], noun), held));
  }

  void check_nodes() {
    const std::uint64_t nodes = counts_["nodes"];
    for (const ListedFlow& flow : list_.flows) {
      const std::size_t last = index(std::max(flow.source, flow.destination));
      if (last < nodes) continue;
      lines_.refuse_at(flow.line, fmt::format("there is no node {}: it declares {}, from 0", last,
                                              counted(nodes, "node")));
    }
  }

  /// Which flows start does not depend on timing, so a run that could not end is refused now.
  void rehearse() const {
    TriggerBoard board{list_};
    std::vector<std::uint32_t> ready;
    std::vector<bool> started(list_.flows.size());
    for (std::uint32_t place = 0; place < list_.flows.size(); ++place) {
      const ListedFlow& flow = list_.flows[place];
      for (const auto used : {flow.trigger, flow.on_sent, flow.on_landed}) {
        if (used && defined_at_[*used] == 0) refuse_trigger(flow, *used, "is not defined");
      }
      if (!flow.trigger) ready.push_back(place);
    }
    for (std::size_t next = 0; next < ready.size(); ++next) {
      started[ready[next]] = true;
      const ListedFlow& flow = list_.flows[ready[next]];
      for (const auto used : {flow.on_sent, flow.on_landed}) {
        if (!used) continue;
        if (board.activations(*used) == list_.triggers[*used].fires_at) {
          refuse_trigger(flow, *used, "would be activated again after it has fired");
        }
        std::ranges::copy(board.activate(*used), std::back_inserter(ready));
      }
    }
    for (std::size_t place = 0; place < started.size(); ++place) {
      if (started[place]) continue;
      const ListedFlow& flow = list_.flows[place];
      refuse_trigger(flow, *flow.trigger,
                     fmt::format("gets {}, too few to start this flow",
                                 counted(board.activations(*flow.trigger), "activation")));
    }
  }

  [[noreturn]] void refuse_trigger(const ListedFlow& flow, std::uint32_t place,
                                   std::string_view cause) const {
    lines_.refuse_at(flow.line, fmt::format("trigger {} {}", list_.triggers[place].id, cause));
  }

  WordLines& lines_;
  std::optional<Time> start_unit_;
  FlowList list_;
  std::map<std::string, std::uint64_t> counts_;
  /// Each trigger's place by its id, and by place the line that defines it, or zero.
  std::map<std::uint64_t, std::uint32_t> places_;
  std::vector<unsigned> defined_at_;
  bool has_prio_ = false;
};

}  // namespace

FlowFile read_connection_matrix(WordLines& lines, std::optional<Time> start_unit) {
  return MatrixReader{lines, start_unit}.read();
}

}  // namespace weir
