// Reads what the plans of teams' queues need. What several teams share is read once.
#include <algorithm>

#include "app/cluster/addons.hpp"
#include "app/cluster/clusters.hpp"
#include "app/queues/queues.hpp"
#include "app/session/permission.hpp"
#include "app/storage/storage.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "decide/cluster/capacity/records.hpp"
#include "decide/readiness/record.hpp"
#include "decide/storage/team_access.hpp"
#include "io/kube/client.hpp"
#include "io/kube/read_ahead.hpp"
#include "model/k8s/xpk_maps.hpp"

namespace slipway::app {
namespace {

TeamAndStorage unread_team(const Target& target, const std::string& cluster_name,
                           const queues::Queue& queue, Readable readable) {
  TeamAndStorage seen{
      {.config_maps = {queues::presets_map().name, readiness::standings_map.name,
                       cluster::holdings_map.name, k8s::resources_map_of(cluster_name).name,
                       k8s::metadata_map_of(cluster_name).name},
       .namespace_objects = cluster::namespace_objects(queue.name_space),
       .project = target.project,
       .project_number = plan::unknown},
      readable};
  for (const plan::GrantRoles& grant : grants_of(queue, seen)) seen.policies[grant.resource];
  if (seen.policies.empty() || target.context.empty()) return seen;
  throw usage_error("cannot use --context for queue \"" + queue.name + "\"",
                    "its account has roles in Google Cloud", "name the cluster with --cluster");
}

// The part of an inventory that each namespace has to itself. The empty name has the shared part.
std::map<std::string, storage::Inventory> inventory_by_namespace(storage::Inventory all) {
  std::map<std::string, storage::Inventory> parts;
  parts[""].storages = std::move(all.storages);
  for (k8s::PersistentVolume& it : all.volumes) {
    const bool is_copy = !storage::original_of(it).empty();
    storage::Inventory& part = parts[is_copy ? it.claim.name_space : ""];
    part.volumes.push_back(std::move(it));
  }
  for (const auto& it : all.claims) parts[it.name_space].claims.push_back(it);
  for (const auto& it : all.pods) parts[it.name_space].pods.push_back(it);
  for (const auto& it : all.job_sets) parts[it.name_space].job_sets.push_back(it);
  return parts;
}

// Adds the policies of the Storages' buckets. One that cannot be had is left to each team's plan.
void read_storage_policies(Session& session, const storage::Inventory& inventory,
                           const PendingStorage& pending, std::map<std::string, Json>& policies) {
  std::map<std::string, Json> more;
  for (const std::string& bucket : storage::buckets_needed(queues::Queue(), inventory)) {
    const std::string resource = addons::bucket_resource(bucket.substr(0, bucket.find(':')));
    if (!policies.contains(resource)) more[resource];
  }
  for_all(more, [&](auto& entry) {
    if (pending.new_buckets.contains(entry.first)) {
      entry.second = Json::object();
    } else {
      is_permitted([&] { entry.second = read_bucket_policy(session, last_part(entry.first)); });
    }
  });
  std::erase_if(more, [](const auto& entry) { return entry.second.is_null(); });
  policies.merge(more);
}

}  // namespace

std::vector<TeamAndStorage> observe_teams(Session& session, const std::vector<queues::Queue>& teams,
                                          Readable readable, const PendingStorage& pending) {
  if (teams.empty()) return {};
  const Target& target = session.target();
  std::string name = target.cluster;
  if (name.empty()) name = readable == Readable::all ? name_in_context(session) : plan::unknown;
  std::vector<TeamAndStorage> all;
  all.reserve(teams.size());
  for (const queues::Queue& queue : teams)
    all.push_back(unread_team(target, name, queue, readable));
  if (readable == Readable::nothing) return all;

  std::vector<k8s::Ref> refs;
  std::map<std::string, Json> policies;
  for (std::size_t i = 0; i < teams.size(); ++i) {
    append_all(refs, team_refs(teams[i], all[i]));
    policies.insert(all[i].policies.begin(), all[i].policies.end());
  }
  queues::Present objects;
  storage::Inventory inventory;
  std::string number = plan::unknown;
  const Task read_number = [&] { number = session.project_number(); };
  std::vector<Task> reads;
  if (readable == Readable::all) {
    reads.emplace_back([&] {
      inventory = read_inventory(session, teams.size() == 1 ? teams[0].name_space : "", true);
    });
    reads.emplace_back([&] { objects = kube::get_all(session.kube(), refs); });
  }
  for (auto& entry : policies) {
    entry.second = Json::object();
    if (pending.new_buckets.contains(entry.first)) continue;
    reads.emplace_back([&] { entry.second = read_iam_policy(session, entry.first); });
  }
  if (!policies.empty()) reads.push_back(read_number);
  run_together(reads);
  inventory = storage::inventory_after(std::move(inventory), pending.steps);
  if (target.context.empty() && (teams.size() > 1 || !pending.new_buckets.empty())) {
    read_storage_policies(session, inventory, pending, policies);
    if (!policies.empty() && number == plan::unknown) read_number();
  }

  std::map<std::string, std::map<std::string, Json>> policy_parts;
  for (const auto& [resource, policy] : policies)
    policy_parts[resource] = addons::policy_by_namespace(policy);
  const auto parts = inventory_by_namespace(std::move(inventory));
  for (std::size_t i = 0; i < teams.size(); ++i) {
    const queues::Queue& queue = teams[i];
    TeamAndStorage& seen = all[i];
    seen.project_number = number;
    for (const k8s::Ref& ref : team_refs(queue, seen))
      seen.objects[ref.path()] = value_of(objects, ref.path());
    seen.inventory = value_of(parts, queue.name_space);
    seen.inventory.storages = parts.at("").storages;
    append_all(seen.inventory.volumes, parts.at("").volumes);
    seen.pending = pending.steps;
    seen.noted_buckets = buckets_noted(queue, seen);
    seen.storage_buckets = storage::buckets_needed(queue, seen.inventory);
    for (const std::string& bucket : seen.storage_buckets) {
      const std::string resource = addons::bucket_resource(bucket.substr(0, bucket.find(':')));
      if (policies.contains(resource)) seen.policies[resource];
    }
    for (auto& [resource, policy] : seen.policies) {
      policy = value_of(policy_parts.at(resource), queue.name_space);
      if (policy.is_null()) policy = Json::object();
    }
  }
  return all;
}

std::vector<TeamAndStorage> observe_departing(Session& session,
                                              const std::vector<queues::Queue>& teams) {
  std::vector<queues::Queue> bare = teams;
  for (queues::Queue& queue : bare) {
    queue.buckets.clear();
    if (!session.target().context.empty()) queue.roles.clear();
  }
  return observe_teams(session, bare, Readable::all, {});
}

TeamAndStorage observe_team(Session& session, const queues::Queue& queue, Readable readable,
                            const plan::Plan& pending) {
  return std::move(observe_teams(session, {queue}, readable, {pending}).front());
}

}  // namespace slipway::app
