#pragma once

#include <vector>

#include "cluster/request.hpp"
#include "objects/object.hpp"

// The plain Kubernetes objects that xpk expects in its clusters.
namespace slipway::cluster {

objects::Ref resources_map_of(const std::string& cluster_name);
objects::Ref metadata_map_of(const std::string& cluster_name);

Json resources_map(const Request& request, int slices);
Json metadata_map(const Request& request, Capacity capacity);

// The priority classes, and the account and role with which pods find their peers.
std::vector<Json> fixed_objects();

}  // namespace slipway::cluster
