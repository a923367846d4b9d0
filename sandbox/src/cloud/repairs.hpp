#pragma once

#include "cloud/model.hpp"

namespace slipway::sandbox {

// Starts GKE's auto repair of the named nodes, and returns all those that go: a multi-host slice is
// recreated whole. The repair is an operation, which a stock-out makes fail for such a slice.
std::vector<std::string> begin_repair(Cloud& cloud, const Cluster& cluster, Pool& pool,
                                      std::vector<std::string> names, Time time);

}  // namespace slipway::sandbox
