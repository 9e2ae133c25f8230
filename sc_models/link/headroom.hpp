#pragma once

#include "weir/link/link_settings.hpp"

namespace weir {

/// The buffer that a PFC priority needs above XOFF on this link, so that nothing drops:
///
///   frame + k x (2 x frame + 2 x cable + pipeline + peer response)
///
/// The first frame is the one that crosses XOFF. Of the other two, one holds up the PFC frame and
/// the peer starts one just before it must stop. k is the worst ratio of cells to wire bytes.
Bytes required_headroom(const LinkSettings& link, Bytes max_frame);

}  // namespace weir
