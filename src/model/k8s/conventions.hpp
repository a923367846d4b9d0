#pragma once

#include <array>
#include <string>

// The names on which slipway, xpk, Kueue and JobSet must agree.
namespace slipway::k8s {

inline const std::string default_namespace = "default";
inline const std::string cluster_queue_name = "cluster-queue";
inline const std::string local_queue_name = "multislice-queue";
// A run that awaits approval names this LocalQueue. There is none, so Kueue gives it no quota.
inline const std::string approval_queue_name = "awaiting-approval";
// The scheduling gate at which Kueue holds a pod that it has not admitted.
inline const std::string admission_gate = "kueue.x-k8s.io/admission";

namespace label {
inline const std::string queue = "kueue.x-k8s.io/queue-name";
inline const std::string most_seconds = "kueue.x-k8s.io/max-exec-time-seconds";
inline const std::string owner_uid = "kueue.x-k8s.io/job-uid";
inline const std::string workload = "xpk.google.com/workload";
inline const std::string gcluster_workload = "gcluster.google.com/workload";
inline const std::string job_set = "jobset.sigs.k8s.io/jobset-name";
inline const std::string job_set_uid = "jobset.sigs.k8s.io/jobset-uid";
inline const std::string replicated_job = "jobset.sigs.k8s.io/replicatedjob-name";
// How often the JobSet had restarted when the pod was made.
inline const std::string restart_attempt = "jobset.sigs.k8s.io/restart-attempt";
inline const std::string slice = "jobset.sigs.k8s.io/job-index";
inline const std::string worker = "batch.kubernetes.io/job-completion-index";
// On a run's record.
inline const std::string record = "slipway/record";
// On a ConfigMap that holds the supervisor.
inline const std::string supervisor = "slipway/supervisor";
// On the volume and the claim that a mount with a storage profile needs.
inline const std::string profile = "slipway/profile";
}  // namespace label

namespace annotation {
inline const std::string exclusive_topology = "alpha.jobset.sigs.k8s.io/exclusive-topology";
inline const std::string format = "slipway/format";
inline const std::string submitter = "slipway/submitter";
inline const std::string device = "slipway/device";
inline const std::string request = "slipway/request";
// The uuid by which a run's record is found.
inline const std::string run = "slipway/run";
// Polyaxon's project, for the ledger.
inline const std::string project = "slipway/project";
// The queue that a run joins once it is approved.
inline const std::string queue = "slipway/queue";
inline const std::string approved_by = "slipway/approved-by";
inline const std::string approved_at = "slipway/approved-at";
// On a ClusterQueue: what `queue create` was asked for.
inline const std::string settings = "slipway/settings";
}  // namespace annotation

struct Priority {
  const char* name;
  int value;
  const char* description;
};

inline constexpr std::array<Priority, 5> priorities = {{{"very-low", 100, "Very Low"},
                                                        {"low", 250, "Low"},
                                                        {"medium", 500, "Medium"},
                                                        {"high", 750, "High"},
                                                        {"very-high", 1000, "Very High"}}};

// Throws a usage error unless `name` is a DNS label of at most `longest` characters that starts
// with a letter. `what` is "cluster", "workload" and so on.
void check_name(const std::string& what, const std::string& name, std::size_t longest);

// The same, for the names that Kubernetes lets start with a digit.
void check_label_name(const std::string& what, const std::string& name);

}  // namespace slipway::k8s
