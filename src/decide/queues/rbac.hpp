#pragma once

#include "decide/queues/planner.hpp"
#include "decide/queues/queue.hpp"

// The roles of a queue's members and approvers, and their bindings.
namespace slipway::queues {

inline const k8s::Kind cluster_role{"rbac.authorization.k8s.io/v1", "ClusterRole"};
inline const k8s::Kind cluster_role_binding{"rbac.authorization.k8s.io/v1", "ClusterRoleBinding"};

// One rule of a role. Spaces separate the words of a list.
struct Rule {
  const char* group;
  const char* resources;
  const char* verbs;
  // Empty for objects of any name.
  const char* names = "";
};
Json rule_of(const Rule& rule);

// `subjects` are as `parse_subject` gives them.
Json binding_of(const k8s::Ref& ref, const std::string& role, const Names& subjects,
                const k8s::Kind& role_kind = cluster_role);

// What a member may do in the namespace, what an approver may, and what both may read of the
// cluster. All queues share them. Both may read `config_maps`, which are in other namespaces.
std::vector<Json> cluster_roles(const Names& config_maps);
std::vector<k8s::Ref> shared_role_refs();

// A binding that has no `subjects` is one that the queue must not have.
std::vector<Json> role_bindings(const Queue& queue);

// Applies one of `cluster_roles`, with the rules that came with slipway's controller. Lacking only
// those needs no step, so that a queue which is older than the controller shows no drift.
std::string plan_shared_role(Planner& planner, Json role, const plan::Ids& after);
// Gives those rules to the shared roles that exist.
void plan_controller_access(Planner& planner, const plan::Ids& after);

}  // namespace slipway::queues
