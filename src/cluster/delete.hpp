#pragma once

#include <optional>

#include "plan/step.hpp"
#include "workload/run.hpp"

namespace slipway::cluster {

struct Doomed {
  std::string project;
  // Null when it has gone already, and only policies may be left.
  Json cluster;
  // Unset when they could not be read.
  std::optional<std::vector<workload::Run>> runs;
  std::string region;
  // The region's workload policies and the project's clusters, as Google lists them.
  Json policies;
  Json all_clusters;
};

// Whether slipway or xpk made the cluster.
bool is_ours(const Json& cluster);

// Deletes the cluster, then the workload policies of slipway's that no other cluster uses.
// As under xpk, consent is needed only when workloads would be lost.
plan::Plan plan_delete(const Doomed& doomed);

}  // namespace slipway::cluster
