// A build whose tests are shell scripts, with a small RTL file and coverage for it.
#pragma once

#include <gmock/gmock.h>

#include "scratch_folder.hpp"
#include "weir/tools/process.hpp"

namespace weir {

class FakeBuild : public InScratchFolder {
 protected:
  struct Outcome {
    int status;
    std::string out, err;
  };

  static constexpr std::string_view source = R"(module gate;
  always_ff @(posedge clk) begin
    if (a < b && c) q <= 1;
    else begin
      q <= 0;
    end
  end
endmodule
)";
  static constexpr std::string_view whole_plan = R"(folders = ["tests"]
[[feature]]
name = "gate"
description = "Opens & <shuts>"
tests = ["Gate.*", "Random*"]
covers = ["opens"]
)";

  /// Between them, the two tests reach everything but one bit, with different parameters.
  void SetUp() override {
    InScratchFolder::SetUp();
    write("rtl/prim/gate.sv", source);
    write("covers.sv", "opens : cover (q);\n");
    write("build/CMakeCache.txt", "\nWEIR_RTL_DIR:PATH=" + (folder / "rtl").string() + "\n");
    write("plan.toml", whole_plan);
    write("opens.dat", counts("gate__W8", 3, 0, 2));
    write("shuts.dat", counts("gate__W16", 0, 4, 0));
    add_test("Gate.Shuts", "cp shuts.dat \"$WEIR_COVERAGE_DIR\"");
    add_test("RandomGate.Opens", "cp opens.dat \"$WEIR_COVERAGE_DIR\"; echo $WEIR_SEED >>seeds");
  }

  /// A record as Verilator writes it.
  static std::string point(const std::string& file, int line, const std::string& page,
                           const std::string& name, const std::string& span, int count) {
    return "C '\1f\2" + file + "\1l\2" + std::to_string(line) + "\1n\0025\1page\2" + page +
           "\1o\2" + name + (span.empty() ? "" : "\1S\2" + span) + "\1h\2top.it' " +
           std::to_string(count) + "\n";
  }

  static std::string counts(const std::string& module, int opened, int shut, int covered) {
    const std::string file = "prim/gate.sv";
    return "# SystemC::Coverage-3\n" +
           point(file, 2, "v_line/" + module, "block", "2", opened + shut) +
           point(file, 3, "v_branch/" + module, "if", "3", opened) +
           point(file, 3, "v_branch/" + module, "else", "4-5", shut) +
           point(file, 1, "v_toggle/" + module, "q[0]", "", opened) +
           point(file, 1, "v_toggle/" + module, "q[1]", "", 0) +
           point("../covers.sv", 1, "v_user/covers", "opens", "", covered);
  }

  void add_test(const std::string& name, const std::string& script,
                const std::string& properties = "") {
    tests += "add_test([=[" + name + "]=] /bin/sh -c [=[" + script + "]=])\n" +
             "set_tests_properties([=[" + name + "]=] PROPERTIES WORKING_DIRECTORY " +
             folder.string() + " " + properties + ")\n";
    write("build/tests/CTestTestfile.cmake", tests);
  }

  static void extend_plan(const std::string& more) { write("plan.toml", read("plan.toml") + more); }

  static Outcome shell(const std::string& line) {
    const int status = run_process({{"sh", "-c", "exec 2>stderr; " + line}}, "stdout");
    return {status, read("stdout"), read("stderr")};
  }
  static Outcome weir(const std::string& arguments) {
    return shell(shell_line({WEIR_PROGRAM}) + ' ' + arguments);
  }
  static Outcome regress(const std::string& arguments = "") {
    return weir("regress --build build --plan plan.toml " + arguments);
  }

  /// What libxml2 finds in a file, which must be well formed.
  static std::string xpath(const std::string& query, const char* file = "weir-out/junit.xml") {
    const Outcome outcome = shell(shell_line({"xmllint", "--xpath", query, file}));
    EXPECT_EQ(outcome.status, 0) << query << '\n' << outcome.err;
    return outcome.out.substr(0, outcome.out.find_last_not_of('\n') + 1);
  }

  static void expect_failure(const Outcome& outcome, const std::string& cause) {
    EXPECT_EQ(outcome.status, 1) << outcome.err;
    EXPECT_THAT(outcome.out,
                testing::AllOf(testing::StartsWith("FAIL"), testing::HasSubstr(cause)));
  }

  static void expect_refusal(const Outcome& outcome, const std::string& cause) {
    EXPECT_EQ(outcome.status, 2) << cause;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err,
                testing::AllOf(testing::StartsWith("weir: "), testing::HasSubstr(cause)));
  }

  /// The CTest file so far.
  std::string tests;
};

}  // namespace weir
