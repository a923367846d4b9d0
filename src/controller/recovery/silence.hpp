#pragma once

#include "controller/world.hpp"
#include "decide/recovery/fleet.hpp"

// What must be looked at before a silent node is taken for dead.
namespace slipway::controller {

inline recovery::Fleet fleet_of(const World& world) {
  recovery::Fleet fleet;
  world.for_each_node([&](const k8s::Node& node) { fleet.add(node); });
  return fleet;
}

// A watch can lag far behind without showing it.
inline bool is_still_silent(kube::Client& kube, const k8s::Node& seen) {
  const auto node = kube.get<k8s::Node>({k8s::kinds::node, "", seen.name});
  return node && node->uid == seen.uid && recovery::is_silent(*node);
}

}  // namespace slipway::controller
