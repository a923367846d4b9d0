#include "cluster/delete.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "cluster/bodies.hpp"
#include "cluster/pool.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace slipway::cluster {
namespace {

std::string what_is_lost(const std::optional<std::vector<workload::Run>>& runs) {
  if (!runs) return "its workloads are unknown";
  if (runs->empty()) return "it has no workloads";
  std::vector<std::string> names;
  for (const auto& run : *runs) {
    if (names.size() < 5) names.push_back(run.name + " (" + to_string(run.state.status) + ")");
  }
  return fmt::format("this deletes {}: {}{}", count_of(std::ssize(*runs), "workload"),
                     fmt::join(names, ", "), runs->size() > names.size() ? ", ..." : "");
}

void plan_cluster(plan::Plan& steps, const Doomed& doomed) {
  const std::string name = text_field(doomed.cluster, {"name"});
  if (!is_ours(doomed.cluster)) {
    throw Error("will not delete cluster " + name, "neither slipway nor xpk made it",
                "delete it with the tool that did");
  }
  const auto path = cluster_path(doomed.project, text_field(doomed.cluster, {"location"}), name);
  if (text_field(doomed.cluster, {"status"}) == "STOPPING") {
    add(steps, {"cluster", "wait for cluster " + name + " to go", "it is being deleted already",
                plan::AwaitResource{path, true}});
    return;
  }
  add(steps, {.id = "cluster",
              .summary = "delete cluster " + name + " and its node pools",
              .reason = what_is_lost(doomed.runs),
              .action = plan::DeleteResource{path},
              .needs_consent = !doomed.runs || !doomed.runs->empty()});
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

bool is_ours(const Json& cluster) {
  return text_field(cluster, {"resourceLabels", "gke_product_type"}) == "xpk" ||
         std::ranges::any_of(pools_of(cluster),
                             [](const Pool& pool) { return pool.slice.has_value(); });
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
