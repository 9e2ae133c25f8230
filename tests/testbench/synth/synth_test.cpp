// Synthesis of toy designs whose figures follow from their source.
#include "weir/synth/synth.hpp"

#include <gmock/gmock.h>

#include "scratch_folder.hpp"
#include "weir/tools/locations.hpp"
#include "weir/tools/process.hpp"
#include "weir/wire/input_error.hpp"

namespace weir {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

// A function of 36 bits takes two levels of six-input LUTs, and with two more bits a third.
constexpr std::string_view blocks = R"(
  module parity(input logic clk, input logic [35:0] in, output logic out);
    logic [5:0][5:0] in_q;
    always_ff @(posedge clk) in_q <= in;
    assign out = ^in_q[0] && ^in_q[1] && ^in_q[2] && ^in_q[3] && ^in_q[4] && ^in_q[5];
  endmodule

  module weir_ram(input logic clk, write, input logic [9:0] waddr, raddr, input logic [35:0] wdata,
                  output logic [35:0] rdata);
    logic [35:0] words[1024];
    always_ff @(posedge clk) begin
      rdata <= words[raddr];
      if (write) words[waddr] <= wdata;
    end
  endmodule

  module latch(input logic enable, in, output logic out);
    always_latch if (enable) out = in;
  endmodule

  module weir_input_buffer(input logic clk, write, input logic [9:0] waddr, raddr,
                           input logic [35:0] wdata, output logic [35:0] rdata);
    weir_ram ram(.*);
  endmodule

  module top #(parameter int BufferBytes = 1)
      (input logic clk, write, input logic [9:0] waddr, raddr, input logic [2:0][35:0] in,
       output logic [35:0] rdata, output logic all, held);
    logic [2:0] odd;
    for (genvar i = 0; i < 3; i++) begin : gen_lane
      parity sum(.clk, .in(in[i]), .out(odd[i]));
    end
    assign all = ^odd;
    weir_input_buffer buffer(.wdata(in[0]), .*);
    if (BufferBytes > 4608) begin : gen_latch
      latch keep(.enable(write), .in(odd[1]), .out(held));
    end else begin : gen_wire
      assign held = 0;
    end
  endmodule
)";

class Synth : public InScratchFolder {
 protected:
  void SetUp() override {
    InScratchFolder::SetUp();
    if (run_process({{source_folder() / "dev", "tool", "true"}}, "tool.log") == skipped_status) {
      GTEST_SKIP() << read("tool.log");
    }
    write("my rtl/weir.f", "toy.sv\n");
    write("my rtl/toy.sv", blocks);
  }

  static const BlockFigures& block(const SynthReport& report, const std::string& name) {
    return report.blocks.at(std::ranges::find(report.blocks, name, &BlockFigures::name) -
                            report.blocks.begin());
  }

  SynthSettings settings{.rtl = "my rtl", .top = "top", .out = "my results"};
};

TEST_F(Synth, CountsEachBlockOnceAndFollowsPathsAcrossBlocks) {
  settings.parameters["BufferBytes"] = 1024 * 36 / 8;
  settings.max_depth = 3;
  const SynthReport report = synthesise(settings);
  EXPECT_THAT(report.failures, ElementsAre());

  const BlockFigures& sum = block(report, "sum");
  EXPECT_EQ(sum.count, 3U);
  EXPECT_EQ(sum.area.flip_flops, 36U);
  EXPECT_GE(sum.area.luts, 7U);
  EXPECT_EQ(sum.depth, 2U);
  EXPECT_EQ(block(report, "buffer").area.block_rams, 1);
  EXPECT_EQ(report.total.flip_flops, 3 * 36U);
  EXPECT_EQ(report.depth, 3U);
  EXPECT_THAT(synth_summary(report), testing::StartsWith("PASS"));
  EXPECT_THAT(read("my results/synth.json"), HasSubstr("\"flip_flops\": 108"));
}

TEST_F(Synth, FailsOnALatchOnTooLittleBlockRamAndOnTooMuchDepth) {
  settings.parameters["BufferBytes"] = 8192;
  settings.max_depth = 2;
  EXPECT_THAT(synthesise(settings).failures,
              ElementsAre(HasSubstr("not block RAM"), HasSubstr("latch has 1 bits of latch"),
                          HasSubstr("3 levels deep, above 2")));
  EXPECT_THAT(read("my results/synth.json"), HasSubstr("\"verdict\": \"fail\""));
}

TEST_F(Synth, NamesWhatYosysRefusesAndLeavesNoOldFigures) {
  SynthSettings narrow = settings_for("weir_port", 8, {}, {});
  narrow.parameters["Width"] = 128;
  narrow.out = settings.out;
  EXPECT_THAT([&] { synthesise(narrow); },
              ThrowsMessage<InputError>(HasSubstr("Width must be 256, 512, 1024 or 2048")));
  write("my results/synth.json", "{}");
  write("my rtl/toy.sv", "module top(input logic a, output logic b); assign b = a ^ b; endmodule");
  EXPECT_THAT([&] { synthesise(settings); }, ThrowsMessage<InputError>(HasSubstr("check")));
  EXPECT_FALSE(std::filesystem::exists("my results/synth.json"));
}

TEST_F(Synth, ALaneOfTheAluIsAtMostSixteenLevelsDeep) {
  const SynthReport report = synthesise({.rtl = source_folder() / "rtl",
                                         .top = "weir_alu_node",
                                         .parameters = {{"Width", 64}},
                                         .max_depth = 16});
  EXPECT_THAT(report.failures, ElementsAre());
  EXPECT_GT(report.total.luts, 0U);
}

TEST_F(Synth, LeavesOtherPeoplesFilesAlone) {
  for (const char* file : {"a/synth.json", "b/synth/area.ys"}) {
    write(file, "mine");
    settings.out = std::string(file, 1);
    EXPECT_THAT([&] { synthesise(settings); },
                ThrowsMessage<InputError>(HasSubstr("did not write")));
    EXPECT_EQ(read(file), "mine");
  }
}

TEST(SynthSettings, RoundTheBufferUpAndRefuseOtherTops) {
  EXPECT_EQ(settings_for("weir_switch", 4, {}, Bytes{100'000}).parameters.at("BufferBytes"),
            131'072U);
  EXPECT_THROW(settings_for("weir_voq; shell", 8, {}, {}), InputError);
}

}  // namespace
}  // namespace weir
