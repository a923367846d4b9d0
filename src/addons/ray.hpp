#pragma once

#include "addons/addons.hpp"

// One RayCluster that spans the cluster's slices.
namespace slipway::addons {

inline const objects::Ref ray_namespace{{"v1", "Namespace"}, "", "ray"};
inline const objects::Ref ray_cluster{{"ray.io/v1", "RayCluster"}, "ray", "raycluster"};
// KubeRay labels the pods so.
inline const std::string ray_pod_selector = "ray.io/cluster=raycluster";

void validate_ray(const Wanted& wanted);
void plan_ray(plan::Plan& steps, const Wanted& wanted, const Seen& seen, const plan::Ids& cluster,
              const plan::Ids& pools);

}  // namespace slipway::addons
