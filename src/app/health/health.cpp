#include "app/health/health.hpp"

#include "app/cluster/description.hpp"
#include "app/health/metrics.hpp"
#include "base/parallel.hpp"
#include "io/gcp/api.hpp"
#include "io/kube/client.hpp"
#include "model/plan/paths.hpp"

namespace slipway::app {
namespace {

void read_strikes(kube::Client& kube, health::Evidence& evidence) try {
  if (const auto map = kube.get<k8s::ConfigMap>(recovery::strikes_map)) {
    evidence.strikes = map->data;
  } else if (!kube.get<k8s::Lease>(k8s::controller_lease)) {
    evidence.no_strikes = {"NoController", "slipway's controller counts them, and has never run"};
  }
} catch (const Error& error) {
  evidence.no_strikes = {"Unreadable", error.sentence()};
}

}  // namespace

health::Report health_report(Session& session, const HealthOptions& options) {
  health::Evidence evidence{.window = options.window, .cluster = sized_cluster(session)};
  const Task snapshot = [&] {
    evidence.snapshot = snapshot_if_reachable(session, evidence.cluster);
    if (evidence.snapshot.nodes) read_strikes(session.kube(), evidence);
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
  return health::report_of(evidence);
}

}  // namespace slipway::app
