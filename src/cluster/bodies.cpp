#include "cluster/bodies.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "support/error.hpp"

namespace slipway::cluster {
namespace {

// Policies have no labels, so this is the mark of ours.
const std::string policy_description = "Made by slipway (format 1)";

// gcloud's aliases storage-full and gke-default, and any more.
Json scopes(std::set<std::string> names) {
  names.insert({"devstorage.full_control", "devstorage.read_only", "logging.write", "monitoring",
                "service.management.readonly", "servicecontrol", "trace.append"});
  Json urls;
  for (const auto& name : names) urls.push_back("https://www.googleapis.com/auth/" + name);
  return urls;
}

Json labels() { return {{"gke_product_type", "xpk"}}; }

Json pool_named(const std::string& name, int nodes) {
  return {{"name", name},
          {"initialNodeCount", nodes},
          {"management", {{"autoRepair", true}, {"autoUpgrade", true}}},
          {"upgradeSettings", {{"maxSurge", 1}}}};
}

Json default_pool() {
  Json pool = pool_named("default-pool", default_pool_nodes);
  pool["config"] = {
      {"machineType", "e2-standard-16"}, {"oauthScopes", scopes({})}, {"resourceLabels", labels()}};
  pool["autoscaling"] = {{"enabled", true},
                         {"locationPolicy", "BALANCED"},
                         {"totalMinNodeCount", 1},
                         {"totalMaxNodeCount", 1000}};
  return pool;
}

}  // namespace

Json cluster_body(const Request& request, const std::string& version) {
  Json cluster = {{"name", request.name},
                  {"initialClusterVersion", version},
                  {"locations", Json::array({request.zone})},
                  {"nodePools", Json::array({default_pool()})},
                  {"resourceLabels", labels()}};
  cluster["resourceLabels"]["slipway-format"] = "1";
  cluster["releaseChannel"]["channel"] = "RAPID";
  cluster["autoscaling"]["autoscalingProfile"] = "OPTIMIZE_UTILIZATION";
  cluster["ipAllocationPolicy"] = {{"useIpAliases", true}, {"createSubnetwork", false}};
  cluster["networkConfig"]["datapathProvider"] = "ADVANCED_DATAPATH";
  cluster["networkConfig"]["enableMultiNetworking"] = true;
  cluster["controlPlaneEndpointsConfig"]["dnsEndpointConfig"]["allowExternalTraffic"] = true;
  return {{"cluster", cluster}};
}

Json pool_body(const Request& request, const std::string& pool_name, Capacity capacity) {
  const Device& device = request.device;
  Json pool = pool_named(pool_name, device.hosts);
  pool["locations"] = Json::array({request.zone});
  Json& config = pool["config"];
  config["machineType"] = device.machine_type;
  config["oauthScopes"] = scopes({"cloud-platform"});
  config["gvnic"]["enabled"] = true;
  config["hostMaintenancePolicy"]["maintenanceInterval"] = "AS_NEEDED";
  if (capacity == Capacity::spot) config["spot"] = true;
  if (device.has_network_profile) {
    config["labels"]["cloud.google.com/gke-networking-dra-driver"] = "true";
    pool["networkConfig"]["acceleratorNetworkProfile"] = "auto";
  }
  if (device.kind == DeviceKind::tpu && device.hosts > 1) {
    // Few pods a node, so that thousands of hosts fit in the pod range.
    pool["maxPodsConstraint"]["maxPodsPerNode"] = "15";
    pool["placementPolicy"] = device.needs_workload_policy
                                  ? Json{{"policyName", workload_policy_name(device)}}
                                  : Json{{"type", "COMPACT"}, {"tpuTopology", device.topology}};
  }
  return {{"nodePool", pool}};
}

Json policy_body(const Device& device) {
  return {
      {"name", workload_policy_name(device)},
      {"description", policy_description},
      {"workloadPolicy", {{"type", "HIGH_THROUGHPUT"}, {"acceleratorTopology", device.topology}}}};
}

void check_made_as_asked(const Json& resource, const Json& body) {
  if (!body.contains("nodePool")) return;
  const Json& asked = body["nodePool"];
  const auto same = [&](JsonPath path) { return field(resource, path) == field(asked, path); };
  if (same({"config", "machineType"}) && same({"initialNodeCount"}) &&
      flag_field(resource, {"config", "spot"}) == flag_field(asked, {"config", "spot"}) &&
      (!asked.contains("placementPolicy") ||
       includes(field(resource, {"placementPolicy"}), asked["placementPolicy"]))) {
    return;
  }
  throw Error("node pool " + text_field(resource, {"name"}) + " is not the one that was asked for",
              "another run made it first, with other hardware",
              "run the command again to see what differs");
}

bool is_our_policy(const Json& policy) {
  return text_field(policy, {"description"}) == policy_description;
}

}  // namespace slipway::cluster
