#include "weir/wire/text.hpp"

#include <gmock/gmock.h>

#include "refusal.hpp"
#include "scratch_folder.hpp"

namespace weir {
namespace {

using testing::HasSubstr;

class Text : public InScratchFolder {
 protected:
  static std::string lines(std::string_view saved, Bytes largest = largest_text) {
    write("t", saved);
    return read_text("t", largest);
  }
  static std::string complaint(std::string_view saved, Bytes largest = largest_text) {
    return refusal_of([&] { lines(saved, largest); });
  }
};

TEST_F(Text, IsTheSameWithAnyLineEndsAndByteOrderMarks) {
  for (const char* saved : {"x\n\ny\n", "x\r\n\r\ny", "x\r\ry\r", "\uFEFFx\r\n\n\uFEFFy\n"}) {
    EXPECT_EQ(lines(saved), "x\n\ny\n") << saved;
  }
  EXPECT_EQ(lines("\uFEFF"), "");
}

TEST_F(Text, ThatIsNoTextIsRefusedWithTheCause) {
  EXPECT_THAT(complaint({"\xFF\xFEx\0", 4}),
              HasSubstr("t:1: it is not plain text; if it is UTF-16"));
  EXPECT_EQ(refusal_of([] { read_text("gone"); }), "cannot read gone: No such file or directory");
  EXPECT_EQ(refusal_of([] { read_text("."); }), "cannot read .: Is a directory");
}

TEST_F(Text, HasALongestLineAndALargestSize) {
  const std::string longest(4 << 20, 'x');
  EXPECT_EQ(lines(longest).size(), longest.size() + 1);
  EXPECT_EQ(complaint("\n" + longest + "x"), "t:2: a line has at most 4 MiB");
  EXPECT_EQ(refusal_of([] { read_text("/dev/zero"); }), "/dev/zero:1: a line has at most 4 MiB");
  EXPECT_EQ(complaint("123\n5678", {8}), "accepted");
  EXPECT_EQ(complaint("123\n56789", {8}), "t:2: a file of this kind has at most 8 B");
}

TEST(Nesting, CountsBracketsAndPartsOfKeysButNotWhatStringsAndCommentsHold) {
  const auto deep = [](const std::string& text) {
    return line_nested_too_deep(punctuation_of(text)).value_or(0);
  };
  const std::string most(32, '['), dots(32, '.');
  EXPECT_EQ(deep(most + "]{"), 0U);
  EXPECT_EQ(deep("'''\n'''\n" + most + "{"), 3U);
  EXPECT_EQ(deep(dots.substr(1) + "=1.5"), 0U);
  EXPECT_EQ(deep(dots), 1U);
  for (const char* opening : {"#", "'", R"("\")", R"("""")", "''''"}) {
    EXPECT_EQ(deep(opening + dots), 0U) << opening;
  }
  for (const char* closed : {"#\n", R"('\')", R"("")", R"("\\")", R"("""x"""")", "'#'"}) {
    EXPECT_NE(deep(closed + dots), 0U) << closed;
  }
}

}  // namespace
}  // namespace weir
