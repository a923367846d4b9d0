#pragma once

#include "cluster/pool.hpp"

namespace slipway::cluster {

struct Removal {
  Pool pool;
  std::string reason;
};

// Which of a cluster's slices stay, go and come.
struct Resize {
  std::vector<Pool> kept;
  std::vector<Removal> removed;
  std::vector<std::string> added;
  // The request's, or else the one that all kept slices have.
  std::optional<Capacity> capacity;

  int slices() const { return static_cast<int>(kept.size() + added.size()); }
};

// Of surplus slices, idle ones go first; among equals the unhealthy, then the highest numbered.
// `occupants` matters only when something is removed.
Resize choose_slices(const Request& request, const std::vector<Pool>& pools,
                     const Occupants& occupants);

}  // namespace slipway::cluster
