// GKE's API: clusters, node pools and their operations.

#include <algorithm>

#include "cloud/admission.hpp"
#include "cloud/names.hpp"
#include "cloud/nodes.hpp"
#include "cloud/refusal.hpp"
#include "cloud/routes.hpp"
#include "cloud/schema.hpp"
#include "cloud/versions.hpp"
#include "support/encoding.hpp"

namespace slipway::sandbox {
namespace {

constexpr int grpc_internal = 13;

bool is_beta(const RoutedCall& routed) { return routed.call.path.starts_with("v1beta1/"); }

std::string resource_name(std::string_view location, std::string_view cluster = "",
                          std::string_view pool = "") {
  std::string name = fmt::format("projects/{}/locations/{}", project_id, location);
  if (!cluster.empty()) name += fmt::format("/clusters/{}", cluster);
  if (!pool.empty()) name += fmt::format("/nodePools/{}", pool);
  return name;
}

std::string link_to(const RoutedCall& routed, const std::string& name) {
  return fmt::format("https://container.googleapis.com/{}/{}", is_beta(routed) ? "v1beta1" : "v1",
                     name);
}

Json show_pool(const RoutedCall& routed, const Cluster& cluster, const Pool& pool) {
  Json shown = is_beta(routed) ? pool.spec : without_beta_fields(pool.spec);
  shown["status"] = status_name(pool.phase);
  shown["selfLink"] = link_to(routed, resource_name(cluster.location, cluster.name, pool.name));
  return shown;
}

Json show_cluster(const RoutedCall& routed, const Cluster& cluster) {
  Json shown = cluster.spec;
  shown.update({{"id", cluster.id},
                {"location", cluster.location},
                {"zone", cluster.location},
                {"status", status_name(cluster.phase)},
                {"createTime", format_time(cluster.created)},
                {"currentMasterVersion", cluster.version},
                {"network", "default"},
                {"subnetwork", "default"},
                {"selfLink", link_to(routed, resource_name(cluster.location, cluster.name))}});
  if (cluster.port != 0) {
    shown["endpoint"] = fmt::format("127.0.0.1:{}", cluster.port);
    shown["masterAuth"]["clusterCaCertificate"] = base64(cluster.authority);
  }
  std::size_t nodes = 0;
  for (const auto& pool : cluster.pools) {
    shown["nodePools"].push_back(show_pool(routed, cluster, pool));
    nodes += pool.nodes.size();
  }
  if (nodes > 0) shown["currentNodeCount"] = nodes;
  return shown;
}

Json show_operation(const RoutedCall& routed, const Operation& operation) {
  Json shown = {
      {"name", operation.name},
      {"operationType", operation_type(operation.change)},
      {"status", operation.done ? "DONE" : "RUNNING"},
      {"location", operation.location},
      {"zone", operation.location},
      {"startTime", format_time(operation.started)},
      {"selfLink",
       link_to(routed, resource_name(operation.location) + "/operations/" + operation.name)},
      {"targetLink",
       link_to(routed, resource_name(operation.location, operation.cluster, operation.pool))}};
  if (operation.done) shown["endTime"] = format_time(operation.ended);
  if (!operation.error.empty()) {
    shown["statusMessage"] = operation.error;
    shown["error"] = {{"code", grpc_internal}, {"message", operation.error}};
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

Cluster& cluster_of(const RoutedCall& routed) {
  const std::string& name = routed.names.at("cluster");
  Cluster* cluster = find_cluster(routed.cloud, location_of(routed), name);
  if (cluster != nullptr) return *cluster;
  throw Refusal(Code::not_found,
                fmt::format("Not found: {}.", resource_name(location_of(routed), name)));
}

Pool& pool_of(const RoutedCall& routed) {
  Pool* pool = find_pool(cluster_of(routed), routed.names.at("pool"));
  if (pool == nullptr) throw not_found(routed);
  return *pool;
}

// Operations on different pools may overlap; one on the cluster (no pool) excludes all others.
void refuse_clash(const Cloud& cloud, const Cluster& cluster, std::string_view pool) {
  for (const auto& other : cloud.operations) {
    if (other.done || other.cluster != cluster.name || other.location != cluster.location) continue;
    if (pool.empty() || other.pool.empty() || other.pool == pool) {
      throw Refusal(Code::failed_precondition,
                    fmt::format("Cluster is running incompatible operation {}.", other.name),
                    "CLUSTER_ALREADY_HAS_OPERATION");
    }
  }
}

Json begin(const RoutedCall& routed, Change change, const Cluster& cluster,
           const std::string& pool = "") {
  const Duration delay = pool.empty() ? routed.delays.cluster : routed.delays.pool;
  routed.cloud.operations.push_back({.name = new_operation_name(routed),
                                     .change = change,
                                     .location = cluster.location,
                                     .cluster = cluster.name,
                                     .pool = pool,
                                     .started = routed.time,
                                     .due = routed.time + delay});
  return show_operation(routed, routed.cloud.operations.back());
}

Json spec_in_body(const RoutedCall& routed, Message message, std::string_view key,
                  const std::string& parent) {
  const Json body = checked_body(message, routed.call.body, is_beta(routed));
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
      spec_in_body(routed, Message::create_cluster, "cluster", resource_name(location)));
  cluster.id = new_id(routed);
  cluster.created = routed.time;
  return begin(routed, Change::create_cluster,
               routed.cloud.clusters.emplace_back(std::move(cluster)));
}

Json get_cluster(const RoutedCall& routed) { return show_cluster(routed, cluster_of(routed)); }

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
  return begin(routed, Change::delete_cluster, cluster);
}

Json create_pool(const RoutedCall& routed) {
  Cluster& cluster = cluster_of(routed);
  Pool pool = admit_pool(routed.cloud, cluster,
                         spec_in_body(routed, Message::create_pool, "nodePool",
                                      resource_name(cluster.location, cluster.name)));
  refuse_clash(routed.cloud, cluster, pool.name);
  if (cluster.phase == Phase::error) {
    throw Refusal(Code::failed_precondition, "The cluster is in state ERROR; delete it.");
  }
  return begin(routed, Change::create_pool, cluster,
               cluster.pools.emplace_back(std::move(pool)).name);
}

Json get_pool(const RoutedCall& routed) {
  return show_pool(routed, cluster_of(routed), pool_of(routed));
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
  const Cluster& cluster = cluster_of(routed);
  Pool& pool = pool_of(routed);
  refuse_clash(routed.cloud, cluster, pool.name);
  pool.phase = Phase::stopping;
  retire_nodes(pool, names_of(pool.nodes), routed.time);
  return begin(routed, Change::delete_pool, cluster, pool.name);
}

Json get_operation(const RoutedCall& routed) {
  const std::string& location = location_of(routed);
  const auto& operations = routed.cloud.operations;
  const auto found = std::ranges::find(operations, routed.names.at("operation"), &Operation::name);
  if (found == operations.end() || found->location != location) throw not_found(routed);
  return show_operation(routed, *found);
}

Json list_operations(const RoutedCall& routed) {
  const auto is_listed = is_listed_by(routed);
  Json reply = Json::object();
  for (const auto& operation : routed.cloud.operations) {
    if (!is_listed(operation.location)) continue;
    reply["operations"].push_back(show_operation(routed, operation));
  }
  return reply;
}

}  // namespace

std::vector<Route> container_routes() {
  std::vector<Route> routes;
  for (const std::string version : {"v1beta1", "v1"}) {
    const std::string location = version + "/projects/{project}/locations/{location}";
    const std::string cluster = location + "/clusters/{cluster}";
    routes.insert(routes.end(), {{"GET", location + "/serverConfig", get_server_config},
                                 {"POST", location + "/clusters", create_cluster},
                                 {"GET", location + "/clusters", list_clusters},
                                 {"GET", cluster, get_cluster},
                                 {"DELETE", cluster, delete_cluster},
                                 {"POST", cluster + "/nodePools", create_pool},
                                 {"GET", cluster + "/nodePools", list_pools},
                                 {"GET", cluster + "/nodePools/{pool}", get_pool},
                                 {"DELETE", cluster + "/nodePools/{pool}", delete_pool},
                                 {"GET", location + "/operations", list_operations},
                                 {"GET", location + "/operations/{operation}", get_operation}});
  }
  return routes;
}

}  // namespace slipway::sandbox
