#include "app/health/findings.hpp"

#include "app/cluster/clusters.hpp"
#include "app/preflight/preflight.hpp"
#include "app/session/permission.hpp"
#include "base/parallel.hpp"
#include "decide/cluster/capacity/move_back.hpp"
#include "decide/nodes/findings.hpp"
#include "decide/readiness/gate.hpp"
#include "io/kube/client.hpp"

namespace slipway::app {
namespace {

cluster::Holdings read_own_record(kube::Client& kube) {
  return cluster::recorded_holdings(
      std::vector{decode<k8s::ConfigMap>(kube.get_if_present(cluster::holdings_map))}, "");
}

void add_offer_to_move_back(health::Findings& findings, Session& session,
                            const cluster::Holding& holding, const gke::Cluster& gke) {
  if (holding.preferred.empty()) return;
  cluster::Observed observed;
  for (const auto& [zone, names] : holding.preferred) {
    const preflight::ReservationQuery query{session.target().project, zone, names, holding.device,
                                            holding.slicing};
    observed.rooms[{holding.group, zone}] =
        with_facts(session, [&](preflight::Facts& facts) { return capacities_of(query, facts); });
  }
  const cluster::WayBack way =
      way_back(holding, holding.preferred, holding.own(cluster::pools_of(gke)), observed);
  if (way.pools.empty()) return;
  findings.push_back({"ReservationHasRoom",
                      holding.is_main() ? cluster::plain_name(holding.device) : holding.group,
                      way.sentence(),
                      "run `slipway cluster update --move-back" +
                          (holding.is_main() ? "" : " --group " + holding.group) + "`"});
}

}  // namespace

Strikes read_strikes(kube::Client& kube) try {
  std::optional<k8s::ConfigMap> map;
  bool has_run = false;
  run_together({[&] { map = kube.get<k8s::ConfigMap>(recovery::strikes_map); },
                [&] { has_run = !kube.get_if_present(k8s::controller_lease).is_null(); }});
  if (map) return {map->data};
  if (has_run) return {};
  return {{},
          health::Absence{"NoController", "slipway's controller counts them, and has never run"}};
} catch (const Error& error) {
  return {{},
          health::Absence{"Unreadable", error.sentence()},
          error.code() == ErrorCode::permission_denied};
}

health::Findings read_group_findings(Session& session, const gke::Cluster& cluster,
                                     const std::vector<k8s::Node>& nodes) {
  kube::Client& kube = session.kube();
  cluster::Holdings holdings;
  std::vector<k8s::ClusterQueue> queues;
  const auto read_record = [&] {
    holdings = cluster.exists ? read_visible_holdings(session, cluster) : read_own_record(kube);
  };
  const auto read_quota = [&] {
    queues = kube.list<k8s::ClusterQueue>({k8s::kinds::cluster_queue});
  };
  run_together({[&] { is_permitted(read_record); }, [&] { is_permitted(read_quota); }});
  health::Findings findings;
  nodes::add_group_findings(findings, holdings, cluster, nodes);
  nodes::add_quota_findings(findings, queues, nodes);
  if (!cluster.exists) return findings;
  for (const cluster::Holding& holding : holdings)
    add_offer_to_move_back(findings, session, holding, cluster);
  return findings;
}

health::Findings read_findings(kube::Client& kube) {
  std::vector<k8s::Node> all;
  std::vector<k8s::ClusterQueue> queues;
  cluster::Holdings holdings;
  Json stored;
  Json strikes;
  run_together({[&] { all = kube.list<k8s::Node>({k8s::kinds::node}); },
                [&] { queues = kube.list<k8s::ClusterQueue>({k8s::kinds::cluster_queue}); },
                [&] { holdings = read_own_record(kube); },
                [&] { stored = kube.get_if_present(readiness::standings_map); },
                [&] { strikes = kube.get_if_present(recovery::strikes_map); }});
  const auto standings = decode<readiness::Standings>(stored);
  readiness::add_failure_conditions(all, standings);

  health::Findings findings;
  nodes::add_group_findings(findings, holdings, {}, all);
  nodes::add_quota_findings(findings, queues, all);
  health::add_strike_findings(
      findings, recovery::struck_hosts(decode<k8s::ConfigMap>(strikes).data, all, now()));
  auto validations =
      standings_for(queues::queues_in(queues), readiness::classes_of(all), standings, "");
  std::erase_if(validations, [](const readiness::Standing& it) {
    return it.state == readiness::State::unvalidated && !it.is_gated;
  });
  append_all(findings, nodes::findings_of(validations));
  append_all(findings, health::findings_in(cluster::description_of({}, {std::move(all)})));

  std::set<std::string> keys;
  std::erase_if(findings, [&](const health::Finding& it) { return !keys.insert(it.key()).second; });
  return findings;
}

}  // namespace slipway::app
