#include "decide/cluster/own/standing.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "decide/cluster/own/objects.hpp"

namespace slipway::cluster {
namespace {

const std::string without_controller = "no ledger is kept and no run is freed from a dead node";

struct Hindrance {
  std::string cause;
  std::string next;
};

std::string advice_to_look(const char* verb) {
  return fmt::format("see `kubectl {} -n {} -l app.kubernetes.io/name={}`", verb,
                     k8s::controller_namespace, k8s::controller_name);
}

std::optional<Hindrance> hindrance_of_pod(const k8s::Pod& pod, const std::string& command) {
  if (pod.is_unschedulable()) {
    return Hindrance{"no node has taken its pod: " + pod.condition("PodScheduled").message,
                     "unless GKE is adding one, give the cluster an x86-64 node with no "
                     "accelerator and no taint"};
  }
  for (const k8s::ContainerStatus& status : pod.container_statuses) {
    const std::string& reason = status.waiting_reason;
    if (reason == "ErrImagePull" || reason == "ImagePullBackOff") {
      return Hindrance{"its image cannot be pulled: " + status.waiting_message,
                       fmt::format("grant the nodes' account roles/artifactregistry.reader; if the "
                                   "image is gone, `{}` pushes it again",
                                   command)};
    }
    if (reason.starts_with("CreateContainer"))
      return Hindrance{"it cannot start: " + status.waiting_message,
                       advice_to_look("describe pods")};
    const auto& end = status.terminated ? status.terminated : status.last_terminated;
    if (end && !status.is_running) {
      return Hindrance{fmt::format("it ended with code {} ({})", end->exit_code, end->reason),
                       advice_to_look("logs")};
    }
  }
  return std::nullopt;
}

std::optional<Hindrance> hindrance_of(const k8s::Deployment& deployment,
                                      const std::vector<k8s::Pod>& pods,
                                      const std::string& command) {
  if (deployment.name.empty()) return std::nullopt;
  if (deployment.replicas == 0)
    return Hindrance{"its Deployment is scaled to nothing", fmt::format("run `{}`", command)};
  for (const k8s::Pod& pod : pods) {
    if (pod.is_leaving()) continue;
    if (auto found = hindrance_of_pod(pod, command)) return found;
  }
  return std::nullopt;
}

ControllerStanding standing_of_installed(const ControllerSigns& signs, Time time,
                                         const std::string& command) {
  const k8s::Deployment deployment = signs.deployment.value_or(k8s::Deployment());
  const k8s::Lease lease = signs.lease.value_or(k8s::Lease());
  // The Lease outlasts a pod that was killed by over a minute.
  const bool has_no_pod = deployment.replicas > 0 && deployment.ready_replicas == 0;
  const bool is_up =
      signs.lease ? k8s::is_up(lease, time) && !has_no_pod : deployment.ready_replicas > 0;
  const auto hindrance = hindrance_of(deployment, signs.pods, command);
  ControllerStanding standing{.state = is_up ? "up" : "down",
                              .edition = deployment.annotation(edition_annotation),
                              .image = deployment.pod.spec.main_container().image,
                              .is_starting = !deployment.name.empty() && !hindrance &&
                                             (!is_up || deployment.is_rolling_out())};
  if (is_up) {
    standing.message = "it is up";
    if (!hindrance || !deployment.is_rolling_out()) return standing;
    standing.message += ", but its new pod is not, as " + hindrance->cause;
    standing.next = hindrance->next;
    return standing;
  }
  const k8s::Condition& refusal = deployment.condition("ReplicaFailure");
  const std::string cause = hindrance               ? hindrance->cause
                            : refusal.holds()       ? "its pod is refused: " + refusal.message
                            : lease.renewed.empty() ? "it has not started yet"
                                                    : "it was last up at " + lease.renewed;
  standing.message = fmt::format("it is down, so {}: {}", without_controller, cause);
  standing.next = hindrance          ? hindrance->next
                  : signs.deployment ? advice_to_look("describe pods")
                                     : "ask an administrator to run `slipway doctor`";
  return standing;
}

}  // namespace

ControllerStanding standing_of(const ControllerSigns& signs, Time time,
                               const std::string& command) {
  const bool is_up = signs.lease && k8s::is_up(*signs.lease, time);
  const bool has_deployment = signs.deployment && !signs.deployment->name.empty();
  if (signs.home && is_switched_off(*signs.home) && !has_deployment) {
    return {"off", fmt::format("it was left out with --no-controller, so {}", without_controller)};
  }
  if (!signs.lease && !signs.deployment) {
    return {"unknown", "you may not read its Lease, as when it has never been installed",
            fmt::format("ask an administrator to run `{}`", command)};
  }
  const bool is_absent = signs.deployment ? !has_deployment : signs.lease->name.empty();
  if (is_up || !is_absent) return standing_of_installed(signs, time, command);
  return {"absent", fmt::format("the cluster does not have it, so {}", without_controller),
          fmt::format("{}run `{}`", signs.deployment ? "" : "ask an administrator to ", command)};
}

void to_json(Json& json, const ControllerStanding& standing) {
  json = {{"state", standing.state},
          {"message", standing.message},
          {"next", text_or_null(standing.next)},
          {"edition", text_or_null(standing.edition)},
          {"image", text_or_null(standing.image)}};
}

std::string to_text(const ControllerStanding& standing) {
  return printable(fmt::format("slipway's controller: {}\n{}",
                               replace_all(standing.message, "\n", " "),
                               standing.next.empty() ? "" : "  next: " + standing.next + "\n"));
}

}  // namespace slipway::cluster
