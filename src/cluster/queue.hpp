#pragma once

#include "cluster/observed.hpp"
#include "objects/conventions.hpp"

namespace slipway::cluster {

inline const objects::Ref cluster_queue{objects::cluster_queue, "", objects::cluster_queue_name};

// The ClusterQueue of a cluster of `slices` slices, with quota for those that are `available`.
// Whatever else an administrator or xpk has put in it is kept.
Json cluster_queue_for(const Device& device, int slices, int available, const Observed& observed);

// All the Kueue objects that hand out `slices` slices, that queue among them.
std::vector<Json> queue_objects(const Device& device, int slices, const Observed& observed);

}  // namespace slipway::cluster
