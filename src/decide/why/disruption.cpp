#include "decide/why/disruption.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/text.hpp"
#include "decide/workload/wrapper.hpp"

namespace slipway::why {
namespace {

// Peers may give up on a dead node before Kubernetes does.
constexpr Duration longest_detection = 2min;

// A slice is preempted whole, so it may have no node left that shows the Spot label. Its pool is
// then one that suits the pod and is empty, or any that suits the pod if none is empty.
bool has_only_spot_pools(const Evidence& evidence, const k8s::PodSpec& pod) {
  auto pools = those_of(evidence.pools, [&](const Pool& pool) { return suits(pool, pod); });
  std::set<std::string> pools_with_nodes;
  for (const k8s::Node& node : evidence.nodes) pools_with_nodes.insert(node.pool());
  const auto has_nodes = [&](const Pool& pool) { return pools_with_nodes.contains(pool.name); };
  if (!std::ranges::all_of(pools, has_nodes)) std::erase_if(pools, has_nodes);
  return !pools.empty() &&
         std::ranges::all_of(pools, [](const Pool& it) { return it.labels.contains(spot_label); });
}

// The node may be gone, but its pool's other nodes have names like its own.
bool is_spot(const Evidence& evidence, const std::string& node, const std::string& pod) {
  const std::string stem = node.substr(0, node.rfind('-') + 1);
  for (const auto& other : evidence.nodes) {
    if (!stem.empty() && other.name.starts_with(stem)) return other.label(spot_label) == "true";
  }
  return std::ranges::any_of(evidence.job_set.replicated_jobs, [&](const k8s::ReplicatedJob& job) {
    return pod.starts_with(evidence.run.name + "-" + job.name + "-") &&
           (value_of(job.pod.spec.node_selector, spot_label) == "true" ||
            has_only_spot_pools(evidence, job.pod.spec));
  });
}

// The kubelet's eviction message; empty if it did not evict the pod.
std::string eviction_of(const Evidence& evidence, const std::string& name) {
  const k8s::Pod& pod = named(evidence.pods, name);
  if (pod.reason == "Evicted") return "Evicted: " + pod.message;
  const Event* event = last_event(evidence.events, name, "Evicted");
  return event == nullptr ? "" : "Evicted: " + event->message;
}

// The reasons of the kubelet's admission handlers, in Kubernetes' pkg/kubelet.
bool is_rejection(const std::string& reason) {
  static constexpr std::array<std::string_view, 9> reasons = {"UnexpectedAdmissionError",
                                                              "TopologyAffinityError",
                                                              "SMTAlignmentError",
                                                              "NodeAffinity",
                                                              "NodePorts",
                                                              "TaintToleration",
                                                              "SysctlForbidden",
                                                              "AppArmor",
                                                              "InvalidNodeInfo"};
  return reason.starts_with("OutOf") || std::ranges::contains(reasons, reason);
}

// The kubelet's rejection message; empty if it did not reject the pod.
std::string rejection_of(const Evidence& evidence, const std::string& name) {
  const k8s::Pod& pod = named(evidence.pods, name);
  if (is_rejection(pod.reason)) return pod.reason + ": " + pod.message;
  const Event* event = first_passing(
      evidence.events, [&](const Event& it) { return it.name == name && is_rejection(it.reason); });
  return event == nullptr ? "" : event->reason + ": " + event->message;
}

// A resize or an upgrade cordons a node and stops its pods, and only then shuts it down.
bool was_drained_first(const Evidence& evidence, const Binding& binding, const std::string& pod,
                       const std::string& until) {
  const auto event = [&](std::string_view reason) {
    return node_event(evidence, binding, reason, shifted(until, 1s));
  };
  const Event* cordon = event("NodeNotSchedulable");
  const Event* stop = last_event(evidence.events, pod, "Killing");
  if (cordon == nullptr || stop == nullptr || event("NodeSchedulable") != nullptr) return false;
  return std::ranges::all_of(
      std::array{event("Shutdown"), event("NodeNotReady")}, [&](const Event* loss) {
        return loss == nullptr || (cordon->time <= loss->time && stop->time <= loss->time);
      });
}

std::string resource_lacking(const std::string& eviction) {
  const std::string resource = between(eviction, "low on resource: ", ".");
  if (resource == "ephemeral-storage" || eviction.contains("DiskPressure")) return "disk";
  if (eviction.contains("MemoryPressure")) return "memory";
  return resource.empty() ? "disk or memory" : resource;
}

bool exited_for_pressure(const k8s::Pod& pod) {
  return std::ranges::any_of(pod.container_statuses, [](const k8s::ContainerStatus& status) {
    return status.terminated && status.terminated->exit_code == workload::pressure_exit_code;
  });
}

FailureClass class_of_lack(const std::string& resource) {
  if (resource == "memory") return FailureClass::host_memory;
  return resource == "disk" ? FailureClass::storage : FailureClass::unknown;
}

// Gives only the reason and the summary.
Failure disruption(const Evidence& evidence, const Attempt& attempt, const std::string& name,
                   const std::string& until) {
  const Binding& binding = value_of(attempt.bindings, name);
  const k8s::Pod& pod = named(evidence.pods, name);
  const k8s::Node& node = named(evidence.nodes, binding.node);
  const k8s::Condition& target = pod.condition("DisruptionTarget");
  const bool is_api_eviction = target.reason == "EvictionByEvictionAPI";
  const std::string worker = worker_name(name, evidence);
  const std::string host = binding.node.empty()
                               ? "the node of " + worker
                               : fmt::format("node {}, which ran {},", binding.node, worker);
  const auto saw = [&](std::string_view reason) {
    return node_event(evidence, binding, reason, shifted(until, 1s)) != nullptr;
  };
  const auto pod_saw = [&](std::string_view reason) {
    return last_event(evidence.events, name, reason) != nullptr;
  };
  if (target.reason == "PreemptionByScheduler" || pod_saw("Preempted"))
    return {Reason::preempted, "a pod of higher priority took the place of " + worker};
  const std::string eviction = eviction_of(evidence, name);
  if (eviction.contains("limit"))
    return {Reason::out_of_disk, worker + " wrote more to its node's disk than its limit allows"};
  if (!eviction.empty()) {
    return {Reason::node_pressure,
            fmt::format("{} ran out of {}, and evicted it", host, resource_lacking(eviction))};
  }
  if (exited_for_pressure(pod))
    return {Reason::node_pressure, host + " had run out of disk or memory when it was stopped"};
  // GKE gives a new node its predecessor's name, so what a node shows now says little of long ago.
  const bool is_recent = since(attempt.end, evidence) < longest_node_effect;
  if (evidence.interruption == "MaintenanceEvent" || (is_recent && node.is_under_maintenance()))
    return {Reason::maintenance, host + " went down for maintenance"};
  if (evidence.interruption == "PreemptionEvent" && !is_api_eviction)
    return {Reason::spot_preempted, "Spot " + host + " was preempted"};
  const bool is_shutdown = target.message.contains("node shutdown");
  if (!is_shutdown && was_drained_first(evidence, binding, name, until))
    return {Reason::node_drained, host + " was drained"};
  if (is_shutdown || saw("Shutdown")) {
    if (is_spot(evidence, binding.node, name))
      return {Reason::spot_preempted, "Spot " + host + " shut down, as it does when preempted"};
    return {Reason::node_shutdown, host + " shut down"};
  }
  if (has_silent_node(pod) || (is_recent && node.condition("Ready").status == "Unknown") ||
      target.reason.starts_with("DeletionBy") || saw("NodeNotReady") ||
      pod_saw("TaintManagerEviction") || evidence.interruption == "TerminationEvent")
    return {Reason::node_failed, host + " stopped answering"};
  if (is_api_eviction || saw("NodeNotSchedulable") || (is_recent && node.is_cordoned))
    return {Reason::node_drained, host + " was drained"};
  return {Reason::unknown,
          "Kubernetes evicted " + worker + " through no fault of its own, and no event says why"};
}

// A pod that was disrupted by `until`, or "". When one host dies, GKE shuts down the rest of its
// slice, so a node that stopped answering is blamed before one that shut down.
std::string disrupted_pod(const Evidence& evidence, const Attempt& attempt,
                          const std::string& until) {
  for (const k8s::Pod* pod : attempt.pods) {
    if (has_silent_node(*pod) &&
        pod->condition("Ready").last_transition_time <= shifted(until, longest_detection))
      return pod->name;
  }
  for (const k8s::Node& node : evidence.nodes) {
    const k8s::Condition& ready = node.condition("Ready");
    if (ready.status != "Unknown" || ready.last_transition_time > shifted(until, longest_detection))
      continue;
    for (const k8s::Pod* pod : attempt.pods) {
      if (pod->spec.node_name == node.name && !pod->has_ended()) return pod->name;
    }
  }
  for (const auto& [pod, binding] : attempt.bindings) {
    const Event* lost = node_event(evidence, binding, "NodeNotReady", until);
    if (lost == nullptr) continue;
    const Event* back = last_event(evidence.node_events, binding.node, "NodeReady");
    const bool has_recovered = back != nullptr && back > lost && back->time <= until;
    if (!has_recovered) return pod;
  }
  for (const auto& [pod, binding] : attempt.bindings) {
    const Event* evicted = last_event(evidence.events, pod, "Evicted");
    if (evicted != nullptr && evicted->time <= until) return pod;
  }
  for (const k8s::Pod* pod : attempt.pods) {
    const k8s::Condition& target = pod->condition("DisruptionTarget");
    const bool is_marked = target.holds() && target.last_transition_time <= until;
    if (is_marked || pod->reason == "Evicted") return pod->name;
  }
  if (attempt.job_message.contains("has condition DisruptionTarget"))
    return between(attempt.job_message, "/", " ");
  for (const auto& [pod, binding] : attempt.bindings) {
    if (node_event(evidence, binding, "Shutdown", until) != nullptr) return pod;
  }
  return "";
}

FailureClass class_of_disruption(Reason reason, const Evidence& evidence, const std::string& pod) {
  switch (reason) {
    case Reason::out_of_disk:
      return FailureClass::storage;
    case Reason::node_pressure:
      return class_of_lack(resource_lacking(eviction_of(evidence, pod)));
    case Reason::node_failed:
      return FailureClass::hardware;
    default:
      return FailureClass::disruption;
  }
}

Failure at_pod(Failure failure, const Evidence& evidence, const Attempt& attempt,
               const std::string& pod) {
  failure.failure_class = class_of_disruption(failure.reason, evidence, pod);
  failure.time = attempt.end;
  failure.pod = pod;
  failure.node = value_of(attempt.bindings, pod).node;
  return failure;
}

}  // namespace

std::optional<Failure> disruption_by(const Evidence& evidence, const Attempt& attempt,
                                     const std::string& until) {
  const std::string pod = disrupted_pod(evidence, attempt, until);
  if (pod.empty()) return std::nullopt;
  return at_pod(disruption(evidence, attempt, pod, until), evidence, attempt, pod);
}

std::optional<Failure> rejection_in(const Evidence& evidence, const Attempt& attempt) {
  for (const auto& [pod, binding] : attempt.bindings) {
    if (rejection_of(evidence, pod).empty()) continue;
    return at_pod({Reason::pod_rejected, fmt::format("node {} refused to run {}", binding.node,
                                                     worker_name(pod, evidence))},
                  evidence, attempt, pod);
  }
  return std::nullopt;
}

std::optional<Failure> deletion_in(const Evidence& evidence, const Attempt& attempt,
                                   const std::string& until) {
  std::set<std::string> deleted_by_job;
  for (const Event& event : evidence.events) {
    if (event.reason == "SuccessfulDelete")
      deleted_by_job.insert(between(event.message, ": ", " "));
  }
  const Event* first = first_passing(evidence.events, [&](const Event& it) {
    return it.reason == "Killing" && it.field_path.starts_with("spec.containers") &&
           it.name.starts_with(attempt.job + "-") && attempt.bindings.contains(it.name) &&
           !deleted_by_job.contains(it.name) && (until.empty() || it.time <= until);
  });
  // The kubelet adds to the message when a failed probe is its reason.
  if (first == nullptr || !first->message.starts_with("Stopping container")) return std::nullopt;
  return at_pod(
      {Reason::pod_deleted, "somebody deleted the pod of " + worker_name(first->name, evidence)},
      evidence, attempt, first->name);
}

std::string kubelet_verdict(const Evidence& evidence, const std::string& pod) {
  return eviction_of(evidence, pod) + rejection_of(evidence, pod);
}

}  // namespace slipway::why
