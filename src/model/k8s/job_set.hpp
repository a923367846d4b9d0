#pragma once

#include "base/time.hpp"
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

// The restarts in place that the controller has added to JobSet's count. They are noted in a
// condition, so that one write changes both.
struct Payments {
  std::int64_t count = 0;
  // The last was for the restart of this number in the pods that this one led.
  std::int64_t number = 0;
  std::string pod;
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

  Payments payments() const;
  // Those that JobSet counted itself.
  std::int64_t restarts_counted() const { return restarts_count_towards_max - payments().count; }
  std::int64_t restarts_left() const {
    return std::max<std::int64_t>(0, max_restarts - restarts_count_towards_max);
  }
};

// These three are merge patches of its status.
// It counts one more restart, which is in place, and is that `number` of the pods that `pod` leads.
Json payment_for(const JobSet& job_set, const std::string& pod, std::int64_t number, Time time);
// JobSet then deletes its Jobs and counts down its TTL, and Kueue lets go of its Workload.
Json verdict_for(const JobSet& job_set, bool has_succeeded, const std::string& reason,
                 const std::string& message, Time time);
// It has not failed after all, and restarts without using a restart.
Json revival_of(const JobSet& job_set);

namespace annotation {
// The JobSet's uid, while the controller reserves the right to undo a failure that a dead node
// turns out to have caused. It is put there before any failure, and taken away to confirm one.
inline const std::string review = "slipway/review";
}  // namespace annotation

// Kubernetes calls a node silent 50 s after its last word, and looks every 5 s.
inline constexpr Duration time_for_review = 75s;

// It has failed less than `window` ago, and the controller has yet to confirm that.
bool is_under_review(const JobSet& job_set, Time time, Duration window);

}  // namespace slipway::k8s
