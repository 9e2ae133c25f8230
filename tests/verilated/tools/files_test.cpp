#include "weir/tools/files.hpp"

#include <gmock/gmock.h>

#include <fstream>

#include "refusal.hpp"
#include "scratch_folder.hpp"
#include "weir/tools/folders.hpp"

namespace weir {
namespace {

using testing::HasSubstr;

class Files : public InScratchFolder {
 protected:
  static auto entries() { return std::distance(std::filesystem::directory_iterator{"."}, {}); }
};

TEST_F(Files, AReaderKeepsTheWholeOldFileWhileItIsReplaced) {
  replace_file("f", "old");
  std::ifstream reader{"f"};
  replace_file("f", "new");
  EXPECT_EQ(std::string(std::istreambuf_iterator<char>{reader}, {}), "old");
  EXPECT_EQ(read("f"), "new");
  EXPECT_EQ(entries(), 1);
}

TEST_F(Files, AReplacementThatFailsNamesTheFileAndLeavesNoDraft) {
  write("f/kept", "kept");
  EXPECT_EQ(refusal_of([] { replace_file("f", "new"); }), "cannot write f: Is a directory");
  EXPECT_THAT(refusal_of([] { replace_file("none/f", ""); }), HasSubstr("none/f: No such file"));
  EXPECT_EQ(entries(), 1);
}

TEST_F(Files, AFolderIsTriedWithoutMakingIt) {
  expect_writable("new/deeper");
  EXPECT_EQ(entries(), 0);
  write("file", "");
  EXPECT_THAT(refusal_of([] { expect_writable("file/below"); }), HasSubstr("Not a directory"));
}

}  // namespace
}  // namespace weir
