#include "app/cluster/clusters.hpp"

#include <fmt/format.h>

#include <ranges>

#include "app/changes/conditional.hpp"
#include "app/cluster/addons.hpp"
#include "app/preflight/preflight.hpp"
#include "app/project/setup.hpp"
#include "app/readiness/readiness.hpp"
#include "app/session/known_endpoint.hpp"
#include "app/session/permission.hpp"
#include "base/console.hpp"
#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "decide/cluster/capacity/slices.hpp"
#include "decide/cluster/control_plane.hpp"
#include "decide/cluster/create.hpp"
#include "decide/cluster/fabric.hpp"
#include "decide/cluster/project_defaults.hpp"
#include "decide/preflight/room.hpp"
#include "io/gcp/api.hpp"
#include "io/kube/client.hpp"
#include "io/kube/kubeconfig.hpp"
#include "io/kube/kubeconfig_file.hpp"
#include "model/catalog/catalog.hpp"
#include "model/gke/compute.hpp"
#include "model/gke/resource_kinds.hpp"
#include "model/gke/setup.hpp"
#include "model/k8s/conventions.hpp"
#include "model/k8s/xpk_maps.hpp"

namespace slipway::app {
namespace {

constexpr std::size_t most_sizes_at_once = 64;

bool can_be_resized(const gke::NodePool& pool) {
  const bool has_tpus = is_tpu_machine(pool.machine_type);
  return !pool.autoscaling.is_enabled &&
         (!pool.accelerators.empty() || (has_tpus && !pool.has_placement_policy));
}

// Each zone has an instance group of its own, and all have the same size.
void read_size(gcp::Api& google, gke::NodePool& pool, IfUnread if_unread) {
  const std::string& url = pool.instance_group_urls.front();
  try {
    const int size = decode<gke::InstanceGroupManager>(
                         google.get("compute/compute/v1/" + url.substr(url.find("projects/"))))
                         .target_size;
    // A pool that failed to get its nodes keeps the size that was asked for.
    if (size > 0 || pool.status != "ERROR")
      pool.whole["initialNodeCount"] = pool.initial_node_count = size;
  } catch (const http::StatusError& error) {
    if (error.status() == 404) return;
    if (if_unread == IfUnread::fail) throw;
    console::warn(fmt::format("the size of {} is unknown: {}", pool.name, error.cause()));
    pool.initial_node_count = 0;
    pool.is_size_known = false;
  }
}

std::map<std::string, Json> read_objects(kube::Client& kube, const std::vector<k8s::Ref>& refs) {
  const auto read = [&](const k8s::Ref& ref) {
    return ref.name.empty() ? kube.list<Json>(ref) : std::vector<Json>(1, kube.get_if_present(ref));
  };
  auto lists = gather(refs, read, refs.size());
  std::map<std::string, Json> found;
  for (const auto& [ref, items] : std::views::zip(refs, lists)) {
    for (Json& item : items) {
      const std::string path = ref.path() + (ref.name.empty() ? "/" + k8s::ref_of(item).name : "");
      found[path] = std::move(item);
    }
  }
  return found;
}

// What the API server tells, which is all that `cluster adapt --context` can know.
void observe_kubernetes(Session& session, const std::string& name, cluster::Observed& observed) {
  rely_on(session.kube(), {k8s::kinds::cluster_queue});
  run_together(
      {[&] { observed.objects = read_objects(session.kube(), cluster::objects_to_observe(name)); },
       [&] { observe_nodes(session, observed); }});
  observed.is_reachable = true;
  // Only a plan with nothing else to do needs to know, so its caller finds out then.
  observed.accepts_trial = true;
}

cluster::Observed observe_cluster(Session& session, const gke::Cluster& found,
                                  const std::string& name) {
  cluster::Observed observed;
  run_together({[&] { observed.cluster = with_present_sizes(session, found); },
                [&] {
                  if (serves_kubernetes(found)) session.connect_to(found);
                  if (serves_kubernetes(found) || !session.target().context.empty()) {
                    observe_kubernetes(session, name, observed);
                  }
                }});
  if (observed.is_reachable) {
    observed.cluster = cluster::with_what_nodes_show(observed.cluster, name, observed.nodes);
  }
  return observed;
}

// The sources that the request names, and the policies and networks that new pools need.
std::vector<Task> reads_for_new_pools(Session& session, const cluster::Request& request,
                                      cluster::Observed& observed) {
  const std::string region = cluster::region_of(request.zone);
  const auto recorded = cluster::recorded_holdings(observed, request.name);
  std::vector<Task> reads;
  bool needs_networks = false;
  for (const cluster::Group& asked : request.groups) {
    const cluster::Slices slices = cluster::decide_slices(request, asked, observed, recorded);
    const cluster::Group& group = slices.group;
    for (const auto& [zone, names] : cluster::reservations_to_read(group, slices.resize)) {
      const preflight::ReservationQuery query{session.target().project, zone, names, group.device,
                                              *group.slicing};
      reads.emplace_back([&session, &found = observed.rooms[{group.name, zone}], query] {
        found = with_facts(session,
                           [&](preflight::Facts& facts) { return capacities_of(query, facts); });
      });
    }
    if (slices.resize.added.empty() && group.supply == cluster::Supply::pools) continue;
    needs_networks |= !cluster::nics_to_make(request.name, group, group.zone).empty();
    const std::string policy = cluster::policy_of(group);
    if (policy.empty() || observed.workload_policies.contains(policy)) continue;
    const std::string path = cluster::policies_path(request.project, region) + "/" + policy;
    reads.emplace_back([&session, &found = observed.workload_policies[policy], path] {
      found = decode<gke::ResourcePolicy>(session.google().get_if_present(path));
    });
  }
  reads.emplace_back([&] {
    observed.unknown_zones = with_facts(session, [&](preflight::Facts& facts) {
      return unknown_zones(request.project, cluster::zones_to_read(request), facts);
    });
  });
  if (needs_networks) {
    reads.emplace_back([&, region] { observed.networks = read_networks(session, region); });
  }
  return reads;
}

std::string save_gke_context(const Target& target, const Reached& reached, bool resets_namespace) {
  Json exec = {{"apiVersion", "client.authentication.k8s.io/v1"},
               {"command", program_path().string()},
               {"args", Json::array({"auth", "token", "--project", target.project, "-o", "json"})},
               {"interactiveMode", "Never"}};
  if (!environment("SLIPWAY_HOME").empty()) {
    exec["env"].push_back(
        {{"name", "SLIPWAY_HOME"}, {"value", config_dir().parent_path().string()}});
  }
  std::string name = fmt::format("gke_{}_{}_{}", target.project, reached.location, target.cluster);
  kube::save_context(name, reached.endpoint, exec, resets_namespace ? k8s::default_namespace : "");
  return name;
}

}  // namespace

void warn_if_unreadable(const std::string& what, const std::function<void()>& read) {
  try {
    read();
  } catch (const Error& error) {
    console::warn(fmt::format("cannot read {}: {}", what, error.cause()));
  }
}

bool serves_kubernetes(const gke::Cluster& cluster) {
  return cluster.status == "RUNNING" || cluster.status == "RECONCILING" ||
         cluster.status == "DEGRADED";
}

gke::Cluster with_present_sizes(Session& session, gke::Cluster cluster, IfUnread if_unread) {
  std::vector<Task> reads;
  for (gke::NodePool& pool : cluster.node_pools) {
    if (can_be_resized(pool) && !pool.instance_group_urls.empty())
      reads.emplace_back([&] { read_size(session.google(), pool, if_unread); });
  }
  run_together(reads, most_sizes_at_once);
  for (std::size_t i = 0; i < cluster.node_pools.size(); ++i)
    cluster.whole["nodePools"][i] = cluster.node_pools[i].whole;
  return cluster;
}

cluster::Networks read_networks(Session& session, const std::string& region) {
  const auto list = [&](const gke::ResourceKind& kind) {
    return decode<std::vector<gke::NetworkResource>>(
        session.google().list(kind.list_path(session.target().project, region)));
  };
  cluster::Networks found;
  run_together({[&] { found.networks = list(gke::kinds::networks); },
                [&] { found.subnets = list(gke::kinds::subnetworks); },
                [&] { found.firewalls = list(gke::kinds::firewalls); }});
  return found;
}

cluster::Observed observe_for_create(Session& session, const cluster::Request& request,
                                     const Task& also_read) {
  const gke::Cluster found = !session.target().context.empty() ? gke::Cluster()
                             : request.adapts                  ? session.existing_cluster()
                                                               : session.cluster();
  cluster::Observed observed = observe_cluster(session, found, request.name);
  std::vector<Task> reads;
  if (!request.adapts) reads = reads_for_new_pools(session, request, observed);
  if (observed.is_reachable) reads.push_back(also_read);
  reads.emplace_back([&] {
    addons::Wanted wanted = request.addons;
    wanted.default_pool_machine = cluster::default_machine_of(request, observed.cluster);
    observed.addons = observe_addons(session, wanted, observed.is_reachable);
  });
  if (!observed.cluster.exists) {
    reads.emplace_back([&] {
      observed.server_config = decode<gke::ServerConfig>(session.google().get(
          cluster::location_path(request.project, cluster::region_of(request.zone)) +
          "/serverConfig"));
    });
  }
  if (!observed.cluster.exists && !request.adapts) {
    reads.emplace_back(
        [&] { observed.is_region_set_up = is_set_up(session, cluster::region_of(request.zone)); });
  }
  run_together(reads);
  if (uses_project_setup(observed))
    observed.addons.node_account = gke::setup::account(request.project);
  return observed;
}

cluster::Observed observe_for_release(Session& session) {
  const gke::Cluster found = session.existing_cluster();
  session.connect_to(found);
  cluster::Observed observed = observe_cluster(session, found, session.target().cluster);
  if (observed.is_reachable) return observed;
  throw Error(ErrorCode::failed_precondition, "cannot tell which slices are in use",
              "GKE reports the cluster's status as " + found.status,
              "try again when it is running");
}

StringMap cluster_maps() {
  return {{"labelSelector", "!" + k8s::label::record + ",!" + k8s::label::supervisor}};
}

std::vector<k8s::ConfigMap> read_cluster_maps(Session& session) {
  return session.kube().list<k8s::ConfigMap>({k8s::kinds::config_map, k8s::default_namespace},
                                             cluster_maps());
}

std::vector<k8s::ConfigMap> read_maps(Session& session, const std::vector<k8s::Ref>& refs) {
  return gather(refs, [&](const k8s::Ref& ref) {
    return decode<k8s::ConfigMap>(session.kube().get_if_present(ref));
  });
}

std::string name_in_context(Session& session) {
  std::string name = k8s::cluster_named_in(read_cluster_maps(session));
  if (!name.empty()) return name;
  const std::string& context = session.target().context;
  return context.starts_with("gke_") ? context.substr(context.rfind('_') + 1) : "cluster";
}

std::vector<k8s::Ref> holdings_maps(const std::string& name) {
  return {cluster::holdings_map, k8s::resources_map_of(name), k8s::metadata_map_of(name)};
}

cluster::Holdings read_holdings(Session& session, const gke::Cluster& cluster) {
  const std::string name = cluster.exists ? cluster.name : name_in_context(session);
  const auto maps = read_maps(session, holdings_maps(name));
  return cluster::recorded_holdings(maps, name, cluster::pools_of(cluster));
}

cluster::Holdings read_visible_holdings(Session& session, const gke::Cluster& cluster) {
  if (auto all = if_allowed([&] { return read_holdings(session, cluster); })) return *all;
  const auto read = [&] { return session.kube().get_if_present(cluster::holdings_map); };
  return cluster::recorded_holdings(
      std::vector{decode<k8s::ConfigMap>(if_allowed(read).value_or(Json()))}, "");
}

void observe_nodes(Session& session, cluster::Observed& observed) {
  std::vector<k8s::Pod> pods;
  readiness::Standings standings;
  run_together({[&] { observed.nodes = session.kube().list<k8s::Node>({k8s::kinds::node}); },
                [&] { pods = session.kube().list<k8s::Pod>({k8s::kinds::pod}, unfinished_pods); },
                [&] { standings = read_standings_if_allowed(session.kube()); }});
  mark_failed_hosts(observed.nodes, standings);
  observed.occupants = cluster::occupants_of(observed.nodes, pods);
  observed.node_occupants = cluster::occupants_of_nodes(pods);
}

std::string write_kubeconfig(Session& session, const gke::Cluster& cluster, bool resets_namespace) {
  const Target& target = session.target();
  // kubectl gets the endpoint that is seen to answer.
  session.connect_to(cluster);
  if (!session.kube().has_answered()) session.kube().send({.url = "/version"}, "tell its version");
  return save_gke_context(target, {cluster.location, session.kube().endpoint()}, resets_namespace);
}

void point_kubectl_at(Session& session) {
  if (const auto reached = reached_before(session.target())) {
    save_gke_context(session.target(), *reached, true);
  } else {
    write_kubeconfig(session, session.existing_cluster(), true);
  }
}

std::string namespace_in_kubeconfig(const Target& target) {
  const kube::Kubeconfig config;
  // By the cluster's location. Neither that nor a project or a cluster has an underscore.
  StringMap found;
  for (const std::string& name : config.names("context")) {
    const auto parts = split(name, '_');
    if (parts.size() != 4 || parts[0] != "gke" || parts[1] != target.project ||
        parts[3] != target.cluster)
      continue;
    found[parts[2]] = config.require("context", name).text("namespace");
  }
  // In the order in which `Session::cluster` looks.
  if (found.contains(target.zone)) return found.at(target.zone);
  if (!target.zone.empty()) return value_of(found, plan::region_of(target.zone));
  if (found.size() < 2) return found.empty() ? "" : found.begin()->second;
  throw usage_error("cannot tell which context gives the namespace",
                    fmt::format("the kubeconfig has one for {} in each of {}", target.cluster,
                                joined(found | std::views::keys, " and ")),
                    "add --location or --gke-namespace");
}

std::pair<Target, std::string> use_cluster(Session& session) {
  const gke::Cluster gke = session.existing_cluster();
  Target target = session.target();
  if (plan::region_of(target.zone) == target.zone) {
    const auto pools = cluster::pools_of(gke);
    const auto is_placed = [](const cluster::Pool& it) {
      return it.holds_capacity() && !it.zones.empty();
    };
    const cluster::Pool* slice = first_passing(pools, is_placed);
    target.zone = slice == nullptr ? gke.location : slice->zones.front();
  }
  return {target, write_kubeconfig(session, gke)};
}

}  // namespace slipway::app
