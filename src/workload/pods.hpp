#pragma once

#include "workload/run.hpp"

// What a run's pods say. `pods` is an array of them, or an object whose values they are.
namespace slipway::workload {

// Which of a JobSet's replicated jobs a pod is in.
inline const std::string job_label = "jobset.sigs.k8s.io/replicatedjob-name";

struct LogSource {
  std::string pod;
  std::string uid;
  std::string container;
  // Its log will not grow.
  bool ended = false;
};

// The first container of a pod's spec that is no sidecar.
const Json& main_container(const Json& pod_spec);

// The run's pods in which `container`, or else the main one, has started; oldest first.
// Throws a usage error if they have no container of that name.
std::vector<LogSource> log_sources(const Json& pods, const Run& run,
                                   const std::string& container = "");

// Which worker failed first and how, as a sentence; empty if none of these did.
std::string first_failure(const Json& pods, const Run& run);

}  // namespace slipway::workload
