#pragma once

#include <fmt/format.h>

#include "decide/ledger/ledger.hpp"
#include "expect.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::ledger {

// One run of two hosts with four chips each, changed as Kueue, JobSet and the kubelets would.
class Story {
 public:
  static constexpr std::int64_t chips = 8;

  explicit Story(const StringMap& annotations = {}) {
    job_set = json(R"({"metadata": {"name": "train", "namespace": "team", "uid": "id",
        "labels": {"kueue.x-k8s.io/queue-name": "q"}},
      "spec": {"suspend": true, "failurePolicy": {"maxRestarts": 900}, "replicatedJobs": [
        {"name": "slice-job", "replicas": 1, "template": {"spec": {"parallelism": 2, "template": {
          "spec": {"containers": [{"name": "main", "image": "jax",
            "resources": {"limits": {"google.com/tpu": 4}}}]}}}}}]},
      "status": {"restarts": 0, "restartsCountTowardsMax": 0}})");
    job_set["metadata"]["annotations"] = annotations;
    job_set["metadata"]["creationTimestamp"] = stamp();
    workload = {{"metadata", {{"name", "jobset-train"}}}};
  }

  std::string stamp() const { return format_time(time); }
  void pass(std::int64_t seconds) {
    time += std::chrono::seconds(seconds);
    if (is_admitted) held += seconds;
  }

  void admit() {
    set_condition(workload, "Admitted", true);
    if (evictions_ > 0)
      set_condition(workload, "Evicted", false, "QuotaReserved", "Previously: " + why_evicted_);
    set_suspended(false);
    is_admitted = true;
    admitted_ = time;
    if (!job_set["metadata"]["annotations"].contains("slipway/kind")) make_pods();
  }

  void evict(const std::string& reason) {
    why_evicted_ = reason == "Preempted" ? "Preempted to accommodate a workload" : reason;
    set_condition(workload, "Evicted", true, reason, why_evicted_);
    set_condition(workload, "Admitted", false);
    past_ += std::chrono::duration_cast<std::chrono::seconds>(time - admitted_).count();
    workload["spec"]["active"] = !reason.starts_with("Deactivated");
    workload["status"]["accumulatedPastExecutionTimeSeconds"] = past_;
    workload["status"]["schedulingStats"]["evictions"].push_back(
        {{"reason", reason}, {"count", 1}});
    ++evictions_;
    set_suspended(true);
    is_admitted = false;
    for (Json& pod : pods) pod["metadata"]["deletionTimestamp"] = stamp();
    clear_pods();
  }

  void end_pod(std::size_t index, int code, const Json& message = "") {
    Json& status = pods.at(index)["status"];
    status["phase"] = code == 0 ? "Succeeded" : "Failed";
    Json& state = status["containerStatuses"][0]["state"];
    const Json ended = {{"exitCode", code},
                        {"message", text_or_json(message)},
                        {"startedAt", state["running"]["startedAt"]},
                        {"finishedAt", stamp()}};
    state = {{"terminated", ended}};
  }

  void restart(bool is_counted = true) {
    Json& status = job_set["status"];
    status["restarts"] = integer_field(status, {"restarts"}) + 1;
    status["restartsCountTowardsMax"] =
        integer_field(status, {"restartsCountTowardsMax"}) + (is_counted ? 1 : 0);
    clear_pods();
    make_pods();
  }

  // Worker 1 fails, and the leader says that all have started again.
  void restart_in_place(const Strings& lines = {"ValueError: no labels"}) {
    const std::int64_t index = integer_field(report, {"restarts"});
    const Json failure = {
        {"worker", {{"index", 1}}}, {"pod", name_of(1)}, {"node", "elsewhere"}, {"kind", "exit"},
        {"exit_code", 42},          {"time", stamp()},   {"lines", lines}};
    if (index > 0) report["attempts"].erase(report["attempts"].size() - 1);
    report["attempts"].push_back({{"index", index},
                                  {"end", stamp()},
                                  {"failure", failure},
                                  {"last_progress", stamp()},
                                  {"last_step", 7}});
    report["attempts"].push_back({{"index", index + 1}, {"start", stamp()}});
    report["restarts"] = index + 1;
    ++attempts;
  }

  void finish(bool has_succeeded) {
    if (has_succeeded) {
      for (std::size_t i = 0; i < pods.size(); ++i) end_pod(i, 0);
    }
    set_condition(job_set, has_succeeded ? "Completed" : "Failed", true,
                  "FailJobSetFailurePolicyAction");
    is_admitted = false;
  }

  void add_pod(int index) {
    const std::string name = fmt::format("train-slice-job-0-{}-p{}", index, ++pods_made_);
    Json pod = {
        {"metadata", {{"name", name}, {"uid", name}, {"creationTimestamp", stamp()}}},
        {"spec", job_set["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["spec"]}};
    pod["metadata"]["labels"] =
        StringMap{{k8s::label::replicated_job, "slice-job"},
                  {k8s::label::global_job, "0"},
                  {k8s::label::worker, std::to_string(index)},
                  {k8s::label::restart_attempt, job_set["status"]["restarts"].dump()}};
    pod["spec"]["nodeName"] = fmt::format("host-{}", index % 2);
    pod["status"]["phase"] = "Running";
    pod["status"]["containerStatuses"][0]["name"] = "main";
    pod["status"]["containerStatuses"][0]["state"]["running"]["startedAt"] = stamp();
    pods.push_back(std::move(pod));
  }

  std::string name_of(std::size_t index) const { return k8s::name_of(pods.at(index)); }

  // A controller starts that knows nothing of what happened since `from`.
  void end_outage(Time from) {
    departed.clear();
    outage = {from, time};
  }

  Sighting sighting() const {
    Sighting seen;
    seen.id = "id";
    seen.is_gone = is_gone;
    seen.changed = changed;
    seen.secrets = {"hunter2-hunter2"};
    seen.ledger = stored;
    seen.now = time;
    seen.last_outage = outage;
    seen.logs = logs;
    if (job_set.is_null()) return seen;
    seen.job_set = decode<k8s::JobSet>(job_set);
    if (!workload.is_null()) seen.kueue_workload = decode<k8s::KueueWorkload>(workload);
    seen.pods = decode<std::vector<k8s::Pod>>(Json(pods));
    seen.departed = decode<std::vector<k8s::Pod>>(Json(departed));
    for (const char* name : {"host-0", "host-1"}) {
      Json copy = node;
      copy["metadata"]["name"] = name;
      seen.nodes[name] = decode<k8s::Node>(copy);
    }
    if (!pods.empty() && !report.is_null())
      seen.reports[name_of(0)] = decode<k8s::SupervisorReport>(report);
    return seen;
  }

  // Stores the ledger as the API server would.
  const k8s::Ledger& look() {
    if (const auto next = brought_up_to_date(sighting()))
      stored = decode<k8s::Ledger>(to_json(*next));
    return stored.value();
  }

  Json job_set;
  Json workload;
  Json report;
  Json node = json(R"({"metadata": {"labels": {"cloud.google.com/gke-nodepool": "np-0",
      "cloud.google.com/gke-spot": "true", "node.kubernetes.io/instance-type": "ct5p-hightpu-4t",
      "cloud.google.com/gke-tpu-accelerator": "tpu-v5p-slice",
      "cloud.google.com/gke-tpu-topology": "2x2x2"}},
    "status": {"conditions": [{"type": "Ready", "status": "True"}]}})");
  std::vector<Json> pods;
  std::vector<Json> departed;
  Logs logs;
  bool is_gone = false;
  Time time = parse_time("2026-03-01T00:00:00Z").value_or(Time());
  Time changed;
  Outage outage;
  std::optional<k8s::Ledger> stored;
  // The truth.
  bool is_admitted = false;
  std::int64_t held = 0;
  std::int64_t attempts = 0;

 private:
  void set_condition(Json& object, const std::string& type, bool holds,
                     const std::string& reason = "", const std::string& message = "") const {
    Json kept = Json::array();
    for (const Json& it : field(object, {"status", "conditions"})) {
      if (it["type"] != type) kept.push_back(it);
    }
    kept.push_back(StringMap{{"type", type},
                             {"status", holds ? "True" : "False"},
                             {"reason", reason},
                             {"message", message},
                             {"lastTransitionTime", stamp()}});
    object["status"]["conditions"] = std::move(kept);
  }

  void set_suspended(bool is_suspended) {
    job_set["spec"]["suspend"] = is_suspended;
    set_condition(job_set, "Suspended", is_suspended);
  }

  void clear_pods() {
    departed = std::exchange(pods, {});
    report = nullptr;
  }

  void make_pods() {
    add_pod(0);
    add_pod(1);
    report = {{"format", 1}, {"pods", name_of(0)}};
    ++attempts;
  }

  Time admitted_;
  std::int64_t past_ = 0;
  int evictions_ = 0;
  int pods_made_ = 0;
  std::string why_evicted_;
};

}  // namespace slipway::ledger
