#include "cluster/create.hpp"

#include <fmt/ranges.h>

#include "catalog/catalog.hpp"
#include "cluster/bodies.hpp"
#include "cluster/controllers.hpp"
#include "cluster/queue.hpp"
#include "cluster/records.hpp"
#include "cluster/resize.hpp"
#include "objects/conventions.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "support/version.hpp"
#include "workload/job_set.hpp"

namespace slipway::cluster {
namespace {

using Ids = std::vector<std::string>;

std::string rapid_default(const Json& server_config) {
  for (const Json& channel : field(server_config, {"channels"})) {
    if (text_field(channel, {"channel"}) == "RAPID") return text_field(channel, {"defaultVersion"});
  }
  return text_field(server_config, {"defaultClusterVersion"});
}

class Planner {
 public:
  Planner(const Request& request, const Observed& observed)
      : request_(request),
        observed_(observed),
        pools_(pools_of(observed.cluster)),
        resize_(choose_slices(request, pools_, observed.occupants)),
        path_(cluster_path(
            request.project,
            is_new() ? region_of(request.zone) : text_field(observed.cluster, {"location"}),
            request.name)) {}

  plan::Plan run() {
    check_possible();
    plan_cluster();
    plan_policy();
    plan_controllers(steps_, observed_, node_count());
    // Quota never promises slices that are not there: it rises after pools come, and falls before
    // they go. Slices that make way for others must go first, to free Google's quota.
    if (resize_.added.empty()) {
      plan_removals(plan_objects(plan_additions({})));
    } else {
      plan_objects(plan_additions(plan_removals(plan_lower_quota())));
    }
    plan_proof();
    return std::move(steps_);
  }

 private:
  bool is_new() const { return observed_.cluster.is_null(); }

  std::string version() const {
    if (observed_.offline) return plan::unknown;
    return is_new() ? rapid_default(observed_.server_config)
                    : text_field(observed_.cluster, {"currentMasterVersion"});
  }

  int node_count() const {
    int nodes = resize_.slices() * request_.device.hosts + (is_new() ? default_pool_nodes : 0);
    for (const Pool& pool : pools_) nodes += pool.slice ? 0 : pool.initial_nodes;
    return nodes;
  }

  void check_possible() const {
    const std::string status = text_field(observed_.cluster, {"status"});
    if (status == "STOPPING" || status == "ERROR") {
      throw Error("cannot use cluster " + request_.name, "GKE reports its status as " + status,
                  "let `slipway cluster delete` finish, then create it again");
    }
    if (resize_.added.empty()) return;
    if (resize_.capacity != Capacity::on_demand && resize_.capacity != Capacity::spot) {
      throw Error("cannot create " + count_of(std::ssize(resize_.added), "slice"),
                  "no capacity type was given", "add --on-demand or --spot");
    }
    if (is_older(version(), request_.device.minimum_gke)) {
      throw Error(fmt::format("cannot create {} slices on GKE {}", request_.device.name, version()),
                  fmt::format("they need {} or later", request_.device.minimum_gke),
                  "upgrade the cluster's control plane, or create another cluster");
    }
  }

  void plan_cluster() {
    if (is_new()) {
      add(steps_, {"cluster", "create cluster " + request_.name,
                   observed_.offline ? "whether it exists is unknown; this plan assumes not"
                                     : "it does not exist in " + region_of(request_.zone),
                   plan::CreateResource{path_, cluster_body(request_, version())}});
    } else if (text_field(observed_.cluster, {"status"}) == "PROVISIONING") {
      add(steps_, {"cluster", "wait for cluster " + request_.name, "GKE is still creating it",
                   plan::AwaitResource{path_}});
    }
  }

  void plan_policy() {
    const Device& device = request_.device;
    if (!device.needs_workload_policy || resize_.added.empty()) return;
    const std::string name = workload_policy_name(device);
    const Json& present = observed_.workload_policy;
    if (present.is_null()) {
      // After the cluster, whose deletion is what takes the policy away again.
      add(steps_, {"policy",
                   "create workload policy " + name,
                   device.name + " slices need one",
                   plan::CreateResource{
                       policies_path(request_.project, region_of(request_.zone)) + "/" + name,
                       policy_body(device)},
                   {"cluster"}});
    } else if (text_field(present, {"workloadPolicy", "acceleratorTopology"}) != device.topology) {
      throw Error("cannot use the workload policy " + name,
                  "it exists, but is not for the topology " + device.topology,
                  "delete that policy, and run the command again");
    }
  }

  Ids plan_removals(const Ids& after) {
    Ids ids;
    for (const auto& [pool, reason] : resize_.removed) {
      const std::string id = "delete-pool/" + pool.name;
      const std::string path = path_ + "/nodePools/" + pool.name;
      if (pool.status == "STOPPING") {
        ids.push_back(add(steps_, {id, "wait for node pool " + pool.name + " to go", reason,
                                   plan::AwaitResource{path, true}}));
        continue;
      }
      const auto work = observed_.occupants.find(pool.name);
      const bool busy = work != observed_.occupants.end();
      const std::string loss =
          busy ? fmt::format("this interrupts {}", fmt::join(work->second, ", ")) : "it is idle";
      ids.push_back(
          add(steps_, {id, "delete node pool " + pool.name, reason + "; " + loss,
                       plan::DeleteResource{path}, after, busy || pool.status != "ERROR"}));
    }
    return ids;
  }

