#pragma once

#include "app/session/session.hpp"
#include "decide/workload/fit.hpp"
#include "decide/workload/runs/run.hpp"
#include "model/plan/step.hpp"

// Where a workload is to run: what is there already, and what must be made first.
namespace slipway::app {

struct Destination {
  workload::Capacity capacity;
  std::optional<workload::Run> namesake;
  // Who the API server takes the caller for.
  std::string submitter;
  std::string queue;
  // The cluster's zone or region; empty for a kubeconfig context.
  std::string location;
  // The `data` of xpk's metadata ConfigMap.
  StringMap metadata;
  // Empty if the user may not list them.
  std::vector<k8s::ClusterQueue> cluster_queues;
  // The namespace has more records of runs than are kept.
  bool has_surplus_records = false;
  bool lacks_priority = false;
  bool lacks_supervisor = false;
  // What the namespace lacks of its queue, xpk's account and their roles.
  std::vector<Json> missing;
};

// Reads, all at once, what a submission is checked against. Throws if there can be no queue, or if
// a secret, claim or account that the workload names is not there.
Destination observe_destination(Session& session, const workload::Spec& spec,
                                const gke::Cluster& gke);

// Starts those reads for the session's namespace, while the workload's device is not yet known.
void expect_destination(Session& session, workload::Spec known, const gke::Cluster& gke);

// Makes what the namespace lacks, as far as the user may, and a workload policy for nodes that GKE
// is to make. Throws if the workload cannot do without something that the user may not make.
plan::Plan plan_prerequisites(Session& session, const workload::Spec& spec,
                              const Destination& destination);

// Gives the spec the variables by which the user's code finds its experiment, and plans that unless
// it exists. The cluster's metadata names the Tensorboard. Offline, there is no metadata.
plan::Plan plan_experiment(Session& session, workload::Spec& spec,
                           const std::optional<StringMap>& metadata);

// Vertex makes an experiment at once, with no operation to wait for as other resources have.
void create_experiment(Session& session, const plan::CreateResource& step);

}  // namespace slipway::app
