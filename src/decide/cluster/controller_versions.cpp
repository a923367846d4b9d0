#include "decide/cluster/controller_versions.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/version.hpp"
#include "decide/cluster/create.hpp"
#include "decide/cluster/releases/kueue_gates.hpp"

namespace slipway::cluster {
namespace {

const std::string upgrade_command = "`slipway cluster upgrade --controllers`";

std::vector<k8s::Ref> webhooks_of(const PinnedController& controller) {
  const std::string api = "admissionregistration.k8s.io/v1";
  return {{{api, "MutatingWebhookConfiguration"},
           "",
           fmt::format("{}-mutating-webhook-configuration", controller.name)},
          {{api, "ValidatingWebhookConfiguration"},
           "",
           fmt::format("{}-validating-webhook-configuration", controller.name)}};
}

std::string version_in(const Observed& observed, const PinnedController& controller) {
  return installed_version(observed.get<k8s::Deployment>(deployment_of(controller)));
}

void check_can_upgrade(const Observed& observed, const PinnedController& controller,
                       const k8s::Deployment& deployment) {
  const auto refusal = [&](const std::string& cause, const std::string& next) {
    return Error(ErrorCode::failed_precondition, fmt::format("cannot upgrade {}", controller.title),
                 cause, next);
  };
  check_supported(controller, deployment);
  if (deployment.label("app.kubernetes.io/managed-by") == "Helm") {
    throw refusal("Helm manages it, and would undo the upgrade",
                  fmt::format("upgrade its chart to {} or later, with the tool that installed it",
                              controller.version));
  }
  if (controller.name != pinned_kueue.name) return;
  if (const std::string removed = removed_setting(observed); !removed.empty()) {
    throw refusal(fmt::format("it sets {}, which {} no longer has", removed, controller.version),
                  "take that out of its configuration or its arguments first");
  }
}

// Kueue asks for the notes of each minor release that an upgrade crosses to be read.
void warn_of_minor_releases(ControllerUpgrade& upgrade, const std::string& from) {
  if (is_older(from, "v0.16.0")) {
    upgrade.warnings.emplace_back(
        "from 0.16, Kueue stores its objects as v1beta2; before its next upgrade, rewrite the "
        "older ones with the script that the notes of Kueue 0.16.0 name");
  }
  if (is_older(from, "v0.17.0")) {
    upgrade.warnings.emplace_back(
        "the notes of Kueue 0.17.0 ask you to let topology-aware workloads that were made before "
        "Kueue 0.14 end first");
  }
  if (is_older(from, "v0.18.0")) {
    upgrade.warnings.emplace_back(
        "from 0.18, Kueue does not queue workloads in the namespaces kube-system and kueue-system");
  }
}

// Adds the gates that keep Kueue acting as it does, where it has its gates now. The old release
// would not start with them, but it reads them only if it starts again before it is replaced.
void keep_behaviour(plan::Plan& steps, const Observed& observed, Json& manager) {
  const k8s::KueueSettings settings = kueue_settings(observed);
  const k8s::FeatureGates gates = gates_that_keep(version_in(observed, pinned_kueue), settings);
  if (gates.empty()) return;
  std::vector<std::string> arguments = kueue_arguments(observed);
  if (const auto place = k8s::gates_argument(arguments)) {
    for (const auto& [name, is_on] : gates) arguments[*place] += fmt::format(",{}={}", name, is_on);
    manager["args"] = arguments;
  } else if (!settings.document.is_null()) {
    const std::string& file = k8s::kueue_settings_file;
    Json patch;
    patch["data"][file] = with_gates(settings, gates);
    patch["data"][fmt::format("before-{}", pinned_kueue.version)] =
        observed.get<k8s::ConfigMap>(kueue_config).data[file];
    add(steps, {"gates/kueue", "add feature gates to Kueue's configuration",
                "without them the new release would requeue or refuse workloads that run now",
                plan::PatchObject{kueue_config, patch}, all_ids(steps)});
  }
}

// The image changes last, so that the old one shows that an upgrade has yet to run to its end.
void plan_new_release(plan::Plan& steps, const Observed& observed,
                      const PinnedController& controller, const k8s::Deployment& deployment) {
  plan::InstallController definitions{.controller = controller, .is_upgrade = true};
  for (const k8s::Ref& ref : webhooks_of(controller)) {
    if (!observed.object(ref).is_null()) definitions.webhooks.push_back(observed.object(ref));
  }
  add(steps,
      {.id = fmt::format("upgrade/{}", controller.name),
       .summary = fmt::format("upgrade {} to {}", controller.title, controller.version),
       .reason = fmt::format("it is on {}; workloads keep running, but there is no way back",
                             observed.offline ? plan::unknown : installed_version(deployment)),
       .action = definitions,
       .after = all_ids(steps),
       .needs_consent = true});
  Json manager = {{"name", "manager"},
                  {"image", with_tag(manager_of(deployment).image, controller.version)}};
  if (controller.name == pinned_kueue.name) keep_behaviour(steps, observed, manager);
  Json patch;
  patch["spec"]["template"]["spec"]["containers"].push_back(std::move(manager));
  add(steps, {fmt::format("image/{}", controller.name),
              fmt::format("give {} its new image", controller.title), "its size stays as it is",
              plan::PatchObject{deployment_of(controller), patch}, all_ids(steps)});
}

void plan_upgrade_of(ControllerUpgrade& upgrade, const Observed& observed,
                     const PinnedController& controller) {
  const k8s::Ref ref = deployment_of(controller);
  auto deployment = observed.get<k8s::Deployment>(ref);
  if (observed.offline) {
    k8s::Container& manager = deployment.pod.spec.containers.emplace_back();
    manager.name = "manager";
    manager.image = plan::unknown;
  } else if (observed.object(ref).is_null()) {
    throw Error(ErrorCode::not_found, fmt::format("cannot upgrade {}", controller.title),
                fmt::format("namespace {} has no {}", ref.name_space, ref.label()),
                "install it with `slipway cluster adapt`");
  }
  const std::string from = installed_version(deployment);
  const bool is_behind = observed.offline || is_older(from, controller.version);
  upgrade.versions[std::string(controller.name)] = is_behind ? controller.version : from;
  if (is_behind) {
    check_can_upgrade(observed, controller, deployment);
    plan_new_release(upgrade.steps, observed, controller, deployment);
  } else if (!parse_version(from)) {
    upgrade.warnings.push_back(
        fmt::format("{} is left as it is, since its image {} names no release", controller.title,
                    manager_of(deployment).image));
    return;
  } else if (!deployment.is_rolling_out() && deployment.condition("Available").holds()) {
    return;
  }
  add(upgrade.steps, {ready_step(controller), fmt::format("wait for {}", controller.title),
                      "its old pods serve until the new ones are ready",
                      plan::AwaitCondition{ref, "Available", true}, all_ids(upgrade.steps)});
}

}  // namespace

std::vector<k8s::Ref> controller_objects() {
  return {deployment_of(pinned_jobset), deployment_of(pinned_kueue), kueue_config};
}

std::vector<k8s::Ref> controller_webhooks() {
  std::vector<k8s::Ref> refs = webhooks_of(pinned_jobset);
  append_all(refs, webhooks_of(pinned_kueue));
  return refs;
}

preflight::Findings faults_of_kueue(const Observed& observed) {
  const std::string version = version_in(observed, pinned_kueue);
  const k8s::KueueSettings settings = kueue_settings(observed);
  preflight::Findings faults;
  // These had the gate on before its race was mended (Kueue's notes for 0.17.3 and 0.17.4).
  const bool finishes_new_work =
      version == "v0.16.6" || version == "v0.16.7" || version == "v0.17.1" || version == "v0.17.2";
  if (finishes_new_work && settings.gate("FinishOrphanedWorkloads", true)) {
    faults.push_back(
        {false,
         fmt::format("Kueue {} can mark a new workload finished, and never start it", version),
         "run " + upgrade_command});
  }
  // Not everybody may read the configuration.
  if (settings.document.is_null()) return faults;
  // A timeout that somebody wrote down is theirs to choose.
  if (parse_version(version) && !is_older(version, "v0.19.0") && !settings.waits_for_pods_ready &&
      !settings.gate("DisableWaitForPodsReady", false)) {
    faults.push_back(
        {false,
         fmt::format("Kueue {} requeues a workload whose workers are not all up within 30 minutes, "
                     "which a large image, flex-start or a node's repair can exceed",
                     version),
         "set a longer waitForPodsReady.timeout in " + kueue_config.label()});
  }
  return faults;
}

preflight::Findings outdated_controllers(const Observed& observed) {
  preflight::Findings outdated;
  for (const PinnedController& controller : {pinned_jobset, pinned_kueue}) {
    const std::string version = version_in(observed, controller);
    if (!is_older(version, controller.version)) continue;
    outdated.push_back({false,
                        fmt::format("{} is {}, and slipway installs {}", controller.title, version,
                                    controller.version),
                        "run " + upgrade_command});
  }
  return outdated;
}

preflight::Findings stopped_queues(const std::vector<k8s::ClusterQueue>& queues) {
  preflight::Findings stopped;
  for (const k8s::ClusterQueue& queue : queues) {
    const k8s::Condition& active = queue.condition("Active");
    if (active.status != "False" || queue.is_held() || queue.is_being_deleted) continue;
    stopped.push_back(
        {true, fmt::format("ClusterQueue {} is inactive ({})", queue.name, active.message),
         "run `slipway cluster create` again, which makes what is missing and installs the "
         "controllers of slipway's own checks"});
  }
  return stopped;
}

// An older JobSet takes a slice's failed first pod and its replacement for two leaders, and refuses
// the other pods for ever (jobset#1276). Only Pathways replaces pods within a Job of a slice.
std::string pathways_deadlock(const k8s::Deployment& job_set) {
  const std::string version = installed_version(job_set);
  if (!is_older(version, "v0.13.0")) return "";
  return fmt::format(
      "under JobSet {}, a Pathways run can hang for good once the first worker of a "
      "slice has failed; {} mends that",
      version, upgrade_command);
}

ControllerUpgrade plan_controller_upgrade(const Observed& observed) {
  ControllerUpgrade upgrade;
  plan_upgrade_of(upgrade, observed, pinned_jobset);
  plan_upgrade_of(upgrade, observed, pinned_kueue);
  warn_of_minor_releases(upgrade, version_in(observed, pinned_kueue));
  if (upgrade.steps.empty()) return upgrade;
  add(upgrade.steps,
      {"trial", "submit a trial JobSet, as a dry run", "it shows that the cluster accepts work",
       plan::TryObject{trial_job_set(), true}, all_ids(upgrade.steps)});
  return upgrade;
}

}  // namespace slipway::cluster
