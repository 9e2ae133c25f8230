#include <fmt/core.h>
#include <gmock/gmock.h>
#include <unistd.h>
#include <zlib.h>

#include <nlohmann/json.hpp>

#include "scratch_folder.hpp"
#include "trace_text.hpp"
#include "weir/trace/capture_stream.hpp"
#include "weir/trace/inspect.hpp"
#include "weir/trace/trace_reader.hpp"
#include "weir/trace/trace_writer.hpp"
#include "weir/wire/input_error.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::string one_request = R"({"src": 0, "dst": 1, "bytes": 64})"
                                "\n";

std::vector<ScriptStep> steps_of(const Script& script, std::size_t stream = 0) {
  std::vector<ScriptStep> steps;
  ScriptStep step;
  for (StepReader reader{script, stream}; reader.next(step);) steps.push_back(step);
  return steps;
}

std::vector<std::string> names_of(const Script& script) {
  std::vector<std::string> names;
  for (const ScriptHost& host : script.hosts) {
    names.push_back(fmt::format("{}={}", index(host.number), host.name));
  }
  return names;
}

std::string refusal_of(const std::vector<std::string>& texts) {
  try {
    script_from(texts);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(VerbsTrace, AHostThatReadsAsANumberIsCheckedAsOne) {
  const auto to = [](const std::string& host) {
    return plain_header + R"({"src": 0, "bytes": 1, "dst": ")" + host + "\"}\n";
  };
  for (const char* host : {"2.0", "+2", "2e0"}) {
    EXPECT_THAT(names_of(script_from({to(host)})), ElementsAre("0=0", "2=2"));
  }
  for (const char* host : {"-1", "1.5", "1e9"}) {
    EXPECT_THAT(refusal_of({to(host)}), HasSubstr("dst: expected a whole number from 0 to"));
  }
  for (const std::string host : {"10.0.0.1", "1::2", "inf", "1e", "+"}) {
    EXPECT_THAT(names_of(script_from({to(host)})), ElementsAre("0=0", "1=" + host));
  }
}

TEST(VerbsTrace, NeedsOnlyAHeaderAndTheEndsAndSizeOfEachRequest) {
  const Script script = script_from({plain_header + one_request});
  EXPECT_THAT(script.warnings, IsEmpty());
  const ScriptFlow& flow = script.streams.at(0).flows.at(0);
  EXPECT_EQ(flow.service, Service::rc);
  EXPECT_EQ(flow.priority_under({}), Priority{3});
  const ScriptStep step = steps_of(script).at(0);
  EXPECT_EQ(step.verb, Verb::write);
  EXPECT_EQ(step.size.count, 64);
  EXPECT_TRUE(step.flags.signalled && !step.flags.fence && !step.flags.inlined);
}

TEST(VerbsTrace, TakesValuesAsPeopleAndOtherProgramsWriteThem) {
  const auto steps = steps_of(script_from({plain_header + R"(
    {"t": 1700000000123456789, "src": "0", "dst": 1.0, "op": "Write_Imm", "bytes": "1KiB", "qp": null}
    {"t": 1700000000123456790, "src": 0, "dst": 1, "bytes": 1e3, "latency": 0.25, "signaled": false}
    {"src": 0, "dst": 1, "op": "fetch-add", "bytes": 8, "think": "3us", "inline": false, "fence": true})"}));
  ASSERT_EQ(steps.size(), 3);
  EXPECT_EQ(steps[0].verb, Verb::write_immediate);
  EXPECT_EQ(steps[0].size.count, 1024);
  EXPECT_EQ(steps[1].time, 1ns);
  EXPECT_EQ(steps[1].size.count, 1000);
  EXPECT_EQ(steps[1].latency, Time{250});
  EXPECT_FALSE(steps[1].flags.signalled);
  EXPECT_EQ(steps[2].time, 1ns + 3us);
  EXPECT_EQ(steps[2].size.count, 0);
  EXPECT_TRUE(steps[2].flags.fence && steps[2].flags.inlined == false);
}

TEST(VerbsTrace, TakesNumbersInQuotes) {
  const Script script = script_from({R"({"weir_trace": "1", "start": "1700000000000000000"}
      {"src": "0", "dst": "1", "qp": "7", "bytes": "64", "t": "1700000000000000001"})"});
  EXPECT_EQ(script.streams.at(0).flows.at(0).qp, 7U);
  EXPECT_EQ(steps_of(script).at(0).time, 1ns);
}

TEST(VerbsTrace, IsTheSameWithCrlfABomBlankLinesOrNoLastNewline) {
  const std::string clean =
      inspection_json(script_from({plain_header + one_request + one_request}));
  for (const char* form :
       {"\xEF\xBB\xBF{0}\r\n{1}\r\n{1}\r\n", "\n\r\n {0}\n\n{1} \t\n\n{1}\n\n", "{0}\r{1}\r{1}\r",
        "{0}\n{1}\n{{\"SRC\": 0, \"Dst\": 1, \"Bytes\": \"64 B\"}}",
        "{0}\n{1}\n{{\"comment\": \"x\"}}\n{1}"}) {
    const std::string text =
        fmt::format(fmt::runtime(form), R"({"weir_trace":1})", R"({"bytes":64,"dst":1,"src":0})");
    EXPECT_EQ(inspection_json(script_from({text})), clean);
  }
}

TEST(VerbsTrace, NamesTheFileLineAndCauseOfAMistake) {
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {R"({"src": 0 "dst": 1})", "not valid JSON at column 15"},
           {R"({"src": 0,)", "not valid JSON at the end"},
           {std::string{"{}\0x", 4}, "a zero byte at column 3"},
           {"[1]", "expected an object"},
           {R"({"bytes": 1, "bytes": 2})", "a field is given twice"},
           {R"({"src": 0, "SRC": 2})", "src is given twice"},
           {R"({"src": 0, "dst": 1})", "bytes is missing"},
           {R"({"dst": 1, "bytes": 1})", "src is missing"},
           {R"({"src": 0, "qp": 4, "bytes": 1})", "dst is missing"},
           {R"({"src": "all", "dst": 1, "bytes": 1})", "src: expected one host"},
           {R"({"src": 0, "dst": 1, "bytes": -1})", "bytes: expected a whole number"},
           {R"({"src": 0, "dst": 1, "bytes": 1.5})", "bytes: expected a whole number"},
           {R"({"src": 0, "dst": 1, "bytes": 1e999})", "a number is too large"},
           {R"({"src": 0, "dst": 1, "bytes": "3GB"})", "bytes: expected at most 2 GiB"},
           {R"({"src": 0, "dst": 1, "bytes": 1, "op": "put"})", "op: expected one of write, "},
           {R"({"src": 0, "dst": 1, "bytes": 1, "transport": "ud"})", "transport ud cannot carry"},
           {R"({"src": 0, "dst": "all", "bytes": 1})", "only transport ud"},
           {R"({"src": 0, "dst": 1, "bytes": 1, "t": -1})", "t is before"},
           {R"({"src": 0, "dst": 1, "bytes": 1, "t": 1e15})", "t is over 24 hours"},
           {R"({"src": 0, "dst": 1, "bytes": 1, "think": -1})", "think: expected 0 to 24 hours"},
           {R"({"src": 0, "dst": 1, "bytes": 1, "after": {"completed": 2}})",
            "after: it waits for 2 completions, but follows only 1 request"},
           {R"({"src": 0, "dst": 1, "bytes": "1MB", "inline": true})", "inline: a request holds"},
           {R"({"weir_trace": 2})", "the trace has version 2 of the format"}}) {
    EXPECT_THAT(
        refusal_of({plain_header, fmt::format("{}{}\n{}\n", plain_header, one_request, line)}),
        testing::StartsWith("b:4: " + cause));
  }
  EXPECT_THAT(refusal_of({one_request}), HasSubstr("a:1: a verbs trace begins with"));
  EXPECT_THAT(refusal_of({"// mine\n" + plain_header}), HasSubstr("a:1: not valid JSON"));
  EXPECT_THAT(refusal_of({plain_header + "{]"}), HasSubstr("a:2: not valid JSON"));
}

TEST(VerbsTrace, WarnsOnceOfWhatALaterVersionMayHaveAdded) {
  const std::string line = R"({"src": 0, "dst": 1, "bytes": 1, "gpu": {"id": [3]}, "_mine": 1})"
                           "\n";
  const Script script =
      script_from({plain_header + line + line + R"({"type": "region", "src": 9})"});
  EXPECT_EQ(script.requests(), 2);
  EXPECT_EQ(script.hosts.size(), 2);
  EXPECT_THAT(script.warnings,
              ElementsAre("a:4: this version of weir ignores lines of type \"region\"",
                          "a:2: this version of weir ignores the field \"gpu\""));
}

TEST(VerbsTrace, IsUsedUpToWhereverItWasCut) {
  const std::string header = R"({"weir_trace": 1, "requests": 3})"
                             "\n";
  const std::string line = R"({"src": "a\u00e9", "dst": 1, "bytes": 1e2, "fence": true})"
                           "\n";
  const std::string whole = header + line + line + line;
  for (std::size_t size = header.size(); size < whole.size() - 1; ++size) {
    for (const std::size_t zeros : {0, 9}) {
      const Script script = script_from({whole.substr(0, size) + std::string(zeros, '\0')});
      // A line is whole without its newline.
      EXPECT_EQ(script.requests(), (size - header.size() + 1) / line.size());
      EXPECT_THAT(script.warnings, ElementsAre(HasSubstr("a was cut short")));
    }
  }
}

TEST(VerbsTrace, NumbersHostsThatHaveNamesAroundThoseThatHaveNumbers) {
  const Script script = script_from({R"({"weir_trace": 1, "hosts": ["node10", "node2", 1, 7]}
    {"src": "10.0.0.10", "dst": "10.0.0.9", "bytes": 1})"});
  EXPECT_THAT(names_of(script),
              ElementsAre("0=10.0.0.9", "1=1", "2=10.0.0.10", "3=node2", "4=node10", "7=7"));
}

/// A host that connects at `connected` on its own clock, and posts `later`.
std::string one_end(int host, std::int64_t connected, int later, std::string_view clock = "") {
  return fmt::format(R"({{"weir_trace": 1, "src": {0}, "clock": "{4}"}}
                        {{"type": "qp", "t": {2}, "qp": 1{0}, "dst": {1}, "dst_qp": 1{1}}}
                        {{"t": {3}, "qp": 1{0}, "bytes": 1}})"
                     "\n",
                     host, 1 - host, connected, connected + later, clock);
}

TEST(VerbsTrace, TrimsAHostsNameAndWarnsOfOneInAnotherCase) {
  const Script script = script_from({plain_header + R"({"src": "a", "dst": " 7", "bytes": 1}
    {"src": " a ", "dst": "A", "bytes": 1})"});
  ASSERT_EQ(script.hosts.size(), 3);
  EXPECT_EQ(script.hosts[2].number, HostId{7});
  EXPECT_EQ(script.streams.size(), 1);
  EXPECT_THAT(script.warnings,
              testing::ElementsAre(HasSubstr("A and a differ only in letter case")));
}

TEST(VerbsTrace, SetsClocksByTheirNamesOrElseByWhenTheyConnected) {
  const auto starts = [](const std::vector<std::string>& texts) {
    const Script script = script_from(texts);
    return std::pair{script.streams.at(0).first, script.streams.at(1).first};
  };
  using Starts = std::pair<Time, Time>;
  constexpr std::int64_t years = 1'700'000'000'000'000'000;
  EXPECT_EQ(starts({one_end(0, 5, 300), one_end(1, years, 100)}), Starts(200ns, 0ns));
  EXPECT_EQ(starts({one_end(1, years, 100) + one_end(0, 5, 300)}), Starts(200ns, 0ns));
  EXPECT_EQ(starts({one_end(0, 5, 300, "x"), one_end(1, 55, 100, "x")}), Starts(150ns, 0ns));
  EXPECT_EQ(starts({one_end(0, 5, 300, "x"), one_end(1, years, 100, "x")}), Starts(200ns, 0ns));
  EXPECT_EQ(
      starts({one_end(0, 5, 300), plain_header + R"({"t": 9, "src": 1, "dst": 0, "bytes": 1})"}),
      Starts(0ns, 0ns));
}

TEST(VerbsTrace, AFileThatDiffersInAnyFieldIsNoRepeat) {
  const auto atomic = [](const char* more) {
    return plain_header + fmt::format(R"({{"src": 0, "dst": 1, "op": "fetch-add"{}}})", more);
  };
  for (const char* more : {R"(, "word": 1)", R"(, "latency": 5)", R"(, "fence": true)"}) {
    EXPECT_EQ(script_from({atomic(""), atomic(more)}).requests(), 2) << more;
  }
}

TEST(VerbsTrace, CountsAFileOnceAndRefusesTwoLinkTypes) {
  const Script twice = script_from({one_end(0, 0, 1), one_end(1, 0, 1), one_end(0, 0, 1)});
  EXPECT_EQ(twice.requests(), 2);
  EXPECT_THAT(twice.warnings, ElementsAre("c repeats a, and counts once"));
  EXPECT_THAT(refusal_of({R"({"weir_trace": 1, "link": "roce"})",
                          R"({"weir_trace": 1, "link": "InfiniBand"})"}),
              HasSubstr("one link type"));
}

TEST(VerbsTrace, InspectionCountsWhatItHolds) {
  const auto json =
      nlohmann::json::parse(inspection_json(script_from({plain_header + one_request + R"(
    {"src": 1, "dst": 0, "op": "read", "bytes": 36, "t": 20, "latency": 5, "after": {"written": 1}})"})));
  const auto expected = R"({"kind": "verbs", "messages": 2, "bytes": 100, "flows": 2, "span_ns": 25,
                            "rdma_packets": 0, "hosts": ["0", "1"], "verbs": {"WRITE": 1, "READ": 1},
                            "waiting_messages": 1, "recorded_latencies": 1, "warnings": []})"_json;
  for (const auto& [key, value] : expected.items()) EXPECT_EQ(json[key], value) << key;
}

class VerbsTraceFile : public InScratchFolder {
 protected:
  /// Request i of each of two hosts has i bytes.
  static void write_counting(const std::string& path, std::uint64_t count) {
    write_verbs_trace(path, [&](TraceSink& sink) {
      sink.add(HeaderLine{});
      for (std::uint64_t i = 0; i < 2 * count; ++i) {
        sink.add(RequestLine{.source = i < count ? "0" : "1", .path = {"2"}, .size = {i % count}});
      }
    });
  }
  static Script load(const std::string& path) { return std::get<Script>(load_recording({{path}})); }
};

TEST_F(VerbsTraceFile, ComesBackInOrderThoughItIsTooLongToHold) {
  constexpr std::uint64_t count = 6000;
  write_counting("t.gz", count);
  EXPECT_THAT(read("t.gz"), testing::StartsWith("\x1F\x8B"));
  std::filesystem::rename("t.gz", "t.pcap");
  const Script script = load("t.pcap");
  for (const std::size_t stream : {0, 1}) {
    EXPECT_THAT(script.streams.at(stream).steps.blocks, testing::Not(IsEmpty()));
    const auto steps = steps_of(script, stream);
    ASSERT_EQ(steps.size(), count);
    for (std::uint64_t i = 0; i < count; ++i) ASSERT_EQ(steps[i].size.count, i);
  }
}

TEST_F(VerbsTraceFile, IsUsedUpToWhereItsGzipDataEnds) {
  write_counting("t.gz", 1000);
  const std::string whole = read("t.gz");
  for (const std::size_t size : {whole.size() / 2, whole.size() - 4}) {
    write("cut", whole.substr(0, size));
    std::string text(1 << 20, '\0');
    gzFile file = gzopen("cut", "rb");
    text.resize(gzread(file, text.data(), text.size()));
    gzclose(file);
    const Script script = load("cut");
    EXPECT_EQ(script.requests(), std::ranges::count(text, '}') - 1);
    EXPECT_THAT(script.warnings, ElementsAre(HasSubstr("cut was cut short")));
  }
}

TEST_F(VerbsTraceFile, IsReadOnceSoThatAPipeWillDo) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const std::string text = plain_header + one_request;
  ASSERT_EQ(::write(ends[1], text.data(), text.size()), text.size());
  close(ends[1]);
  EXPECT_EQ(load(fmt::format("/dev/fd/{}", ends[0])).requests(), 1);
  close(ends[0]);
}

TEST_F(VerbsTraceFile, IsWrittenAsItWasRead) {
  const std::string text =
      R"({"weir_trace":1,"program":"a \"b\"","src":"x","hosts":["y"],"link":"roce","encapsulation":"ipv6","mtu":512,"rate":"25Gbps","clock":"c","start":-1.500,"requests":1,"sees_writes":false,"incomplete":"why"}
{"type":"qp","t":1,"qp":2,"dst":"y","dst_qp":3,"transport":"uc","dscp":4,"pcp":5,"mtu":256,"reads":6,"depth":7,"receives":8}
{"t":2.001,"qp":2,"priority":9,"op":"send-imm","bytes":10,"signalled":false,"inline":true,"fence":true,"more":true,"latency":11,"think":12,"after":[{"qp":1,"peer":"y","written":13,"think":14},{"completed":"all"}]}
)";
  write("in", text);
  write_verbs_trace(
      "out", [](TraceSink& sink) { read_verbs_trace(open_stream({"in"}).get(), "in", sink); });
  EXPECT_EQ(read("out"), text);
}

TEST_F(VerbsTraceFile, IsNeverNamedByADash) {
  EXPECT_THROW(write_counting("-", 1), InputError);
  EXPECT_FALSE(std::filesystem::exists("-"));
}

TEST_F(VerbsTraceFile, IsNotDisturbedByAnotherWriterWithTheSameProcessId) {
  write_verbs_trace("outer", [](TraceSink& sink) {
    sink.add(HeaderLine{});
    write_counting("inner", 2);
    sink.add(RequestLine{.source = "0", .path = {"2"}, .size = {1}});
  });
  EXPECT_EQ(load("outer").requests(), 1);
  EXPECT_EQ(load("inner").requests(), 4);
}

TEST_F(VerbsTraceFile, AppearsWholeOrNotAtAllAndReplacesOnlyATrace) {
  write_counting("t", 1);
  const std::string before = read("t");
  EXPECT_THROW(write_verbs_trace("t",
                                 [](TraceSink& sink) {
                                   sink.add(HeaderLine{});
                                   throw InputError("stopped");
                                 }),
               InputError);
  EXPECT_EQ(read("t"), before);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator{"."}, {}), 1);

  std::filesystem::create_symlink("t", "link");
  write_counting("link", 2);
  EXPECT_EQ(load("t").requests(), 4);

  write("other.jsonl", one_request);
  EXPECT_THROW(write_counting("other.jsonl", 1), InputError);
  EXPECT_EQ(read("other.jsonl"), one_request);
}

}  // namespace
}  // namespace weir
