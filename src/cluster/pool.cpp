#include "cluster/pool.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "objects/conventions.hpp"
#include "objects/object.hpp"
#include "support/text.hpp"

namespace slipway::cluster {
namespace {

Capacity capacity_of(const Json& config) {
  if (flag_field(config, {"spot"}) || flag_field(config, {"preemptible"})) return Capacity::spot;
  if (flag_field(config, {"flexStart"})) return Capacity::flex_start;
  const auto affinity = text_field(config, {"reservationAffinity", "consumeReservationType"});
  return affinity == "SPECIFIC_RESERVATION" ? Capacity::reservation : Capacity::on_demand;
}

std::optional<int> slice_of(const std::string& cluster_name, const std::string& pool_name) {
  const auto number = parse_integer(pool_name.substr(pool_name.rfind('-') + 1));
  const int slice = static_cast<int>(number.value_or(0));
  return pool_name == slice_pool_name(cluster_name, slice) ? std::optional(slice) : std::nullopt;
}

}  // namespace

std::string slice_pool_name(const std::string& cluster_name, int slice) {
  return fmt::format("{}-np-{}", cluster_name, slice);
}

std::vector<Pool> pools_of(const Json& cluster) {
  std::vector<Pool> pools;
  for (const Json& entry : field(cluster, {"nodePools"})) {
    Pool pool{.name = text_field(entry, {"name"}),
              .status = text_field(entry, {"status"}),
              .machine_type = text_field(entry, {"config", "machineType"}),
              .topology = text_field(entry, {"placementPolicy", "tpuTopology"}),
              .policy = text_field(entry, {"placementPolicy", "policyName"}),
              .capacity = capacity_of(field(entry, {"config"})),
              .initial_nodes = static_cast<int>(integer_field(entry, {"initialNodeCount"})),
              .autoscales = flag_field(entry, {"autoscaling", "enabled"})};
    pool.slice = slice_of(text_field(cluster, {"name"}), pool.name);
    for (const Json& zone : field(entry, {"locations"})) pool.zones.push_back(text_field(zone, {}));
    pools.push_back(std::move(pool));
  }
  return pools;
}

bool is_users_work(const Json& pod) {
  const std::string phase = text_field(pod, {"status", "phase"});
  const std::string name_space = text_field(pod, {"metadata", "namespace"});
  for (const Json& owner : field(pod, {"metadata", "ownerReferences"})) {
    if (text_field(owner, {"kind"}) == "DaemonSet") return false;
  }
  return phase != "Succeeded" && phase != "Failed" && !name_space.ends_with("-system") &&
         !name_space.starts_with("gke-");
}

Occupants occupants_of(const Json& nodes, const Json& pods) {
  StringMap pool_of_node;
  for (const Json& node : field(nodes, {"items"})) {
    pool_of_node[objects::name_of(node)] = objects::label_of(node, node_label::pool);
  }
  Occupants occupants;
  for (const Json& pod : field(pods, {"items"})) {
    const std::string& pool = pool_of_node[text_field(pod, {"spec", "nodeName"})];
    if (pool.empty() || !is_users_work(pod)) continue;
    const std::string workload = objects::label_of(pod, objects::label::job_set);
    occupants[pool].insert(workload.empty() ? objects::name_of(pod) : workload);
  }
  return occupants;
}

}  // namespace slipway::cluster
