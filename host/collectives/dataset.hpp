// What the ranks put in, and what must come out. Both follow from the seed, so each rank makes and
// checks a piece at a time, and nobody holds a whole buffer.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "weir/collectives/settings.hpp"

namespace weir::collective {

/// Sets the inputs of one operation apart from those of the operations around it.
enum class Edition : std::uint64_t {};

/// The last of a size's operations has the same inputs, however many came before.
Edition edition_of(Bytes size, std::uint64_t still_to_come);

struct Wrong {
  std::uint64_t elements = 0;
  /// About the first of them.
  std::string text;
};

/// Operands are drawn from one pool, which each rank enters at its own place. So the exact answer
/// repeats after `period` elements, and is worked out once.
///
/// Even floating-point elements have full mantissas and both signs, so that their sum depends on
/// its order. Odd ones are integers whose sum is exact in any order, so that a rank that is left
/// out shows even where rounding could hide it.
class Dataset {
 public:
  /// Twice a prime, so that no chunk or packet size divides it.
  static constexpr std::uint64_t period = 2 * 8191;

  Dataset(const CollectiveSettings& settings, unsigned ranks, std::uint64_t seed);

  /// How the operands combine, a barrier's included.
  DataType type() const { return type_; }
  ReduceOp op() const { return op_; }

  void fill(Edition edition, unsigned rank, std::uint64_t offset,
            std::span<std::uint8_t> into) const;
  /// `source` is whose input they are a copy of, if they are not combined.
  Wrong check(Edition edition, unsigned source, std::uint64_t offset, ByteView bytes) const;

 private:
  struct Bound {
    double sum = 0, error = 0;
  };

  void draw_pool(unsigned ranks);
  void bound_sums(unsigned ranks);
  std::uint64_t place_of(Edition edition, unsigned rank, std::uint64_t offset) const;

  bool combined_;
  DataType type_;
  ReduceOp op_;
  std::uint64_t seed_, stride_;
  /// A period each. A floating-point sum has bounds, and anything else has one right answer.
  std::vector<std::uint8_t> pool_, answer_;
  std::vector<Bound> bounds_;
};

/// A hash of bytes and their places, which may be given in any pieces and any order.
class Checksum {
 public:
  void add(std::uint64_t offset, ByteView bytes);
  void add(const Checksum& other) { sum_ += other.sum_; }
  std::uint64_t value() const;

 private:
  __uint128_t sum_ = 0;
};

}  // namespace weir::collective
