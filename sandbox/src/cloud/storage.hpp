#pragma once

#include "cloud/model.hpp"

// What holds data in the project: buckets, disks and file systems.
namespace slipway::sandbox {

// The name of the network that a resource is in, or "".
std::string network_of(const Resource& resource);

// The name of the folder with the resource's data, or "" if it holds none.
std::string data_folder(const Resource& resource);

// What the node agents need to know to mount volumes: each store, and each cluster's drivers.
Json describe_storage(const Cloud& cloud);

}  // namespace slipway::sandbox
