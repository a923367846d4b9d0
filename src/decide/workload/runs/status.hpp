#pragma once

#include <string>

#include "model/k8s/job_set.hpp"
#include "model/k8s/kueue_workload.hpp"
#include "model/k8s/supervision.hpp"

namespace slipway::workload {

// On a JobSet whose kind cannot be told from its jobs: "sweep" or "pytorchjob".
inline const std::string kind_annotation = "slipway/kind";

// `to_string` has their names in this order.
enum class Status {
  awaiting_approval,
  queued,
  provisioning,
  starting,
  running,
  suspended,
  succeeded,
  failed,
  // Only a ledger gives these two: it was deleted before its end, or nobody saw how it ended.
  stopped,
  unknown,
};

std::string to_string(Status status);
Status status_named(std::string_view name);
bool is_finished(Status status);

struct State {
  Status status = Status::queued;
  // A stable code; docs/workloads.md lists them.
  std::string reason;
  std::string message;
  // When the run entered this state, if that is recorded.
  std::string since;
  // Kueue reclaimed the quota of pods that have since restarted, and no longer manages the run.
  bool has_lost_quota = false;
  // Kueue marked its Workload finished by mistake, before it started, and will never admit it.
  bool is_abandoned = false;
  // What its command ended with, while it only keeps its chips.
  std::optional<std::int64_t> kept_exit_code;
};

// Whether the JobSet names the LocalQueue that holds runs until someone approves them.
bool awaits_approval(const k8s::Object& job_set);

// What is true of a run, from its JobSet and from its Kueue Workload, which may be null.
State state_of(const k8s::JobSet& job_set, const k8s::KueueWorkload* kueue_workload);

// Its two halves, for a caller that may learn more from the supervisors than the JobSet says.
// `restarts` are of both kinds.
State unsupervised_state_of(const k8s::JobSet& job_set, const k8s::KueueWorkload* kueue_workload,
                            Time time = now());
State supervised(State state, std::int64_t restarts, const k8s::Supervision& supervision);

// `filter` is one of xpk's: EVERYTHING, RUNNING, QUEUED, FINISHED, FAILED or SUCCESSFUL.
bool passes(Status status, const std::string& filter);

}  // namespace slipway::workload
