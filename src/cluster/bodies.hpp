#pragma once

#include "cluster/request.hpp"

// The bodies of the requests that make cloud resources. They are what gcloud sends for xpk's
// commands, including the defaults that gcloud adds on its own.
namespace slipway::cluster {

inline constexpr int default_pool_nodes = 6;

Json cluster_body(const Request& request, const std::string& version);
Json pool_body(const Request& request, const std::string& pool_name, Capacity capacity);
Json policy_body(const Device& device);

// Throws if a pool that another run made first is other hardware than `body` asks for.
void check_made_as_asked(const Json& resource, const Json& body);

// Whether slipway made this workload policy.
bool is_our_policy(const Json& policy);

}  // namespace slipway::cluster
