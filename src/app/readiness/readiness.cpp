#include "app/readiness/readiness.hpp"

#include <algorithm>

#include "app/cluster/description.hpp"
#include "app/queues/queues.hpp"
#include "app/session/permission.hpp"
#include "app/submit/queue_context.hpp"
#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "decide/readiness/gate.hpp"
#include "io/kube/client.hpp"

namespace slipway::app {
namespace {

constexpr int most_writes_of_standings = 20;

readiness::Standings stored_standings(kube::Client& kube) {
  return decode<readiness::Standings>(kube.get_if_present(readiness::standings_map));
}

// Oldest first.
std::vector<readiness::Record> stored_records(kube::Client& kube) {
  const k8s::Ref all{k8s::kinds::config_map, readiness::standings_map.name_space};
  const auto maps = kube.list<k8s::ConfigMap>(all, {{"labelSelector", readiness::record_label}});
  auto records = list_of(maps, readiness::record_in);
  std::ranges::sort(records, {}, &readiness::Record::id);
  return records;
}

}  // namespace

Readiness read_readiness(kube::Client& kube, bool with_occupants) {
  readiness::Standings standings;
  std::vector<k8s::Node> nodes;
  std::vector<k8s::Pod> pods;
  run_together({[&] { nodes = kube.list<k8s::Node>({k8s::kinds::node}); },
                [&] { standings = stored_standings(kube); },
                [&] {
                  if (with_occupants) pods = kube.list<k8s::Pod>({k8s::kinds::pod});
                }});
  return {readiness::classes_of(nodes, pods), std::move(standings)};
}

std::vector<readiness::Standing> read_standings(kube::Client& kube, const gke::Cluster& gke) {
  Readiness found;
  std::vector<queues::Queue> all;
  run_together({[&] { found = read_readiness(kube); }, [&] { all = read_visible_queues(kube); }});
  return standings_for(all, found.classes, found.standings, gke.master_version);
}

readiness::Standings read_standings_if_allowed(kube::Client& kube) {
  return if_allowed([&] { return stored_standings(kube); }).value_or(readiness::Standings());
}

void mark_failed_hosts(std::vector<k8s::Node>& nodes, const readiness::Standings& standings) {
  unless_unreadable("the hosts that failed validation are",
                    [&] { readiness::add_failure_conditions(nodes, standings); });
}

void store_validation(kube::Client& kube, const readiness::StandingsUpdate& update,
                      const StringMap& labels) {
  Json record = readiness::record_object(update.record);
  record["metadata"]["labels"].update(labels);
  kube.create(record);
  // Another validation may write in between, so retry on a conflict and lose no findings.
  for (int attempt = 1;; ++attempt) {
    const readiness::Standings standings = stored_standings(kube);
    const StringMap entries = changed_entries(update, standings);
    if (entries.empty()) return;
    Json change = {{"data", entries}};
    try {
      if (standings.resource_version.empty()) {
        kube.create(k8s::make(readiness::standings_map, change));
      } else {
        change["metadata"]["resourceVersion"] = standings.resource_version;
        kube.patch(readiness::standings_map, change);
      }
      return;
    } catch (const http::StatusError& error) {
      if (error.status() != 409 || attempt == most_writes_of_standings) throw;
    }
  }
}

void check_readiness(kube::Client& kube, const std::optional<queues::Queue>& queue,
                     const gke::Cluster& gke, const Json& job_set) {
  if (!queue || !queue->requires_validation) return;
  const Readiness found = read_readiness(kube);
  check_gate(decode<k8s::JobSet>(job_set), queue->name, found.classes, found.standings,
             gke.master_version);
}

ReadinessHistory read_readiness_history(Session& session) {
  const gke::Cluster gke = connect_to_cluster(session);
  ReadinessHistory history;
  run_together({[&] { history.records = stored_records(session.kube()); },
                [&] { history.standings = read_standings(session.kube(), gke); }});
  return history;
}

readiness::Record read_validation(Session& session, const std::string& id) {
  connect_to_cluster(session);
  const auto records = stored_records(session.kube());
  if (const auto* found = find_by(records, id, &readiness::Record::id)) return *found;
  throw Error(ErrorCode::not_found, "validation " + id + " was not found",
              "the cluster has no such record", "see `slipway cluster readiness`");
}

}  // namespace slipway::app
