#include "decide/workload/runs/replicas.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "decide/workload/team_priority.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::workload {
namespace {

State state_in_queue(const k8s::Pod& pod, const std::vector<k8s::KueueWorkload>& kueue_workloads) {
  // A pod that Kueue holds waits as a suspended JobSet does.
  k8s::JobSet suspended;
  suspended.is_suspended = true;
  for (const k8s::KueueWorkload& queued : kueue_workloads) {
    if (!std::ranges::contains(queued.owners, pod.uid, &k8s::OwnerReference::uid)) continue;
    State state = state_of(suspended, &queued);
    // Kueue admits a pod a moment before it removes the pod's gate.
    if (passes(state.status, "RUNNING")) return {Status::starting, "PodsNotReady", "admitted"};
    return state;
  }
  return {Status::queued, "Submitted", "the queue has not reached it yet"};
}

std::string why_not_ready(const k8s::Pod& pod) {
  const k8s::Condition& scheduled = pod.condition("PodScheduled");
  if (scheduled.status == "False") return scheduled.message;
  for (const k8s::ContainerStatus& status : pod.container_statuses) {
    if (status.is_ready) continue;
    if (status.last_terminated) {
      return fmt::format("a replica's command exited with {}, and is started again",
                         status.last_terminated->exit_code);
    }
    if (!status.waiting_reason.empty()) return "a replica is in " + status.waiting_reason;
  }
  return "a replica does not answer yet";
}

// The state of the replica that has come furthest, of those that are not ready.
State state_of_unready(const k8s::Deployment& deployment, const std::vector<const k8s::Pod*>& pods,
                       const std::vector<k8s::KueueWorkload>& kueue_workloads) {
  for (const k8s::Pod* pod : pods) {
    if (is_gated(*pod) || pod->condition("Ready").holds()) continue;
    return {Status::starting, "PodsNotReady", why_not_ready(*pod)};
  }
  for (const k8s::Pod* pod : pods) {
    if (is_gated(*pod)) return state_in_queue(*pod, kueue_workloads);
  }
  if (const k8s::Condition& failure = deployment.condition("ReplicaFailure"); failure.holds())
    return {Status::queued, "Inadmissible", failure.message};
  return {Status::queued, "Submitted", "its pods are being made"};
}

State state_of_service(const Run& run, const k8s::Deployment& deployment, State unready) {
  if (run.hosts == 0) return {Status::suspended, "Deactivated", "it is scaled to no replicas"};
  if (run.hosts_started == 0) return unready;
  std::string message =
      fmt::format("{} of {} ready", run.hosts_started, count_of(run.hosts, "replica"));
  const bool all_ready = run.hosts_started >= run.hosts;
  if (!all_ready) message += "; " + unready.message;
  const char* reason = all_ready ? "PodsReady" : "PartlyReady";
  return {Status::running, deployment.is_rolling_out() ? "RollingOut" : reason, message,
          deployment.condition("Progressing").last_update_time};
}

}  // namespace

bool is_gated(const k8s::Pod& pod) {
  return find_named(pod.spec.scheduling_gates, k8s::admission_gate) != nullptr;
}

Run run_of_service(const k8s::Deployment& deployment, const std::vector<k8s::Pod>& pods,
                   const std::vector<k8s::KueueWorkload>& kueue_workloads) {
  const k8s::PodTemplate& replica = deployment.pod;
  Run run = run_named_by(deployment);
  run.kind = "service";
  run.priority = priority_of(replica.labels, replica.spec);
  run.image = replica.spec.main_container().image;
  run.slices = run.hosts = deployment.replicas;
  run.chips = run.hosts * replica.spec.chips();
  std::vector<const k8s::Pod*> own;
  for (const k8s::Pod& pod : pods) {
    // A pod that its node evicted stays behind as Failed.
    if (pod.label(service_label) != run.name || pod.name_space != run.name_space ||
        pod.is_leaving())
      continue;
    own.push_back(&pod);
    if (pod.condition("Ready").holds()) ++run.hosts_started;
    for (const auto& status : pod.container_statuses) run.restarts += status.restart_count;
  }
  run.state = state_of_service(run, deployment, state_of_unready(deployment, own, kueue_workloads));
  if (run.state.since.empty()) run.state.since = run.created;
  return run;
}

}  // namespace slipway::workload
