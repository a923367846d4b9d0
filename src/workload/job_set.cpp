#include "workload/job_set.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "objects/conventions.hpp"
#include "objects/object.hpp"
#include "workload/shell.hpp"

namespace slipway::workload {
namespace {

Json one(Json item) { return Json::array({std::move(item)}); }

Json from_annotation(const char* name, const char* annotation) {
  const std::string path = fmt::format("metadata.annotations['{}']", annotation);
  return {{"name", name}, {"valueFrom", {{"fieldRef", {{"fieldPath", path}}}}}};
}

Json literal(const std::string& name, const std::string& value) {
  return {{"name", name}, {"value", value}};
}

// On TPUs, GKE itself tells each worker where its peers are.
Json cpu_variables(const Spec& spec) {
  return Json::array(
      {from_annotation("JOBSET_NAME", "jobset.sigs.k8s.io/jobset-name"),
       from_annotation("REPLICATED_JOB_NAME", "jobset.sigs.k8s.io/replicatedjob-name"),
       from_annotation("JOB_INDEX", "jobset.sigs.k8s.io/job-index"),
       from_annotation("JOB_COMPLETION_INDEX", "batch.kubernetes.io/job-completion-index"),
       literal("PROCESSES_IN_JOB", std::to_string(spec.device.hosts)),
       literal("JAX_PROCESS_COUNT", std::to_string(spec.device.hosts * spec.slices)),
       literal("JAX_COORDINATOR_ADDRESS",
               "$(JOBSET_NAME)-$(REPLICATED_JOB_NAME)-0-0.$(JOBSET_NAME)")});
}

Json variables(const Spec& spec) {
  Json result = Json::array();
  for (const Json& ours : spec.device.kind == DeviceKind::cpu ? cpu_variables(spec) : Json()) {
    if (!std::ranges::contains(spec.variables, text_field(ours, {"name"}), &Variable::name)) {
      result.push_back(ours);
    }
  }
  for (const auto& [name, value] : spec.variables) {
    result.push_back(literal(name, container_value(value)));
  }
  return result;
}

Json container(const Spec& spec) {
  Json result = {{"name", spec.container},
                 {"image", spec.image},
                 {"command", container_command(spec.command)},
                 {"securityContext", {{"privileged", true}}},
                 {"volumeMounts", one({{"mountPath", "/dev/shm"}, {"name", "dshm-2"}})}};
  result["resources"]["limits"][resource_name(spec.device)] = request_per_pod(spec.device);
  if (Json env = variables(spec); !env.empty()) result["env"] = std::move(env);
  if (spec.device.kind == DeviceKind::tpu) {
    // Hosts of a slice talk on 8471. GKE exports TPU metrics only where 8431 is declared.
    for (const int port : {8471, 8431}) result["ports"].push_back({{"containerPort", port}});
  }
  return result;
}

void add_placement(Json& pod, const Spec& spec) {
  const Device& device = spec.device;
  if (device.kind == DeviceKind::cpu) {
    const Json not_default = {
        {"key", node_label::pool}, {"operator", "NotIn"}, {"values", one("default-pool")}};
    pod["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
       ["nodeSelectorTerms"] = one({{"matchExpressions", one(not_default)}});
    // By this Kueue tells whose quota it is, where there are several CPU types.
    pod["nodeSelector"][node_label::machine_type] = device.machine_type;
    return;
  }
  pod["nodeSelector"] = node_labels(device);
  if (device.needs_workload_policy) {
    pod["nodeSelector"][node_label::workload_policy] =
        spec.workload_policy.empty() ? workload_policy_name(device) : spec.workload_policy;
  }
  pod["tolerations"] = one({{"key", resource_name(device)}, {"operator", "Exists"}});
}

Json pod_template(const Spec& spec) {
  Json pod = {{"schedulerName", "default-scheduler"},
              {"restartPolicy", "Never"},
              {"priorityClassName", spec.priority},
              {"hostNetwork", true},
              {"dnsPolicy", "ClusterFirstWithHostNet"},
              {"terminationGracePeriodSeconds", spec.grace_seconds},
              {"containers", one(container(spec))},
              {"volumes", one({{"name", "dshm-2"}, {"emptyDir", {{"medium", "Memory"}}}})}};
  add_placement(pod, spec);
  return {{"metadata", {{"labels", {{objects::label::workload, spec.name}}}}}, {"spec", pod}};
}

// A Job fails in one of three ways, which the JobSet's policy below tells apart: by a disruption,
// by an exit code that means a bug, or, matching no rule, by a code that is worth a restart.
Json pod_failure_policy(const Spec& spec) {
  std::set<int> restartable = spec.restart_exit_codes;
  restartable.insert(42);
  for (int code = 127; code <= 255; ++code) restartable.insert(code);
  const Json disrupted = {
      {"action", "FailJob"},
      {"onPodConditions", one({{"type", "DisruptionTarget"}, {"status", "True"}})}};
  const Json failed = {
      {"action", "FailJob"},
      {"onExitCodes",
       {{"containerName", spec.container}, {"operator", "NotIn"}, {"values", restartable}}}};
  return {{"rules", Json::array({disrupted, failed})}};
}

Json failure_policy(const Spec& spec) {
  const Json disrupted = {{"action", "RestartJobSetAndIgnoreMaxRestarts"},
                          {"onJobFailureReasons", one("PodFailurePolicy")},
                          {"onJobFailureMessagePatterns", one("has condition DisruptionTarget")}};
  const Json failed = {{"action", "FailJobSet"}, {"onJobFailureReasons", one("PodFailurePolicy")}};
  return {{"maxRestarts", spec.max_restarts}, {"rules", Json::array({disrupted, failed})}};
}

}  // namespace

int request_per_pod(const Device& device) {
  if (device.kind != DeviceKind::cpu) return device.chips_per_host;
  // The node's own services need the rest.
  return std::max(1, device.chips_per_host * 95 / 100);
}

Json build_job_set(const Spec& spec) {
  const Json slice = {{"parallelism", spec.device.hosts},
                      {"completions", spec.device.hosts},
                      {"backoffLimit", 0},
                      {"podFailurePolicy", pod_failure_policy(spec)},
                      {"template", pod_template(spec)}};
  Json job_set = objects::make({objects::job_set, spec.name_space, spec.name}, nullptr);
  job_set["metadata"]["labels"] = {{objects::label::queue, objects::local_queue_name},
                                   {objects::label::workload, spec.name}};
  job_set["metadata"]["annotations"] = {{objects::annotation::format, "1"},
                                        {objects::annotation::device, spec.device.name},
                                        {objects::annotation::submitter, spec.submitter}};
  // A single-host TPU pool may have many nodes, each a slice of its own.
  if (spec.device.kind != DeviceKind::tpu || spec.device.hosts > 1) {
    job_set["metadata"]["annotations"][objects::annotation::exclusive_topology] = node_label::pool;
  }
  job_set["spec"] = {
      {"ttlSecondsAfterFinished", spec.ttl_seconds},
      {"failurePolicy", failure_policy(spec)},
      {"replicatedJobs",
       one({{"name", "slice-job"}, {"replicas", spec.slices}, {"template", {{"spec", slice}}}})}};
  return job_set;
}

}  // namespace slipway::workload
