#pragma once

#include "workload/run.hpp"

// What a run's pods say. `pods` is an array of them, or an object whose values they are.
namespace slipway::workload {

// Which of a JobSet's replicated jobs a pod is in.
inline const std::string job_label = "jobset.sigs.k8s.io/replicatedjob-name";

// The first container of a pod's spec that is no sidecar.
const Json& main_container(const Json& pod_spec);

// Which worker failed first and how, as a sentence; empty if none of these did.
std::string first_failure(const Json& pods, const Run& run);

}  // namespace slipway::workload
