#include "weir/validate/validate.hpp"

#include <gmock/gmock.h>

#include <iostream>

#include "scratch_folder.hpp"
#include "weir/validate/plot.hpp"
#include "weir/validate/series.hpp"
#include "weir/wire/input_error.hpp"

namespace weir::validation {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

using Validate = InScratchFolder;

auto refused(const char* words) { return ThrowsMessage<InputError>(HasSubstr(words)); }

TEST_F(Validate, ATableReadsTheSameHoweverItWasSaved) {
  for (const char* text :
       {"test,note,SZ,BW\nrd,\"a, b\",64,2.5\nwr,,8,9\nrd,,16,1e1\n",
        "\xEF\xBB\xBFTest, Note, sz, \"bw\"\r\nRD,,16, 10\r\n,,,\r\n\r\n\"rd\",,64,\"2.5\""}) {
    write("a.csv", text);
    EXPECT_THAT(read_points("a.csv", {"SZ", "BW", "rd"}),
                ElementsAre(FieldsAre(Bytes{16}, 10, 0), FieldsAre(Bytes{64}, 2.5, 0)));
  }
}

TEST_F(Validate, ABadTableIsRefusedByFileAndLine) {
  const auto reading = [](const char* text) {
    write("a.csv", text);
    return [] { read_points("a.csv", {"SZ", "BW"}); };
  };
  EXPECT_THAT(reading("SZ,BW\n1,2\n2,fast\n"), refused("a.csv:3: BW is \"fast\""));
  EXPECT_THAT(reading("SZ,BW\n1,0\n"), refused("a.csv:2: BW is \"0\""));
  EXPECT_THAT(reading("SZ,BW\n1,\n"), refused("a.csv:2: BW is \"\""));
  EXPECT_THAT(reading("SZ,BW\n1.5,2\n"), refused("whole number"));
  EXPECT_THAT(reading("SZ,BW\n1,2,5\n"), refused("3 fields under 2 columns"));
  EXPECT_THAT(reading("SZ|BW\n1|2\n"), refused("no column \"SZ\""));
  EXPECT_THAT(reading("SZ,BW\n"), refused("no rows"));
}

TEST_F(Validate, ErrorsAreJudgedFromTheStatedSize) {
  const Series series{
      "x", "", {{{1}, 10, 90}, {{2}, 10, 11}, {{3}, 10, 7}, {{4}, 10, 10}, {{5}, 10, 12}}, {2}};
  EXPECT_THAT(median_error(series, 16),
              FieldsAre("x from 2 B, median error", "15.0%", "under 16%", true));
  EXPECT_FALSE(median_error(series, 14).holds);
  EXPECT_EQ(worst_error(series).figure, "-30.0% at 3 B, +20.0% at 5 B, +10.0% at 2 B");
  EXPECT_FALSE(worst_error(series, 29).holds);
}

TEST_F(Validate, APlotPutsPointsInProportion) {
  // The frame runs from (72, 284) to (696, 44).
  const Curve dots{"dots", true, {{1, 0}, {10, 25}, {100, 100}}};
  EXPECT_THAT(plot("t", {"x", true}, {{{"y"}, {dots}}}),
              AllOf(HasSubstr(R"(cx="72.0" cy="284.0")"), HasSubstr(R"(cx="384.0" cy="224.0")"),
                    HasSubstr(R"(cx="696.0" cy="44.0")")));
}

TEST_F(Validate, ThePageHasEveryClaimAndPlot) {
  write_page("out",
             {{{{"a", "1%", "under 2%", true}, {"b", "3%"}}, "## One\n", {{"p.svg", "<svg/>"}}},
              {{{"c", "3%", "under 2%", false}}, "## Two\n"}});
  EXPECT_THAT(read("out/validation.md"),
              testing::EndsWith("| a | 1% | under 2% | yes |\n| b | 3% |  |  |\n"
                                "| c | 3% | under 2% | **no** |\n\n## One\n\n## Two\n"));
  EXPECT_EQ(read("out/validation/p.svg"), "<svg/>");
}

TEST_F(Validate, ItReplacesOnlyItsOwnPageAndPlots) {
  write("out/validation.md", "mine");
  write("out/validation/p.svg", "mine too");
  const std::vector<Study> studies{{{}, "## One\n", {{"p.svg", "<svg/>"}}}};
  EXPECT_EQ(write_page("out", studies).size(), 2);
  EXPECT_THAT(write_page("out", studies), testing::IsEmpty());
  EXPECT_EQ(read("out/validation.md.old1"), "mine");
  EXPECT_EQ(read("out/validation/p.svg.old1"), "mine too");
}

TEST_F(Validate, WithoutItsMeasurementsItSaysSoAndWritesNothing) {
  EXPECT_THAT([] { validate({.data = "none", .out = "out"}, std::cerr); },
              refused("cannot read none/measurements/pciebench"));
  EXPECT_THAT([] { validate({.only = "nvlink"}, std::cerr); },
              refused("pcie, connectx6, nodes or dcqcn"));
  EXPECT_FALSE(std::filesystem::exists("out"));
}

TEST_F(Validate, ABrokenBoundFails) {
  // A link of 63 Gb/s cannot write at 100.
  write("measurements/pciebench_nfp6000_hsw_bw_dma_sz_sweep.csv",
        "Test,SZ,BW (GB/s)\nBW_DMA_RD,512,50\nBW_DMA_WR,512,100\nBW_DMA_RW,512,50\n");
  write("measurements/pciebench_nfp6000_hsw_lat_dma_sizes.csv",
        "Test,SZ,Med(ns)\nLAT_DMA_RD,4,500\nLAT_DMA_WRRD,4,700\n");
  const Outcome outcome = validate({.data = ".", .only = "pcie"}, std::cerr);
  EXPECT_FALSE(outcome.passed);
  EXPECT_THAT(outcome.summary, AllOf(HasSubstr("ok    DMA reads from 256 B, median"),
                                     HasSubstr("FAIL  DMA writes from 256 B, median")));
}

class Measured : public InScratchFolder {
 protected:
  void SetUp() override {
    const char* named = std::getenv("WEIR_TEST_DATA");
    if (named != nullptr) data = std::filesystem::absolute(named);
    InScratchFolder::SetUp();
    if (named == nullptr) GTEST_SKIP() << "WEIR_TEST_DATA is not set";
  }

