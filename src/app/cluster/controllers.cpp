#include "app/cluster/controllers.hpp"

#include <ranges>

#include "app/cluster/cluster_admin.hpp"
#include "app/cluster/own_controller.hpp"
#include "app/session/permission.hpp"
#include "app/submit/queue_context.hpp"
#include "base/console.hpp"
#include "base/parallel.hpp"
#include "decide/cluster/controller_versions.hpp"
#include "io/kube/client.hpp"
#include "model/k8s/cluster_queue.hpp"

namespace slipway::app {
namespace {

cluster::Observed observed_with(const std::vector<k8s::Ref>& refs,
                                const std::function<Json(const k8s::Ref&)>& read) {
  cluster::Observed observed;
  std::vector<Json> objects = gather(refs, read, refs.size());
  for (const auto& [ref, object] : std::views::zip(refs, objects))
    observed.objects[ref.path()] = std::move(object);
  return observed;
}

Json get_if_visible(kube::Client& kube, const k8s::Ref& ref) {
  return if_allowed([&] { return kube.get_if_present(ref); }).value_or(Json());
}

cluster::Observed observe_for_upgrade(Session& session, ControllerInstaller& installer) {
  const gke::Cluster gke = connect_to_cluster(session);
  kube::Client& kube = session.kube();
  std::vector<k8s::Ref> refs = cluster::controller_objects();
  append_all(refs, cluster::controller_webhooks());
  cluster::Observed observed;
  const auto read = [&](const k8s::Ref& ref) { return kube.get_if_present(ref); };
  run_together({[&] { observed = observed_with(refs, read); }, [&] { installer.observe(); }});
  observed.cluster = gke;
  if (!gke.exists) is_permitted([&] { observed.nodes = kube.list<k8s::Node>({k8s::kinds::node}); });
  return observed;
}

}  // namespace

preflight::Findings examine_controllers(Session& session) {
  kube::Client& kube = session.kube();
  cluster::Observed observed;
  std::vector<k8s::ClusterQueue> queues;
  const auto read = [&](const k8s::Ref& ref) { return get_if_visible(kube, ref); };
  const auto list = [&] { queues = kube.list<k8s::ClusterQueue>({k8s::kinds::cluster_queue}); };
  run_together({[&] { observed = observed_with(cluster::controller_objects(), read); },
                [&] { is_permitted(list); }});
  preflight::Findings findings = cluster::stopped_queues(queues);
  append_all(findings, cluster::faults_of_kueue(observed));
  append_all(findings, cluster::outdated_controllers(observed));
  return findings;
}

void warn_of_pathways_deadlock(Session& session) {
  const Json job_set = get_if_visible(session.kube(), cluster::deployment_of(pinned_jobset));
  const std::string warning = cluster::pathways_deadlock(decode<k8s::Deployment>(job_set));
  if (!warning.empty()) console::warn(warning);
}

UpgradedControllers upgrade_controllers(Session& session, const cluster::ControllerWish& wish,
                                        const ChangeOptions& options) {
  Change change(session, options);
  StringMap versions;
  change.until_current([&] {
    ControllerInstaller installer(change, wish);
    cluster::Observed observed;
    observed.offline = true;
    if (!change.is_offline()) observed = observe_for_upgrade(session, installer);
    cluster::ControllerUpgrade upgrade = cluster::plan_controller_upgrade(observed);
    for (const std::string& warning : upgrade.warnings) console::warn(warning);
    versions = std::move(upgrade.versions);
    installer.plan(upgrade.steps, observed);
    if (change.carry_out(upgrade.steps, installer.materials()) != ChangeStatus::declined)
      installer.conclude();
  });
  return {change.result(), versions};
}

}  // namespace slipway::app
