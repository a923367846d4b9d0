// What keeps the pods of an admitted run from running as they should.

#include <fmt/format.h>

#include <map>
#include <set>

#include "base/text.hpp"
#include "decide/why/answer.hpp"
#include "model/catalog/device.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::why {
namespace {

// A running scheduler binds a pod, or marks it unschedulable, within a second.
constexpr Duration longest_scheduling = 5s;

std::string after_node_loss(const Evidence& evidence) {
  // The controller leaves other tools' JobSets alone, and a lost worker to Pathways.
  if (evidence.has_controller != true || evidence.run.kind == "pathways" ||
      evidence.job_set.label(k8s::label::workload).empty())
    return "wait for GKE to repair the node; " + restart_outlook(evidence);
  const std::string move =
      "wait: slipway's controller moves it to healthy nodes once there is room for it";
  if (evidence.run.is_supervised() || evidence.run.slices < 2)
    return move + ", which uses no restart";
  return move + ", unless another slice fails first; " + restart_outlook(evidence);
}

std::optional<Answer> node_trouble(const Evidence& evidence, const k8s::Pod& pod) {
  if (pod.has_ended()) return std::nullopt;
  const std::string& name = pod.spec.node_name;
  const k8s::Node& node = named(evidence.nodes, name);
  const std::string host =
      fmt::format("node {}, which runs {},", name, worker_name(pod.name, evidence));
  if (node.is_under_maintenance()) {
    return Answer{Reason::maintenance, host + " is going down for maintenance",
                  "wait: GKE makes the whole slice anew; " + restart_outlook(evidence)};
  }
  const k8s::Condition& ready = node.condition("Ready");
  if (!has_silent_node(pod) && ready.status != "Unknown") return std::nullopt;
  return Answer{Reason::node_failed,
                host + " has stopped answering",
                after_node_loss(evidence),
                {ready.message}};
}

std::optional<Answer> crash_loop(const Evidence& evidence, const k8s::Pod& pod,
                                 const k8s::ContainerStatus& status) {
  const auto end = status.terminated.value_or(status.last_terminated.value_or(k8s::Termination()));
  if (end.exit_code == 0 || status.is_ready) return std::nullopt;
  if (status.terminated && pod.spec.restart_policy == "Never") return std::nullopt;
  // After one crash it may simply be slow to get ready.
  if (status.is_running && status.restart_count < 2) return std::nullopt;
  const bool is_killed = end.reason == "OOMKilled";
  Failure failure{
      .reason = is_killed ? Reason::out_of_memory : Reason::command_failed,
      .time = end.finished_at,
      .pod = pod.name,
      .container = status.name,
      .node = pod.spec.node_name,
      .exit_code = end.exit_code,
      .is_previous = status.is_running,
      .failure_class = is_killed ? FailureClass::host_memory : class_of_exit(end.exit_code)};
  add_log(failure, evidence);
  failure.summary =
      fmt::format("container {} of {} {}", failure.container, worker_name(failure.pod, evidence),
                  is_killed ? "ran out of memory" : fmt::format("exited with {}", end.exit_code));
  const std::string logs = logs_command(evidence, pod.name, status.name, failure.is_previous);
  const std::string advice = failure.advice.empty() ? "" : failure.advice + "; ";
  return Answer{
      .reason = is_killed ? Reason::out_of_memory : Reason::crash_loop,
      .summary = failure.summary + ", and has had " + count_of(status.restart_count, "restart"),
      .next = is_killed ? "give it a larger --memory, or use less"
                        : advice + "read its log with " + logs,
      .failure = failure};
}

std::optional<Answer> container_trouble(const Evidence& evidence, const k8s::Pod& pod) {
  if (pod.is_leaving()) return std::nullopt;
  for (const auto* list : {&pod.init_container_statuses, &pod.container_statuses}) {
    for (const k8s::ContainerStatus& status : *list) {
      if (status.waiting_reason.contains("Image")) {
        return Answer{Reason::image_pull_failed,
                      fmt::format("its nodes cannot pull the image {}", status.image),
                      "check the image's name, and that the nodes' account or a "
                      "--docker-image-pull-secret may read it",
                      {status.waiting_message}};
      }
      if (status.waiting_reason.ends_with("Error")) {
        return Answer{Reason::container_cannot_start,
                      fmt::format("container {} of {} cannot be made", status.name,
                                  worker_name(pod.name, evidence)),
                      "make the secret, key or setting that it names; the node keeps trying",
                      {status.waiting_message}};
      }
      if (auto crash = crash_loop(evidence, pod, status)) return crash;
    }
  }
  return std::nullopt;
}

std::optional<Answer> scheduling_trouble(const Evidence& evidence, const k8s::Pod& pod) {
  if (pod.is_leaving() || !pod.spec.node_name.empty()) return std::nullopt;
  if (pod.is_unschedulable()) return explain_placement(evidence, pod);
  if (since(pod.creation_time, evidence) < longest_scheduling) return std::nullopt;
  if (const auto& gates = pod.spec.scheduling_gates; !gates.empty()) {
    if (gates.front().name == k8s::admission_gate) return std::nullopt;
    return Answer{Reason::waiting_for_scheduler,
                  "its pods are held at the scheduling gate " + gates.front().name,
                  "ask the cluster's owner whether that gate's controller is running"};
  }
  return Answer{Reason::waiting_for_scheduler,
                fmt::format("the scheduler {} has not looked at its pods", pod.spec.scheduler_name),
                "check --scheduler, or ask the cluster's owner whether it is running"};
}

// These show only in events, and count only while the pod is still at that stage.
std::optional<Answer> trouble_in_events(const Evidence& evidence, const k8s::Pod& pod) {
  if (pod.is_leaving() || pod.condition("Ready").holds()) return std::nullopt;
  const std::string worker = worker_name(pod.name, evidence);
  if (pod.is_running()) {
    const Event* event = last_event(evidence.events, pod.name, "Unhealthy");
    if (event == nullptr) return std::nullopt;
    return Answer{Reason::probe_failing,
                  worker + " runs, but does not pass its probe yet",
                  "check the port and the path, and read its log with " +
                      logs_command(evidence, pod.name, "", false),
                  {event->message}};
  }
  if (pod.condition("PodReadyToStartContainers").holds()) return std::nullopt;
  for (const char* reason : {"FailedMount", "FailedAttachVolume"}) {
    if (const Event* event = last_event(evidence.events, pod.name, reason)) {
      return Answer{Reason::volume_unavailable,
                    worker + " cannot mount a volume",
                    "make the volume or grant access to it, as with `slipway storage attach`; the "
                    "node keeps trying",
                    {event->message}};
    }
  }
  const Event* event = last_event(evidence.events, pod.name, "FailedCreatePodSandBox");
  if (event == nullptr) return std::nullopt;
  return Answer{Reason::container_cannot_start,
                "the node cannot set up the network of " + worker,
                "show the evidence to the cluster's owner",
                {event->message}};
}

// The hosts of one slice are wired to each other, and to no host of another pool.
std::optional<Answer> split_slice(const Evidence& evidence) {
  std::map<std::string, const k8s::Node*> nodes;
  for (const k8s::Node& node : evidence.nodes) nodes[node.name] = &node;
  std::map<std::string, std::set<std::string>> pools_of_job;
  for (const k8s::Pod& pod : evidence.pods) {
    const auto index = pod_index_of(pod.name, evidence);
    const k8s::Node* node = nodes[pod.spec.node_name];
    if (!index || node == nullptr || pod.is_leaving()) continue;
    // Where Kueue joins slices, a Job spans pools by design, and selects no topology.
    const int chips = chips_in_topology(value_of(pod.spec.node_selector, node_label::tpu_topology));
    const double own = pod.spec.requested(tpu_resource);
    if (own == 0 || chips <= own ||
        pod.annotations.contains("kueue.x-k8s.io/podset-required-topology"))
      continue;
    auto& pools = pools_of_job[index->job];
    pools.insert(node->pool());
    if (pools.size() == 1) continue;
    return Answer{
        Reason::slice_split,
        fmt::format("the workers of slice {} are spread over pools {}, whose chips cannot "
                    "reach each other",
                    index->slice, joined(pools, " and ")),
        "place it anew with " + command(evidence, "suspend") +
            " and then `resume`; a JobSet needs the exclusive-topology annotation"};
  }
  return std::nullopt;
}

std::optional<Answer> refusal(const Evidence& evidence) {
  if (evidence.run.state.status != workload::Status::starting) return std::nullopt;
  std::map<std::string, const Event*> unresolved;
  for (const Event& event : evidence.events) {
    if (event.time < evidence.run.admitted) continue;
    if (event.reason == "SuccessfulCreate") unresolved.erase(event.name);
    if ((event.reason == "FailedCreate" && !is_routine_refusal(event)) ||
        (event.reason == "JobCreationFailed" && evidence.jobs.empty()))
      unresolved[event.name] = &event;
  }
  if (unresolved.empty()) return std::nullopt;
  return pods_refused(unresolved.begin()->second->message);
}

}  // namespace

std::optional<Answer> explain_pods(const Evidence& evidence) {
  if (auto split = split_slice(evidence)) return split;
  for (const auto check :
       {node_trouble, container_trouble, scheduling_trouble, trouble_in_events}) {
    for (const k8s::Pod& pod : evidence.pods) {
      if (auto answer = check(evidence, pod)) return answer;
    }
  }
  return refusal(evidence);
}

}  // namespace slipway::why
