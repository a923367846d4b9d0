#pragma once

#include "model/k8s/node.hpp"

// Commands list thousands of pods, so these views leave out commands and variables.
namespace slipway::k8s {

struct SelectorRequirement : View {
  std::string key = at("key");
  std::string operation = at("operator");
  std::vector<std::string> values = at("values");
};

// A label selector, or a term of a node affinity.
struct Selector : View {
  StringMap match_labels = at("matchLabels");
  std::vector<SelectorRequirement> match_expressions = at("matchExpressions");

  bool matches(const StringMap& labels) const;
};

struct Toleration : View {
  std::string key = at("key");
  std::string operation = at("operator");
  std::string value = at("value");
  std::string effect = at("effect");
};

struct Named : View {
  std::string name = at("name");
};

struct Container : View {
  std::string name = at("name");
  std::string image = at("image");
  ResourceList requests = at("resources", "requests");
  ResourceList limits = at("resources", "limits");
  bool is_privileged = at("securityContext", "privileged");
  std::vector<std::string> added_capabilities = at("securityContext", "capabilities", "add");
  // Of an init container: "Always" makes it a sidecar.
  std::string restart_policy = at("restartPolicy");

  // A limit without a request counts as the request.
  double requested(const std::string& resource) const;
};

struct Volume : View {
  std::string name = at("name");
  std::string claim = at("persistentVolumeClaim", "claimName");
  std::string bucket = at("csi", "volumeAttributes", "bucketName");
  bool is_bucket_read_only = at("csi", "readOnly");
  std::string nfs_server = at("nfs", "server");
  std::string host_path = at("hostPath", "path");
};

struct PodSpec : View {
  std::string node_name = at("nodeName");
  StringMap node_selector = at("nodeSelector");
  std::vector<Selector> node_affinity =
      at("affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution",
         "nodeSelectorTerms");
  std::vector<Toleration> tolerations = at("tolerations");
  std::vector<Named> scheduling_gates = at("schedulingGates");
  std::string scheduler_name = at("schedulerName");
  std::string restart_policy = at("restartPolicy");
  std::string priority_class = at("priorityClassName");
  bool uses_host_network = at("hostNetwork");
  bool uses_host_pid = at("hostPID");
  bool uses_host_ipc = at("hostIPC");
  std::string service_account = at("serviceAccountName");
  std::int64_t grace_seconds = at("terminationGracePeriodSeconds").value_or(30);
  std::vector<Container> init_containers = at("initContainers");
  std::vector<Container> containers = at("containers");
  std::vector<Volume> volumes = at("volumes");
  ResourceList overhead = at("overhead");

  // What the scheduler sets aside for the pod, with its sidecars and init containers.
  double requested(const std::string& resource) const;
  std::int64_t chips() const;
  // The first container that is no sidecar; empty if there is none.
  const Container& main_container() const;
  bool tolerates(const Taint& taint) const;
  bool has_affinity_for(const StringMap& node_labels) const;
};

struct PodTemplate : View {
  StringMap labels = at("metadata", "labels");
  StringMap annotations = at("metadata", "annotations");
  PodSpec spec = at("spec");
};

struct Termination : View {
  std::int64_t exit_code = at("exitCode");
  std::string reason = at("reason");
  std::string message = at("message");
  std::string started_at = at("startedAt");
  std::string finished_at = at("finishedAt");
};

struct ContainerStatus : View {
  std::string name = at("name");
  std::string image = at("image");
  std::string image_id = at("imageID");
  bool is_ready = at("ready");
  std::int64_t restart_count = at("restartCount");
  bool is_running = at("state", "running").exists();
  std::string running_since = at("state", "running", "startedAt");
  std::string waiting_reason = at("state", "waiting", "reason");
  std::string waiting_message = at("state", "waiting", "message");
  std::optional<Termination> terminated = at("state", "terminated").optional<Termination>();
  std::optional<Termination> last_terminated =
      at("lastState", "terminated").optional<Termination>();
};

struct Pod : Object {
  PodSpec spec = at("spec");
  // When a deleted pod's grace period ends.
  std::string deletion_time = at("metadata", "deletionTimestamp");
  std::string phase = at("status", "phase");
  std::string reason = at("status", "reason");
  std::string message = at("status", "message");
  std::string start_time = at("status", "startTime");
  std::string ip = at("status", "podIP");
  std::vector<ContainerStatus> init_container_statuses = at("status", "initContainerStatuses");
  std::vector<ContainerStatus> container_statuses = at("status", "containerStatuses");

  bool is_running() const { return phase == "Running"; }
  bool has_succeeded() const { return phase == "Succeeded"; }
  bool has_failed() const { return phase == "Failed"; }
  bool has_ended() const { return has_succeeded() || has_failed(); }
  bool is_leaving() const { return has_ended() || is_being_deleted; }
  bool is_unschedulable() const { return condition("PodScheduled").reason == "Unschedulable"; }
};

// How often JobSet had restarted the run when the pod was made.
std::int64_t attempt_of(const Pod& pod);

}  // namespace slipway::k8s
