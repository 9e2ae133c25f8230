#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

namespace weir {

/// Runs a test with a new, empty working folder.
class InScratchFolder : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = std::filesystem::temp_directory_path() / "weir-test-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder = std::filesystem::canonical(name);
    std::filesystem::current_path(folder);
  }

  void TearDown() override {
    std::filesystem::current_path(outer_);
    std::filesystem::remove_all(folder);
  }

  static void write(const std::filesystem::path& path, std::string_view contents) {
    std::filesystem::create_directories(std::filesystem::absolute(path).parent_path());
    std::ofstream{path, std::ios::binary} << contents;
  }

  static std::string read(const std::filesystem::path& path) {
    std::ostringstream contents;
    contents << std::ifstream{path, std::ios::binary}.rdbuf();
    return contents.str();
  }

  std::filesystem::path folder;

 private:
  std::filesystem::path outer_ = std::filesystem::current_path();
};

}  // namespace weir
