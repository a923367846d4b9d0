#pragma once

#include "model/k8s/pod.hpp"

namespace slipway::k8s {

struct Job : Object {
  bool has_failed() const { return condition("Failed").holds(); }
  // Its failure is decided, but some of its pods have yet to stop.
  bool is_failing() const { return condition("FailureTarget").holds() && !has_failed(); }
};

struct ReplicatedJob : View {
  std::string name = at("name");
  std::int64_t replicas = at("replicas");
  std::int64_t parallelism = at("template", "spec", "parallelism");
  PodTemplate pod = at("template", "spec", "template");
};

struct ReplicatedJobStatus : View {
  std::string name = at("name");
  std::int64_t ready = at("ready");
  std::int64_t active = at("active");
  std::int64_t succeeded = at("succeeded");
  std::int64_t failed = at("failed");
};

struct JobSet : Object {
  std::string resource_version = at("metadata", "resourceVersion");
  bool is_suspended = at("spec", "suspend");
  bool has_coordinator = at("spec", "coordinator").exists();
  std::int64_t max_restarts = at("spec", "failurePolicy", "maxRestarts");
  std::vector<ReplicatedJob> replicated_jobs = at("spec", "replicatedJobs");
  std::vector<ReplicatedJobStatus> job_statuses = at("status", "replicatedJobsStatus");
  std::int64_t restarts = at("status", "restarts");
  std::int64_t restarts_count_towards_max = at("status", "restartsCountTowardsMax");
  std::string terminal_state = at("status", "terminalState");
};

}  // namespace slipway::k8s
