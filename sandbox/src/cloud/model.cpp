#include "cloud/model.hpp"

#include <algorithm>

template <>
struct nlohmann::adl_serializer<slipway::Time> {
  static void to_json(json& stored, slipway::Time time) {
    stored = std::chrono::duration_cast<slipway::Duration>(time.time_since_epoch()).count();
  }
  static void from_json(const json& stored, slipway::Time& time) {
    time = slipway::Time(slipway::Duration(stored.get<std::int64_t>()));
  }
};

namespace slipway::sandbox {

NLOHMANN_JSON_SERIALIZE_ENUM(Phase, {{Phase::provisioning, "PROVISIONING"},
                                     {Phase::running, "RUNNING"},
                                     {Phase::stopping, "STOPPING"},
                                     {Phase::error, "ERROR"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Change, {{Change::create_cluster, "CREATE_CLUSTER"},
                                      {Change::delete_cluster, "DELETE_CLUSTER"},
                                      {Change::create_pool, "CREATE_NODE_POOL"},
                                      {Change::delete_pool, "DELETE_NODE_POOL"}})

// A field that an older sandbox did not store takes its default.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Node, name, zone, down)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Pool, name, phase, spec, topology, nodes, leaving,
                                                left_at)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Cluster, name, location, id, version, phase, spec,
                                                created, slot, port, authority, pools)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Operation, name, change, location, cluster, pool,
                                                started, due, ended, done, error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Policy, name, region, id, phase, spec, created)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(PolicyOperation, name, id, deletes, region, policy,
                                                policy_id, request_id, started, due, done)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Cloud, clusters, operations, policies,
                                                policy_operations, serial)

std::string status_name(Phase phase) { return Json(phase).get<std::string>(); }

std::string operation_type(Change change) { return Json(change).get<std::string>(); }

Cluster* find_cluster(Cloud& cloud, std::string_view location, std::string_view name) {
  const auto found = std::ranges::find_if(cloud.clusters, [&](const Cluster& cluster) {
    return cluster.location == location && cluster.name == name;
  });
  return found == cloud.clusters.end() ? nullptr : &*found;
}

Pool* find_pool(Cluster& cluster, std::string_view name) {
  const auto found = std::ranges::find(cluster.pools, name, &Pool::name);
  return found == cluster.pools.end() ? nullptr : &*found;
}

const Policy* find_policy(const Cloud& cloud, std::string_view region, std::string_view name) {
  const auto found = std::ranges::find_if(cloud.policies, [&](const Policy& policy) {
    return policy.region == region && policy.name == name;
  });
  return found == cloud.policies.end() ? nullptr : &*found;
}

Json cloud_to_json(const Cloud& cloud) { return cloud; }

Cloud cloud_from_json(const Json& stored) {
  return stored.is_null() ? Cloud{} : stored.get<Cloud>();
}

}  // namespace slipway::sandbox
