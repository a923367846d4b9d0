#include "cloud/autoscaler.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cloud/admission.hpp"
#include "cloud/auto_pools.hpp"
#include "cloud/nodes.hpp"
#include "cloud/pod_fit.hpp"
#include "cloud/quota.hpp"
#include "cloud/refusal.hpp"
#include "cloud/routes.hpp"
#include "cloud/supply.hpp"

namespace slipway::sandbox {
namespace {

bool is_scaled(const Cluster& cluster, const Pool& pool) {
  return is_autoscaled(pool) && (&pool != &cluster.pools.front() || machine_of(pool).chips() > 0);
}

bool is_steady(const Pool& pool) { return pool.phase == Phase::running && pool.leaving.empty(); }

bool is_made_here(const Pool& pool) {
  return is_auto_provisioned(pool) && pool.name.starts_with("nap-");
}

// Whether the pool's bounds allow that change in a zone.
bool may_resize(const Pool& pool, const std::string& zone, int change) {
  const auto bound = [&](std::string_view name) {
    return integer_field(pool.spec, {"autoscaling", name});
  };
  const bool total = bound("totalMaxNodeCount") != 0;
  const int size = (total ? pool.size() : pool.sizes.at(zone)) + change;
  return change > 0 ? size <= bound(total ? "totalMaxNodeCount" : "maxNodeCount")
                    : size >= bound(total ? "totalMinNodeCount" : "minNodeCount");
}

// A node on which nothing runs yet, and what the pods counted so far leave of it.
struct Vacancy {
  Json node;
  Quantities room;

  Vacancy(const Pool& pool, const std::string& zone)
      : node(describe_pool(pool)), room(quantities_of(node["capacity"])) {
    add_zone_labels(zone, node["labels"]);
    // GKE lets the pods of a ProvisioningRequest tolerate this one.
    auto& taints = node["taints"].get_ref<Json::array_t&>();
    std::erase_if(taints,
                  [](const Json& taint) { return taint["key"] == "cloud.google.com/gke-queued"; });
  }

  bool takes(const Json& pod) { return may_run_on(pod, node) && take_room(room, requests_of(pod)); }
};

// Finds or adds a node for each pod: of one ProvisioningRequest, or of none.
class Placer {
 public:
  Placer(Cloud& cloud, Cluster& cluster, const Demand& demand, std::string request, Time time)
      : cloud_(cloud),
        cluster_(cluster),
        demand_(demand),
        request_(std::move(request)),
        time_(time) {
    for (const auto& pool : cluster.pools) {
      if (!request_.empty() || is_queued(pool)) continue;
      for (const auto& node : pool.nodes) {
        if (!node.down && !demand.busy_nodes.contains(node.name))
          vacancies_.emplace_back(pool, node.zone);
      }
    }
  }

  bool place(const Json& pod) {
    notice_ = {};
    if (occupy(pod)) return true;
    for (auto& pool : cluster_.pools) {
      if (is_scaled(cluster_, pool) && !is_made_here(pool) && grow(pool, pod)) return occupy(pod);
    }
    for (const Json& spec :
         auto_pool_specs(cluster_, pod, demand_.compute_classes, !request_.empty())) {
      if (grow_or_make(spec, pod)) return occupy(pod);
    }
    return false;
  }

  // About the last pod.
  const Notice& notice() const { return notice_; }
  bool has_grown() const { return grown_; }
  // Whether some pool was of the right kind, with or without room.
  bool has_seen_a_fit() const { return fits_; }

 private:
  bool occupy(const Json& pod) {
    return std::ranges::any_of(vacancies_, [&](Vacancy& vacancy) { return vacancy.takes(pod); });
  }

  bool decline(std::string_view why) {
    if (notice_.reason.empty())
      notice_ = {"NotTriggerScaleUp", fmt::format("pod didn't trigger scale-up: 1 {}", why)};
    return false;
  }

  bool fail(const std::string& zone, std::string_view why) {
    notice_ = {"FailedScaleUp", fmt::format("Node scale up in zones {} associated with this pod "
                                            "failed: {}. Pod is at risk of not being scheduled.",
                                            zone, why)};
    return false;
  }

  bool is_available(const Pool& pool, const std::string& zone, int nodes) {
    if (!is_steady(pool)) return false;
    if (!may_resize(pool, zone, nodes)) return decline("max node group size reached");
    if (!within_resource_limits(cluster_, pool, nodes))
      return decline("max cluster resource limit reached");
    try {
      check_node_quota(cloud_, cluster_, pool, nodes);
    } catch (const Refusal&) {
      return fail(zone, "GCE quota exceeded");
    }
    const std::string shortage = draw_nodes(cloud_, cluster_, pool, zone, nodes, time_);
    if (shortage.contains("IP_SPACE_EXHAUSTED")) return fail(zone, "IP space exhausted");
    return shortage.empty() || fail(zone, "GCE out of resources");
  }

