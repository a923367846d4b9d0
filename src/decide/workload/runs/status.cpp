#include "decide/workload/runs/status.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "base/time.hpp"
#include "decide/workload/runs/after.hpp"
#include "decide/workload/sweeps/progress.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::workload {
namespace {

using k8s::Condition;
using k8s::JobSet;
using k8s::KueueWorkload;

constexpr std::array status_names = {"AwaitingApproval", "Queued",    "Provisioning", "Starting",
                                     "Running",          "Suspended", "Succeeded",    "Failed",
                                     "Stopped",          "Unknown"};

std::string first_failed_in(const std::string& message) {
  return message.substr(std::min(message.find(" (first failed"), message.size()));
}

State exhausted(const std::string& where, const std::string& time) {
  return {Status::failed, "RestartsExhausted", "a worker failed and no restart was left" + where,
          time};
}

State failed(const Condition& failure) {
  const std::string& message = failure.message;
  const std::string& time = failure.last_transition_time;
  const std::string where = first_failed_in(message);
  if (failure.reason == "FailJobSetFailurePolicyAction") {
    return {Status::failed, "CommandFailed", "the command exited with an error" + where, time};
  }
  if (failure.reason == "ReachedMaxRestarts") return exhausted(where, time);
  return {Status::failed, "Failed", message, time};
}

State deactivated(const Condition& eviction) {
  const std::string& time = eviction.last_transition_time;
  if (eviction.reason.contains("MaximumExecutionTimeExceeded")) {
    return {Status::failed, "TimedOut", "it ran past its time limit", time};
  }
  if (eviction.reason.contains("RequeuingLimitExceeded")) {
    return {Status::suspended, "Deactivated",
            "Kueue took it out of the queue, as its workers were too often not up in time", time};
  }
  return {Status::suspended, "Deactivated", "it was taken out of the queue", time};
}

bool has_active_jobs(const JobSet& job_set) {
  return std::ranges::any_of(job_set.job_statuses, [](const auto& job) { return job.active > 0; });
}

// It holds its quota; whether it runs depends on its pods.
State admitted(const JobSet& job_set, const std::string& since) {
  std::int64_t wanted = 0;
  for (const k8s::ReplicatedJob& job : job_set.replicated_jobs) wanted += job.replicas;
  std::int64_t up = 0;
  for (const k8s::ReplicatedJobStatus& job : job_set.job_statuses) up += job.ready + job.succeeded;
  // A sweep's pods come and go, so its Job is seldom ready as a whole.
  if (job_set.annotation(kind_annotation) == "sweep" && has_active_jobs(job_set) &&
      !job_set.is_suspended) {
    return {Status::running, "PodsReady", "its trials are under way", since};
  }
  if (up >= wanted && !job_set.is_suspended)
    return {Status::running, "PodsReady", "all workers are up", since};
  return {Status::starting, "PodsNotReady",
          fmt::format("admitted; {} of {} up", std::min(up, wanted),
                      count_of(wanted, job_set.has_coordinator ? "job" : "slice")),
          since};
}

// Kueue leaves Evicted true until the workload next gets quota.
State pending(const KueueWorkload& kueue_workload) {
  const Condition& eviction = kueue_workload.condition("Evicted");
  const bool was_resumed = eviction.reason.starts_with("Deactivated");
  if (eviction.holds() && !was_resumed) {
    const std::string& time = eviction.last_transition_time;
    if (eviction.reason == "PodsReadyTimeout") {
      return {Status::queued, "Evicted",
              "Kueue stopped it, as its workers were not all up in time; it starts again by itself",
              time};
    }
    if (eviction.reason != "Preempted") return {Status::queued, "Evicted", eviction.message, time};
    return {Status::queued, "Preempted",
            "preempted by other work; it starts again when there is room", time};
  }
  const Condition& reservation = kueue_workload.condition("QuotaReserved");
  const bool is_outdated =
      eviction.holds() && (reservation.holds() || reservation.message == eviction.message);
  const bool is_unseen = reservation.type.empty() || reservation.reason == "PendingEvaluation" ||
                         reservation.reason == "Deactivated";
  // It has only just been released.
  const bool is_of_hold =
      reservation.message.contains("LocalQueue " + k8s::approval_queue_name + " ");
  if (is_unseen || is_outdated || is_of_hold)
    return {Status::queued, "Submitted", "the queue has not reached it yet"};
  if (reservation.holds()) {
    return {Status::provisioning, "AdmissionChecks",
            "it has quota, and waits for capacity or a check", reservation.last_transition_time};
  }
  // With its gate UnadmittedWorkloadsObservability, Kueue splits Inadmissible into the other two.
  const bool is_inadmissible = reservation.reason == "Inadmissible" ||
                               reservation.reason == "Misconfigured" ||
                               reservation.reason == "Suspended";
  return {Status::queued, is_inadmissible ? "Inadmissible" : "WaitingForQuota", reservation.message,
          reservation.last_transition_time};
}

// Kueue marks a run as stopped at once, but its pods run on until the JobSet is suspended.
State stopping(const JobSet& job_set, const State& intended) {
  if (job_set.is_suspended && !has_active_jobs(job_set)) return intended;
  const bool is_up =
      std::ranges::any_of(job_set.job_statuses, [](const auto& job) { return job.ready > 0; });
  const std::string cause =
      intended.reason == "Preempted" ? "other work needs its chips" : intended.message;
  return {is_up ? Status::running : Status::starting,
          intended.status == Status::suspended ? "Suspending" : "Stopping",
          cause + ", but its pods have not been stopped yet", intended.since};
}

// A restart lowers the number of finished pods, but `reclaimablePods` may not fall while the
// Workload has quota. Kueue then fails to store it, and does nothing else for the JobSet.
bool has_lost_quota(const JobSet& job_set, const KueueWorkload& kueue_workload) {
  if (job_set.restarts == 0 || !kueue_workload.condition("QuotaReserved").holds()) return false;
  return std::ranges::any_of(kueue_workload.reclaimable_pods, [&](const auto& reclaimed) {
    const auto* job = find_named(job_set.replicated_jobs, reclaimed.name);
    const auto* status = find_named(job_set.job_statuses, reclaimed.name);
    const auto pods_each = std::max<std::int64_t>(1, job == nullptr ? 0 : job->parallelism);
    return reclaimed.count > (status == nullptr ? 0 : status->succeeded * pods_each);
  });
}

State unfinished(const JobSet& job_set, const KueueWorkload& kueue_workload) {
  const Condition& eviction = kueue_workload.condition("Evicted");
  if (!kueue_workload.is_active) return stopping(job_set, deactivated(eviction));
  // An evicted workload stays Admitted until its pods have gone.
  const Condition& admission = kueue_workload.condition("Admitted");
  if (admission.holds() && !eviction.holds())
    return admitted(job_set, admission.last_transition_time);
  if (awaits_runs(job_set)) return state_awaiting_runs(job_set.annotations);
  if (awaits_approval(job_set)) {
    return {Status::awaiting_approval, "AwaitingApproval",
            "it holds no quota until it is approved"};
  }
  const State state = pending(kueue_workload);
  return eviction.holds() ? stopping(job_set, state) : state;
}

// Some releases of Kueue look for a new Workload's JobSet in a cache that does not have it yet.
State abandoned(const JobSet& job_set, const Condition& finish) {
  if (!job_set.is_suspended) {
    State state = admitted(job_set, "");
    state.message += "; Kueue takes it for finished, and does not count its chips";
    return state;
  }
  return {.status = Status::queued,
          .reason = "Inadmissible",
          .message = "Kueue marked it finished by mistake; `workload resume` queues it again",
          .since = finish.last_transition_time,
          .is_abandoned = true};
}

State without_workload(const JobSet& job_set) {
  if (!job_set.is_suspended) return admitted(job_set, "");
  if (!job_set.label(k8s::label::queue).empty()) return unfinished(job_set, KueueWorkload());
  return stopping(job_set, {Status::suspended, "Deactivated", "it is suspended, and in no queue"});
}

}  // namespace

