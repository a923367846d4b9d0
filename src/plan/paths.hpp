#pragma once

#include <string>

// Paths of cloud resources, as gcp::Api takes them.
namespace slipway::plan {

// The first two parts of a zone; a region is its own.
std::string region_of(const std::string& zone);

std::string location_path(const std::string& project, const std::string& location);
std::string cluster_path(const std::string& project, const std::string& location,
                         const std::string& name);

// `rest` follows the project: "global/networks", "zones/Z/reservations".
std::string compute_path(const std::string& project, const std::string& rest);
std::string policies_path(const std::string& project, const std::string& region);

}  // namespace slipway::plan
