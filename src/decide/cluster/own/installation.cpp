#include "decide/cluster/own/installation.hpp"

#include <fmt/format.h>

#include <ranges>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "decide/cluster/controllers.hpp"
#include "decide/cluster/own/objects.hpp"
#include "decide/cluster/own/rights.hpp"
#include "decide/cluster/project_defaults.hpp"
#include "decide/queues/rbac.hpp"
#include "model/gke/setup.hpp"

namespace slipway::cluster {
namespace {

// What is to be done about the Deployment and its image.
enum class Course { leave_out, leave_alone, keep, compare, replace };

k8s::Deployment deployment_at(const ControllerSite& site) {
  return decode<k8s::Deployment>(value_of(site.objects, k8s::controller_deployment.path()));
}

bool is_off_at(const ControllerSite& site) {
  return is_switched_off(decode<k8s::Object>(value_of(site.objects, controller_home.path())));
}

std::string repository_in_use(const ControllerSite& site) {
  const std::string image = deployment_at(site).pod.spec.main_container().image;
  return image.contains('@') ? image.substr(0, image.find('@')) : "";
}

Course course_of(const ControllerWish& wish, const ControllerSite& site) {
  if (!wish.is_wanted.value_or(!is_off_at(site))) return Course::leave_out;
  const std::string edition = deployment_at(site).annotation(edition_annotation);
  if (is_older(wish.edition, edition)) return Course::leave_alone;
  if (edition != wish.edition) return Course::replace;
  const bool moves = !wish.repository.empty() && wish.repository != repository_in_use(site);
  return site.is_controller_running() && !moves && !wish.rebuilds ? Course::keep : Course::compare;
}

// The namespace remembers the choice, and the definitions stay, since they hold the ledgers.
void plan_controller_removal(queues::Planner& planner, const plan::Ids& cluster) {
  const std::string off = planner.apply(controller_namespace(false), cluster);
  const std::string reason = "the cluster is to have no controller of slipway's";
  const std::string gone =
      planner.remove(k8s::make(k8s::controller_deployment, nullptr), reason, {off});
  // It needs its rights to give up the Lease, which would otherwise go on showing it as up.
  if (!gone.empty()) std::get<plan::DeleteObject>(planner.steps.back().action).until_gone = true;
  for (const Json& object : controller_rights()) planner.remove(object, reason, {off, gone});
}

std::string reason_to_deploy(const ControllerWish& wish, const ControllerSite& site) {
  if (!site.has_controller()) return "it keeps the ledger, and frees runs from dead nodes";
  const k8s::Deployment deployment = deployment_at(site);
  const std::string& edition = deployment.annotation(edition_annotation);
  if (edition != wish.edition) {
    return fmt::format("it is of edition {}, and this slipway of {}",
                       edition.empty() ? plan::unknown : edition, wish.edition);
  }
  if (deployment.pod.spec.main_container().image != site.image.value_or(OwnImage()).name)
    return "its image is not the one that this slipway makes";
  return deployment.replicas == 0 ? "it has been scaled to nothing" : "";
}

// Nothing is applied before the image is there, so a push that fails leaves nothing behind. The
// Deployment comes last, so its edition shows that an installation ran to its end.
void plan_controller_parts(queues::Planner& planner, const ControllerWish& wish,
                           const ControllerSite& site, const plan::Ids& before,
                           bool looks_at_image) {
  plan::Plan& steps = planner.steps;
  const OwnImage image =
      site.image.value_or(OwnImage{controller_repository(wish, site) + "@" + plan::unknown});
  plan::Ids ready = before;
  if (looks_at_image && !image.is_pushed) {
    ready.push_back(add(steps, {"image/controller", "push an image of slipway",
                                "its controller runs from it", plan::PushImage{image.name}}));
  }
  ready.push_back(planner.apply(controller_namespace(true), ready));
  plan::Ids parts;
  for (const Json& object : bookkeeping_objects()) parts.push_back(planner.apply(object, ready));
  for (const Json& object : controller_rights()) parts.push_back(planner.apply(object, ready));
  queues::plan_controller_access(planner, ready);

  const std::string reason = looks_at_image ? reason_to_deploy(wish, site) : "";
  if (reason.empty()) return;
  // The webhooks of both see every new Deployment or pod.
  const plan::Ids webhooks =
      if_planned(steps, {ready_step(pinned_jobset), ready_step(pinned_kueue)});
  add(steps,
      {"install/controller",
       site.has_controller() ? "update slipway's controller" : "install slipway's controller",
       reason,
       plan::ApplyObject{controller_deployment(image.name, wish.edition, site.is_autopilot),
                         !site.image},
       ready + parts + webhooks});
}

}  // namespace

void ControllerSite::take_in(const Observed& observed, const Request& request) {
  const gke::Cluster& found = observed.cluster;
  if (uses_project_setup(observed))
    setup_region = region_of(found.exists ? found.location : request.zone);
  // Through a context, only the names of its nodes give Autopilot away.
  const auto is_autopilots = [](const k8s::Node& node) { return node.name.starts_with("gk3-"); };
  is_autopilot = (found.exists ? found : request.cluster_settings()).is_autopilot ||
                 std::ranges::any_of(observed.nodes, is_autopilots);
}

bool ControllerSite::has_controller() const {
  return !value_of(objects, k8s::controller_deployment.path()).is_null();
}

bool ControllerSite::is_controller_running() const {
  const k8s::Deployment deployment = deployment_at(*this);
  return deployment.ready_replicas > 0 && !deployment.is_rolling_out();
}

std::vector<k8s::Ref> controller_site_refs() {
  std::vector<k8s::Ref> refs = {controller_home, k8s::controller_deployment};
  append_all(refs, list_of(bookkeeping_objects(), k8s::ref_of));
  append_all(refs, list_of(controller_rights(), k8s::ref_of));
  append_all(refs, queues::shared_role_refs());
  return refs;
}

std::string controller_repository(const ControllerWish& wish, const ControllerSite& site) {
  if (!wish.repository.empty()) return wish.repository;
  if (std::string used = repository_in_use(site); !used.empty()) return used;
  if (site.project.empty()) return "";
  const std::string parent = site.setup_region.empty()
                                 ? "gcr.io/" + replace_all(site.project, ":", "/")
                                 : gke::setup::repository(site.project, site.setup_region);
  return parent + "/" + k8s::controller_name;
}

bool needs_own_image(const ControllerWish& wish, const ControllerSite& site) {
  return site.has_program && course_of(wish, site) == Course::compare &&
         !controller_repository(wish, site).empty();
}

void plan_own_controller(plan::Plan& steps, const ControllerWish& wish,
                         const ControllerSite& site) {
  const Course course = course_of(wish, site);
  queues::Planner planner{steps, site.objects};
  plan::Ids before = if_planned(steps, {"cluster"});
  if (course == Course::leave_out) {
    if (wish.is_wanted.has_value()) plan_controller_removal(planner, before);
    return;
  }
  if (is_off_at(site)) before.push_back(planner.apply(controller_namespace(true), before));
  if (course == Course::leave_alone) {
    if (wish.repository.empty() || wish.repository == repository_in_use(site)) return;
    throw Error(ErrorCode::failed_precondition, "its image stays in " + repository_in_use(site),
                "a later slipway has installed it", "upgrade slipway");
  }
  const bool looks_at_image = course == Course::replace || site.image.has_value();
  if (course != Course::keep && !site.has_program) {
    throw Error(ErrorCode::failed_precondition, "this slipway cannot make its image",
                "it has no program for x86-64 Linux, which the controller's node runs",
                "install one of slipway's packages for Linux, in Cloud Shell if you have no Linux");
  }
  if (course != Course::keep && controller_repository(wish, site).empty()) {
    throw Error(ErrorCode::failed_precondition, "there is nowhere to push its image",
                "a kubeconfig context names no registry", "add --project or --image-repository");
  }
  const auto first = std::ssize(steps);
  plan_controller_parts(planner, wish, site, before, looks_at_image);
  for (plan::Step& step : steps | std::views::drop(first)) step.is_optional = true;
}

}  // namespace slipway::cluster
