#include "app/health/health.hpp"

#include "app/cluster/description.hpp"
#include "app/cluster/glance.hpp"
#include "app/health/findings.hpp"
#include "app/health/metrics.hpp"
#include "base/parallel.hpp"
#include "decide/recovery/strikes.hpp"
#include "io/gcp/api.hpp"
#include "model/k8s/controller.hpp"
#include "model/plan/paths.hpp"

namespace slipway::app {

health::Report health_report(Session& session, const HealthOptions& options) {
  Glance glance(session);
  glance.at_state().at({recovery::strikes_map, k8s::controller_lease});
  health::Evidence evidence{.window = options.window, .cluster = sized_cluster(session)};
  Strikes strikes;
  health::Findings of_groups;
  std::string no_groups;
  const Task snapshot = [&] {
    evidence.snapshot = snapshot_if_reachable(session, evidence.cluster);
    if (!evidence.snapshot.nodes) return;
    const std::vector<k8s::Node>& nodes = *evidence.snapshot.nodes;
    const auto read_groups = [&] {
      of_groups = read_group_findings(session, evidence.cluster, nodes);
    };
    run_together(
        {[&] { strikes = read_strikes(session.kube()); },
         [&] { no_groups = unless_unreadable("the state of the groups is", read_groups); }});
  };
  const Task metrics = [&] { read_metrics(session, options.prometheus, evidence); };
  const Task repairs = [&] {
    const std::string place =
        plan::location_path(session.target().project, evidence.cluster.location);
    evidence.no_operations = unless_unreadable("the repairs are", [&] {
      evidence.operations =
          decode<gke::OperationList>(session.google().get(place + "/operations")).operations;
    });
  };
  if (evidence.cluster.exists) {
    run_together({snapshot, metrics, repairs});
  } else {
    // With --context, the nodes may be needed to tell which series are the cluster's.
    snapshot();
    metrics();
    evidence.no_operations = "GKE keeps them, and --context does not ask it";
  }
  evidence.strikes = std::move(strikes.data);
  evidence.no_strikes = std::move(strikes.missing);
  health::Report report = health::report_of(evidence);
  report.findings.insert(report.findings.begin(), of_groups.begin(), of_groups.end());
  report.is_whole = evidence.snapshot.nodes && no_groups.empty();
  return report;
}

}  // namespace slipway::app
