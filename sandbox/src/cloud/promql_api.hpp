#pragma once

#include "cloud/routes.hpp"

// Cloud Monitoring's PromQL API. These routes only check a call, and answer with the parameters
// that Prometheus is to be given.
namespace slipway::sandbox {

std::vector<Route> promql_routes();

bool is_promql(const GoogleCall& call);

}  // namespace slipway::sandbox
