// A trial's pod is an attempt. Its key sorts by the pod's age, and the ledger keeps the greatest
// key that it has dropped, so a pod that outlasts its entry is not entered again.

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "decide/ledger/attempts.hpp"
#include "decide/ledger/bounds.hpp"
#include "decide/ledger/causes.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::ledger {
namespace {

using PodsByKey = std::map<std::string, const k8s::Pod*>;

PodsByKey trials_in(const Sighting& seen) {
  PodsByKey pods;
  for (const k8s::Pod* pod : all_pods(seen)) pods[pod->creation_time + "/" + pod->name] = pod;
  return pods;
}

// Those with no entry, past or present.
PodsByKey new_trials(PodsByKey pods, const k8s::Ledger& ledger) {
  pods.erase(pods.begin(), pods.upper_bound(ledger.cursor.dropped_key));
  for (const k8s::LedgerAttempt& attempt : ledger.attempts) pods.erase(attempt.key);
  return pods;
}

std::string finish_of(const k8s::Pod& pod, const Sighting& seen) {
  std::string latest;
  for (const k8s::ContainerStatus& status : pod.container_statuses) {
    if (status.terminated) latest = std::max(latest, status.terminated->finished_at);
  }
  return !is_real(latest) ? format_time(seen.now) : latest;
}

// Why a trial that was told to stop was; empty if the sweep goes on.
std::string ending_of_sweep(const Sighting& seen) {
  const k8s::JobSet& job_set = seen.job_set.value();
  if (is_being_deleted(seen) || verdict_on(job_set) != nullptr) return k8s::ending::deleted;
  if (!job_set.is_suspended && !queued_as(seen).condition("Evicted").holds()) return "";
  const std::string reason = reason_to_stop(seen);
  return reason.empty() ? k8s::ending::suspended : reason;
}

void follow_trial(k8s::LedgerAttempt& attempt, const k8s::Pod& pod, const Sighting& seen) {
  const bool has_ended = pod.has_ended() || has_departed(seen, pod);
  const std::string stop = ending_of_sweep(seen);
  if (pod.phase != "Pending" || has_ended) take_placement(attempt, seen, {&pod}, 1);
  const bool is_stopping = stop == k8s::ending::deleted || (!stop.empty() && pod.is_being_deleted);
  if (!has_ended && !is_stopping) return;
  const Reports reports = reports_of(seen, {&pod});
  if (pod.has_succeeded()) {
    close(attempt, seen, finish_of(pod, seen), k8s::ending::succeeded);
  } else if (stop.empty() || (pod.has_failed() && !pod.is_being_deleted)) {
    attempt.cause = cause_of_pods(seen, {&pod}, reports.attempt(0)).cause;
    close(attempt, seen, finish_of(pod, seen), k8s::ending::failed);
  } else {
    close(attempt, seen, finish_of(pod, seen), stop);
  }
  take_progress(attempt, seen, reports.attempt(0));
}

void add_trial(k8s::Ledger& ledger, const std::string& key, const k8s::Pod& pod,
               const Sighting& seen) {
  std::string idle_since = ledger.run.created;
  for (const k8s::LedgerAttempt& it : ledger.attempts) idle_since = std::max(idle_since, it.end);
  k8s::LedgerAttempt& attempt = add_attempt(ledger, key, pod.creation_time);
  attempt.trial = parse_integer(pod.label(k8s::label::worker)).value_or(0);
  attempt.chips = pod.spec.chips();
  const k8s::Condition& admission = queued_as(seen).condition("Admitted");
  if (!admission.holds() || admission.last_transition_time <= ledger.cursor.resumed) return;
  ledger.cursor.resumed = admission.last_transition_time;
  attempt.queued_seconds = seconds_queued(seen, idle_since, ledger.cursor.resumed);
}

}  // namespace

bool record_trials(const Sighting& seen, k8s::Ledger& ledger) {
  // The last trials' ends may be on their way.
  const auto is_under_way = [](const k8s::Pod& pod) { return !pod.is_leaving(); };
  if (verdict_on(seen.job_set.value()) != nullptr && may_lag(seen) &&
      (std::ranges::any_of(seen.pods, is_under_way) ||
       (all_pods(seen).empty() && ledger.attempts.empty())))
    return false;
  const PodsByKey pods = trials_in(seen);
  std::size_t under_way = 0;
  std::string newest;
  for (k8s::LedgerAttempt& attempt : ledger.attempts) {
    newest = std::max(newest, attempt.key);
    if (!attempt.is_open()) continue;
    if (const k8s::Pod* pod = value_of(pods, attempt.key)) {
      follow_trial(attempt, *pod, seen);
    } else {
      attempt.is_exact = false;
      close(attempt, seen, last_watched(seen), k8s::ending::unknown);
    }
    under_way += attempt.is_open() ? 1 : 0;
  }
  for (const auto& [key, pod] : new_trials(pods, ledger)) {
    // The rest are entered when there is room. One that is older than an entry cannot wait, as
    // that entry may be dropped.
    if (under_way >= most_trials_under_way && key > newest) break;
    add_trial(ledger, key, *pod, seen);
    follow_trial(ledger.attempts.back(), *pod, seen);
    under_way += ledger.attempts.back().is_open() ? 1 : 0;
  }
  return true;
}

Pods unrecorded_failures(const Sighting& seen, const k8s::Ledger& ledger) {
  const PodsByKey all = trials_in(seen);
  Pods pods = std::ranges::to<std::vector>(new_trials(all, ledger) | std::views::values);
  for (const k8s::LedgerAttempt& attempt : ledger.attempts) {
    if (attempt.is_open() && all.contains(attempt.key)) pods.push_back(all.at(attempt.key));
  }
  std::erase_if(pods, [](const k8s::Pod* pod) { return !is_failing(*pod); });
  return pods;
}

}  // namespace slipway::ledger
