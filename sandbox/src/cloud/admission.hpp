#pragma once

#include "cloud/model.hpp"

// What GKE checks and fills in when it is asked for a cluster or a pool. Specs have already
// passed `checked_body`. All of these throw a Refusal.
namespace slipway::sandbox {

Cluster admit_cluster(const Cloud& cloud, const std::string& location, Json spec, Time time);
// Also puts old spellings into their present form. It judges a changed spec as well as a new one.
void settle_cluster_spec(const Cluster& cluster, Json& spec);

Pool admit_pool(const Cloud& cloud, const Cluster& cluster, Json spec, Time time);
// The pool with a changed spec, if that is a possible one.
Pool changed_pool(const Cloud& cloud, const Cluster& cluster, Pool pool, Json spec);
void check_pool_size(const Pool& pool, std::int64_t nodes_per_zone);

void check_zones(const Json& zones, const std::string& location);
// Sets a field that is missing or empty.
void set_default(Json& object, const char* key, const Json& value);

}  // namespace slipway::sandbox
