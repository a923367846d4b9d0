#include "decide/recovery/verdicts.hpp"

#include <algorithm>

#include "decide/ledger/facts.hpp"
#include "decide/recovery/restarts.hpp"
#include "decide/workload/barrier.hpp"
#include "decide/workload/pathways/pods.hpp"
#include "decide/workload/runs/status.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::recovery {

bool needs_review_mark(const k8s::JobSet& job_set) {
  if (!is_under_way(job_set) || job_set.annotation(k8s::annotation::review) == job_set.uid ||
      job_set.label(k8s::label::workload).empty() ||
      job_set.labels.contains(workload::probe_label) ||
      job_set.annotation(workload::kind_annotation) == "sweep")
    return false;
  std::int64_t jobs = 0;
  for (const k8s::ReplicatedJob& job : job_set.replicated_jobs) jobs += job.replicas;
  // Supervisors wait for each other's word, but Pathways' workers have none.
  return jobs > 1 && (!k8s::is_supervised(job_set) ||
                      find_named(job_set.replicated_jobs, workload::pathways_head_job) != nullptr);
}

std::vector<const k8s::Pod*> lingering_pods(const RunSight& run) {
  std::vector<const k8s::Pod*> lingering;
  for (const k8s::Pod& pod : run.pods) {
    if (attempt_of(pod) == run.job_set.restarts && !pod.has_ended() && !pod.spec.node_name.empty())
      lingering.push_back(&pod);
  }
  return lingering;
}

Review review_of(const RunSight& run, const k8s::KueueWorkload* queued,
                 const std::function<bool(const k8s::Pod&)>& has_answered, Time now) {
  using enum Review::Finding;
  const k8s::JobSet& job_set = run.job_set;
  const bool was_stopped = k8s::ending_of(job_set) || (queued != nullptr && !queued->is_active);
  if (was_stopped || !is_under_review(job_set, now, k8s::time_for_review)) return {confirmed};
  const std::string& failure = job_set.condition("Failed").last_transition_time;
  if (const k8s::Pod* taken = pod_taken_before(run, job_set.restarts, failure))
    return {node_taken, taken};
  // A node that has only lost its kubelet brought nobody down.
  const auto suspects =
      those_of(lingering_pods(run), [&](const k8s::Pod* pod) { return !has_answered(*pod); });
  for (const k8s::Pod* pod : stranded_pods(run)) {
    if (std::ranges::contains(suspects, pod) && had_died_by(run, *pod, failure))
      return {node_died, pod};
  }
  return {suspects.empty() ? confirmed : undecided};
}

std::int64_t seconds_left(const k8s::JobSet& job_set, const k8s::KueueWorkload& queued) {
  if (queued.maximum_execution_seconds == 0) return 0;
  const k8s::Condition& admission = queued.condition("Admitted");
  const std::int64_t last =
      ledger::seconds_between(admission.holds() ? admission.last_transition_time : "",
                              job_set.condition("Failed").last_transition_time);
  return std::max<std::int64_t>(
      1, queued.maximum_execution_seconds - queued.past_execution_seconds - last);
}

std::optional<k8s::Kept> end_of_keeping(const RunSight& run) {
  const k8s::JobSet& job_set = run.job_set;
  const k8s::Supervision noted = k8s::supervision_of(job_set);
  if (!noted.kept || ledger::verdict_on(job_set) != nullptr || job_set.is_being_deleted ||
      k8s::ending_of(job_set))
    return std::nullopt;
  bool is_losing_pods = job_set.is_suspended;
  for (const auto* pods : {&run.pods, &run.departed}) {
    const k8s::Pod* own = find_named(*pods, noted.pods);
    if (own != nullptr && attempt_of(*own) < job_set.restarts) is_losing_pods = true;
  }
  for (const k8s::Pod& pod : run.pods) {
    if (!k8s::is_leader(pod) || pod.name == noted.pods || pod.is_being_deleted) continue;
    // No controller was there in time, and to stop the command now would leave its work half done.
    if (pod.is_running() || pod.has_ended()) return std::nullopt;
    is_losing_pods = true;
  }
  return is_losing_pods ? noted.kept : std::nullopt;
}

}  // namespace slipway::recovery
