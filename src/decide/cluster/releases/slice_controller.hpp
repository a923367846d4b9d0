#pragma once

#include "model/k8s/deployment.hpp"

// Google prints the Kueue Slice Controller's manifest in a guide, and has no address for it. The
// one that can be downloaded is xpk's, whose version refuses every shape below a cube.
namespace slipway::cluster {

bool is_old_slice_controller(const k8s::Deployment& deployment);

// Brings an object of xpk's manifest to the pinned version.
void update_slice_controller(Json& object);

}  // namespace slipway::cluster
