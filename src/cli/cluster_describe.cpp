#include "cli/target.hpp"
#include "cluster/view.hpp"
#include "health/findings.hpp"
#include "live/description.hpp"
#include "live/readiness.hpp"
#include "readiness/reports.hpp"
#include "support/console.hpp"

namespace slipway::cli {
namespace {

std::string readiness_text(const Json& standings) {
  return standings.empty() ? "" : "\n" + readiness::standings_text(standings);
}

ExitCode run_cluster_describe(const Arguments& arguments) {
  live::Session session = cluster_session(arguments);
  const Json cluster = live::sized_cluster(session);
  const live::Machines machines = live::census_if_reachable(session, cluster);
  Json description = cluster::description_of(cluster, machines.nodes, machines.pods);
  description["findings"] = health::findings_in(description);
  description["capacity"] = description["readiness"] = nullptr;
  if (!machines.nodes.is_null()) {
    live::unless_unreadable("its readiness is", [&] {
      description["readiness"] = live::read_standings(session.kube(), cluster);
    });
    live::unless_unreadable("the quota is", [&] {
      description["capacity"] =
          cluster::capacity_of(live::read_holdings(session, cluster), cluster::pools_of(cluster));
    });
  }
  const std::string findings = health::findings_text(description["findings"]);
  console::print(arguments.wants_json() ? pretty_json(description) + "\n"
                                        : cluster::description_text(description) +
                                              readiness_text(description["readiness"]) +
                                              (findings.empty() ? "" : "\n" + findings));
  return ExitCode::success;
}

}  // namespace

Command cluster_describe() {
  return {"cluster describe", "Show a cluster's node pools, their health and what runs on them",
          context_flags(), run_cluster_describe};
}

}  // namespace slipway::cli
