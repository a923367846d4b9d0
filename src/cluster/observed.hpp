#pragma once

#include <nlohmann/json.hpp>

#include "cluster/pool.hpp"
#include "objects/object.hpp"

namespace slipway::cluster {

// All that the plan for `cluster create` rests on. Null is "does not exist".
struct Observed {
  // Nothing was read, and the plan is that of a new cluster.
  bool offline = false;
  Json cluster;
  Json server_config;
  Json workload_policy;
  // By path. Empty while the cluster cannot be reached yet.
  std::map<std::string, Json> objects;
  Occupants occupants;
  bool accepts_trial = false;

  const Json& object(const objects::Ref& ref) const {
    static const Json none;
    const auto found = objects.find(ref.path());
    return found == objects.end() ? none : found->second;
  }
};

}  // namespace slipway::cluster
