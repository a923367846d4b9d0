#include "app/health/usage.hpp"

#include <fmt/format.h>

#include "app/cluster/description.hpp"
#include "app/runs/ledgers.hpp"
#include "base/parallel.hpp"
#include "base/pinned.hpp"
#include "decide/history/attempts.hpp"
#include "decide/history/entry.hpp"
#include "decide/workload/runs/replicas.hpp"
#include "io/kube/client.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::app {
namespace {

std::set<std::string> runs_in(const std::vector<health::Admission>& admissions) {
  std::set<std::string> runs;
  for (const health::Admission& admission : admissions) runs.insert(admission.run);
  return runs;
}

void add_ledgers(std::vector<health::Admission>& admissions,
                 const std::vector<k8s::Ledger>& ledgers) {
  const std::set<std::string> counted = runs_in(admissions);
  for (const k8s::Ledger& ledger : ledgers) {
    if (counted.contains(ledger.name)) continue;
    health::Admission admission{ledger.name, ledger.run.submitter,
                                ledger.name_space + "/" + ledger.run.queue};
    std::int64_t of_dropped = history::chip_seconds_in(ledger);
    Time first = Time::max();
    for (const k8s::LedgerAttempt& attempt : ledger.attempts) {
      const auto from = parse_time(attempt.start);
      const auto until = parse_time(attempt.end);
      if (!from || !until || attempt.chips <= 0) continue;
      admission.chips = attempt.chips;
      admission.from = admission.earliest = *from;
      admission.until = *until;
      admissions.push_back(admission);
      of_dropped -= attempt.chip_seconds;
      first = std::min(first, *from);
    }
    // Of the attempts that it has dropped, a ledger keeps only the total.
    if (ledger.totals.dropped == 0 || of_dropped <= 0 || admission.chips == 0) continue;
    admission.from = first - std::chrono::seconds(of_dropped / admission.chips);
    admission.until = first;
    admission.earliest = parse_time(ledger.run.created).value_or(admission.from);
    admissions.push_back(admission);
  }
}

// A record keeps only its run's last admission, and no end unless a command saw it.
void add_recorded_runs(std::vector<health::Admission>& admissions,
                       const std::vector<k8s::ConfigMap>& records) {
  const std::set<std::string> counted = runs_in(admissions);
  for (const history::Entry& entry : history::entries_of(records, {})) {
    const auto from = parse_time(entry.outcome.admitted);
    const auto until = parse_time(entry.outcome.finished);
    const auto chips = entry.submission.chips;
    if (!from || !until || chips <= 0 || counted.contains(entry.outcome.id)) continue;
    admissions.push_back({entry.outcome.id, entry.submission.submitter,
                          entry.submission.name_space + "/" + entry.submission.queue, chips, *from,
                          *until, *from});
  }
}

}  // namespace

health::ChipHours read_chip_hours(kube::Client& kube, const health::Window& window) {
  const StringMap served = {{"labelSelector", workload::service_label}};
  std::vector<k8s::KueueWorkload> workloads;
  health::Owners owners;
  std::vector<k8s::ConfigMap> records;
  std::vector<k8s::Ledger> ledgers;
  const auto read_records = [&] {
    records = kube.list<k8s::ConfigMap>({k8s::kinds::config_map},
                                        {{"labelSelector", k8s::label::record}});
  };
  run_together(
      {[&] { workloads = kube.list<k8s::KueueWorkload>({k8s::kinds::kueue_workload}); },
       [&] { owners.job_sets = kube.list<k8s::Object>({k8s::kinds::job_set}); },
       [&] { owners.deployments = kube.list<k8s::Object>({k8s::kinds::deployment}, served); },
       [&] { owners.replicas = kube.list<k8s::Object>({k8s::kinds::pod}, served); },
       [&] { ledgers = list_ledgers(kube, ""); },
       [&] { unless_unreadable("the workloads that have gone are", read_records); }});
  std::vector<health::Admission> admissions = health::admissions_of(workloads, owners);
  add_ledgers(admissions, ledgers);
  add_recorded_runs(admissions, records);
  return health::chip_hours(admissions, window);
}

Usage read_usage(Session& session, const UsageOptions& options) {
  const gke::Cluster gke = options.with_chips ? sized_cluster(session) : gke::Cluster();
  if (gke.exists) session.connect_to(gke);
  kube::Client& kube = session.kube();
  std::vector<k8s::LocalQueue> local;
  std::optional<std::vector<k8s::ClusterQueue>> shared;
  run_together(
      {[&] { shared = kube.list_if_served<k8s::ClusterQueue>({k8s::kinds::cluster_queue}); },
       [&] {
         if (options.with_local_queues)
           local = kube.list<k8s::LocalQueue>({k8s::kinds::local_queue, session.name_space()});
       }});
  if (!shared) {
    throw Error(
        ErrorCode::failed_precondition, "cannot read the cluster's queues",
        fmt::format("it does not serve the API of Kueue {} or later",
                    pinned_kueue.oldest_supported),
        "check that it is the right cluster; `slipway cluster adapt` installs what is missing");
  }
  Usage usage;
  for (const auto& queue : local) usage.local_queues.push_back(cluster::usage_of(queue, *shared));
  for (const auto& queue : *shared) usage.cluster_queues.push_back(cluster::usage_of(queue));
  if (!options.with_chips) return usage;
  const auto describe = [&] {
    usage.description = cluster::description_of(gke, read_snapshot(kube));
  };
  const auto count_hours = [&] { usage.chip_hours = read_chip_hours(kube, options.window); };
  run_together({[&] { unless_unreadable("the chips are", describe); },
                [&] { unless_unreadable("the chip-hours are", count_hours); }});
  return usage;
}

}  // namespace slipway::app
