#pragma once

#include "workload/run.hpp"

// Finding one's way in a run's pods.
namespace slipway::workload {

// Which of a JobSet's replicated jobs a pod is in.
inline const std::string job_label = "jobset.sigs.k8s.io/replicatedjob-name";

// The first container of a pod's spec that is no sidecar.
const Json& main_container(const Json& pod_spec);

}  // namespace slipway::workload