  Ids plan_additions(Ids after) {
    after.insert(after.end(), {"cluster", "policy"});
    Ids ids;
    for (const Pool& pool : resize_.kept) {
      if (pool.status != "PROVISIONING") continue;
      ids.push_back(add(steps_, {"pool/" + pool.name, "wait for node pool " + pool.name,
                                 "GKE is still creating it",
                                 plan::AwaitResource{path_ + "/nodePools/" + pool.name}}));
    }
    for (const auto& name : resize_.added) {
      ids.push_back(
          add(steps_, {"pool/" + name, "create node pool " + name,
                       fmt::format("{} of {} wanted, {} found", count_of(resize_.slices(), "slice"),
                                   request_.device.name, resize_.kept.size()),
                       plan::CreateResource{path_ + "/nodePools/" + name,
                                            pool_body(request_, name, *resize_.capacity)},
                       after}));
    }
    return ids;
  }

  // If the new slices never come, nothing may be admitted to the old ones.
  Ids plan_lower_quota() {
    if (resize_.removed.empty() || observed_.object(cluster_queue).is_null()) return {};
    const int kept = static_cast<int>(resize_.kept.size());
    Ids ids;
    for (const Json& object :
         {resources_map(request_, kept),
          cluster_queue_for(request_.device, resize_.slices(), kept, observed_)}) {
      const objects::Ref ref = objects::ref_of(object);
      lowered_[ref.path()] = object;
      ids.push_back(add(steps_, {"lower/" + ref.label(),
                                 "lower " + ref.label() + " to " + count_of(kept, "slice"),
                                 "the others are about to go",
                                 plan::ApplyObject{object},
                                 {ready_step(pinned_kueue)}}));
    }
    return ids;
  }

  std::string plan_object(const Json& wanted, Ids after) {
    const objects::Ref ref = objects::ref_of(wanted);
    const Json& present =
        lowered_.contains(ref.path()) ? lowered_[ref.path()] : observed_.object(ref);
    const auto matches = [&](const char* part) {
      return !wanted.contains(part) || includes(field(present, {part}), wanted[part]);
    };
    if (!present.is_null() && matches("spec") && matches("data")) return ref.label();
    after.emplace_back("cluster");
    return add(steps_, {ref.label(), "apply " + ref.label(),
                        present.is_null() ? "it is missing" : "it does not match the request",
                        plan::ApplyObject{wanted}, after});
  }

  // Applying cannot remove a key that xpk wrote, and xpk takes the first key for the device.
  void plan_stale_devices(const Ids& after) {
    const objects::Ref ref = resources_map_of(request_.name);
    Json patch;
    for (const auto& entry : string_map_field(observed_.object(ref), {"data"})) {
      const Device* device = find_device(entry.first);
      if (device != nullptr && entry.first != request_.device.canonical_name) {
        patch["data"][entry.first] = nullptr;
      }
    }
    if (patch.is_null()) return;
    add(steps_, {"stale-devices", "remove the old device from " + ref.label(),
                 "the cluster no longer has it", plan::PatchObject{ref, patch}, after});
  }

  // Returns the steps that announce how many slices there are.
  Ids plan_objects(const Ids& pools) {
    for (const Json& object : fixed_objects()) {
      if (observed_.object(objects::ref_of(object)).is_null()) plan_object(object, {});
    }
    const Capacity capacity = resize_.capacity ? *resize_.capacity : resize_.kept.front().capacity;
    plan_object(metadata_map(request_, capacity), pools);
    const std::string resources = plan_object(resources_map(request_, resize_.slices()), pools);
    plan_stale_devices(pools);

    Ids before_queue = pools;
    before_queue.push_back(ready_step(pinned_kueue));
    for (const Json& object : queue_objects(request_.device, resize_.slices(), observed_)) {
      if (object["kind"] == cluster_queue.kind.name) {
        plan_object(object, before_queue);
      } else {
        before_queue.push_back(plan_object(object, {ready_step(pinned_kueue)}));
      }
    }
    return {resources, cluster_queue.label()};
  }

  void plan_proof() {
    const bool active = objects::condition_holds(observed_.object(cluster_queue), "Active");
    const bool held =
        text_field(observed_.object(cluster_queue), {"spec", "stopPolicy"}).starts_with("Hold");
    if (steps_.empty() && (active || held) && observed_.accepts_trial) return;
    Ids everything;
    for (const plan::Step& step : steps_) everything.push_back(step.id);
    if (!held) {
      add(steps_, {"wait/queue", "wait for the queue", "it must be active to admit work",
                   plan::AwaitCondition{cluster_queue, "Active"}, everything});
    }
    add(steps_,
        {"trial", "submit a trial JobSet, as a dry run", "the cluster must be seen to take work",
         plan::TryObject{trial_job_set(request_), true}, everything});
  }

  const Request& request_;
  const Observed& observed_;
  std::vector<Pool> pools_;
  Resize resize_;
  std::string path_;
  // What the plan itself will have written by the time the final objects are applied.
  std::map<std::string, Json> lowered_;
  plan::Plan steps_;
};

}  // namespace

std::vector<objects::Ref> objects_to_observe(const Request& request) {
  std::vector<objects::Ref> refs = {deployment_of(pinned_jobset),
                                    deployment_of(pinned_kueue),
                                    resources_map_of(request.name),
                                    metadata_map_of(request.name),
                                    {objects::resource_flavor}};
  for (const auto& group : {fixed_objects(), queue_objects(request.device, 1, {})}) {
    for (const Json& object : group) {
      if (object["kind"] != objects::resource_flavor.name) refs.push_back(objects::ref_of(object));
    }
  }
  return refs;
}

Json trial_job_set(const Request& request) {
  return workload::build_job_set({.name = "slipway-trial-run",
                                  .device = request.device,
                                  .image = "python:3.10",
                                  .command = "true"});
}

plan::Plan plan_create(const Request& request, const Observed& observed) {
  return Planner(request, observed).run();
}

}  // namespace slipway::cluster
