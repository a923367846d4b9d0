#include "decide/cluster/own/rights.hpp"

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "decide/queues/rbac.hpp"
#include "model/k8s/controller.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::cluster {
namespace {

enum class Reach { whole_cluster, own_namespace, shared_namespace };

struct Right {
  Reach reach;
  queues::Rule rule;
};

using enum Reach;

// All that the controller may do. docs/permissions.md repeats it for administrators.
// clang-format off
constexpr Right rights_of_controller[] = {
    // To see each run start, restart and end, and where its workers are.
    {whole_cluster, {"", "nodes pods", "list watch"}},
    // To see when a run holds quota, and why it lost it.
    {whole_cluster, {"kueue.x-k8s.io", "workloads", "list watch"}},
    // To note on a run what its supervisors report, where `workload list` finds it.
    {whole_cluster, {"jobset.x-k8s.io", "jobsets", "list watch patch"}},
    // To keep the last lines of a worker that failed.
    {whole_cluster, {"", "pods/log", "get"}},
    // To end a pod on a dead node, as Kubernetes' own collector would once the node had gone.
    {whole_cluster, {"", "pods", "delete"}},
    {whole_cluster, {"", "pods/status", "patch"}},
    // To keep new pods off the rest of a slice that has a dead host.
    {whole_cluster, {"", "nodes", "get patch"}},
    // To keep the chips that cannot run work out of the quota.
    {whole_cluster, {"kueue.x-k8s.io", "clusterqueues", "list patch"}},
    {whole_cluster, {"kueue.x-k8s.io", "resourceflavors", "list"}},
    // To restart a run without using one of its restarts, and to count those in place.
    {whole_cluster, {"jobset.x-k8s.io", "jobsets/status", "patch"}},
    // To queue again a run that a dead node failed, since Kueue never reopens a Workload.
    {whole_cluster, {"kueue.x-k8s.io", "workloads", "get delete"}},
    // To end a run that restarts without end.
    {whole_cluster, {"kueue.x-k8s.io", "workloads", "patch"}},
    // To start a sweep's trials, which go when it does, and to stop those that it gives up.
    {whole_cluster, {"jobset.x-k8s.io", "jobsets", "get create delete"}},
    {whole_cluster, {"jobset.x-k8s.io", "jobsets/finalizers", "update"}},
    // To find where a queue's notices go.
    {whole_cluster, {"kueue.x-k8s.io", "clusterqueues", "get"}},
    // To write the ledger, and to keep its size bounded.
    {whole_cluster, {"slipway.internal", "ledgers", "get list watch create update delete"}},
    // To keep the lasting record of use, and the audit trail. It can delete neither.
    {whole_cluster, {"slipway.internal", "timesheets capacitysheets", "get list create update"}},
    {whole_cluster, {"slipway.internal", "auditrecords", "get list create"}},
    // To see where a service's replica runs, and who submitted it.
    {whole_cluster, {"", "pods", "get"}},
    {whole_cluster, {"apps", "deployments", "get"}},
    // To see which queues ask for validation, and to prepare a probe as `cluster validate` does.
    {whole_cluster, {"kueue.x-k8s.io", "clusterqueues", "watch"}},
    {whole_cluster, {"kueue.x-k8s.io", "localqueues resourceflavors workloads", "get list"}},
    {whole_cluster, {"xpk.x-k8s.io", "storages", "list"}},
    {whole_cluster, {"", "serviceaccounts persistentvolumes persistentvolumeclaims", "get"}},
    {whole_cluster, {"", "configmaps", "get", "slipway-connections kueue-manager-config"}},
    {whole_cluster, {"", "resourcequotas", "list"}},
    {whole_cluster, {"networking.k8s.io", "networkpolicies", "list"}},
    {whole_cluster, {"networking.gke.io", "gkenetworkparamsets", "list"}},
    // To give a probe of GPUs its NICs and its NVLink domain.
    {whole_cluster, {"resource.k8s.io", "resourceclaimtemplates", "create patch"}},
    {whole_cluster, {"resource.nvidia.com", "computedomains", "list create patch"}},
    // To say why a probe did not end.
    {whole_cluster, {"", "events", "list"}},
    {whole_cluster, {"batch", "jobs", "list"}},
    // To read the cluster's capacity and presets, and to store validations and drop its old ones.
    {shared_namespace, {"", "configmaps", "get list create delete"}},
    {shared_namespace, {"", "configmaps", "patch", "slipway-readiness"}},
    // To show that it is up, and to be the only one that acts. A create cannot be limited by name.
    {own_namespace, {"coordination.k8s.io", "leases", "create"}},
    {own_namespace, {"coordination.k8s.io", "leases", "get update", "slipway-controller"}},
    // To read the addresses that notices go to.
    {own_namespace, {"", "secrets", "get", "slipway-destinations"}},
    // To see which destinations are allowed, and to count strikes against hosts.
    {own_namespace, {"", "configmaps", "create"}},
    // To remember which findings it has told of, and what it has validated.
    {own_namespace, {"", "configmaps", "get patch", "slipway-findings slipway-validations"}},
    {own_namespace, {"", "configmaps", "get list watch patch", "slipway-destinations slipway-strikes"}}};
// clang-format on

}  // namespace

std::vector<Json> controller_rights() {
  const std::string& name = k8s::controller_name;
  const std::string& space = k8s::controller_namespace;
  const queues::Names account = {"serviceaccount:" + space + "/" + name};
  std::vector<Json> objects = {k8s::make({k8s::kinds::service_account, space, name}, nullptr)};
  const auto grant = [&](Reach reach, const k8s::Kind& role_kind, const k8s::Kind& binding_kind,
                         const std::string& where) {
    Json role = k8s::make({role_kind, where, name}, nullptr);
    for (const Right& right : rights_of_controller) {
      if (right.reach == reach) role["rules"].push_back(rule_of(right.rule));
    }
    objects.push_back(std::move(role));
    objects.push_back(queues::binding_of({binding_kind, where, name}, name, account, role_kind));
  };
  grant(Reach::whole_cluster, queues::cluster_role, queues::cluster_role_binding, "");
  grant(Reach::own_namespace, k8s::kinds::role, k8s::kinds::role_binding, space);
  grant(Reach::shared_namespace, k8s::kinds::role, k8s::kinds::role_binding,
        k8s::default_namespace);
  return objects;
}

}  // namespace slipway::cluster
