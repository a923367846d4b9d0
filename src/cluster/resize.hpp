#pragma once

#include "cluster/bodies.hpp"
#include "cluster/pool.hpp"

namespace slipway::cluster {

struct Removal {
  Pool pool;
  std::string reason;
  // The user has agreed to it by asking for fallback, so long as it is idle.
  bool is_fallback = false;
};

struct NewSize {
  Pool pool;
  int nodes = 0;
};

// Which of a group's pools stay, go and come. The additions have no sources yet.
struct Resize {
  std::vector<Pool> kept;
  std::vector<Removal> removed;
  std::vector<Addition> added;
  // Of those that are kept.
  std::vector<NewSize> resized;

  int slices() const { return static_cast<int>(kept.size() + added.size()); }
};

// Of surplus slices, idle ones go first; among equals the unhealthy, then the highest numbered.
Resize choose_slices(const std::string& cluster_name, const Group& group,
                     const std::vector<Pool>& pools, const Occupants& occupants);

// The same slices, all made anew because `reason`.
Resize started_over(Resize resize, const std::string& reason);

}  // namespace slipway::cluster
