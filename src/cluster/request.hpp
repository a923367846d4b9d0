#pragma once

#include <optional>
#include <string>

#include "catalog/device.hpp"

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

// The first two parts of a zone; a region is its own.
std::string region_of(const std::string& zone);

// Paths of cloud resources, as gcp::Api takes them.
std::string location_path(const std::string& project, const std::string& location);
std::string cluster_path(const std::string& project, const std::string& location,
                         const std::string& name);
std::string policies_path(const std::string& project, const std::string& region);

}  // namespace slipway::cluster