std::string to_string(Status status) { return status_names.at(std::to_underlying(status)); }

Status status_named(std::string_view name) {
  const auto* found = std::ranges::find(status_names, name);
  return found == status_names.end() ? Status::unknown
                                     : static_cast<Status>(found - status_names.begin());
}

bool is_finished(Status status) { return status >= Status::succeeded; }

bool awaits_approval(const k8s::Object& job_set) {
  return job_set.label(k8s::label::queue) == k8s::approval_queue_name && !awaits_runs(job_set);
}

State state_of(const JobSet& job_set, const KueueWorkload* kueue_workload) {
  const k8s::Supervision supervision = k8s::supervision_of(job_set);
  return supervised(unsupervised_state_of(job_set, kueue_workload),
                    job_set.restarts + supervision.restarts_in_place, supervision);
}

State unsupervised_state_of(const JobSet& job_set, const KueueWorkload* kueue_workload, Time time) {
  if (job_set.label(k8s::label::queue) == k8s::sweep_queue_name && !k8s::ending_of(job_set)) {
    return state_of_sweep(job_set.annotations, progress_of_sweep(job_set.annotations, job_set.uid),
                          kueue_workload == nullptr || kueue_workload->is_active);
  }
  if (const Condition& end = job_set.condition("Completed"); end.holds())
    return {Status::succeeded, "Completed", "all workers exited with 0", end.last_transition_time};
  // The verdict stands while its pods are being stopped, whatever they do meanwhile.
  if (const auto end = k8s::ending_of(job_set))
    return {Status::failed, end->reason, end->message, end->time};
  // The controller goes by another clock, so it is given a minute's leeway.
  if (is_under_review(job_set, time, k8s::time_for_review + 1min)) {
    return {Status::running, "Stopping",
            "a worker failed, and slipway's controller is checking that no node had died first",
            job_set.condition("Failed").last_transition_time};
  }
  if (const Condition& end = job_set.condition("Failed"); end.holds()) return failed(end);
  if (kueue_workload == nullptr) return without_workload(job_set);
  if (const Condition& end = kueue_workload->condition("Finished");
      end.holds() && end.reason == "OwnerNotFound" && !job_set.is_being_deleted)
    return abandoned(job_set, end);
  State state = unfinished(job_set, *kueue_workload);
  state.has_lost_quota = has_lost_quota(job_set, *kueue_workload);
  if (state.has_lost_quota) state.message += "; Kueue has lost count of its pods";
  return state;
}

