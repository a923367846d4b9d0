#include "app/nodes/nodes.hpp"

#include "app/cluster/clusters.hpp"
#include "app/cluster/description.hpp"
#include "app/cluster/glance.hpp"
#include "app/health/findings.hpp"
#include "app/nodes/withholding.hpp"
#include "app/preflight/preflight.hpp"
#include "app/runs/runs.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "decide/nodes/cordoning.hpp"
#include "decide/nodes/replacing.hpp"

namespace slipway::app {
namespace {

ChangeResult replace_slice(Session& session, const cluster::Pool& pool,
                           const std::function<void(cluster::Request&)>& complete,
                           const ProvisionOptions& options) {
  const auto group_for = [&](const cluster::Request& request, const Device& device) {
    return cluster::Group{
        .name = pool.group, .device = device, .zone = request.zone, .pool_to_replace = pool.name};
  };
  const UpdateOptions update{.group = pool.group,
                             .zone = pool.source().zone,
                             .option_for_pools = "node",
                             .group_for = group_for,
                             .complete = complete};
  return update_cluster(session, update, options).change;
}

// A missing permission must not show only after the node's work has been evicted.
void check_may_replace(Session& session, const plan::Plan& steps, const gke::Cluster& cluster) {
  const auto blockers =
      those_of(check_plan(session, steps, cluster.whole, false), &preflight::Finding::blocks);
  if (!blockers.empty()) throw preflight::refusal(blockers);
}

plan::Plan plan_of_cordons(kube::Client& kube, const StringMap& reasons, bool if_present) {
  nodes::FleetSight sight;
  std::string user;
  run_together({[&] { sight = read_fleet(kube); }, [&] { user = current_user(kube); }});
  std::map<std::string, k8s::Cordon> cordons;
  for (const auto& [name, reason] : reasons) {
    if (if_present && find_named(sight.nodes, name) == nullptr) continue;
    cordons[name] = {.reason = reason, .user = user, .time = format_time(now())};
  }
  return nodes::plan_cordons(std::move(sight), cordons);
}

}  // namespace

std::vector<nodes::Row> list_nodes(Session& session, const std::string& pool) {
  cluster::Snapshot snapshot;
  Strikes strikes;
  run_together({[&] { snapshot = read_snapshot(session.kube()); },
                [&] { strikes = read_strikes(session.kube()); }});
  if (!snapshot.nodes || !snapshot.pods) return {};
  auto rows = nodes::rows_of(*snapshot.nodes, *snapshot.pods,
                             strikes.missing ? std::nullopt : std::optional(strikes.data), now());
  if (pool.empty()) return rows;
  const auto pools = std::ranges::to<std::set>(list_of(rows, &nodes::Row::pool));
  std::erase_if(rows, [&](const nodes::Row& it) { return it.pool != pool; });
  if (!rows.empty()) return rows;
  throw Error(ErrorCode::not_found, "the cluster has no node in pool " + pool,
              "its nodes are in " + joined(pools, ", "), "see `slipway cluster describe`");
}

ChangeResult cordon_nodes(Session& session, const StringMap& reasons, const ChangeOptions& options,
                          bool if_present) {
  return apply_plan(session, options, [&](Change& /*change*/) {
    return plan_of_cordons(session.kube(), reasons, if_present);
  });
}

ChangeResult uncordon_nodes(Session& session, const std::set<std::string>& names,
                            const ChangeOptions& options) {
  return apply_plan(session, options, [&](Change& /*change*/) {
    return nodes::plan_uncordons(read_fleet(session.kube()), names);
  });
}

Replaced replace_node(Session& session, const std::string& name,
                      const std::function<void(cluster::Request&)>& complete,
                      const ProvisionOptions& options) {
  Change change(session, options.change);
  Glance glance(session);
  glance.at_all_of_a_cluster();
  std::string uid;
  cluster::Pool slice;
  change.until_current([&] {
    const cluster::Observed observed = observe_for_release(session);
    const std::string& found = nodes::require_node(observed.nodes, name).uid;
    if (uid.empty()) uid = found;
    // GKE has replaced it meanwhile, under the same name.
    if (uid != found) return;
    if (nodes::needs_new_pool(observed, name)) {
      slice = nodes::pool_to_mend(observed, name);
      return;
    }
    const plan::Plan steps = nodes::plan_replacement(observed, name);
    if (!options.skips_preflight) check_may_replace(session, steps, observed.cluster);
    if (change.carry_out(steps) == ChangeStatus::applied) mend_withholding(session.kube());
  });
  if (!slice.exists) return {change.result()};
  return {replace_slice(session, slice, complete, options), slice.name};
}

}  // namespace slipway::app
