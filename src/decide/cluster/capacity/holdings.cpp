#include "decide/cluster/capacity/holdings.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "decide/cluster/capacity/queue.hpp"
#include "decide/cluster/capacity/records.hpp"
#include "model/catalog/catalog.hpp"
#include "model/k8s/xpk_maps.hpp"

namespace slipway::cluster {

NLOHMANN_JSON_SERIALIZE_ENUM(Supply, {{Supply::pools, "pools"},
                                      {Supply::auto_provisioning, "auto-provisioning"},
                                      {Supply::compute_class, "compute-class"},
                                      {Supply::autopilot, "autopilot"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Slicing, {{Slicing::none, "none"},
                                       {Slicing::sub, "sub"},
                                       {Slicing::super, "super"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Holding, group, is_foreign, supply, slicing,
                                                divides_cubes, slices, hosts, chips, least_chips,
                                                flex_nodes, capacity, reservations, pool_capacities,
                                                labels, is_dense, is_queued, driver_owner,
                                                lifecycle_owner, settings, preferred, is_lost)

namespace {

Error unreadable(const std::string& cause, const std::string& next) {
  return {ErrorCode::invalid_input, "cannot read the cluster's " + holdings_map.label(), cause,
          next};
}

Holdings parse_record(const StringMap& data) {
  if (data.empty()) return {};
  if (value_of(data, "format") != "1") throw unreadable("its format is not 1", "upgrade slipway");
  Holdings holdings;
  try {
    for (const Json& entry : Json::parse(value_of(data, "holdings"))) {
      const Device* device = find_device(entry.at("device"));
      if (device == nullptr) throw unreadable("it names an unknown device", "upgrade slipway");
      holdings.emplace_back(entry.get<Holding>()).device = *device;
    }
  } catch (const Json::exception& error) {
    throw unreadable(error.what(), "delete it, and run `slipway cluster adapt`");
  }
  return holdings;
}

const Device* device_in(const StringMap& resources, const std::vector<Pool>& pools) {
  const Device* first = nullptr;
  for (const Pool& pool : pools) {
    const Device* device = pool.is_main_slice() ? accelerator_of(pool) : nullptr;
    // While the device is being changed, the map still names the old one.
    if (device != nullptr && resources.contains(device->canonical_name)) return device;
    if (first == nullptr) first = device;
  }
  if (first != nullptr) return first;
  for (const auto& [key, value] : resources) {
    if (const Device* device = find_device(key)) return device;
    if (value != auto_provisioned) continue;
    if (const auto* any_size = find_by(all_devices(), key, &Device::accelerator)) return any_size;
  }
  return nullptr;
}

std::optional<Holding> xpks_holding(const StringMap& resources, const StringMap& metadata,
                                    const std::vector<Pool>& pools, Slicing slicing) {
  const Device* device = device_in(resources, pools);
  if (resources.empty() || device == nullptr) return std::nullopt;
  const auto count = [&](const std::string& key) {
    return static_cast<int>(parse_integer(value_of(resources, key)).value_or(0));
  };
  Holding holding{.device = *device,
                  .slicing = slicing,
                  .hosts = count(device->canonical_name),
                  .capacity = value_of(metadata, "capacity_type"),
                  .reservations = value_of(metadata, "reservation_id")};
  holding.slices = std::max(holding.hosts / device->hosts, 1);
  holding.chips = holding.hosts * device->chips_per_host;
  if (device->kind == DeviceKind::gpu) holding.flex_nodes = holding.hosts;
  if (value_of(resources, device->accelerator) == auto_provisioned) {
    holding.supply = Supply::auto_provisioning;
    holding.chips = count("maximum_chips");
    holding.least_chips = count("minimum_chips");
    return holding;
  }
  if (!holding.own(pools).empty()) return holding;
  // xpk may have adapted the pools, or had Cluster Toolkit make them. `has` looks for such pools
  // only in a foreign holding.
  holding.is_foreign = true;
  holding.is_foreign = !holding.own(pools).empty();
  return holding;
}

void read_pool_settings(Holding& holding, const std::vector<Pool>& pools) {
  const Pool& first = pools.front();
  const Device& device = holding.device;
  holding.capacity = to_string(first.capacity);
  holding.pool_capacities.clear();
  if (std::ranges::any_of(pools, [&](const Pool& it) { return it.capacity != first.capacity; })) {
    for (const Pool& pool : pools) holding.pool_capacities[pool.name] = to_string(pool.capacity);
  }
  holding.driver_owner = driver_owner(first);
  holding.lifecycle_owner = lifecycle_owner(first);
  holding.is_queued = first.has_queued_provisioning;
  holding.is_dense = device.kind == DeviceKind::gpu && device.has_network_profile &&
                     (first.capacity == Capacity::flex_start || !first.reservation.empty());
  if (first.reservation.empty() || holding.reservations.empty()) {
    holding.reservations = first.reservation;
  }
  holding.labels = holding.labels_for_zone(first.source().zone);
  const auto shares_policy = [&](const Pool& it) { return it.policy_name == first.policy_name; };
  if (device.needs_workload_policy && holding.slicing != Slicing::super &&
      !first.policy_name.empty() && first.policy_name != workload_policy_name(device) &&
      std::ranges::all_of(pools, shares_policy)) {
    holding.labels[node_label::workload_policy] = first.policy_name;
  }
}

std::tuple<bool, bool, std::string> rank_of(const Holding& holding) {
  return {!holding.is_main(), !holding.is_foreign,
          holding.is_foreign ? plain_name(holding.device) : holding.group};
}

}  // namespace

std::string to_string(Supply supply) { return Json(supply); }

bool Holding::has(const Pool& pool) const {
  if (pool.is_lost() || !has_shape(pool, device)) return false;
  if (!is_foreign) return pool.is_in(group);
  return !pool.slice && pool.name != default_pool_name && pool.name != pathways_pool_name &&
         !pool.autoscaling.is_autoprovisioned;
}

StringMap Holding::labels_for_zone(const std::string& zone) const {
  if (supply != Supply::auto_provisioning || standard_zone_of(zone) == zone) return {};
  return {{"topology.kubernetes.io/zone", zone}};
}

std::vector<Pool> Holding::own(const std::vector<Pool>& pools) const {
  return those_of(pools, [&](const Pool& pool) { return has(pool); });
}

Holdings recorded_holdings(const Observed& observed, const std::string& cluster_name) {
  std::vector<k8s::ConfigMap> maps;
  for (const auto& ref :
       {holdings_map, k8s::resources_map_of(cluster_name), k8s::metadata_map_of(cluster_name)}) {
    maps.emplace_back(observed.get<k8s::ConfigMap>(ref)).name = ref.name;
  }
  return recorded_holdings(maps, cluster_name, pools_of(observed.cluster),
                           slicing_in_queue(observed));
}

Holdings recorded_holdings(const std::vector<k8s::ConfigMap>& maps, const std::string& cluster_name,
                           const std::vector<Pool>& pools, Slicing slicing) {
  const auto data_of = [&](const k8s::Ref& ref) {
    const k8s::ConfigMap* map = find_named(maps, ref.name);
    return map == nullptr ? StringMap() : map->data;
  };
  Holdings holdings = parse_record(data_of(holdings_map));
  // xpk may have replaced the main pools since. It replaces all, so one match proves the record.
  const auto is_known = [&](const Pool& pool) {
    const auto fits = [&](const Holding& it) { return it.is_main() && has_shape(pool, it.device); };
    return pool.is_main_slice() && std::ranges::any_of(holdings, fits);
  };
  const bool is_current =
      std::ranges::none_of(pools, &Pool::is_main_slice) || std::ranges::any_of(pools, is_known);
  if (!holdings.empty() && is_current) return holdings;
  const auto holding = xpks_holding(data_of(k8s::resources_map_of(cluster_name)),
                                    data_of(k8s::metadata_map_of(cluster_name)), pools, slicing);
  if (holding) put(holdings, *holding);
  return holdings;
}

Json holdings_object(const Holdings& holdings) {
  Json entries = Json::array();
  for (const Holding& holding : holdings) {
    entries.push_back(holding);
    entries.back()["device"] = plain_name(holding.device);
    if (holding.pool_capacities.empty()) entries.back().erase("pool_capacities");
    if (!holding.divides_cubes) entries.back().erase("divides_cubes");
    if (holding.preferred.empty()) entries.back().erase("preferred");
    if (!holding.is_lost) entries.back().erase("is_lost");
  }
  return k8s::make(holdings_map,
                   {{"data", {{"format", "1"}, {"holdings", compact_json(entries)}}}});
}

const Holding* find_group(const Holdings& holdings, const std::string& group) {
  return first_passing(holdings,
                       [&](const auto& it) { return !it.is_foreign && it.group == group; });
}

const Holding* holder_of(const Holdings& holdings, const Pool& pool) {
  return first_passing(holdings, [&](const auto& it) { return it.has(pool); });
}

int hosts_of(const Pool& pool, const Holding& holding) {
  if (!is_resizable(holding.device)) return holding.device.hosts;
  const bool has_no_size = pool.capacity == Capacity::flex_start && holding.flex_nodes > 0 &&
                           pool.autoscaling.total_max_nodes == 0;
  return has_no_size ? std::min(holding.flex_nodes, pool.most_nodes()) : pool.most_nodes();
}

std::set<std::string> device_names(const Holdings& holdings) {
  std::set<std::string> names;
  for (const Holding& holding : holdings) names.insert(plain_name(holding.device));
  return names;
}

std::optional<std::string> only_device(const Holdings& holdings) {
  const auto names = device_names(holdings);
  const auto has_any_size = [](const Holding& it) {
    return it.supply == Supply::auto_provisioning || it.supply == Supply::autopilot;
  };
  if (names.size() != 1 || std::ranges::any_of(holdings, has_any_size)) return std::nullopt;
  return *names.begin();
}

void put(Holdings& holdings, Holding holding) {
  std::erase_if(holdings, [&](const Holding& it) { return rank_of(it) == rank_of(holding); });
  holdings.push_back(std::move(holding));
  std::ranges::stable_sort(holdings, {}, rank_of);
}

Holdings covering(Holdings holdings, const Holdings& others, const std::vector<Pool>& pools) {
  for (const Pool& pool : pools) {
    const Holding* other = holder_of(others, pool);
    if (other != nullptr && holder_of(holdings, pool) == nullptr) holdings.push_back(*other);
  }
  std::ranges::stable_sort(holdings, {}, rank_of);
  return holdings;
}

Holdings recounted(Holdings holdings, const std::vector<Pool>& pools) {
  for (Holding& holding : holdings) {
    std::vector<Pool> own = holding.own(pools);
    std::ranges::sort(own, {}, [](const Pool& pool) { return std::pair(pool.slice, pool.name); });
    if (!own.empty()) read_pool_settings(holding, own);
    const auto is_reserved = [](const Pool& it) { return it.capacity == Capacity::reservation; };
    if (holding.supply != Supply::pools || std::ranges::all_of(own, is_reserved))
      holding.preferred.clear();
    holding.is_lost = false;
    if (holding.supply != Supply::pools) continue;
    holding.slices = static_cast<int>(own.size());
    holding.hosts = 0;
    for (const Pool& pool : own) holding.hosts += hosts_of(pool, holding);
    holding.chips = holding.hosts * holding.device.chips_per_host;
  }
  bool lacks_main = std::ranges::none_of(
      holdings, [](const Holding& it) { return it.is_main() && it.slices > 0; });
  std::erase_if(holdings, [&](const Holding& it) {
    return it.slices == 0 && !(it.is_main() && std::exchange(lacks_main, false));
  });
  return holdings;
}

}  // namespace slipway::cluster
