#pragma once

#include <optional>
#include <string>

#include "catalog/device.hpp"
#include "plan/paths.hpp"

namespace slipway::cluster {

enum class Capacity { on_demand, spot, reservation, flex_start };

// As xpk's metadata ConfigMap spells it: "ON_DEMAND".
std::string to_string(Capacity capacity);

// What `cluster create` was asked for.
struct Request {
  std::string project;
  std::string zone;
  std::string name;
  Device device;
  // Unset keeps what the cluster has. A new cluster gets one slice, and must be given a capacity.
  std::optional<int> slices;
  std::optional<Capacity> capacity;
};

// Throws a usage error for what is wrong whatever the state of the world.
void validate(const Request& request);

using plan::cluster_path;
using plan::location_path;
using plan::policies_path;
using plan::region_of;

}  // namespace slipway::cluster
