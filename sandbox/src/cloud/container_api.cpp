// GKE's API: clusters, node pools and their operations.

#include <algorithm>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "cloud/admission.hpp"
#include "cloud/compute.hpp"
#include "cloud/container.hpp"
#include "cloud/gke_replies.hpp"
#include "cloud/names.hpp"
#include "cloud/nodes.hpp"
#include "cloud/quota.hpp"
#include "cloud/schema.hpp"
#include "cloud/supply.hpp"
#include "cloud/versions.hpp"

namespace slipway::sandbox {
namespace {

constexpr int grpc_resource_exhausted = 8;
constexpr int grpc_internal = 13;
constexpr std::chrono::days certificate_life{5 * 365};

std::string resource_name(std::string_view location, std::string_view cluster = "",
                          std::string_view pool = "") {
  std::string name = fmt::format("projects/{}/locations/{}", project_id, location);
  if (!cluster.empty()) name += fmt::format("/clusters/{}", cluster);
  if (!pool.empty()) name += fmt::format("/nodePools/{}", pool);
  return name;
}

// A link has the older form of a zonal name.
std::string link_to(const RoutedCall& routed, const std::string& name,
                    std::string_view project = project_id) {
  auto parts = split(name, '/');
  parts[1] = project;
  if (is_zone(parts[3])) parts[2] = "zones";
  return fmt::format("https://container.googleapis.com/{}/{}", routed.is_beta() ? "v1beta1" : "v1",
                     joined(parts, "/"));
}

Json conditions_of(const std::string& error) {
  Json conditions;
  conditions[0]["message"] = error;
  if (error.contains("GCE_STOCKOUT")) conditions[0]["code"] = "GCE_STOCKOUT";
  return conditions;
}

Json show_pool(const RoutedCall& routed, const Cluster& cluster, const Pool& pool) {
  Json shown = reported_pool(cluster, pool, pool.spec);
  if (!routed.is_beta()) drop_beta_fields("container.NodePool", shown);
  shown["status"] = status_name(pool.phase);
  shown["etag"] = fingerprint_of(pool.spec);
  shown["kubeletCertInfo"]["tpmBootstrapCertExpireTime"] =
      format_time(cluster.created + certificate_life);
  shown["selfLink"] = link_to(routed, resource_name(cluster.location, cluster.name, pool.name));
  shown["podIpv4CidrSize"] = pod_prefix_of_node(pool);
  for (const auto& [zone, size] : pool.sizes) {
    shown["instanceGroupUrls"].push_back(compute_link(fmt::format(
        "zones/{}/instanceGroupManagers/{}", zone, instance_group(cluster, pool, zone))));
  }
  if (pool.phase == Phase::error && !pool.error.empty()) {
    shown["statusMessage"] = pool.error;
    shown["conditions"] = conditions_of(pool.error);
  }
  return shown;
}

Json show_cluster(const RoutedCall& routed, const Cluster& cluster) {
  Json shown = reported_cluster(cluster, cluster.spec);
  if (!routed.is_beta()) drop_beta_fields("container.Cluster", shown);
  shown["status"] = status_name(cluster.phase);
  shown["etag"] = fingerprint_of(cluster.spec);
  shown["id"] = cluster.id;
  shown["location"] = shown["zone"] = cluster.location;
  shown["createTime"] = format_time(cluster.created);
  shown["currentMasterVersion"] = cluster.version;
  shown["selfLink"] = link_to(routed, resource_name(cluster.location, cluster.name));
  shown["labelFingerprint"] = fingerprint_of(field(cluster.spec, {"resourceLabels"}));
  shown["maintenancePolicy"]["resourceVersion"] =
      fingerprint_of(field(cluster.spec, {"maintenancePolicy", "window"}));
  if (cluster.port != 0) shown["masterAuth"]["clusterCaCertificate"] = base64(cluster.authority);
  std::size_t nodes = 0;
  std::string oldest_version = cluster.version;
  for (const auto& pool : cluster.pools) {
    const Json shown_pool = show_pool(routed, cluster, pool);
    shown["nodePools"].push_back(shown_pool);
    // These three are from before clusters had pools.
    shown.emplace("nodeConfig", shown_pool["config"]);
    for (const Json& group : field(shown_pool, {"instanceGroupUrls"}))
      shown["instanceGroupUrls"].push_back(group);
    if (auto version = text_field(pool.spec, {"version"}); is_older(version, oldest_version))
      oldest_version = std::move(version);
    nodes += pool.nodes.size();
    if (pool.phase == Phase::reconciling && cluster.phase == Phase::running)
      shown["status"] = status_name(pool.phase);
  }
  shown["currentNodeVersion"] = oldest_version;
  if (nodes > 0) shown["currentNodeCount"] = nodes;
  return shown;
}

Json show_gke_operation(const RoutedCall& routed, const Operation& operation) {
  Json shown = {
      {"name", operation.name},
      {"operationType", operation_type(operation.change)},
      {"status", operation.done ? "DONE" : "RUNNING"},
      {"zone", operation.location},
      {"startTime", format_time(operation.started)},
      {"selfLink",
       link_to(routed, resource_name(operation.location) + "/operations/" + operation.name,
               project_number)},
      {"targetLink",
       link_to(routed, resource_name(operation.location, operation.cluster, operation.pool),
               project_number)}};
  if (!operation.node.empty())
    shown["targetLink"] = text_field(shown, {"targetLink"}) + "/node/" + operation.node;
  if (operation.done) shown["endTime"] = format_time(operation.ended);
  if (!operation.error.empty()) {
    shown["statusMessage"] = operation.error;
    shown["error"] = {
        {"code", operation.shortage.empty() ? grpc_internal : grpc_resource_exhausted},
        {"message", operation.error}};
    shown[operation.pool.empty() ? "clusterConditions" : "nodepoolConditions"] =
        conditions_of(operation.error);
  }
  return shown;
}

const std::string& location_of(const RoutedCall& routed) {
  const std::string& location = routed.names.at("location");
  if (!is_region(location) && !is_zone(location)) {
    throw invalid("Location \"{}\" does not exist.", location);
  }
  return location;
}

// In a list, "-" stands for every location.
auto is_listed_by(const RoutedCall& routed) {
  const std::string wanted = routed.names.at("location") == "-" ? "" : location_of(routed);
  return [wanted](const std::string& location) { return wanted.empty() || wanted == location; };
}

Refusal not_found(const RoutedCall& routed) {
  const std::string& path = routed.call.path;
  return {Code::not_found, fmt::format("Not found: {}.", path.substr(path.find('/') + 1))};
}

Pool& pool_named(Cluster& cluster, const std::string& name) {
  if (Pool* pool = find_pool(cluster, name)) return *pool;
  throw Refusal(Code::not_found,
                fmt::format("Not found: {}.", resource_name(cluster.location, cluster.name, name)));
}

void refuse_autopilot(const Cluster& cluster) {
  if (is_autopilot(cluster)) throw invalid("Autopilot node pools cannot be accessed or modified.");
}

Json spec_in_body(const RoutedCall& routed, std::string_view message, std::string_view key,
                  const std::string& parent) {
  const Json body = routed.body(message);
  if (body.value("parent", parent) != parent) {
    throw invalid("The body's parent differs from the URL's, which is \"{}\".", parent);
  }
  if (!body.contains(key)) throw invalid("The field '{}' is required.", key);
  return body[key];
}

Json get_server_config(const RoutedCall& routed) {
  location_of(routed);
  return server_config();
}

Json create_cluster(const RoutedCall& routed) {
  const std::string& location = location_of(routed);
  Cluster cluster = admit_cluster(
      routed.cloud, location,
      spec_in_body(routed, "container.CreateClusterRequest", "cluster", resource_name(location)),
      routed.time);
  cluster.id = new_id(routed);
  cluster.created = routed.time;
  return begin(routed, routed.cloud.clusters.emplace_back(std::move(cluster)),
               {.change = Change::create_cluster});
}

Json get_cluster(const RoutedCall& routed) {
  return with_asked_fields(routed, show_cluster(routed, cluster_of(routed)));
}

Json list_clusters(const RoutedCall& routed) {
  const auto is_listed = is_listed_by(routed);
  Json reply = Json::object();
  for (const auto& cluster : routed.cloud.clusters) {
    if (is_listed(cluster.location)) reply["clusters"].push_back(show_cluster(routed, cluster));
  }
  return reply;
}

Json delete_cluster(const RoutedCall& routed) {
  Cluster& cluster = cluster_of(routed);
  refuse_clash(routed.cloud, cluster, "");
  cluster.phase = Phase::stopping;
  return begin(routed, cluster, {.change = Change::delete_cluster});
}

Json create_pool(const RoutedCall& routed) {
  Cluster& cluster = cluster_of(routed);
  refuse_autopilot(cluster);
  Pool pool = admit_pool(routed.cloud, cluster,
                         spec_in_body(routed, "container.CreateNodePoolRequest", "nodePool",
                                      resource_name(cluster.location, cluster.name)),
                         routed.time);
  refuse_clash(routed.cloud, cluster, pool.name);
  if (cluster.phase == Phase::error)
    throw Refusal(Code::failed_precondition, "The cluster is in state ERROR; delete it.");
  check_node_quota(routed.cloud, cluster, pool, pool.size());
  Operation operation{.change = Change::create_pool,
                      .pool = pool.name,
                      .shortage = draw_first_nodes(routed.cloud, cluster, pool, routed.time)};
  cluster.pools.push_back(std::move(pool));
  return begin(routed, cluster, std::move(operation));
}

Json get_pool(const RoutedCall& routed) {
  Cluster& cluster = cluster_of(routed);
  refuse_autopilot(cluster);
  return show_pool(routed, cluster, pool_named(cluster, routed.names.at("pool")));
}

Json list_pools(const RoutedCall& routed) {
  const Cluster& cluster = cluster_of(routed);
  Json reply = Json::object();
  for (const auto& pool : cluster.pools) {
    reply["nodePools"].push_back(show_pool(routed, cluster, pool));
  }
  return reply;
}

Json delete_pool(const RoutedCall& routed) {
  Cluster& cluster = cluster_of(routed);
  Pool& pool = pool_to_change(cluster, routed.names.at("pool"));
  refuse_clash(routed.cloud, cluster, pool.name);
  pool.phase = Phase::stopping;
  retire_nodes(pool, names_of(pool.nodes), routed.time);
  return begin(routed, cluster, {.change = Change::delete_pool, .pool = pool.name});
}

Json get_gke_operation(const RoutedCall& routed) {
  const std::string& location = location_of(routed);
  const auto& operations = routed.cloud.operations;
  const auto found = std::ranges::find(operations, routed.names.at("operation"), &Operation::name);
  if (found == operations.end() || found->location != location) throw not_found(routed);
  return show_gke_operation(routed, *found);
}

Json list_operations(const RoutedCall& routed) {
  const auto is_listed = is_listed_by(routed);
  Json reply = Json::object();
  for (const auto& operation : routed.cloud.operations) {
    if (!is_listed(operation.location)) continue;
    reply["operations"].push_back(show_gke_operation(routed, operation));
  }
  return reply;
}

}  // namespace

Cluster& cluster_of(const RoutedCall& routed) {
  const std::string& name = routed.names.at("cluster");
  Cluster* cluster = find_cluster(routed.cloud, location_of(routed), name);
  if (cluster != nullptr) return *cluster;
  throw Refusal(Code::not_found,
                fmt::format("Not found: {}.", resource_name(location_of(routed), name)));
}

Pool& pool_to_change(Cluster& cluster, const std::string& name) {
  refuse_autopilot(cluster);
  return pool_named(cluster, name);
}

void refuse_clash(const Cloud& cloud, const Cluster& cluster, std::string_view pool) {
  for (const auto& other : cloud.operations) {
    if (other.done || other.cluster != cluster.name || other.location != cluster.location) continue;
    if (other.change == Change::repair_nodes) continue;
    if (pool.empty() || other.pool.empty() || other.pool == pool) {
      throw Refusal(Code::failed_precondition,
                    fmt::format("Cluster is running incompatible operation {}.", other.name),
                    "CLUSTER_ALREADY_HAS_OPERATION");
    }
  }
}

Json begin(const RoutedCall& routed, const Cluster& cluster, Operation operation) {
  const bool slow = operation.pool.empty() && operation.change != Change::update_cluster;
  operation.name = operation_name(routed.time, new_id(routed));
  operation.location = cluster.location;
  operation.cluster = cluster.name;
  operation.started = routed.time;
  operation.due = routed.time + (slow ? routed.delays.cluster : routed.delays.pool);
  return show_gke_operation(routed, routed.cloud.operations.emplace_back(std::move(operation)));
}

std::vector<Route> container_routes() {
  const std::string cluster = "clusters/{cluster}";
  return {{"GET", "serverConfig", get_server_config},
          {"POST", "clusters", create_cluster},
          {"GET", "clusters", list_clusters},
          {"GET", cluster, get_cluster, {"fields"}},
          {"DELETE", cluster, delete_cluster},
          {"POST", cluster + "/nodePools", create_pool},
          {"GET", cluster + "/nodePools", list_pools},
          {"GET", cluster + "/nodePools/{pool}", get_pool},
          {"DELETE", cluster + "/nodePools/{pool}", delete_pool},
          {"GET", "operations", list_operations},
          {"GET", "operations/{operation}", get_gke_operation}};
}

}  // namespace slipway::sandbox
