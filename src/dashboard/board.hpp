#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <vector>

#include "dashboard/gaps.hpp"
#include "decide/health/findings.hpp"
#include "decide/readiness/standings.hpp"
#include "decide/workload/runs/run.hpp"
#include "model/k8s/cluster_queue.hpp"
#include "model/k8s/job_set.hpp"
#include "model/k8s/kueue_workload.hpp"

// What the page is told of the cluster. web/types.d.ts has the same shapes.
namespace slipway::dashboard {

// A validation's record without its findings and measurements, which may take a megabyte.
struct ValidationRow {
  std::string id;
  Json row;
  // Why the record cannot be read; the other two are then empty.
  std::optional<Error> problem;

  // From the record's ConfigMap.
  static ValidationRow decode(JsonView config_map);
};

struct World {
  Scope scope;
  // As GKE last reported it. It does not exist for a kubeconfig's context.
  gke::Cluster cluster;
  // The nodes that failed validation are marked.
  cluster::Snapshot snapshot;
  std::vector<k8s::JobSet> job_sets;
  std::vector<k8s::KueueWorkload> kueue_workloads;
  std::vector<k8s::LocalQueue> local_queues;
  std::vector<k8s::ClusterQueue> cluster_queues;
  std::vector<k8s::ResourceFlavor> flavors;
  // One at most.
  std::vector<readiness::Standings> standings;
  std::vector<ValidationRow> validations;
  // The `data` of the controller's ConfigMap, if that is known.
  std::optional<StringMap> strikes;
  health::Findings group_findings;
  std::vector<workload::Run> services;
  // Adds what its supervisors have reported to a run, if it is set.
  std::function<void(workload::Run&)> complete;
  Problems problems;

  const std::vector<k8s::Node>& nodes() const;
  const std::vector<k8s::Pod>& pods() const;
};

// These drop what the board does not use, since a mirror keeps thousands of each.
void trim(k8s::Pod& pod);
void trim(k8s::JobSet& job_set);
void trim(k8s::KueueWorkload& workload);

// The sections are `pools`, `hosts`, `totals`, `findings`, `runs`, `places`, `queues`, `classes`,
// `validations` and `gaps`. Runs, their places and validations are keyed by id.
Json board_of(const World& world, Time now);

}  // namespace slipway::dashboard
