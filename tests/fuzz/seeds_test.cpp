// Each fuzz target on its seeds, and on a few edits of them.
#include <set>

#include "seeded.hpp"
#include "targets.hpp"
#include "weir/tools/files.hpp"

namespace weir::fuzz {

void PrintTo(const Target& target, std::ostream* out) { *out << target.name; }

namespace {

namespace fs = std::filesystem;

std::vector<std::string> seeds_of(const Target& target) {
  std::vector<std::string> seeds;
  for (const fs::path& file :
       std::set<fs::path>{fs::directory_iterator{fs::path{WEIR_FUZZ_SEEDS} / target.name}, {}}) {
    seeds.push_back(read_file(file));
  }
  return seeds;
}

void edit(std::string& input) {
  constexpr std::string_view extremes[] = {
      "0", "-1", "1e308", "4294967296", "18446744073709551615", "\"", "\n", "\xFF\xFF\xFF\xFF"};
  const std::size_t at = pick_below(input.size() + 1);
  switch (pick_below(5)) {
    case 0: input.replace(at, 1, 1, static_cast<char>(pick_below(256))); break;
    case 1: input.erase(at, pick_below(16)); break;
    case 2: input.insert(at, extremes[pick_below(std::size(extremes))]); break;
    case 3: input.insert(at, input.substr(pick_below(input.size() + 1), pick_below(100))); break;
    default: input.resize(at);
  }
}

using Parser = testing::TestWithParam<Target>;

TEST_P(Parser, AcceptsItsSeeds) {
  const std::vector<std::string> seeds = seeds_of(GetParam());
  ASSERT_FALSE(seeds.empty());
  for (const std::string& seed : seeds) EXPECT_NO_THROW(GetParam().read(seed)) << seed;
}

TEST_P(Parser, ReadsOrRefusesAnyEditOfThem) {
  const std::vector<std::string> seeds = seeds_of(GetParam());
  EXPECT_TRUE(rc::check([&] {
    std::string input = seeds[pick_below(seeds.size())];
    for (std::size_t edits = 1 + pick_below(3); edits > 0; --edits) edit(input);
    RC_LOG(testing::PrintToString(input));
    try {
      GetParam().read(input);
    } catch (const InputError& error) {
      RC_ASSERT(*error.what() != '\0');
    }
  }));
}

INSTANTIATE_TEST_SUITE_P(Fuzz, Parser, testing::ValuesIn(all_targets()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace weir::fuzz
