#include "cloud/admission.hpp"

#include <algorithm>
#include <set>

#include "cloud/machines.hpp"
#include "cloud/names.hpp"
#include "cloud/refusal.hpp"
#include "cloud/versions.hpp"

namespace slipway::sandbox {
namespace {

constexpr std::size_t longest_name = 40;
constexpr int most_clusters = 100;
constexpr int most_nodes_per_zone = 1000;

void set_default(Json& object, const char* key, const Json& value) {
  const Json& given = field(object, {key});
  if (given.is_string() ? text_field(given, {}).empty() : given.empty()) object[key] = value;
}

void check_zones(const Json& zones, const std::string& location) {
  std::set<std::string> seen;
  for (const auto& item : zones) {
    const auto zone = item.get<std::string>();
    if (!is_zone(zone) || region_of(zone) != region_of(location)) {
      throw invalid("Specified location \"{}\" is not a valid zone in the cluster's region \"{}\".",
                    zone, region_of(location));
    }
    if (!seen.insert(zone).second) throw invalid("Location \"{}\" is given twice.", zone);
  }
}

void check_labels(const Json& config) {
  for (const auto& [key, value] : string_map_field(config, {"resourceLabels"})) {
    check_resource_label("config.resourceLabels", key, value);
  }
  for (const auto& [key, value] : string_map_field(config, {"labels"})) {
    check_kubernetes_label("config.labels", key, value);
    const std::string domain = "." + key.substr(0, key.find('/'));
    if (key.contains('/') && (domain.ends_with(".kubernetes.io") || domain.ends_with(".k8s.io"))) {
      throw invalid("Node label \"{}\" is in a namespace that Kubernetes reserves.", key);
    }
  }
  for (const auto& taint : field(config, {"taints"})) {
    const auto key = text_field(taint, {"key"});
    check_kubernetes_label("config.taints", key, text_field(taint, {"value"}));
    if (!taint.contains("effect")) throw invalid("Taint \"{}\" must have an effect.", key);
  }
}

void check_autoscaling(const Json& autoscaling) {
  if (!flag_field(autoscaling, {"enabled"})) return;
  const auto bound = [&](std::string_view name) { return integer_field(autoscaling, {name}); };
  const bool total = bound("totalMinNodeCount") != 0 || bound("totalMaxNodeCount") != 0;
  if (total && (bound("minNodeCount") != 0 || bound("maxNodeCount") != 0)) {
    throw invalid("Autoscaling takes either per-zone or total node counts, not both.");
  }
  const auto least = bound(total ? "totalMinNodeCount" : "minNodeCount");
  const auto most = bound(total ? "totalMaxNodeCount" : "maxNodeCount");
  if (least < 0 || most < 1 || least > most) {
    throw invalid("Autoscaling from {} to {} nodes is not a valid range.", least, most);
  }
}

std::string policy_topology(const Cloud& cloud, const std::string& region,
                            const std::string& name) {
  const Policy* policy = find_policy(cloud, region, name);
  if (policy == nullptr || policy->phase != Phase::running) {
    throw invalid("Resource policy \"{}\" {} in region \"{}\".", name,
                  policy == nullptr ? "was not found" : "is not ready", region);
  }
  auto topology = text_field(policy->spec, {"workloadPolicy", "acceleratorTopology"});
  if (topology.empty()) {
    throw invalid("Resource policy \"{}\" does not specify an accelerator topology.", name);
  }
  return topology;
}

// Empty when the pool asks for none, as a single-host pool may.
std::string requested_topology(const Cloud& cloud, const Cluster& cluster, const Json& spec) {
  auto topology = text_field(spec, {"placementPolicy", "tpuTopology"});
  const auto policy = text_field(spec, {"placementPolicy", "policyName"});
  if (policy.empty()) return topology;
  auto of_policy = policy_topology(cloud, region_of(cluster.location), policy);
  if (!topology.empty() && topology != of_policy) {
    throw invalid("TPU topology \"{}\" does not match topology \"{}\" of resource policy \"{}\".",
                  topology, of_policy, policy);
  }
  return of_policy;
}

void check_slice(const Machine& machine, const std::string& topology, const Json& spec) {
  const auto hosts = machine.tpu ? hosts_in_slice(*machine.tpu, topology) : std::nullopt;
  if (!hosts) {
    throw invalid("TPU topology \"{}\" is not supported by machine type \"{}\".", topology,
                  machine.name);
  }
  if (*hosts > 1 && machine.tpu->needs_policy &&
      text_field(spec, {"placementPolicy", "policyName"}).empty()) {
    throw invalid(
        "A multi-host node pool of machine type \"{}\" requires a workload policy in "
        "placementPolicy.policyName.",
        machine.name);
  }
  if (spec["locations"].size() != 1) throw invalid("A TPU slice must be in exactly one zone.");
  const auto count = integer_field(spec, {"initialNodeCount"});
  if (count != 0 && count != *hosts) {
    throw invalid("TPU topology \"{}\" of machine type \"{}\" takes 0 or {} nodes, not {}.",
                  topology, machine.name, *hosts, count);
  }
  if (flag_field(spec, {"autoscaling", "enabled"}) &&
      integer_field(spec, {"autoscaling", "maxNodeCount"}) != *hosts) {
    throw invalid("An autoscaled TPU slice of topology \"{}\" must have a maxNodeCount of {}.",
                  topology, *hosts);
  }
}

void check_separate_hosts(const Machine& machine, const Json& spec) {
  if (machine.tpu && (!hosts_in_slice(*machine.tpu, machine.tpu->host_topology) ||
                      text_field(spec, {"placementPolicy", "type"}) == "COMPACT")) {
    throw invalid("This node pool of machine type \"{}\" requires a TPU topology.", machine.name);
  }
  const auto count = integer_field(spec, {"initialNodeCount"});
  if (count < 0 || count > most_nodes_per_zone) {
    throw invalid("initialNodeCount must be between 0 and {}, not {}.", most_nodes_per_zone, count);
  }
}

void fill_pool_defaults(const Cluster& cluster, Json& spec) {
  set_default(spec, "locations", cluster.spec["locations"]);
  set_default(spec, "maxPodsConstraint", cluster.spec["defaultMaxPodsConstraint"]);
  spec["version"] = node_version(text_field(spec, {"version"}), cluster.version);
  set_default(spec["config"], "machineType", "e2-medium");
  set_default(spec["config"], "imageType", "COS_CONTAINERD");
  if (integer_field(spec, {"config", "diskSizeGb"}) == 0) spec["config"]["diskSizeGb"] = 100;
}

void check_pool_settings(const Cluster& cluster, const Json& spec) {
  check_zones(spec["locations"], cluster.location);
  check_labels(spec["config"]);
  check_autoscaling(field(spec, {"autoscaling"}));
  const auto pods = integer_field(spec, {"maxPodsConstraint", "maxPodsPerNode"});
  if (pods < 8 || pods > 256) throw invalid("maxPodsPerNode must be 8 to 256, not {}.", pods);
  if (integer_field(spec, {"config", "diskSizeGb"}) < 10) {
    throw invalid("config.diskSizeGb must be at least 10.");
  }
  if (text_field(spec, {"config", "workloadMetadataConfig", "mode"}) == "GKE_METADATA" &&
      text_field(cluster.spec, {"workloadIdentityConfig", "workloadPool"}).empty()) {
    throw invalid("GKE_METADATA requires Workload Identity to be enabled on the cluster.");
  }
}

int free_slot(const Cloud& cloud) {
  for (int slot = 1; slot <= most_clusters; ++slot) {
    if (!std::ranges::contains(cloud.clusters, slot, &Cluster::slot)) return slot;
  }
  throw Refusal(Code::resource_exhausted,
                fmt::format("The project already has {} clusters.", most_clusters));
}

}  // namespace

Pool admit_pool(const Cloud& cloud, const Cluster& cluster, Json spec) {
  const auto name = text_field(spec, {"name"});
  check_resource_name("nodePool.name", name, longest_name);
  if (std::ranges::contains(cluster.pools, name, &Pool::name)) {
    throw Refusal(Code::already_exists,
                  fmt::format("Already exists: projects/{}/locations/{}/clusters/{}/nodePools/{}.",
                              project_id, cluster.location, cluster.name, name));
  }
  fill_pool_defaults(cluster, spec);
  check_pool_settings(cluster, spec);

  const auto machine_type = text_field(spec, {"config", "machineType"});
  const auto machine = find_machine(machine_type);
  if (!machine) throw invalid("Invalid machine type \"{}\": it was not found.", machine_type);
  if (machine->tpu && !machine->tpu->offers_spot && flag_field(spec, {"config", "spot"})) {
    throw invalid("Machine type \"{}\" does not support Spot VMs.", machine_type);
  }
  auto topology = requested_topology(cloud, cluster, spec);
  if (topology.empty()) {
    check_separate_hosts(*machine, spec);
    if (machine->tpu) topology = machine->tpu->host_topology;
  } else {
    check_slice(*machine, topology, spec);
  }
  return {.name = name, .spec = std::move(spec), .topology = topology};
}

Cluster admit_cluster(const Cloud& cloud, const std::string& location, Json spec) {
  Cluster cluster{.name = text_field(spec, {"name"}), .location = location};
  check_resource_name("cluster.name", cluster.name, longest_name);
  if (std::ranges::contains(cloud.clusters, cluster.key(), &Cluster::key)) {
    throw Refusal(Code::already_exists,
                  fmt::format("Already exists: projects/{}/locations/{}/clusters/{}.", project_id,
                              location, cluster.name));
  }
  cluster.slot = free_slot(cloud);
  cluster.version = master_version(text_field(spec, {"initialClusterVersion"}),
                                   text_field(spec, {"releaseChannel", "channel"}));
  spec["initialClusterVersion"] = cluster.version;
  set_default(spec, "defaultMaxPodsConstraint", {{"maxPodsPerNode", "110"}});
  set_default(spec, "locations",
              is_zone(location) ? Json::array({location})
                                : Json::array({location + "-a", location + "-b", location + "-c"}));
  check_zones(spec["locations"], location);
  for (const auto& [key, value] : string_map_field(spec, {"resourceLabels"})) {
    check_resource_label("cluster.resourceLabels", key, value);
  }
  if (flag_field(spec, {"networkConfig", "enableMultiNetworking"}) &&
      text_field(spec, {"networkConfig", "datapathProvider"}) != "ADVANCED_DATAPATH") {
    throw invalid("Multi-networking requires Dataplane V2.");
  }

  const Json pools = field(spec, {"nodePools"});
  if (pools.empty()) throw invalid("cluster.nodePools must hold at least one node pool.");
  spec.erase("nodePools");
  cluster.spec = std::move(spec);
  for (const auto& pool : pools) cluster.pools.push_back(admit_pool(cloud, cluster, pool));
  return cluster;
}

}  // namespace slipway::sandbox