State supervised(State state, std::int64_t restarts, const k8s::Supervision& supervision) {
  // JobSet sees only an exit code that it must not restart.
  if (state.reason == "CommandFailed" && supervision.is_exhausted)
    return exhausted(first_failed_in(state.message), state.since);
  if (state.reason != "PodsReady" && state.reason != "PodsNotReady") return state;
  // JobSet's count of ready slices falls a moment before it gives its verdict.
  if (supervision.is_ending && state.status == Status::starting) {
    return {Status::running, "Stopping",
            "its command has ended, but its pods have not all stopped yet", state.since};
  }
  if (const auto& stall = supervision.stall; stall && state.status == Status::running) {
    state.reason = "Stalled";
    state.message = stall->summary.empty() ? "it has stopped making progress" : stall->summary;
    if (const auto since = parse_time(stall->since)) state.since = format_time(*since);
  } else if (const auto& kept = supervision.kept; kept && state.status == Status::running) {
    state.reason = "KeptAlive";
    state.kept_exit_code = kept->exit_code;
    state.message = fmt::format(
        "its command ended with {}, and its chips are kept until they have been unused for {}",
        kept->exit_code, format_duration(1s * std::clamp<std::int64_t>(kept->seconds, 0, 1 << 30)));
    if (const auto since = parse_time(kept->since)) state.since = format_time(*since);
  } else if (restarts > 0) {
    state.message.insert(std::min(state.message.find("; Kueue"), state.message.size()),
                         ", after " + count_of(restarts, "restart"));
  }
  return state;
}

bool passes(Status status, const std::string& filter) {
  if (filter == "RUNNING") return status == Status::starting || status == Status::running;
  if (filter == "QUEUED") {
    return status == Status::awaiting_approval || status == Status::queued ||
           status == Status::provisioning;
  }
  if (filter == "FINISHED") return is_finished(status);
  if (filter == "FAILED") return status == Status::failed;
  if (filter == "SUCCESSFUL") return status == Status::succeeded;
  return filter == "EVERYTHING";
}

}  // namespace slipway::workload
