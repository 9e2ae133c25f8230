#pragma once

#include <memory>
#include <optional>
#include <string>

#include "weir/fabric/ranks.hpp"

namespace weir {

/// The processes that mpirun has started together.
class MpiRanks final : public Ranks {
 public:
  /// Null, with MPI untouched, unless mpirun has started this process and others.
  static std::unique_ptr<MpiRanks> join();

  /// Waits for the others and ends MPI, unless that is done. Each rank must call it, with its
  /// `error` if it has one; a rank that is still at work then gets an exception. Gives the error
  /// that ended the run, which is that of the lowest rank if several failed at once.
  std::optional<std::string> leave(const std::optional<std::string>& error = {});

 private:
  using Ranks::Ranks;

  void transfer() override;
  void trade(int tag);

  /// Some rank has called `leave`, and all know it.
  bool parted_ = false;
  std::optional<std::string> error_;
  bool ended_ = false;
};

}  // namespace weir
