#pragma once

#include "cloud/refusal.hpp"
#include "cloud/routes.hpp"

// What the parts of GKE's API share. All of these throw a Refusal.
namespace slipway::sandbox {

Cluster& cluster_of(const RoutedCall& routed);
// For a change, which Autopilot does not allow.
Pool& pool_to_change(Cluster& cluster, const std::string& name);

// Operations on different pools may overlap; one on the cluster (no pool) excludes all others.
void refuse_clash(const Cloud& cloud, const Cluster& cluster, std::string_view pool);

// Fills in the operation's name, place and times, and returns it as the API shows it.
Json begin(const RoutedCall& routed, const Cluster& cluster, Operation operation);

}  // namespace slipway::sandbox
