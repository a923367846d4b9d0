#pragma once

#include "cloud/model.hpp"

// The pools that GKE makes by itself: for auto-provisioning, Autopilot and ComputeClasses.
namespace slipway::sandbox {

// The empty pools that could be made for a pod's spec, best first. They have no names yet.
std::vector<Json> auto_pool_specs(const Cluster& cluster, const Json& pod,
                                  const Json& compute_classes, bool queued);

// Whether the cluster's resource limits leave room for that many more of the pool's nodes.
bool within_resource_limits(const Cluster& cluster, const Pool& pool, int nodes);

bool auto_provisions(const Cluster& cluster);
bool is_auto_provisioned(const Pool& pool);

}  // namespace slipway::sandbox
