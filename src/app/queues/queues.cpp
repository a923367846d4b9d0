#include "app/queues/queues.hpp"

#include <algorithm>

#include "app/changes/conditional.hpp"
#include "app/cluster/addons.hpp"
#include "app/cluster/clusters.hpp"
#include "app/notices/destinations.hpp"
#include "app/session/permission.hpp"
#include "app/storage/storage.hpp"
#include "app/storage/storage_mounts.hpp"
#include "base/console.hpp"
#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "decide/cluster/capacity/records.hpp"
#include "decide/queues/approval.hpp"
#include "decide/queues/identity.hpp"
#include "decide/queues/limits.hpp"
#include "decide/queues/shares.hpp"
#include "decide/readiness/record.hpp"
#include "decide/storage/team_access.hpp"
#include "io/kube/client.hpp"
#include "model/k8s/xpk_maps.hpp"

namespace slipway::app {
namespace {

std::vector<Task> reads_into(queues::Present& present, kube::Client& kube,
                             const std::vector<k8s::Ref>& refs) {
  return list_of(refs, [&](const k8s::Ref& ref) -> Task {
    return [&kube, ref, &object = present[ref.path()]] { object = kube.get_if_present(ref); };
  });
}

}  // namespace

QueueLists read_queues(kube::Client& kube) {
  rely_on(kube, {k8s::kinds::cluster_queue});
  QueueLists lists;
  run_together(
      {[&] { lists.stored = kube.list<Json>({k8s::kinds::cluster_queue}); },
       [&] { lists.flavors = kube.list<k8s::ResourceFlavor>({k8s::kinds::resource_flavor}); }});
  for (const Json& item : lists.stored) {
    lists.cluster_queues.push_back(decode<k8s::ClusterQueue>(item));
    if (k8s::name_of(item) == k8s::cluster_queue_name) lists.whole = queues::undivided(item);
  }
  lists.queues = queues::queues_in(lists.cluster_queues);
  if (!lists.whole.is_null()) return lists;
  throw Error(ErrorCode::failed_precondition, "the cluster has no quota to share",
              "it has no ClusterQueue " + k8s::cluster_queue_name,
              "set it up with `slipway cluster adapt`");
}

std::vector<queues::Queue> read_queue_settings(kube::Client& kube) {
  return queues::queues_in(kube.list<k8s::ClusterQueue>({k8s::kinds::cluster_queue}));
}

std::vector<queues::Queue> read_visible_queues(kube::Client& kube) {
  return if_allowed([&] { return read_queue_settings(kube); })
      .value_or(std::vector<queues::Queue>());
}

queues::Present read_limits(kube::Client& kube, const std::vector<queues::Queue>& queues) {
  queues::Present present;
  run_together(reads_into(present, kube, limits_refs(queues)));
  return present;
}

TeamAndStorage observe_team(Session& session, const queues::Queue& queue, Readable readable,
                            const plan::Plan& pending) {
  const Target& target = session.target();
  std::string name = target.cluster;
  if (name.empty()) name = readable == Readable::all ? name_in_context(session) : plan::unknown;
  TeamAndStorage seen{{.config_maps = {queues::presets_map().name, readiness::standings_map.name,
                                       cluster::holdings_map.name, k8s::resources_map_of(name).name,
                                       k8s::metadata_map_of(name).name},
                       .namespace_objects = cluster::namespace_objects(queue.name_space),
                       .project = target.project,
                       .project_number = plan::unknown},
                      readable};
  std::vector<Task> reads;
  if (readable == Readable::all) {
    reads = reads_into(seen.objects, session.kube(), team_refs(queue, seen));
    reads.emplace_back([&] { seen.inventory = read_inventory(session, queue.name_space); });
  }
  for (const plan::GrantRoles& grant : grants_of(queue, seen)) seen.policies[grant.resource];
  if (!seen.policies.empty() && !target.context.empty()) {
    throw usage_error("cannot use --context for queue \"" + queue.name + "\"",
                      "its account has roles in Google Cloud", "name the cluster with --cluster");
  }
  if (readable == Readable::nothing) return seen;
  for (auto& entry : seen.policies)
    reads.emplace_back([&] { entry.second = read_iam_policy(session, entry.first); });
  if (!seen.policies.empty())
    reads.emplace_back([&] { seen.project_number = session.project_number(); });
  run_together(reads);
  seen.pending = pending;
  seen.noted_buckets = buckets_noted(queue, seen);
  seen.inventory = storage::inventory_after(std::move(seen.inventory), pending);
  std::erase_if(seen.inventory.claims,
                [&](const auto& claim) { return claim.name_space != queue.name_space; });
  seen.storage_buckets = storage::buckets_needed(queue, seen.inventory);
  return seen;
}

void plan_team(plan::Plan& steps, Session& session, const queues::Queue& queue,
               const TeamAndStorage& seen, const plan::Ids& after) {
  const std::string space = queues::plan_team(steps, queue, seen, after);
  if (seen.readable != Readable::all) {
    if (queue.storages.empty()) return;
    return console::warn(
        "queue \"" + queue.name +
        "\" gets its storage on a later run, when slipway can see that it is attached");
  }
  // Members may neither make volumes nor grant roles, so what their runs mount is made ready here.
  const storage::Use use = storage::use_of(queue);
  for (plan::Step step : observe_mounts(session, use, seen.inventory, seen.pending).steps) {
    queues::scope_to_queue(step, queue.name);
    step.after.push_back(space);
    add(steps, std::move(step));
  }
}

void plan_declared(plan::Plan& steps, Session& session, const std::vector<queues::Queue>& declared,
                   const std::vector<k8s::ClusterQueue>& cluster_queues, const gke::Cluster& gke,
                   Readable readable) {
  using queues::Queue;
  const std::vector<Queue> present = queues::queues_in(cluster_queues);
  const std::vector<Queue> all = with_declared(present, declared);
  for (const Queue& queue : declared) {
    if (readable == Readable::all) {
      warn_of_silent_destinations(session, queue.notify, queue.name);
    } else if (!queue.notify.empty()) {
      console::warn("queue \"" + queue.name +
                    "\" sends no notice until `slipway destination create` has stored " +
                    quoted_names(queue.notify));
    }
  }
  plan::Ids cluster = all_ids(steps);
  plan::Plan withdrawals;
  std::vector<std::pair<Queue, TeamAndStorage>> teams;
  for (const Queue& queue : all) {
    if (queue.is_default() || !std::ranges::contains(declared, queue.name, &Queue::name)) continue;
    const Queue* stored = find_named(present, queue.name);
    const Queue before = stored == nullptr ? queue : *stored;
    if (readable != Readable::nothing && gains_confined_quota(stored, queue)) {
      ask_about_identity(steps, queue, queues::pools_without_identity(gke, steps));
    }
    check_place(queue, with_declared(all, {before}), cluster_queues);
    queues::check_can_enforce_approval(queue, gke, steps);
    const TeamAndStorage& seen =
        teams.emplace_back(queue, observe_team(session, queue, readable)).second;
    const plan::Ids taken = plan_withdrawals(withdrawals, session, before, all, seen);
    cluster = cluster + taken;
    const std::string label = k8s::Ref{k8s::kinds::cluster_queue, "", queue.name}.label();
    for (plan::Step& step : steps) {
      if (step.id.ends_with(label)) step.after = step.after + taken;
    }
  }
  steps.insert(steps.begin(), withdrawals.begin(), withdrawals.end());
  plan_limits(steps, all,
              readable == Readable::all ? read_limits(session.kube(), all) : queues::Present(),
              cluster);
  for (const auto& [queue, seen] : teams) app::plan_team(steps, session, queue, seen, cluster);
}

}  // namespace slipway::app
