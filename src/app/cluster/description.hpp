#pragma once

#include "app/session/session.hpp"
#include "decide/cluster/capacity/summary.hpp"
#include "decide/cluster/own/standing.hpp"
#include "decide/health/findings.hpp"
#include "decide/readiness/standings.hpp"

// `cluster list`, `cluster describe`, and the reads that other reports share with them.
namespace slipway::app {

// Those of the target's region, or with no zone all of the project's.
std::vector<cluster::Summary> list_clusters(Session& session);

struct ClusterReport {
  cluster::Description description;
  health::Findings findings;
  // These are unset, after a warning, if they could not be read.
  std::optional<std::vector<readiness::Standing>> readiness;
  std::optional<std::vector<cluster::GroupCapacity>> capacity;
  std::optional<cluster::ControllerStanding> controller;
};

ClusterReport describe_cluster(Session& session);

// GKE's cluster with its pools' present sizes. It does not exist with --context.
gke::Cluster sized_cluster(Session& session);

// The nodes that failed validation are marked.
cluster::Snapshot read_snapshot(kube::Client& kube);
// What GKE says of its `cluster` is worth showing even if the API server does not answer, so that
// only causes a warning and an empty snapshot.
cluster::Snapshot snapshot_if_reachable(Session& session, const gke::Cluster& cluster);

// Runs `read`, and turns its failure into the warning "SUBJECT unknown". Returns the cause,
// which is empty after success.
std::string unless_unreadable(const std::string& subject, const std::function<void()>& read);

}  // namespace slipway::app
