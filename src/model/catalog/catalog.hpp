#pragma once

#include <vector>

#include "model/catalog/series.hpp"

namespace slipway {

// A device for the places where any TPU slice will do.
inline const std::string any_tpu_slice = "v5p-16";

struct Catalog {
  explicit Catalog(std::vector<MachineSeries> rows);

  std::vector<MachineSeries> series;
  std::vector<Device> devices;
};

// For tests: the functions below use this catalog, until null brings back the usual one.
void substitute_catalog(const Catalog* other);

const std::vector<Device>& all_devices();
const std::vector<MachineSeries>& all_series();

// These give a row of defaults where the catalog has none.
const MachineSeries& series_of(const std::string& machine_type);
inline const MachineSeries& series_of(const Device& device) {
  return series_of(device.machine_type);
}
const MachineSeries& series_with_accelerator(const std::string& accelerator);

// The NICs that a pod can claim on a node with GKE's network profile.
int claimable_nics(const Device& device);

// For messages: "H200 and B200".
std::string titles_where(const std::function<bool(const MachineSeries&)>& test);

// Also true of a TPU that is newer than the catalog.
bool is_tpu_machine(const std::string& machine_type);
// Some device of that machine type, for what all of them share; null if the catalog has none.
const Device* device_with_machine(const std::string& machine_type);
// The TPU slice or the GPUs of a node with these labels; null if it has none that the catalog
// knows.
const Device* device_of_node(const StringMap& labels);
// One host of any machine type that ends in its vCPUs and has no accelerator: c2-standard-60.
std::optional<Device> cpu_device(const std::string& machine_type);
ComputeQuota cpu_quota_of(const std::string& machine_type);

// In lower case, with a family's alias replaced: "V5E-8" gives "v5litepod-8".
std::string catalog_spelling(const std::string& name);

// Null if there is no such name, in any spelling.
const Device* find_device(const std::string& name);

// As above, but an unknown name is a usage error that offers the nearest ones.
const Device& device_named(const std::string& name);

// A family's sizes ("v5p"), a machine type's sizes ("ct5p-hightpu-4t"), or the one device so named.
std::vector<Device> devices_matching(const std::string& name);

}  // namespace slipway
