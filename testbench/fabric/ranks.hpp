#pragma once

#include <utility>
#include <vector>

#include "weir/fabric/parcel.hpp"

namespace weir {

/// The processes that share a run, as one of them sees them. This base class is a rank alone.
class Ranks {
 public:
  Ranks() : Ranks(0, 1) {}
  virtual ~Ranks() = default;
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;

  unsigned own() const { return own_; }
  unsigned count() const { return static_cast<unsigned>(out_.size()); }

  /// What the next exchange will send, and what the last one brought. A rank may write to itself.
  Parcel& to(unsigned rank) { return out_[rank]; }
  Parcel& from(unsigned rank) { return in_[rank]; }
  template <typename Value>
  void put_for_all(const Value& value) {
    for (Parcel& parcel : out_) parcel.put(value);
  }

  /// The one way in which ranks talk: all call it, and each gets a parcel from each. So wherever a
  /// rank fails, its word reaches the others in their next call, which throws.
  void exchange() {
    transfer();
    std::swap(out_[own_], in_[own_]);
    for (Parcel& parcel : out_) parcel.clear();
  }

 protected:
  Ranks(unsigned own, unsigned count) : own_(own), out_(count), in_(count) {}

 private:
  /// Sends and fills the parcels of the other ranks.
  virtual void transfer() {}

  unsigned own_;
  std::vector<Parcel> out_, in_;
};

}  // namespace weir
