#pragma once

#include "cloud/model.hpp"

namespace slipway::sandbox {

std::vector<std::string> names_of(const std::vector<Node>& nodes);

// Whether the pool is one slice of several hosts, which stand and fall together.
bool is_multi_host(const Pool& pool);

// Adds a node under a name that the project has not used.
void add_node(Cloud& cloud, const Cluster& cluster, Pool& pool, const std::string& zone);

// Moves the named nodes to the pool's `leaving`.
void retire_nodes(Pool& pool, const std::vector<std::string>& names, Time time);

// The cluster's nodes as the node agent wants them described.
Json describe_nodes(const Cluster& cluster);

}  // namespace slipway::sandbox
