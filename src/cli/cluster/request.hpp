#pragma once

#include "cli/command.hpp"
#include "decide/cluster/own/installation.hpp"
#include "decide/cluster/request.hpp"

// What `cluster create`, `update` and `adapt` read in the same way.
namespace slipway::cli {

// `cluster adapt` takes these two sets too. The first has identity, drivers and the queue's limits.
Flags feature_flags();
Flags tensorboard_flags();
// The flags of Tensorboard, checkpointing and ML diagnostics.
Flags addon_flags();
// All that a cluster's file can hold.
Flags request_flags();

// Checks the groups that the request has, and adds the add-ons and the cluster's own settings.
void complete_request(const Arguments& arguments, cluster::Request& request);

// For slipway's own controller.
Flags controller_flags();
cluster::ControllerWish chosen_controller(const Arguments& arguments);

}  // namespace slipway::cli
