#include "app/cluster/description.hpp"

#include <fmt/format.h>

#include "app/cluster/clusters.hpp"
#include "app/cluster/glance.hpp"
#include "app/cluster/own_controller.hpp"
#include "app/health/findings.hpp"
#include "app/readiness/readiness.hpp"
#include "base/console.hpp"
#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "io/kube/client.hpp"

namespace slipway::app {

std::vector<cluster::Summary> list_clusters(Session& session) {
  const std::string region = plan::region_of(session.target().zone);
  const auto is_shown = [&](const std::string& location) {
    return region.empty() || plan::region_of(location) == region;
  };
  gke::ClusterList all = session.clusters();
  for (const std::string& zone : all.missing_zones) {
    if (is_shown(zone))
      console::warn("GKE did not answer for " + zone + "; the list may have gaps");
  }
  std::erase_if(all.clusters, [&](const gke::Cluster& it) { return !is_shown(it.location); });
  return list_of(all.clusters, cluster::summary_of);
}

ClusterReport describe_cluster(Session& session) {
  Glance glance(session);
  glance.at_state().at_controller();
  const gke::Cluster gke = sized_cluster(session);
  const cluster::Snapshot snapshot = snapshot_if_reachable(session, gke);
  ClusterReport report{cluster::description_of(gke, snapshot)};
  report.findings = health::findings_in(report.description);
  if (!snapshot.nodes) return report;
  const auto read_readiness = [&] { report.readiness = read_standings(session.kube(), gke); };
  const auto read_controller = [&] { report.controller = read_controller_standing(session); };
  const std::vector<k8s::Node>& nodes = *snapshot.nodes;
  const auto read_groups = [&] {
    append_all(report.findings, read_group_findings(session, gke, nodes));
  };
  run_together(
      {[&] { unless_unreadable("its readiness is", read_readiness); },
       [&] { unless_unreadable("the state of its groups is", read_groups); },
       [&] { unless_unreadable("the state of slipway's controller is", read_controller); }});
  unless_unreadable("the quota is", [&] {
    report.capacity = cluster::capacity_of(read_holdings(session, gke), cluster::pools_of(gke));
  });
  return report;
}

gke::Cluster sized_cluster(Session& session) {
  if (!session.target().context.empty()) return {};
  return with_present_sizes(session, session.existing_cluster(), IfUnread::warn);
}

cluster::Snapshot read_snapshot(kube::Client& kube) {
  cluster::Snapshot snapshot;
  readiness::Standings standings;
  run_together(
      {[&] { standings = read_standings_if_allowed(kube); },
       [&] { snapshot.nodes = kube.list_if_served<k8s::Node>({k8s::kinds::node}); },
       [&] { snapshot.pods = kube.list_if_served<k8s::Pod>({k8s::kinds::pod}, unfinished_pods); }});
  if (snapshot.nodes) mark_failed_hosts(*snapshot.nodes, standings);
  return snapshot;
}

cluster::Snapshot snapshot_if_reachable(Session& session, const gke::Cluster& cluster) {
  if (!cluster.exists) return read_snapshot(session.kube());
  cluster::Snapshot snapshot;
  unless_unreadable("the nodes are", [&] {
    session.connect_to(cluster);
    snapshot = read_snapshot(session.kube());
  });
  return snapshot;
}

std::string unless_unreadable(const std::string& subject, const std::function<void()>& read) {
  try {
    read();
    return "";
  } catch (const Error& error) {
    std::string cause = error.sentence();
    console::warn(fmt::format("{} unknown: {}", subject, cause));
    return cause;
  }
}

}  // namespace slipway::app
