#pragma once

#include <optional>

#include "base/time.hpp"
#include "decide/recovery/vigil.hpp"
#include "model/k8s/ledger.hpp"
#include "model/k8s/supervision.hpp"

namespace slipway::recovery {

// Why a run that has just restarted is to be ended: it fails again and again without getting
// further. Nothing if it may go on.
std::optional<k8s::Ending> ending_for(const k8s::Ledger& ledger, Time now);

// The number of the restart in place that the leader in that pod waits for, if JobSet has one left
// and has not counted it yet.
std::optional<std::int64_t> restart_to_pay_for(const k8s::JobSet& job_set, const k8s::Pod& leader,
                                               const k8s::SupervisorReport& report);
// What that leader is told.
k8s::Grant grant_to(const k8s::JobSet& job_set, const std::string& leader);

// Whether the pod's node was called silent so soon after `failure` that it had died by then.
bool had_died_by(const RunSight& run, const k8s::Pod& stranded, const std::string& failure);

// How many of the restarts that JobSet has counted were due to a node that had died, but that
// Kubernetes did not yet call silent, or to one that was being taken away.
std::int64_t restarts_to_give_back(const k8s::Ledger& ledger, const RunSight& run);

}  // namespace slipway::recovery
