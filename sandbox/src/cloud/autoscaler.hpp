#pragma once

#include <set>

#include "cloud/model.hpp"

// GKE's cluster autoscaler, much simplified. A cluster's first CPU pool keeps its size.
namespace slipway::sandbox {

struct ProvisioningRequest {
  // In the API server.
  std::string path;
  // What its nodes are labelled with.
  std::string id;
  // A spec for each pod that it asks room for.
  std::vector<Json> pods;
  bool accepted = false;
};

// What a cluster's Kubernetes wants.
struct Demand {
  // The specs of the pods that the scheduler could not place.
  std::vector<Json> pending;
  // The nodes with a pod that is not a DaemonSet's.
  std::set<std::string> busy_nodes;
  // Those that are neither provisioned nor failed.
  std::vector<ProvisioningRequest> requests;
  Json compute_classes;
  // A reference to each of the pending pods, for events.
  std::vector<Json> pending_pods;
};

enum class Verdict { waiting, provisioned, failed };

// The event that the autoscaler leaves on a pending pod; none if the reason is empty.
struct Notice {
  std::string reason;
  std::string message;

  bool operator==(const Notice&) const = default;
};

struct Scaling {
  bool changed = false;
  // One for each of the demand's requests.
  std::vector<Verdict> verdicts;
  // One for each of its pending pods.
  std::vector<Notice> notices;
};

// Whether any demand could change the cluster, ComputeClasses aside.
bool can_scale(const Cluster& cluster);

Scaling autoscale(Cloud& cloud, Cluster& cluster, const Demand& demand,
                  const std::set<std::string>& ready_nodes, Time time, Duration idle_delay);

}  // namespace slipway::sandbox
