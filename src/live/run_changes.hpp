#pragma once

#include <functional>
#include <vector>

#include "kube/client.hpp"
#include "workload/run.hpp"

namespace slipway::live {

// Shows `show` all of a namespace's workloads, now and after each burst of changes, until it says
// no or `patience` has passed.
void watch_runs(kube::Client& kube, const std::string& name_space, Duration patience,
                const std::function<bool(const std::vector<workload::Run>&)>& show);

}  // namespace slipway::live