  bool grow(Pool& pool, const Json& pod) {
    if (is_queued(pool) == request_.empty()) return false;
    // A slice grows by all its hosts at once.
    const int nodes = hosts_of(pool);
    for (auto& [zone, size] : pool.sizes) {
      if (!Vacancy(pool, zone).takes(pod)) continue;
      fits_ = true;
      if (!is_available(pool, zone, nodes)) continue;
      notice_ = {"TriggeredScaleUp", fmt::format("pod triggered scale-up: [{{{} {}->{}}}]",
                                                 pool.name, size, size + nodes)};
      size += nodes;
      for (int added = 0; added < nodes; ++added) {
        add_node(cloud_, cluster_, pool, zone);
        pool.nodes.back().request = request_;
        vacancies_.emplace_back(pool, zone);
      }
      return grown_ = true;
    }
    return false;
  }

  bool grow_or_make(Json spec, const Json& pod) {
    const std::string stem = fmt::format(
        "nap-{:.20}-{}-", text_field(spec, {"config", "machineType"}), fingerprint_of(spec));
    for (auto& pool : cluster_.pools) {
      if (pool.name.starts_with(stem) && grow(pool, pod)) return true;
    }
    spec["name"] = stem + std::to_string(cloud_.serial % 100'000);
    try {
      Pool pool = admit_pool(cloud_, cluster_, std::move(spec), time_);
      pool.phase = Phase::running;
      if (!grow(pool, pod)) return false;
      cluster_.pools.push_back(std::move(pool));
      return true;
    } catch (const Refusal&) {
      return false;
    }
  }

  Cloud& cloud_;
  Cluster& cluster_;
  const Demand& demand_;
  const std::string request_;
  const Time time_;
  std::vector<Vacancy> vacancies_;
  Notice notice_;
  bool grown_ = false;
  bool fits_ = false;
};

std::vector<Node*> nodes_for(Cluster& cluster, const ProvisioningRequest& request) {
  std::vector<Node*> nodes;
  for (auto& pool : cluster.pools) {
    for (auto& node : pool.nodes) {
      if (node.request == request.id) nodes.push_back(&node);
    }
  }
  return nodes;
}

// A request gets all its nodes or none.
Verdict provision(Cloud& cloud, Cluster& cluster, const Demand& demand,
                  const ProvisioningRequest& request, Time time) {
  const auto pools = cluster.pools;
  const auto stockouts = cloud.stockouts;
  Placer placer(cloud, cluster, demand, request.id, time);
  if (std::ranges::all_of(request.pods, [&](const Json& pod) { return placer.place(pod); }))
    return Verdict::waiting;
  cluster.pools = pools;
  cloud.stockouts = stockouts;
  return placer.has_seen_a_fit() ? Verdict::waiting : Verdict::failed;
}

bool shrink(Pool& pool, const Demand& demand, Time time, Duration idle_delay) {
  std::vector<Node> idle;
  for (auto& node : pool.nodes) {
    if (node.needed_at == Time() || demand.busy_nodes.contains(node.name)) node.needed_at = time;
    if (time - node.needed_at > idle_delay) idle.push_back(node);
  }
  if (!is_steady(pool) || idle.empty()) return false;
  if (is_multi_host(pool) &&
      (idle.size() < pool.nodes.size() || !may_resize(pool, idle[0].zone, -pool.size())))
    return false;
  std::vector<std::string> surplus;
  for (const auto& node : idle) {
    if (!may_resize(pool, node.zone, -1)) continue;
    --pool.sizes[node.zone];
    surplus.push_back(node.name);
  }
  if (!surplus.empty()) retire_nodes(pool, surplus, time);
  return !surplus.empty();
}

}  // namespace

bool can_scale(const Cluster& cluster) {
  return auto_provisions(cluster) || std::ranges::any_of(cluster.pools, [&](const Pool& pool) {
           return is_scaled(cluster, pool);
         });
}

Scaling autoscale(Cloud& cloud, Cluster& cluster, const Demand& demand,
                  const std::set<std::string>& ready_nodes, Time time, Duration idle_delay) {
  Scaling scaling;
  if (cluster.phase != Phase::running)
    return {.verdicts = std::vector(demand.requests.size(), Verdict::waiting)};
  for (const auto& request : demand.requests) {
    const auto nodes = nodes_for(cluster, request);
    for (Node* node : nodes) node->needed_at = time;
    if (nodes.empty()) {
      scaling.verdicts.push_back(provision(cloud, cluster, demand, request, time));
      scaling.changed |= !nodes_for(cluster, request).empty();
    } else {
      const bool ready = std::ranges::all_of(
          nodes, [&](const Node* node) { return ready_nodes.contains(node->name); });
      scaling.verdicts.push_back(ready ? Verdict::provisioned : Verdict::waiting);
    }
  }
  if (!demand.pending.empty()) {
    Placer placer(cloud, cluster, demand, "", time);
    scaling.notices.reserve(demand.pending.size());
    for (const auto& pod : demand.pending) {
      placer.place(pod);
      scaling.notices.push_back(placer.notice());
    }
    scaling.changed |= placer.has_grown();
  }
  for (auto& pool : cluster.pools) {
    if (is_scaled(cluster, pool)) scaling.changed |= shrink(pool, demand, time, idle_delay);
  }
  scaling.changed |= std::erase_if(cluster.pools, [](const Pool& pool) {
                       return is_made_here(pool) && is_steady(pool) && pool.size() == 0;
                     }) > 0;
  return scaling;
}

}  // namespace slipway::sandbox
