#pragma once

#include <optional>

#include "base/time.hpp"
#include "decide/workload/runs/run.hpp"
#include "io/kube/client.hpp"
#include "model/k8s/supervision.hpp"

// Asking a run's supervisors.
namespace slipway::app {

// A supervisor answers from memory, so this is mostly for the way there.
inline constexpr Duration report_patience = 3s;

// Sends `ask`, which is "report" or "stacks", through the API server to the supervisor of one of
// the pod's containers, and returns its answer. Throws if none comes in time.
Json ask_supervisor(kube::Client& kube, const workload::Run& run, const std::string& pod,
                    const std::string& ask, Duration patience, int container = 0);

// The report of that pod's supervisor, or nothing if it cannot be had, for whatever reason.
std::optional<k8s::SupervisorReport> ask_for_report(kube::Client& kube, const workload::Run& run,
                                                    const std::string& pod,
                                                    Duration patience = report_patience);

// The leader's own report while it runs, and else the best that `pods` left, which are the run's.
// Nothing if the run is not supervised, or there is none to be had.
std::optional<k8s::SupervisorReport> read_report(kube::Client& kube, const workload::Run& run,
                                                 const std::vector<k8s::Pod>& pods,
                                                 Duration patience = report_patience);

}  // namespace slipway::app
