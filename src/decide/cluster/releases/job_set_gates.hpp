#pragma once

#include "model/k8s/metadata.hpp"
#include "model/k8s/object.hpp"

namespace slipway::cluster {

inline const k8s::Ref job_set_config{k8s::kinds::config_map, "jobset-system",
                                     "jobset-manager-config"};

// Changes that ConfigMap in JobSet's manifest, and no other object.
void set_job_set_gates(Json& object);

// Whether JobSet tells each pod how often its run has got pods before.
bool numbers_executions(const k8s::ConfigMap& config);

}  // namespace slipway::cluster
