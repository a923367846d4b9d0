#include "app/cluster/own_controller.hpp"

#include <fmt/format.h>

#include "app/cluster/description.hpp"
#include "app/session/permission.hpp"
#include "base/console.hpp"
#include "base/parallel.hpp"
#include "base/poll.hpp"
#include "decide/cluster/own/objects.hpp"
#include "io/kube/client.hpp"
#include "io/oci/own_program.hpp"

namespace slipway::app {
namespace {

// Time to pull a small image, and to take over from the controller before it.
constexpr Duration start_patience = 1min;

std::string installing_command(const Target& target) {
  if (!target.context.empty()) return "slipway cluster adapt --context " + target.context;
  return "slipway cluster update --cluster " + target.cluster;
}

}  // namespace

cluster::ControllerStanding read_controller_standing(Session& session) {
  kube::Client& kube = session.kube();
  cluster::ControllerSigns signs;
  const auto read = [&]<class T>(std::optional<T>& sign, const k8s::Ref& ref) {
    sign = if_allowed([&] { return decode<T>(kube.get_if_present(ref)); });
  };
  const auto list_pods = [&] {
    signs.pods = kube.list<k8s::Pod>({k8s::kinds::pod, k8s::controller_namespace});
  };
  run_together({[&] { read(signs.home, cluster::controller_home); },
                [&] { read(signs.lease, k8s::controller_lease); },
                [&] { read(signs.deployment, k8s::controller_deployment); },
                [&] { is_permitted(list_pods); }});
  return standing_of(signs, now(), installing_command(session.target()));
}

ControllerInstaller::ControllerInstaller(Change& change, cluster::ControllerWish wish)
    : change_(change), wish_(std::move(wish)) {
  site_.project = change.session().target().project;
  site_.has_program = oci::has_own_program();
  materials_.build_image = [this] { return &built_image(true); };
  if (wish_.repository.empty()) return;
  const image::Reference named = image::parse_repository(wish_.repository);
  wish_.repository = named.registry + "/" + named.repository;
}

ControllerInstaller::~ControllerInstaller() = default;

oci::Build& ControllerInstaller::built_image(bool will_push) {
  if (build_) return *build_;
  oci::Recipe recipe =
      oci::own_program(image::parse_reference(controller_repository(wish_, site_)));
  recipe.will_push = will_push;
  build_ = std::make_unique<oci::Build>(change_.session().registries(), recipe);
  return *build_;
}

void ControllerInstaller::observe() {
  kube::Client& kube = change_.session().kube();
  const std::vector<k8s::Ref> refs = cluster::controller_site_refs();
  for (const k8s::Ref& ref : refs) site_.objects[ref.path()];
  try {
    const auto read = [&](const k8s::Ref& it) {
      site_.objects.at(it.path()) = kube.get_if_present(it);
    };
    for_all(refs, read, refs.size());
    is_unread_ = false;
  } catch (const Error& error) {
    // The command must not succeed if a controller that is unwanted may go on running.
    if (wish_.is_wanted == false) throw;
    is_unread_ = true;
    obstacle_ = error;
  }
}

void ControllerInstaller::plan(plan::Plan& steps, const cluster::Observed& observed,
                               const cluster::Request& request) {
  if (is_unread_) return;
  obstacle_.reset();
  site_.take_in(observed, request);
  try {
    if (needs_own_image(wish_, site_)) {
      const oci::Build& build = built_image(false);
      site_.image = {build.name().text(), build.is_pushed()};
    }
    plan_own_controller(steps, wish_, site_);
  } catch (const std::exception& exception) {
    obstacle_ = as_error(exception);
  }
}

void ControllerInstaller::conclude() {
  Session& session = change_.session();
  if (!obstacle_ && !materials_.forgone.empty()) obstacle_ = materials_.forgone.front();
  if (obstacle_) {
    const std::string& next = obstacle_->next();
    return console::warn(fmt::format(
        "cannot {} slipway's controller, which the cluster works without: {}. To try again, "
        "{}{}run "
        "`{}`; --no-controller leaves it out for good",
        site_.has_controller() || is_unread_ ? "update" : "install", obstacle_->sentence(), next,
        next.empty() ? "" : ", and ", installing_command(session.target())));
  }
  const bool is_new = has_step(change_.result().steps, "install/controller");
  const bool needs_look = is_new || (site_.has_controller() && !site_.is_controller_running());
  if (change_.is_dry_run() || !needs_look || wish_.is_wanted == false) return;
  cluster::ControllerStanding standing;
  unless_unreadable("the state of slipway's controller is", [&] {
    poll_until(is_new ? start_patience : Duration(), [&] {
      console::set_status_line("waiting for slipway's controller");
      standing = read_controller_standing(session);
      return !standing.is_starting;
    });
  });
  console::set_status_line("");
  if (!standing.next.empty())
    console::warn(fmt::format("slipway's controller: {}; {}", standing.message, standing.next));
}

}  // namespace slipway::app
