#pragma once

#include "live/session.hpp"

namespace slipway::live {

// GKE reports the size with which a pool was made. This is the cluster with the present size of
// each accelerator pool that can be resized by hand, as its `initialNodeCount`.
Json with_present_sizes(Session& session, Json cluster);

}  // namespace slipway::live
