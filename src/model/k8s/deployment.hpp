#pragma once

#include "model/k8s/pod.hpp"

namespace slipway::k8s {

struct Deployment : Object {
  std::int64_t generation = at("metadata", "generation");
  std::int64_t replicas = at("spec", "replicas");
  Selector selector = at("spec", "selector");
  PodTemplate pod = at("spec", "template");
  std::int64_t observed_generation = at("status", "observedGeneration");
  std::int64_t present_replicas = at("status", "replicas");
  std::int64_t ready_replicas = at("status", "readyReplicas");
  std::int64_t available_replicas = at("status", "availableReplicas");
  std::int64_t updated_replicas = at("status", "updatedReplicas");

  bool is_rolling_out() const {
    return observed_generation < generation || updated_replicas < present_replicas;
  }
};

}  // namespace slipway::k8s
