#include "weir/trace/inspect.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "sniffer.hpp"
#include "weir/wire/input_error.hpp"

namespace weir::test {
namespace {

using Words = std::vector<std::string>;

Words split(const std::string& text, char separator) {
  Words words;
  std::istringstream stream{text};
  for (std::string word; std::getline(stream, word, separator);) words.push_back(word);
  return words;
}

Octets small_capture() {
  return Sniffer{}
      .see({packet({}, send_only, 0, 100), packet({}, send_only, 2, 20), packet({1, 0}, ack, 2),
            packet({0, 1, 1}, datagram, 0, 256), Octets(60)})
      .file();
}

TEST(Inspect, TheTextSaysWhatIsThereWhatIsWrongAndWhatReplayAssumes) {
  const std::string text = inspection_text(load_files({small_capture()}));
  for (const char* words :
       {"a: Ethernet, 5 frames", "RoCEv2 over IPv4", "0 = 10.0.0.1, 1 = 10.0.0.2", "3 us",
        "4 RDMA (1 management), 1 other frame", "2 RC SEND Only", "2 in 1 flow, 120 bytes",
        "1 PSN gap", "MTU 1024", "post 2 messages and leave out 1 packet"}) {
    EXPECT_NE(text.find(words), std::string::npos) << words << " is not in\n" << text;
  }
}

TEST(Inspect, TheTextStaysOnOneScreenAndPointsToWireMode) {
  Sniffer sniffer;
  for (unsigned host = 0; host < 120; ++host) sniffer.see({packet({host, 0}, 0x82 + host, 0)});
  const std::string text = inspection_text(sniffer.load());
  const Words lines = split(text, '\n');
  EXPECT_LE(lines.size(), 24U);
  for (const std::string& line : lines) EXPECT_LE(line.size(), 100U) << line;
  EXPECT_NE(text.find("--mode wire"), std::string::npos);
}

TEST(Inspect, TheJsonIsValidWhateverTheFileIsCalled) {
  const Octets file = small_capture();
  const auto json = nlohmann::json::parse(inspection_json(load_trace({{"caf\xE9 \"1\"", file}})));
  EXPECT_EQ(json["files"][0]["name"], "caf\uFFFD \"1\"");
  EXPECT_EQ(json["rdma_packets"], 4);
  EXPECT_EQ(json["bytes"], 120);
  EXPECT_EQ(json["psn_gaps"], 1);
  EXPECT_EQ(json["span_ns"], 3000);
  EXPECT_EQ(json["opcodes"]["RC SEND Only"], 2);
}

// EXPECTED.tsv has a row for each set of files: their names, counts under the names that the JSON
// gives them, and a note. A dash is no count; a row of dashes is a file that must be refused.
TEST(Inspect, RealCapturesGiveTheirExpectedCounts) {
  const char* data = std::getenv("WEIR_TEST_DATA");
  if (data == nullptr) GTEST_SKIP() << "WEIR_TEST_DATA is not set";
  const auto folder = std::filesystem::path{data} / "captures";
  const Words rows =
      split((std::ostringstream{} << std::ifstream{folder / "EXPECTED.tsv"}.rdbuf()).str(), '\n');
  ASSERT_GT(rows.size(), 1U);
  const Words columns = split(rows[0], '\t');
  for (const std::string& row : std::span{rows}.subspan(1)) {
    SCOPED_TRACE(row);
    const Words cells = split(row, '\t');
    std::vector<CaptureSource> sources;
    for (const std::string& name : split(cells.at(0), ' ')) sources.push_back({folder / name});
    if (cells.at(1) == "-") {
      EXPECT_THROW(load_trace(sources), InputError);
      continue;
    }
    const std::string report = inspection_json(load_trace(sources));
    const auto json = nlohmann::json::parse(report);
    for (std::size_t i = 1; columns.at(i) != "note"; ++i) {
      if (cells.at(i) == "-") continue;
      EXPECT_EQ(json.at(columns[i]).dump(), cells[i]) << columns[i];
    }
    std::ranges::reverse(sources);
    EXPECT_EQ(inspection_json(load_trace(sources)), report);
  }
}

}  // namespace
}  // namespace weir::test
