#pragma once

#include "cli/command.hpp"
#include "history/entry.hpp"
#include "live/session.hpp"

// What the `ops` commands share.
namespace slipway::cli {

// The run, Polyaxon's project, and the cluster.
Flags ops_flags();

// The run that the arguments name, or else the user's latest. Without --namespace, it is looked for
// in every queue that the user may see.
history::Entry chosen_run(const Arguments& arguments, live::Session& session);

// Its JobSet or Deployment; null once that has gone.
Json read_workload(kube::Client& kube, const history::Entry& entry);

// Those that change a run.
std::vector<Command> ops_changes();

}  // namespace slipway::cli