  static void expect_bounds(const std::string& from, const char* part) {
    const Outcome outcome = validate({.data = from, .only = part}, std::cerr);
    EXPECT_TRUE(outcome.passed) << outcome.summary;
    EXPECT_THAT(outcome.summary, Not(HasSubstr(" 0 of the 0 ")));
  }

  std::filesystem::path data;
};

TEST_F(Measured, PcieIsWithinItsBounds) { expect_bounds(data, "pcie"); }
TEST_F(Measured, GpuNodesAreWithinTheirBounds) { expect_bounds(data, "nodes"); }

// The rows between these cost seconds each. The example dcqcn-incast holds the last study's
// bounds.
TEST_F(Measured, ConnectX6IsWithinItsBoundsAtSomeSizes) {
  const auto keep = [&](const std::string& name, std::initializer_list<int> sizes) {
    std::istringstream lines{read(data / "measurements" / name)};
    std::string kept;
    for (std::string line; std::getline(lines, line);) {
      bool wanted = kept.empty();
      for (const int size : sizes) {
        wanted = wanted || line.find(",4096," + std::to_string(size) + ',') != std::string::npos;
      }
      if (wanted) kept += line + '\n';
    }
    write("measurements/" + name, kept);
  };
  keep("perftest_write_bw_cx6_ib.csv", {2, 1024, 1048576});
  keep("perftest_write_lat_cx6_ib.csv", {2, 32, 128, 256, 1024, 4096, 16384, 65536, 262144});
  expect_bounds(".", "connectx6");
}

}  // namespace
}  // namespace weir::validation
