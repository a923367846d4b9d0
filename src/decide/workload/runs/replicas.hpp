#pragma once

#include "decide/workload/runs/run.hpp"
#include "model/k8s/deployment.hpp"

// What a served workload's Deployment and pods say.
namespace slipway::workload {

// On its Deployment, Service and pods, with the workload's name as the value.
inline const std::string service_label = "slipway/service";

// One row for all replicas. Each pod has a Kueue Workload of its own.
// `slices` and `hosts` both count replicas.
Run run_of_service(const k8s::Deployment& deployment, const std::vector<k8s::Pod>& pods,
                   const std::vector<k8s::KueueWorkload>& kueue_workloads);

// Kueue has yet to admit it.
bool is_gated(const k8s::Pod& pod);

}  // namespace slipway::workload
