#include "decide/recovery/vigil.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "decide/recovery/fleet.hpp"
#include "decide/workload/barrier.hpp"
#include "decide/workload/pathways/pods.hpp"
#include "decide/workload/runs/status.hpp"
#include "model/k8s/conventions.hpp"
#include "model/k8s/supervision.hpp"

namespace slipway::recovery {
namespace {

// How long a pod must have been unreachable before the others are stopped. Kubernetes takes up to
// 50 s to call a node silent, and JAX's workers abort after 100 s, which would use a restart.
// Supervisors notice by themselves, and give better evidence, so they get the time for that.
constexpr Duration doubt = 20s;
constexpr Duration supervised_doubt = 60s;
// A supervisor has killed its command 45 s after losing its peers, who give up on it after 40 s.
constexpr Duration after_being_lost = 10s;
constexpr Duration after_being_deserted = 55s;
// With the time that Kubernetes took, this is past JAX's 100 s.
constexpr Duration without_supervisor = 70s;
// With no evidence but silence, the wait is the one after which Kubernetes evicts a pod.
constexpr Duration without_evidence = 5min;
// A worker that fails sooner did not fail for want of its peers.
constexpr Duration shortest_wait_for_peers = 1min;
// One that fails later than this after a peer was taken away did not fail for that.
constexpr Duration longest_wait_for_peer = 10min;

bool is_on_silent_node(const RunSight& run, const k8s::Pod& pod) {
  const auto node = run.nodes.find(pod.spec.node_name);
  return node != run.nodes.end() && is_silent(node->second);
}

// Pathways can go on without some of its workers, and restarts those by itself.
bool is_vital(const k8s::JobSet& job_set, const k8s::Pod& pod) {
  return find_named(job_set.replicated_jobs, workload::pathways_head_job) == nullptr ||
         pod.label(k8s::label::replicated_job) == workload::pathways_head_job;
}

// The first pod of the present attempt that the run cannot do without, and that passes the test.
const k8s::Pod* vital_pod(const RunSight& run, const auto& test) {
  return first_passing(run.pods, [&](const k8s::Pod& pod) {
    return attempt_of(pod) == run.job_set.restarts && is_vital(run.job_set, pod) && test(pod);
  });
}

bool failed_after_waiting(const k8s::Pod& pod) {
  const auto has_waited = [](const k8s::ContainerStatus& status) {
    if (!status.terminated) return false;
    const auto start = parse_time(status.terminated->started_at);
    const auto end = parse_time(status.terminated->finished_at);
    return start && end && *end - *start >= shortest_wait_for_peers;
  };
  return pod.has_failed() && !pod.is_being_deleted &&
         std::ranges::any_of(pod.container_statuses, has_waited);
}

// After a restart, the slices that have their hosts start, and time out waiting for the others.
std::string failure_for_want_of_hosts(const RunSight& run) {
  const bool is_short = std::ranges::any_of(run.pods, [&](const k8s::Pod& pod) {
    if (attempt_of(pod) < run.job_set.restarts)
      return !pod.has_ended() && is_on_silent_node(run, pod);
    return pod.is_unschedulable() && !pod.is_leaving();
  });
  if (run.job_set.restarts == 0 || !is_short) return "";
  const k8s::Pod* failed = vital_pod(run, failed_after_waiting);
  if (failed == nullptr) return "";
  return fmt::format("pod {} failed while other workers had no node", failed->name);
}

// By a preemption, a drain or its node's shutdown.
bool is_taken_away(const k8s::Pod& pod) {
  const k8s::Condition& target = pod.condition("DisruptionTarget");
  if (!target.holds() || pod.has_succeeded()) return false;
  // The kubelet also marks a pod that has filled its node's disk or memory.
  return target.reason == "TerminationByKubelet" ? target.message.contains("node shutdown")
                                                 : pod.is_being_deleted;
}

// xpk's failure policy counts a disruption as a failure. slipway's own needs help only without the
// supervisor, where a worker may crash for the loss of a peer that has yet to end.
std::string disruption_that_would_count(const RunSight& run) {
  const bool is_ours = run.job_set.annotations.contains(k8s::annotation::format);
  const auto has_crashed = [](const k8s::Pod& pod) {
    return pod.has_failed() && !pod.is_being_deleted && !pod.condition("DisruptionTarget").holds();
  };
  const bool is_probe = run.job_set.labels.contains(workload::probe_label);
  if (is_ours &&
      (is_probe || k8s::is_supervised(run.job_set) || vital_pod(run, has_crashed) == nullptr))
    return "";
  const k8s::Pod* taken = vital_pod(run, [&](const k8s::Pod& pod) {
    return is_taken_away(pod) && !is_on_silent_node(run, pod) && !(is_ours && pod.has_ended());
  });
  if (taken == nullptr) return "";
  return fmt::format("node {} was taken from pod {}", taken->spec.node_name, taken->name);
}

bool was_lost(const k8s::SupervisorReport& report, const k8s::Pod& pod) {
  // A group that is being stopped calls a worker lost without waiting the full time.
  if (report.end != "cut_off" || report.attempts.empty()) return false;
  const auto names_it = [&](const k8s::WorkerFailure& failure) {
    return failure.kind == "lost" && failure.pod == pod.name;
  };
  const k8s::ReportedAttempt& last = report.attempts.back();
  return (last.failure && names_it(*last.failure)) || std::ranges::any_of(last.others, names_it);
}

bool has_lasted(const std::optional<Time>& since, Duration length, Time now) {
  return since && now - *since >= length;
}

}  // namespace

bool is_under_way(const k8s::JobSet& job_set) {
  return !job_set.is_suspended && !job_set.is_being_deleted &&
         !job_set.condition("Failed").holds() && !job_set.condition("Completed").holds();
}

const k8s::Pod* pod_taken_before(const RunSight& run, std::int64_t attempt,
                                 const std::string& failure) {
  const auto failed = parse_time(failure);
  if (!failed) return nullptr;
  for (const auto* pods : {&run.pods, &run.departed}) {
    for (const k8s::Pod& pod : *pods) {
      if (attempt_of(pod) != attempt || !is_vital(run.job_set, pod) || !is_taken_away(pod) ||
          is_on_silent_node(run, pod))
        continue;
      const auto taken = parse_time(pod.condition("DisruptionTarget").last_transition_time);
      if (taken && *taken <= *failed && *failed - *taken <= longest_wait_for_peer) return &pod;
    }
  }
  return nullptr;
}

std::vector<const k8s::Pod*> stranded_pods(const RunSight& run) {
  std::vector<const k8s::Pod*> stranded;
  for (const k8s::Pod& pod : run.pods) {
    if (is_on_silent_node(run, pod) && (!pod.has_ended() || pod.is_being_deleted))
      stranded.push_back(&pod);
  }
  return stranded;
}

const k8s::Pod* witness_of(const RunSight& run) {
  // A trial has no peers, so that it cannot be reached does not show that it has stopped working.
  if (run.job_set.annotation(workload::kind_annotation) == "sweep") return nullptr;
  return first_passing(run.pods, [&](const k8s::Pod& pod) {
    return !pod.ip.empty() && (pod.is_running() || pod.spec.uses_host_network) &&
           run.nodes.contains(pod.spec.node_name) && !is_on_silent_node(run, pod);
  });
}

void Vigil::hear_supervisor(const k8s::Pod& ended, const RunSight& run, Time now) {
  const bool gave_up = std::ranges::any_of(ended.container_statuses, [](const auto& status) {
    return status.terminated && status.terminated->exit_code == k8s::exit_infrastructure_failed;
  });
  const auto report = gave_up ? k8s::report_left_by(ended) : std::nullopt;
  if (!report || !report->is_formed) return;
  for (const k8s::Pod& pod : run.pods) {
    if (attempt_of(pod) != attempt_of(ended) || pod.has_ended()) continue;
    grouped_.insert(pod.name);
    if (was_lost(*report, pod)) lost_.emplace(pod.name, now);
  }
}

void Vigil::observe(const RunSight& run, Time now) {
  // The supervisors may give up before Kubernetes does, and a restart soon deletes their pods.
  for (const auto* pods : {&run.pods, &run.departed}) {
    for (const k8s::Pod& pod : *pods) hear_supervisor(pod, run, now);
  }
  std::set<std::string> present;
  std::set<std::int64_t> running_attempts;
  for (const k8s::Pod& pod : run.pods) {
    present.insert(pod.name);
    if (!pod.has_ended() && !pod.spec.node_name.empty() && !is_on_silent_node(run, pod))
      running_attempts.insert(attempt_of(pod));
  }
  std::erase_if(grouped_, [&](const std::string& name) { return !present.contains(name); });
  std::erase_if(lost_, [&](const auto& it) { return !present.contains(it.first); });

  std::map<std::string, Sighting> stranded;
  for (const k8s::Pod* pod : stranded_pods(run)) {
    Sighting& sighting = stranded[pod->name] = value_of(stranded_, pod->name);
    if (running_attempts.contains(attempt_of(*pod))) {
      sighting.deserted.reset();
    } else if (!sighting.deserted) {
      sighting.deserted = now;
    }
  }
  stranded_ = std::move(stranded);
}

void Vigil::note_reach(const std::string& pod, Reach reach, Time now) {
  const auto found = stranded_.find(pod);
  if (found == stranded_.end()) return;
  Sighting& sighting = found->second;
  if (reach == Reach::answers) {
    sighting = {.deserted = sighting.deserted};
    return;
  }
  if (!sighting.unreached) sighting.unreached = now;
  if (reach == Reach::unreachable) sighting.is_confirmed = true;
}

bool Vigil::is_unreached_for(const k8s::Pod& pod, Duration if_confirmed, Time now) const {
  const Sighting& sighting = value_of(stranded_, pod.name);
  return has_lasted(sighting.unreached, sighting.is_confirmed ? if_confirmed : without_evidence,
                    now);
}

bool Vigil::has_stopped(const k8s::Pod& pod, Time now) const {
  const std::optional<Time>& deserted = value_of(stranded_, pod.name).deserted;
  if (!deserted) return false;
  if (lost_.contains(pod.name) && now - lost_.at(pod.name) >= after_being_lost) return true;
  if (grouped_.contains(pod.name) && has_lasted(deserted, after_being_deserted, now)) return true;
  return is_unreached_for(pod, without_supervisor, now);
}

Rescue Vigil::judge(const RunSight& run, const std::function<bool(const k8s::Pod&)>& has_room,
                    Time now) const {
  const k8s::JobSet& job_set = run.job_set;
  // Other tools' JobSets may mean something else by a restart.
  if (job_set.label(k8s::label::workload).empty()) return {};
  const bool is_sweep = job_set.annotation(workload::kind_annotation) == "sweep";
  const bool may_restart = is_under_way(job_set) && !is_sweep;
  const k8s::Pod* failed = vital_pod(run, [](const k8s::Pod& pod) { return pod.has_failed(); });
  // Where nothing else has room, the node's return is the run's best hope, until Kubernetes evicts
  // the pod: the kubelet would then stop it as soon as it came back.
  const auto is_worth_moving = [&](const k8s::Pod& pod) {
    return is_unreached_for(pod, k8s::is_supervised(job_set) ? supervised_doubt : doubt, now) &&
           (pod.is_being_deleted || has_room(pod));
  };
  Rescue rescue;
  for (const k8s::Pod* pod : stranded_pods(run)) {
    const std::string& node = pod->spec.node_name;
    if (pod->has_ended() || (is_sweep && is_worth_moving(*pod))) {
      rescue.releases.push_back(pod);
    } else if (!may_restart || attempt_of(*pod) != job_set.restarts) {
      if (pod->is_being_deleted && has_stopped(*pod, now)) rescue.releases.push_back(pod);
    } else if (failed != nullptr) {
      rescue.restart = fmt::format("pod {} failed while node {} was silent", failed->name, node);
    } else if (rescue.restart.empty() && is_vital(job_set, *pod) && is_worth_moving(*pod)) {
      rescue.restart = fmt::format("node {} is silent, and its pod cannot be reached", node);
    }
  }
  if (may_restart && rescue.restart.empty()) rescue.restart = failure_for_want_of_hosts(run);
  if (may_restart && rescue.restart.empty()) rescue.restart = disruption_that_would_count(run);
  return rescue;
}

}  // namespace slipway::recovery
