#pragma once

#include <deque>
#include <vector>

#include "weir/fabric/placement.hpp"
#include "weir/fabric/ranks.hpp"
#include "weir/link/channel.hpp"

namespace weir {

inline Channel& channel_of(std::deque<Link>& links, Way way) {
  Link& link = links[index(cable_of(way))];
  return way == way_up(cable_of(way)) ? link.up : link.down;
}

/// Carries frames between ranks. Each end of a cut cable has a copy of it: the border is the
/// receiver on the sender's copy, and the sender on the receiver's.
class Border {
 public:
  Border(std::deque<Link>& links, const Placement& placement, Ranks& ranks);

  /// Puts what has been sent since the last call into the parcels, and says whether there was any.
  /// A frame that is still growing goes as far as it has come, and again the next time.
  bool send();
  /// Takes what one rank's `send` has put.
  void receive(Parcel& parcel);

 private:
  std::deque<Link>& links_;
  const Placement& placement_;
  Ranks& ranks_;
  std::vector<Way> leaving_;
  /// By way: the frame that has come in part, if any.
  std::vector<Frame*> growing_;
};

}  // namespace weir
