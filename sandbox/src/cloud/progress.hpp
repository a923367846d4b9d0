#pragma once

#include <map>
#include <set>

#include "cloud/model.hpp"

namespace slipway::sandbox {

// What is really there of one cluster.
struct ClusterView {
  int port = 0;
  std::string authority;
  // The control plane and the node agent have started.
  bool answering = false;
  // Why they cannot, if so.
  std::string failure;
  // Those of `features_of` the cluster whose objects are in it.
  std::set<std::string> features;
  std::set<std::string> ready_nodes;
  std::set<std::string> leaving_nodes;
  // Those that show the marks of maintenance, and those of them whose pods have all ended.
  std::set<std::string> marked_nodes;
  std::set<std::string> drained_nodes;
};

struct Observed {
  // By `Cluster::key`. A cluster of which nothing is left has no entry.
  std::map<std::string, ClusterView> clusters;
  // When the daemon started. The time for which it was down does not count against an operation.
  Time since;
};

// Takes every step that is due: finishes operations, adds and replaces nodes.
// Returns whether anything changed.
bool advance(Cloud& cloud, const Observed& observed, Time time);

// Whether `advance` has anything to wait for.
bool is_busy(const Cloud& cloud);

// Whether the pool's nodes are as they should be, with no replacement under way.
bool is_settled(const Pool& pool, const ClusterView& view);

}  // namespace slipway::sandbox
