#pragma once

#include <string>
#include <vector>

namespace weir {

using Names = std::vector<std::string>;

/// Its lists are patterns.
struct Feature {
  std::string name, description;
  Names tests, proofs, covers;
  /// "plan.toml:12".
  std::string where;

  /// Whether `test`, which is a name that CTest gives, is among its tests or proofs.
  bool claims(const std::string& test) const;
};

/// Excuses the lines of an RTL file on which `text` stands from being run.
struct Waiver {
  std::string file, text, reason;
  std::string where;
};

struct TestPlan {
  /// Of the checkout. Every test in them must be claimed.
  Names folders{"tests/rtl", "tests/formal"};
  std::vector<Feature> features;
  std::vector<Waiver> waivers;
};

/// Throws an InputError that gives `name` and the line of the first mistake.
TestPlan parse_test_plan(const std::string& toml, const std::string& name);

inline const std::string proof_prefix = "Proof.";
inline bool is_proof(const std::string& test) { return test.starts_with(proof_prefix); }

/// As a shell matches file names, but `*` crosses slashes too. A name always matches itself.
bool matches(const std::string& pattern, const std::string& name);
bool matches_any(const Names& patterns, const std::string& name);
/// `proof_prefix` may be left out, and so may a proof's parameters.
bool matches_proof(const std::string& pattern, const std::string& test);

}  // namespace weir
