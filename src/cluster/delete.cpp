#include "cluster/delete.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "cluster/bodies.hpp"
#include "cluster/pool.hpp"
#include "objects/conventions.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace slipway::cluster {
namespace {

std::string what_is_lost(const std::optional<std::set<std::string>>& work) {
  if (!work) return "its workloads are unknown";
  if (work->empty()) return "it has no workloads";
  return fmt::format("this deletes {}: {}{}", count_of(std::ssize(*work), "workload"),
                     fmt::join(*work | std::views::take(5), ", "), work->size() > 5 ? ", ..." : "");
}

void plan_cluster(plan::Plan& steps, const Doomed& doomed) {
  const std::string name = text_field(doomed.cluster, {"name"});
  const bool labelled = text_field(doomed.cluster, {"resourceLabels", "gke_product_type"}) == "xpk";
  // Older releases of xpk set no label, but slices can also be added to anybody's cluster.
  const auto is_slice = [](const Pool& pool) { return pool.slice.has_value(); };
  if (!labelled && std::ranges::none_of(pools_of(doomed.cluster), is_slice)) {
    throw Error("will not delete cluster " + name, "neither slipway nor xpk made it",
                "delete it with the tool that did");
  }
  const auto path = cluster_path(doomed.project, text_field(doomed.cluster, {"location"}), name);
  if (text_field(doomed.cluster, {"status"}) == "STOPPING") {
    add(steps, {"cluster", "wait for cluster " + name + " to go", "it is being deleted already",
                plan::AwaitResource{path, true}});
    return;
  }
  add(steps,
      {.id = "cluster",
       .summary = "delete cluster " + name + " and its node pools",
       .reason = what_is_lost(doomed.work) + (labelled ? "" : "; another tool may have made it"),
       .action = plan::DeleteResource{path},
       .needs_consent = !labelled || !doomed.work || !doomed.work->empty()});
}

bool is_used_elsewhere(const std::string& policy, const Doomed& doomed) {
  // A list with gaps cannot show that nobody uses it.
  if (!field(doomed.all_clusters, {"missingZones"}).empty()) return true;
  return std::ranges::any_of(field(doomed.all_clusters, {"clusters"}), [&](const Json& other) {
    const bool is_doomed = field(other, {"name"}) == field(doomed.cluster, {"name"}) &&
                           field(other, {"location"}) == field(doomed.cluster, {"location"});
    return !is_doomed && region_of(text_field(other, {"location"})) == doomed.region &&
           std::ranges::contains(pools_of(other), policy, &Pool::policy);
  });
}

}  // namespace

std::set<std::string> work_in(const Json& job_sets, const Json& kueue_workloads, const Json& pods) {
  std::set<std::string> names;
  for (const Json& job_set : field(job_sets, {"items"})) names.insert(objects::name_of(job_set));
  // What a deleted JobSet leaves behind is on its way out, and does not count.
  for (const Json& item : field(kueue_workloads, {"items"})) {
    for (const Json& owner : field(item, {"metadata", "ownerReferences"})) {
      if (text_field(owner, {"kind"}) != objects::job_set.name)
        names.insert(text_field(owner, {"name"}));
    }
  }
  for (const Json& pod : field(pods, {"items"})) {
    if (is_users_work(pod) && objects::label_of(pod, objects::label::job_set).empty()) {
      names.insert(objects::name_of(pod));
    }
  }
  return names;
}

plan::Plan plan_delete(const Doomed& doomed) {
  plan::Plan steps;
  if (!doomed.cluster.is_null()) plan_cluster(steps, doomed);
  for (const Json& policy : doomed.policies) {
    const std::string name = text_field(policy, {"name"});
    if (!is_our_policy(policy) || is_used_elsewhere(name, doomed)) continue;
    add(steps, {"policy/" + name,
                "delete workload policy " + name,
                "slipway made it, and no other cluster uses it",
                plan::DeleteResource{policies_path(doomed.project, doomed.region) + "/" + name},
                {"cluster"}});
  }
  return steps;
}

}  // namespace slipway::cluster
