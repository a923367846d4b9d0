#pragma once

#include "io/kube/client.hpp"
#include "model/k8s/job_set.hpp"

namespace slipway::controller {

// Applies a merge patch, of the status or else of the rest, to that very version. Gives the JobSet
// as it is then. Nothing if it had changed or gone, which gives its run another turn anyway.
std::optional<k8s::JobSet> change_if_current(kube::Client& kube, const k8s::JobSet& job_set,
                                             Json patch);

}  // namespace slipway::controller
