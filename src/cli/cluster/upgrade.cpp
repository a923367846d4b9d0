#include <fmt/format.h>

#include "app/cluster/cluster_admin.hpp"
#include "base/text.hpp"
#include "cli/changes.hpp"
#include "cli/target.hpp"
#include "cli/tools/version.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::cli {
namespace {

cluster::UpgradeRequest upgrade_request_of(const Arguments& arguments) {
  arguments.forbid_empty("gke-version");
  cluster::UpgradeRequest request{.version = arguments.text("gke-version")};
  for (const std::string& pool : arguments.all("pool")) {
    k8s::check_name("pool", pool, 40);
    push_unique(request.pools, pool);
  }
  validate(request);
  return request;
}

ExitCode run_controller_upgrade(const Arguments& arguments) {
  for (const char* flag : {"gke-version", "pool", "skip-preflight"})
    arguments.forbid_together("controllers", flag);
  const app::ChangeOptions options = change_options(arguments);
  app::Session session = cluster_session(arguments);
  const auto [change, versions] =
      app::upgrade_controllers(session, {.edition = edition(), .rebuilds = true}, options);
  return report_change(arguments, change,
                       fmt::format("The cluster has Kueue {} and JobSet {}.", versions.at("kueue"),
                                   versions.at("jobset")),
                       versions);
}

ExitCode run_cluster_upgrade(const Arguments& arguments) {
  if (arguments.has("controllers")) return run_controller_upgrade(arguments);
  if (arguments.has("context")) {
    throw usage_error("cannot upgrade GKE through --context", "a context names no GKE cluster",
                      "give --cluster instead, or add --controllers");
  }
  const app::UpgradeOptions options{upgrade_request_of(arguments), arguments.has("skip-preflight"),
                                    change_options(arguments), as_flags(arguments)};
  app::Session session = cluster_session(arguments);
  const auto [change, gke, stale] = app::upgrade_cluster(session, options);
  Json pools = Json::array();
  std::vector<std::string> behind;
  for (const gke::NodePool& pool : gke.node_pools) {
    pools.push_back({{"name", pool.name}, {"version", text_or_null(pool.version)}});
    if (pool.version != gke.master_version) behind.push_back(pool.name);
  }
  const std::string exception =
      behind.empty() ? "" : ", except for the nodes of " + joined(behind, ", ");
  return report_change(
      arguments, change,
      fmt::format("Cluster {} is on GKE {}{}.", gke.name, gke.master_version, exception),
      {{"name", gke.name}, {"version", gke.master_version}, {"pools", pools}, {"stale", stale}});
}

}  // namespace

Command cluster_upgrade() {
  const Flags own = {
      {"gke-version", "VERSION", "Such as 1.34 or latest (default: the release channel's choice)"},
      {"pool", "NAME", "Of the pools, upgrade only this one; may be repeated"},
      {"skip-preflight", "", "Do not check permissions and spare quota first"},
      {"controllers", "",
       "Upgrade Kueue, JobSet and slipway's controller instead, to what slipway installs"}};
  return {"cluster upgrade", "Upgrade the control plane, then the node pools one by one",
          context_flags() + own + change_flags(), run_cluster_upgrade};
}

}  // namespace slipway::cli
