#include "weir/tools/csv.hpp"

#include <gmock/gmock.h>

#include "refusal.hpp"
#include "scratch_folder.hpp"

namespace weir {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

class Csv : public InScratchFolder {
 protected:
  static std::vector<std::pair<std::string, double>> rows(std::string_view text) {
    write("t", text);
    std::vector<std::pair<std::string, double>> found;
    read_rows("t", [&](const CsvRow& row) { found.emplace_back(row.text("a"), row.number("b")); });
    return found;
  }
  static std::string complaint(std::string_view text) {
    return refusal_of([&] { rows(text); });
  }
};

TEST_F(Csv, IsTheSameHoweverASpreadsheetSavedIt) {
  for (const char* text : {"a,b\nx,2.5\ny,1.125\n", "a,b\rx,2.5\ry,1.125",
                           "a\tb\nx\t2.5\ny\t1.125\n", "\uFEFF\r\nA;B\r\n;\r\nx;2,5\r\ny;1,125\r\n",
                           "sep=;\na;b\nx;2.5\ny;1.125\n", "a,b,\nx,+2.5,\n\"y\", \"1.125\",,\n",
                           "a,b\nx,\"2,5\"\ny,\"1,125\"\n", "\"1,2,3\";b;a\n;2,5;x\n;1,125;y\n"}) {
    EXPECT_THAT(rows(text), ElementsAre(Pair("x", 2.5), Pair("y", 1.125))) << text;
  }
  EXPECT_THAT(rows("a;b\nx;1,125"), ElementsAre(Pair("x", 1.125)));
}

TEST_F(Csv, AQuoteInTheMiddleOfAFieldSwallowsNoRow) {
  EXPECT_THAT(rows("a,b\n19\" rack,1\n5\" disk,2\n"),
              ElementsAre(Pair("19\" rack", 1), Pair("5\" disk", 2)));
}

TEST_F(Csv, WhatIsAmbiguousIsRefusedWithItsLine) {
  for (const char* text : {"a,b\nx,1\ny,\"1,125\"", "a\tb\nx\t1\ny\t1,125", "a;b\nx;1\ny;1.125",
                           "a;b\nx;2,5\ny;1.5"}) {
    EXPECT_THAT(complaint(text), testing::AllOf(HasSubstr("t:3: b is \"1"),
                                                HasSubstr("could mark thousands or decimals")));
  }
  EXPECT_EQ(complaint("a,b,B\nx,1,2"), "t:2: the first line has two columns \"b\"");
  EXPECT_EQ(complaint("a,b,\nx,2,5"), "t:2: it has 3 fields under 2 columns");
}

TEST_F(Csv, AQuoteThatStaysOpenIsRefusedBeforeTheFileIsHeld) {
  const std::string line = std::string(3 << 20, 'x') + '\n';
  EXPECT_EQ(complaint("a,b\n\"" + line + line + line), "t:3: a quote is still open after 4 MiB");
}

}  // namespace
}  // namespace weir
