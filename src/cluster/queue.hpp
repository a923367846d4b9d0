#pragma once

#include "cluster/observed.hpp"

namespace slipway::cluster {

// The Kueue objects that hand out `slices` slices, the ClusterQueue among them.
// Whatever else an administrator or xpk has put in that queue is kept.
std::vector<Json> queue_objects(const Device& device, int slices, const Observed& observed);

}  // namespace slipway::cluster
