#include "app/cluster/glance.hpp"

#include "app/cluster/clusters.hpp"
#include "decide/addons/addons.hpp"
#include "decide/cluster/capacity/holdings.hpp"
#include "decide/cluster/create.hpp"
#include "decide/cluster/own/installation.hpp"
#include "decide/cluster/own/objects.hpp"
#include "decide/queues/limits.hpp"
#include "decide/readiness/record.hpp"
#include "model/k8s/controller.hpp"

namespace slipway::app {

Glance::Glance(Session& session) : session_(session) {
  if (!session.target().context.empty()) {
    ahead_.emplace(session.kube());
    return;
  }
  const gke::Cluster cluster = session.cluster();
  is_outermost_ = !session.remembers_cluster();
  if (is_outermost_) session.remember(cluster);
  if (!serves_kubernetes(cluster)) return;
  try {
    session.connect_to(cluster);
  } catch (const Error&) {
    // The part that needs it says so, and others may do without.
    return;
  }
  ahead_.emplace(session.kube());
}

Glance::~Glance() {
  if (is_outermost_) session_.forget_early_reads();
}

Glance& Glance::at(const std::vector<k8s::Ref>& refs) {
  if (ahead_) ahead_->add(refs);
  return *this;
}

Glance& Glance::at_holdings() {
  const Target& target = session_.target();
  if (target.context.empty()) return at(holdings_maps(target.cluster));
  if (ahead_) ahead_->add_list({k8s::kinds::config_map, k8s::default_namespace}, cluster_maps());
  return at({cluster::holdings_map});
}

Glance& Glance::at_state() {
  if (ahead_) ahead_->add_list({k8s::kinds::pod}, unfinished_pods);
  return at({{k8s::kinds::node}, {k8s::kinds::cluster_queue}, readiness::standings_map})
      .at_holdings();
}

Glance& Glance::at_controller() {
  return at({cluster::controller_home,
             k8s::controller_lease,
             k8s::controller_deployment,
             {k8s::kinds::pod, k8s::controller_namespace}});
}

Glance& Glance::at_queues() {
  queues::Queue team;
  team.name = team.name_space = "any";
  if (ahead_) ahead_->add_all_like(queues::limits_refs({team}));
  return at({{k8s::kinds::cluster_queue}, {k8s::kinds::resource_flavor}});
}

Glance& Glance::at_all_of_a_cluster() {
  const Target& target = session_.target();
  if (target.context.empty()) at(cluster::objects_to_observe(target.cluster));
  return at_state()
      .at_queues()
      .at(cluster::controller_site_refs())
      .at({addons::storage_definition});
}

}  // namespace slipway::app
