#pragma once

#include <vector>

#include "daemon/cluster_setup.hpp"
#include "support/json.hpp"

namespace slipway::sandbox {

// Answers a ListLogEntriesRequest, which has been checked, from the logs that the node agents keep.
Json list_log_entries(const std::vector<ClusterSetup>& clusters, const Json& request);

}  // namespace slipway::sandbox
