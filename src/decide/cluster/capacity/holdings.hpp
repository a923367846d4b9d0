#pragma once

#include <optional>
#include <set>

#include "decide/cluster/observed.hpp"

// slipway's record of what a cluster can run, from which its quota follows.
namespace slipway::cluster {

// One group, or all the pools of one device that another tool made.
struct Holding {
  std::string group;
  bool is_foreign = false;
  Device device;
  Supply supply = Supply::pools;
  Slicing slicing = Slicing::none;
  bool divides_cubes = false;
  int slices = 0;
  // The hosts that its pools have at their maximum size.
  int hosts = 0;
  // The quota. With node auto-provisioning, this and `least_chips` are its limits.
  int chips = 0;
  int least_chips = 0;
  // The quota, in nodes, of a flex-start GPU pool, which has no size of its own.
  int flex_nodes = 0;
  // The capacity type as xpk spells it, and the reservations, separated by commas.
  std::string capacity;
  std::string reservations;
  // The capacity type of each pool. Empty if they all have the same.
  StringMap pool_capacities;
  // What its flavor selects beyond the hardware.
  StringMap labels;
  // Its nodes carry GCE's topology labels.
  bool is_dense = false;
  // Its nodes come only through a ProvisioningRequest.
  bool is_queued = false;
  std::string driver_owner;
  std::string lifecycle_owner;
  // The settings that were asked for its pools. Pools that are added later get them too.
  Json settings;
  // The reservations that were asked for first. Empty unless some of its pools are a fallback.
  ReservationsByZone preferred;
  // A change that failed has left it without pools.
  bool is_lost = false;

  bool is_main() const { return group.empty() && !is_foreign; }
  bool is_of(const Device& other) const { return plain_name(device) == plain_name(other); }
  bool has(const Pool& pool) const;
  std::vector<Pool> own(const std::vector<Pool>& pools) const;
  // Node auto-provisioning uses an AI zone only for pods that select it.
  StringMap labels_for_zone(const std::string& zone) const;
};

std::string to_string(Supply supply);

// The main group first.
using Holdings = std::vector<Holding>;

inline const k8s::Ref holdings_map{k8s::kinds::config_map, "default", "slipway-capacity"};

// From the record. Where there is none, or xpk has changed the main pools, from xpk's objects.
Holdings recorded_holdings(const Observed& observed, const std::string& cluster_name);
// The same from the ConfigMaps alone. xpk's do not record `slicing`; only its ClusterQueue does.
Holdings recorded_holdings(const std::vector<k8s::ConfigMap>& maps, const std::string& cluster_name,
                           const std::vector<Pool>& pools = {}, Slicing slicing = Slicing::none);
Json holdings_object(const Holdings& holdings);

// These two give null if there is none.
const Holding* find_group(const Holdings& holdings, const std::string& group);
const Holding* holder_of(const Holdings& holdings, const Pool& pool);
// How many hosts the pool adds to its holding's quota.
int hosts_of(const Pool& pool, const Holding& holding);
// A main group whose slices were released still counts.
std::set<std::string> device_names(const Holdings& holdings);
// Nothing if there are several, or if GKE makes slices of any size.
std::optional<std::string> only_device(const Holdings& holdings);
// Replaces the holding of the same group, or the foreign one of the same device.
void put(Holdings& holdings, Holding holding);

// For each pool that `holdings` does not cover, adds its holding from `others`. So a group whose
// device is being changed has two holdings, the new one first.
Holdings covering(Holdings holdings, const Holdings& others, const std::vector<Pool>& pools);

// Recomputes each holding from these pools. One that has no pool is dropped, unless it is the main
// group.
Holdings recounted(Holdings holdings, const std::vector<Pool>& pools);

}  // namespace slipway::cluster
