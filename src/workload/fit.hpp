#pragma once

#include <nlohmann/json.hpp>

#include "workload/spec.hpp"

namespace slipway::workload {

// What a cluster says that it can run. Whatever is null was not there or could not be read, and
// counts for nothing.
struct Capacity {
  // The `data` of xpk's resources ConfigMap.
  Json resources;
  // The ClusterQueue behind the workload's queue, and the List of ResourceFlavors.
  Json cluster_queue;
  Json flavors;
};

// Throws if the workload could never be admitted and placed, however long it waited.
void check_fit(const Spec& spec, const Capacity& capacity);

// The policy that the queue's first flavor for the device selects; empty for the usual one.
std::string workload_policy_in(const Capacity& capacity, const Device& device);

}  // namespace slipway::workload
