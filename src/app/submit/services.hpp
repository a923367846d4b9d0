#pragma once

#include "decide/workload/service.hpp"
#include "io/kube/client.hpp"

// Reading served workloads. Someone who may not read Deployments sees none.
namespace slipway::app {

std::vector<workload::Run> list_services(kube::Client& kube, const std::string& name_space);

// One that `is_expected` has its pods read beside its Deployment.
std::optional<workload::Run> find_service(kube::Client& kube, const std::string& name_space,
                                          const std::string& name, bool is_expected = false);
// Starts the reads of `find_service`.
void expect_service(kube::Client& kube, const std::string& name_space, const std::string& name);

// Those of that name, in one namespace or with "" in all.
std::vector<k8s::Object> deployments_serving(kube::Client& kube, const std::string& name_space,
                                             const std::string& name);

workload::Served observe_served(kube::Client& kube, const std::string& name_space,
                                const std::string& name);

}  // namespace slipway::app
