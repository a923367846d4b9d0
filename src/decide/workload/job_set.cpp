#include "decide/workload/job_set.hpp"

#include <fmt/format.h>

#include "decide/workload/barrier.hpp"
#include "decide/workload/parts.hpp"
#include "decide/workload/pathways/pods.hpp"
#include "decide/workload/pod.hpp"
#include "decide/workload/runs/status.hpp"
#include "decide/workload/supervision.hpp"
#include "decide/workload/sweeps/objects.hpp"
#include "decide/workload/team_priority.hpp"
#include "decide/workload/wrapper.hpp"
#include "model/k8s/conventions.hpp"
#include "model/k8s/object.hpp"
#include "model/k8s/supervision.hpp"

namespace slipway::workload {
namespace {

using k8s::annotation::exclusive_topology;

// They are for the containers of the command alone, if the supervisor may be in them.
void add_supervisors_rules(Json& rules, const Spec& spec, const char* action,
                           const std::set<int>& codes) {
  if (!is_supervised(spec)) return;
  for (const std::string& name : container_names(spec)) {
    rules.push_back({{"action", action}});
    rules.back()["onExitCodes"] = {{"containerName", name}, {"operator", "In"}, {"values", codes}};
  }
}

// A pod that ran its node out of disk or memory is marked as disrupted too, but its failure counts.
Json disruption_rules(const char* action) {
  Json pressure = {{"action", "Count"}};
  pressure["onExitCodes"] = {{"operator", "In"}, {"values", one(pressure_exit_code)}};
  Json disrupted = {{"action", action}};
  disrupted["onPodConditions"] = one({{"type", "DisruptionTarget"}, {"status", "True"}});
  return Json::array({std::move(pressure), std::move(disrupted)});
}

// A Job fails in one of three ways, which the JobSet's policy below tells apart: by a disruption,
// by an exit code that means a bug, or, at its backoff limit, by a code that is worth a restart.
// The supervisor has a code for each of the first two.
Json pod_failure_policy(const Spec& spec) {
  std::set<int> restartable = spec.restart_exit_codes;
  restartable.insert(42);
  for (int code = 127; code <= 255; ++code) restartable.insert(code);
  Json rules = disruption_rules("FailJob");
  add_supervisors_rules(rules, spec, "FailJob",
                        {k8s::exit_restarts_exhausted, k8s::exit_infrastructure_failed});
  const bool sorts_codes = spec.runs_command() && !spec.restarts_on_any_code;
  for (const auto& name : sorts_codes ? container_names(spec) : std::vector<std::string>{}) {
    rules.push_back({{"action", "FailJob"}});
    rules.back()["onExitCodes"] = {
        {"containerName", name}, {"operator", "NotIn"}, {"values", restartable}};
  }
  return {{"rules", rules}};
}

Json failure_policy(const Spec& spec) {
  Json patterns = one("has condition DisruptionTarget");
  if (is_supervised(spec))
    patterns.push_back(fmt::format("with exit code {} matching", k8s::exit_infrastructure_failed));
  const Json disrupted = {{"action", "RestartJobSetAndIgnoreMaxRestarts"},
                          {"onJobFailureReasons", one("PodFailurePolicy")},
                          {"onJobFailureMessagePatterns", patterns}};
  const Json failed = {{"action", "FailJobSet"}, {"onJobFailureReasons", one("PodFailurePolicy")}};
  return {{"maxRestarts", spec.max_restarts - own_restarts(spec)},
          {"rules", Json::array({disrupted, failed})}};
}

Json replicated_job(const std::string& name, int replicas, int pods, Json pod) {
  Json job = {{"name", name}, {"replicas", replicas}};
  job["template"]["spec"] = {{"parallelism", pods},
                             {"completions", pods},
                             {"backoffLimit", 0},
                             {"template", std::move(pod)}};
  return job;
}

void add_slices(Json& job_set, const Spec& spec) {
  Json job = replicated_job(spec.job_name(), spec.slices, spec.device.hosts, pod_template(spec));
  job["template"]["spec"]["podFailurePolicy"] = pod_failure_policy(spec);
  job_set["spec"]["replicatedJobs"] = one(std::move(job));
  if (claims_pools(spec)) job_set["metadata"]["annotations"][exclusive_topology] = node_label::pool;
}

// The Job controller keeps to the concurrency, and a trial that fails leaves the others running.
void add_sweep(Json& job_set, const Spec& spec) {
  const Sweep& sweep = *spec.sweep;
  Json job = replicated_job(spec.job_name(), 1, sweep.concurrency, pod_template(spec));
  Json& body = job["template"]["spec"];
  body.erase("backoffLimit");
  body["completionMode"] = "Indexed";
  body["completions"] = sweep.trials.size();
  body["backoffLimitPerIndex"] = spec.max_restarts;
  if (sweep.most_failures >= 0) body["maxFailedIndexes"] = sweep.most_failures;
  body["podFailurePolicy"]["rules"] = disruption_rules("Ignore");
  add_supervisors_rules(body["podFailurePolicy"]["rules"], spec, "Ignore",
                        {k8s::exit_infrastructure_failed});
  if (spec.most_seconds > 0) body["template"]["spec"]["activeDeadlineSeconds"] = spec.most_seconds;
  job_set["spec"]["replicatedJobs"] = one(std::move(job));
  job_set["spec"]["failurePolicy"] = {{"maxRestarts", 0}};
  // GKE takes the pods of an Indexed Job that has a subdomain for the hosts of one TPU slice.
  job_set["spec"]["network"]["enableDNSHostnames"] = false;
}

// Each pod is a Job, so that JobSet's count of Jobs is its rank.
void add_master_and_workers(Json& job_set, const Spec& spec) {
  Spec master = spec;
  master.additions = *spec.torch->master;
  Json& jobs = job_set["spec"]["replicatedJobs"];
  jobs.push_back(replicated_job("master", 1, 1, pod_template(master)));
  jobs.push_back(replicated_job("worker", spec.device.hosts - 1, 1, pod_template(spec)));
  for (Json& job : jobs) job["template"]["spec"]["podFailurePolicy"] = pod_failure_policy(spec);
}

void add_pathways(Json& job_set, const Spec& spec) {
  Json head = replicated_job(pathways_head_job, 1, 1, pathways_head(spec));
  head["template"]["metadata"]["annotations"][exclusive_topology] = "kubernetes.io/hostname";
  head["template"]["spec"]["podFailurePolicy"] = pod_failure_policy(spec);

  const int hosts = spec.device.hosts;
  Json workers = replicated_job(pathways_worker_job, spec.slices, hosts, pathways_worker(spec));
  const bool counts_restarts = spec.pathways.elastic_slices > 0 || spec.follows_gcluster;
  workers["template"]["spec"]["backoffLimit"] =
      hosts * (counts_restarts ? spec.pathways.max_slice_restarts : 4);
  if (claims_pools(spec)) {
    workers["template"]["metadata"]["annotations"][exclusive_topology] = node_label::pool;
  }

  Json& body = job_set["spec"];
  body["replicatedJobs"] = Json::array({std::move(head), std::move(workers)});
  for (Json& job : body["replicatedJobs"]) job["template"]["spec"]["completionMode"] = "Indexed";
  body["coordinator"]["replicatedJob"] = pathways_head_job;
  body["network"] = {{"enableDNSHostnames", true}, {"publishNotReadyAddresses", true}};
  body["failurePolicy"]["restartStrategy"] = "Recreate";
  body["startupPolicy"]["startupPolicyOrder"] = "InOrder";
  body["suspend"] = false;
  if (spec.pathways.is_headless) return;
  body["successPolicy"] = {{"operator", "All"}, {"targetReplicatedJobs", one(pathways_head_job)}};
}

}  // namespace

Json workload_metadata(const Spec& spec) {
  StringMap labels = spec.labels;
  labels[k8s::label::queue] = spec.queue.empty() ? k8s::local_queue_name : spec.queue;
  labels[k8s::label::workload] = spec.name;
  if (spec.most_seconds > 0 && !spec.sweep) {
    labels[k8s::label::most_seconds] = std::to_string(spec.most_seconds);
  }
  StringMap annotations = spec.object_annotations;
  if (spec.torch) annotations[kind_annotation] = "pytorchjob";
  describe_sweep(annotations, spec);
  if (is_supervised(spec)) annotations[k8s::annotation::supervisor] = spec.supervising.config_map;
  if (own_restarts(spec) > 0)
    annotations[k8s::annotation::max_restarts] = std::to_string(spec.max_restarts);
  annotations[k8s::annotation::format] = "1";
  annotations[k8s::annotation::device] = spec.device.name;
  annotations[k8s::annotation::submitter] = spec.submitter;
  return {{"name", spec.name},
          {"namespace", spec.name_space},
          {"labels", labels},
          {"annotations", annotations}};
}

Json build_job_set(const Spec& spec) {
  Json job_set = k8s::make({k8s::kinds::job_set}, {{"metadata", workload_metadata(spec)}});
  if (spec.ttl_seconds >= 0) job_set["spec"]["ttlSecondsAfterFinished"] = spec.ttl_seconds;
  job_set["spec"]["failurePolicy"] = failure_policy(spec);
  if (spec.sweep) {
    add_sweep(job_set, spec);
  } else if (spec.has_master()) {
    add_master_and_workers(job_set, spec);
  } else {
    (spec.kind == Kind::pathways ? add_pathways : add_slices)(job_set, spec);
  }
  if (spec.sweep_of_runs) job_set["spec"]["suspend"] = true;
  if (spec.site.has_team_priority) use_team_priority(job_set, spec.priority);
  return job_set;
}

}  // namespace slipway::workload
