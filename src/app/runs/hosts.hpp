#pragma once

#include <set>

#include "io/kube/client.hpp"
#include "model/k8s/node.hpp"
#include "model/k8s/pod.hpp"

// Reading where one run is, at a cost that does not depend on the rest of the cluster.
namespace slipway::app {

// The selectors of the pods or Jobs of the JobSet of that name, and of its earlier namesakes.
StringMap of_job_set(const std::string& name);

// The nodes that these pods are on, of which some may have gone.
std::vector<k8s::Node> read_hosts(kube::Client& kube, const std::vector<k8s::Pod>& pods);

// Starts to read the pods of the JobSet of that name, and then their hosts.
void expect_hosts(kube::Client& kube, const std::string& name_space, const std::string& name);

}  // namespace slipway::app
