#pragma once

#include "cloud/routes.hpp"

// What holds data in the project: buckets, disks and file systems.
namespace slipway::sandbox {

// Filestore, Parallelstore and Managed Lustre, whose paths start after "locations/LOCATION/".
std::vector<Route> file_system_routes();
std::vector<Route> service_networking_routes();

// The operation in the form that most of Google's newer APIs share. `parent` ends in a slash or is
// empty; `result` is what a creation ends with, with its "@type".
Json show_long_operation(const ResourceOperation& operation, const std::string& parent,
                         const Json& result);

// The name of the network that a resource is in, or "".
std::string network_of(const Resource& resource);

// The name of the folder with the resource's data, or "" if it holds none.
std::string data_folder(const Resource& resource);

// What the node agents need to know to mount volumes: each store, and each cluster's drivers.
Json describe_storage(const Cloud& cloud);

}  // namespace slipway::sandbox
