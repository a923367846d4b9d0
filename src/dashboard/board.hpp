#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <vector>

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
  std::string problem;

  // From the record's ConfigMap.
  static ValidationRow decode(JsonView config_map);
};

struct World {
  std::vector<k8s::Node> nodes;
  // Only those that have not ended.
  std::vector<k8s::Pod> pods;
  std::vector<k8s::JobSet> job_sets;
  std::vector<k8s::KueueWorkload> kueue_workloads;
  std::vector<k8s::ClusterQueue> cluster_queues;
  // One at most.
  std::vector<readiness::Standings> standings;
  std::vector<ValidationRow> validations;
  // Empty for a kubeconfig's context.
  std::string gke_version;
  std::vector<workload::Run> services;
  // Adds what its supervisors have reported to a run, if it is set.
  std::function<void(workload::Run&)> complete;
  // A sentence for each thing that cannot be read now.
  StringMap problems;
};

// These drop what the board does not use, since a mirror keeps thousands of each.
void trim(k8s::Pod& pod);
void trim(k8s::JobSet& job_set);
void trim(k8s::KueueWorkload& workload);

// The sections are `pools`, `hosts`, `runs`, `queues`, `classes`, `validations` and `problems`.
// Runs and validations are keyed by id.
Json board_of(const World& world);

}  // namespace slipway::dashboard
