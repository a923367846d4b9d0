#pragma once

#include "cloud/model.hpp"

// What GKE checks and fills in when it is asked for a cluster or a pool. Specs have already
// passed `checked_body`. Both functions throw a Refusal.
namespace slipway::sandbox {

Cluster admit_cluster(const Cloud& cloud, const std::string& location, Json spec);
Pool admit_pool(const Cloud& cloud, const Cluster& cluster, Json spec);

}  // namespace slipway::sandbox
