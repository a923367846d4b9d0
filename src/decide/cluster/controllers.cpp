#include "decide/cluster/controllers.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "decide/cluster/releases/fair_sharing.hpp"
#include "decide/cluster/releases/job_set_gates.hpp"
#include "decide/cluster/releases/kueue_gates.hpp"
#include "decide/cluster/releases/slice_controller.hpp"

namespace slipway::cluster {
namespace {

// xpk's sizes: the stock limits are too low for a large cluster.
Json fixed_size(int cpus, int mebibytes) {
  const Json size = {{"cpu", std::to_string(cpus)}, {"memory", fmt::format("{}Mi", mebibytes)}};
  return {{"requests", size}, {"limits", size}};
}

Json job_set_resources(const Load& load) {
  const int memory = std::max(4096, (load.nodes * 12 + 9) / 10);
  if (load.super_slicing) return fixed_size(4, std::max(memory, 16 << 10));
  return {{"requests", {{"cpu", "1"}, {"memory", load.checkpointing ? "1Gi" : "128Mi"}}},
          {"limits", {{"memory", fmt::format("{}Mi", memory)}}}};
}

Json kueue_resources(const Load& load) {
  return fixed_size(std::max(load.super_slicing ? 16 : 2, (load.nodes + 249) / 250),
                    std::max(load.super_slicing ? 64 << 10 : 4096, 32 * load.nodes));
}

bool has_too_little_memory(const k8s::Container& manager, const Json& resources) {
  const auto wanted = decode<k8s::Container>(Json{{"resources", resources}});
  return manager.limits.contains("memory") && manager.limits["memory"] < wanted.limits["memory"];
}

// Returns the step that installs or resizes it; empty if there is none.
std::string plan_controller(plan::Plan& steps, const Observed& observed,
                            const PinnedController& controller, const Json& resources,
                            const plan::Ids& after, bool is_too_old = false) {
  const k8s::Ref ref = deployment_of(controller);
  const auto deployment = observed.get<k8s::Deployment>(ref);
  const std::string id = fmt::format("install/{}", controller.name);
  check_supported(controller, deployment);
  std::string install;
  if (observed.object(ref).is_null() || is_too_old) {
    install = add(steps, {id, fmt::format("install {} {}", controller.title, controller.version),
                          is_too_old ? "the cluster's is too old" : "the cluster does not have it",
                          plan::InstallController{controller, resources}, after});
  } else if (has_too_little_memory(manager_of(deployment), resources)) {
    Json patch;
    patch["spec"]["template"]["spec"]["containers"].push_back(
        {{"name", "manager"}, {"resources", resources}});
    install = add(steps, {id, fmt::format("give {} more memory", controller.title),
                          "its memory limit is too low for this many nodes",
                          plan::PatchObject{ref, patch}, after});
  }
  if (!install.empty() || !deployment.condition("Available").holds()) {
    add(steps, {ready_step(controller), fmt::format("wait for {}", controller.title),
                "its webhooks must answer", plan::AwaitCondition{ref, "Available", is_too_old},
                plan::Ids{install}});
  }
  return install;
}

// Administrators choose which objects a webhook sees, and whether its failure blocks them.
void keep_reach_of_webhooks(Json& object, const std::vector<Json>& present) {
  const Json* before =
      first_passing(present, [&](const Json& it) { return it["kind"] == object["kind"]; });
  if (before == nullptr) return;
  for (Json& webhook : object["webhooks"]) {
    const Json& old = entry_named(field(*before, {"webhooks"}), text_field(webhook, {"name"}));
    for (const char* key : {"namespaceSelector", "objectSelector", "matchConditions",
                            "failurePolicy", "timeoutSeconds"}) {
      if (old.contains(key)) webhook[key] = old[key];
    }
  }
}

bool is_left_out(const std::string& kind, const plan::InstallController& install) {
  // GKE's add-on owns the definition of Slices, and the manifest's copy may be older.
  if (install.controller.name == pinned_slice_controller.name)
    return kind == "CustomResourceDefinition";
  return install.is_upgrade && (kind == "ConfigMap" || kind == "Secret" || kind == "Namespace");
}

}  // namespace

k8s::Ref deployment_of(const PinnedController& controller) {
  return {k8s::kinds::deployment, fmt::format("{}-system", controller.name),
          fmt::format("{}-controller-manager", controller.name)};
}

std::string manifest_url_of(const PinnedController& controller) {
  // It has no releases. This is the commit of xpk's branch slice-main that last changed the file.
  if (controller.name == pinned_slice_controller.name) {
    return "https://raw.githubusercontent.com/AI-Hypercomputer/xpk/"
           "173225d9638cca596eda048ed8925b7c0d4c2ebd/slice/manifests.yaml";
  }
  return fmt::format("https://github.com/kubernetes-sigs/{}/releases/download/{}/manifests.yaml",
                     controller.name, controller.version);
}

k8s::Container manager_of(const k8s::Deployment& deployment) {
  const k8s::Container* found = find_named(deployment.pod.spec.containers, "manager");
  return found == nullptr ? k8s::Container() : *found;
}

std::string installed_version(const k8s::Deployment& deployment) {
  const std::string image = manager_of(deployment).image;
  const std::string name = last_part(image.substr(0, image.find('@')));
  return name.contains(':') ? name.substr(name.find(':') + 1) : "";
}

std::string with_tag(const std::string& image, std::string_view tag) {
  const std::string tagged = image.substr(0, image.find('@'));
  return fmt::format("{}:{}", tagged.substr(0, tagged.rfind(':')), tag);
}

void check_supported(const PinnedController& controller, const k8s::Deployment& deployment) {
  const std::string version = installed_version(deployment);
  if (!is_older(version, controller.oldest_supported)) return;
  throw Error(
      ErrorCode::failed_precondition, fmt::format("the cluster's {} is too old", controller.title),
      fmt::format("it is {}, and slipway needs {} or later", version, controller.oldest_supported),
      fmt::format("upgrade it as its release notes say, which keeps queued work; slipway "
                  "upgrades {} only from {}",
                  controller.title, controller.oldest_supported));
}

std::string ready_step(const PinnedController& controller) {
  return fmt::format("wait/{}", controller.name);
}

void plan_controllers(plan::Plan& steps, const Observed& observed, const Load& load) {
  const plan::Ids cluster = if_planned(steps, {"cluster"});
  const std::string job_set =
      plan_controller(steps, observed, pinned_jobset, job_set_resources(load), cluster);
  // Kueue looks for JobSet's kind when it starts, and until then its webhooks would block JobSet's
  // own Deployment.
  plan_controller(steps, observed, pinned_kueue, kueue_resources(load),
                  cluster + plan::Ids{job_set});
  if (!load.super_slicing) return;
  if (load.divides_cubes)
    plan_controller(steps, observed, pinned_leader_worker_set, fixed_size(1, 1024), all_ids(steps));
  // It needs the kinds of the others, and that of the add-on which an earlier step may turn on.
  plan_controller(steps, observed, pinned_slice_controller, fixed_size(2, 16 << 10), all_ids(steps),
                  load.divides_cubes && is_old_slice_controller(observed.get<k8s::Deployment>(
                                            deployment_of(pinned_slice_controller))));
  const k8s::Ref kueue = deployment_of(pinned_kueue);
  if (observed.get<k8s::Deployment>(kueue).replicas >= 3) return;
  add(steps, {"replicas/kueue", "scale Kueue's controller to 3 replicas",
              "super-slicing depends on its webhooks",
              plan::PatchObject{kueue, {{"spec", {{"replicas", 3}}}}},
              if_planned(steps, {ready_step(pinned_kueue)})});
  add(steps, {"wait/replicas/kueue", "wait for Kueue's replicas", "its webhooks must answer",
              plan::AwaitCondition{kueue, "Available", true}, plan::Ids{"replicas/kueue"}});
}

std::vector<std::vector<Json>> install_rounds(std::vector<Json> manifest,
                                              const plan::InstallController& install) {
  const std::string deployment_path = deployment_of(install.controller).path();
  std::vector<std::vector<Json>> rounds(3);
  for (Json& object : manifest) {
    const k8s::Ref ref = k8s::ref_of(object);
    if (is_left_out(ref.kind.name, install)) continue;
    keep_reach_of_webhooks(object, install.webhooks);
    const bool is_controller = ref.path() == deployment_path;
    if (is_controller) {
      for (Json& container : object["spec"]["template"]["spec"]["containers"]) {
        if (container["name"] == "manager") container["resources"] = install.resources;
      }
    }
    if (install.controller.name == pinned_kueue.name) set_kueue_gates(object);
    if (install.controller.name == pinned_jobset.name) set_job_set_gates(object);
    if (install.shares_fairly) turn_on_fair_sharing(object);
    if (install.controller.name == pinned_slice_controller.name) update_slice_controller(object);
    rounds[ref.kind.name == "Namespace" ? 0 : is_controller ? 2 : 1].push_back(std::move(object));
  }
  if (rounds[2].size() != 1) {
    throw Error(ErrorCode::invalid_input,
                fmt::format("cannot install {}", install.controller.title),
                "the manifest does not hold its controller", "check SLIPWAY_MANIFEST_MIRROR");
  }
  if (install.is_upgrade) rounds.pop_back();
  return rounds;
}

}  // namespace slipway::cluster
