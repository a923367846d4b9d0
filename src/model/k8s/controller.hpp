#pragma once

#include "base/time.hpp"
#include "model/k8s/metadata.hpp"

// Where slipway's own controller lives, and how anyone can tell that it is up.
namespace slipway::k8s {

inline const std::string controller_namespace = "slipway-system";
// Of its Deployment, its ServiceAccount and its Lease.
inline const std::string controller_name = "slipway-controller";
inline const std::string controller_user =
    "system:serviceaccount:" + controller_namespace + ":" + controller_name;

inline const Ref controller_deployment{kinds::deployment, controller_namespace, controller_name};
inline const Ref controller_lease{
    {"coordination.k8s.io/v1", "Lease"}, controller_namespace, controller_name};

// The key of its taint on the other hosts of a TPU slice that has lost one.
inline const std::string broken_slice_taint = "slipway/broken-slice";

struct Lease : Object {
  std::string resource_version = at("metadata", "resourceVersion");
  // Empty once a controller has given it up.
  std::string holder = at("spec", "holderIdentity");
  std::string renewed = at("spec", "renewTime");
  std::int64_t seconds = at("spec", "leaseDurationSeconds");
  std::int64_t transitions = at("spec", "leaseTransitions");
};

// `time` is by another machine's clock than the controller's, so it is given a minute's leeway.
inline bool is_up(const Lease& lease, Time time) {
  const auto renewed = parse_time(lease.renewed);
  return !lease.holder.empty() && renewed &&
         time - *renewed < std::chrono::seconds(std::min<std::int64_t>(lease.seconds, 3600)) + 1min;
}

}  // namespace slipway::k8s
