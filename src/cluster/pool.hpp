#pragma once

#include <map>
#include <set>
#include <vector>

#include "cluster/request.hpp"

namespace slipway::cluster {

// A node pool, as GKE reports it.
struct Pool {
  std::string name;
  // The i of CLUSTER-np-i. Only such pools are slipway's or xpk's to change.
  std::optional<int> slice;
  std::string status;
  std::string machine_type;
  std::string topology;
  std::string policy;
  std::vector<std::string> zones;
  Capacity capacity = Capacity::on_demand;
  int initial_nodes = 0;
  bool autoscales = false;
};

std::vector<Pool> pools_of(const Json& cluster);

std::string slice_pool_name(const std::string& cluster_name, int slice);

// False for pods that have ended, that every node has, or that belong to the cluster itself.
bool is_users_work(const Json& pod);

// For each pool, the users' work that is on it.
using Occupants = std::map<std::string, std::set<std::string>>;

// From Lists of nodes and pods.
Occupants occupants_of(const Json& nodes, const Json& pods);

}  // namespace slipway::cluster
