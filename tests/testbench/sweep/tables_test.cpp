// The grid, the statistics and the tables, without a simulation.
#include "weir/sweep/tables.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "refusal.hpp"
#include "weir/sweep/statistics.hpp"

namespace weir::sweep {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Values values_of(const std::string& text) {
  Values values;
  for (const Values& point : read_grid({"key=" + text}).points) values.push_back(point.at(0));
  return values;
}

TEST(SweepGrid, HasEveryCombinationWithTheLastKeyFastest) {
  const Grid grid = read_grid({"a=1,2", " b = x , y"});
  EXPECT_THAT(grid.keys, ElementsAre("a", "b"));
  EXPECT_THAT(grid.points,
              ElementsAre(Values{"1", "x"}, Values{"1", "y"}, Values{"2", "x"}, Values{"2", "y"}));
}

TEST(SweepGrid, KeepsTheCommasOfListsTablesAndStrings) {
  EXPECT_THAT(values_of("[3,4], [[0,1],[2,3]],5"), ElementsAre("[3,4]", "[[0,1],[2,3]]", "5"));
  EXPECT_THAT(values_of("{26=5,48=7},{}"), ElementsAre("{26=5,48=7}", "{}"));
  EXPECT_THAT(values_of(R"("a,\"b",'c,\',["],"])"),
              ElementsAre(R"("a,\"b")", R"('c,\')", R"(["],"])"));
  EXPECT_THAT(values_of("it's,a[1,x=y"), ElementsAre("it's", "a[1", "x=y"));
}

TEST(SweepGrid, TakesAnEmptyValue) {
  EXPECT_THAT(values_of(",mine"), ElementsAre("", "mine"));
  EXPECT_THAT(values_of("mine,"), ElementsAre("mine", ""));
  EXPECT_THAT(values_of(""), ElementsAre(""));
}

TEST(SweepGrid, RefusesMistakesByTheirOption) {
  const auto refusal = [](const std::vector<std::string>& options) {
    return refusal_of([&] { read_grid(options); });
  };
  EXPECT_THAT(refusal({"a"}), HasSubstr("--vary a: expected KEY=A,B"));
  EXPECT_THAT(refusal({"a=[1,2"}), HasSubstr("not closed"));
  EXPECT_THAT(refusal({"a=\"x\\"}), HasSubstr("not closed"));
  EXPECT_THAT(refusal({"a=1,2,1"}), HasSubstr("\"1\" comes twice"));
  EXPECT_THAT(refusal({"a=1", "A=2"}), HasSubstr("varied twice"));
  std::vector<std::string> many;
  for (char key = 'a'; key < 'g'; ++key) many.push_back(key + std::string{"=0,1,2,3,4,5,6"});
  EXPECT_THAT(refusal(many), HasSubstr("at most 100000 runs"));
}

TEST(SweepStatistics, StudentsTIsAsInThePrintedTables) {
  // The 0.975 quantile, to three decimals.
  const std::pair<unsigned, double> table[] = {
      {1, 12.706}, {2, 4.303},  {3, 3.182},  {4, 2.776},   {5, 2.571},     {9, 2.262},
      {10, 2.228}, {19, 2.093}, {30, 2.042}, {100, 1.984}, {99'999, 1.960}};
  for (const auto& [degrees, t] : table) EXPECT_NEAR(student_t95(degrees), t, 5e-4) << degrees;
  // With one degree of freedom it is Cauchy's distribution.
  EXPECT_NEAR(student_t95(1), std::tan(0.475 * std::numbers::pi), 1e-9);
}

TEST(SweepStatistics, TheMarginIsTTimesTheStandardError) {
  // The sample variance of five numbers in a row is 2.5, however large they are.
  const Estimate found = estimate(std::vector{1e9 + 1, 1e9 + 2, 1e9 + 3, 1e9 + 4, 1e9 + 5});
  EXPECT_EQ(found.mean, 1e9 + 3);
  EXPECT_NEAR(found.margin.value_or(0), 2.776 * std::sqrt(2.5 / 5), 1e-3);
  EXPECT_EQ(estimate(std::vector{0.1, 0.1, 0.1}).margin, 0);
  EXPECT_EQ(estimate(std::vector{7.0}).margin, std::nullopt);
}

Row row_of(std::uint64_t seed, const std::string& fields) {
  const auto outcome =
      read_outcome(R"({"format":1,"verdict":"pass","failures":[],)" + fields + "}");
  return {seed, "r", outcome.value_or(Outcome{})};
}

TEST(SweepTables, FlattenObjectsAndTheLastCollective) {
  const Table table{{"k"},
                    {{{"a"}, {row_of(1, R"("fct_ns":{"p99":2.5},"recorded":null,"switches":[1])")}},
                     {{"b"}, {row_of(2, R"("collectives":[{"bytes":1},{"bytes":2}])")}}}};
  EXPECT_EQ(sweep_csv(table),
            "k,seed,run,verdict,fct_ns.p99,collectives.bytes,cause\n"
            "a,1,r,pass,2.5,,\n"
            "b,2,r,pass,,2,\n");
}

TEST(SweepTables, KeepTextAsText) {
  const Table table{{"a", "b", "c", "d"},
                    {{{"=1+1", "\"x,y\"", "-1.5", "-2+3"}, {row_of(1, R"("name":"@SUM(A1)\n")")}}}};
  EXPECT_THAT(sweep_csv(table),
              HasSubstr("\n'=1+1,\"\"\"x,y\"\"\",-1.5,'-2+3,1,r,pass,\"'@SUM(A1)\n\",\n"));
}

TEST(SweepTables, SummariseTheRunsThatHaveAFigure) {
  const Row refused{3, "r", {std::string{error_verdict}, {}, "why"}};
  const Table table{
      {"k"},
      {{{"a"},
        {row_of(1, R"("x":4,"drops_by_reason":{"full":6})"), row_of(2, R"("x":4)"), refused}},
       {{"b"}, {row_of(1, R"("x":5,"flag":true)")}}}};
  const std::string text = summary_csv(table);
  EXPECT_THAT(text, testing::StartsWith("k,metric,runs,mean,ci95_low,ci95_high\na,passed,3,0.666"));
  EXPECT_THAT(text, HasSubstr("\na,x,2,4,4,4\n"));
  // 6 and 0 have a standard error of 3, and t is 12.706.
  EXPECT_THAT(text, HasSubstr("\na,drops_by_reason.full,2,3,-35.118"));
  EXPECT_THAT(text, HasSubstr("\nb,x,1,5,,\nb,flag,1,1,,\n"));
  EXPECT_THAT(table_text(table), HasSubstr("1 error, 2 pass"));
}

}  // namespace
}  // namespace weir::sweep
