#pragma once

#include <unordered_set>

#include "app/session/session.hpp"
#include "decide/queues/documents.hpp"
#include "decide/queues/team.hpp"
#include "decide/storage/plans.hpp"

// The reads and the parts of plans that all changes to queues share.
namespace slipway::app {

// Joins plans that may have steps in common, such as those of the roles that all queues share.
class JoinedPlan {
 public:
  void add_all(plan::Plan part) {
    for (plan::Step& step : part) {
      if (ids_.insert(step.id).second) steps_.push_back(std::move(step));
    }
  }
  plan::Plan take() { return std::move(steps_); }

 private:
  plan::Plan steps_;
  std::unordered_set<std::string> ids_;
};

// `steps` for carrying out alone, when those that have the ids of `done` need not be.
plan::Plan without_steps(plan::Plan steps, const plan::Plan& done);

struct QueueLists {
  // The ClusterQueues as they are stored, for comparing with the wanted ones.
  std::vector<Json> stored;
  std::vector<k8s::ClusterQueue> cluster_queues;
  std::vector<k8s::ResourceFlavor> flavors;
  std::vector<queues::Queue> queues;
  // The default ClusterQueue, undivided.
  Json whole;
};

// Throws unless the cluster has slipway's or xpk's queue.
QueueLists read_queues(kube::Client& kube);
std::vector<queues::Queue> read_queue_settings(kube::Client& kube);
// The same, but none if the user may not list ClusterQueues.
std::vector<queues::Queue> read_visible_queues(kube::Client& kube);

// What queues::plan_limits needs to know.
queues::Present read_limits(kube::Client& kube, const std::vector<queues::Queue>& queues);

// How much can be read: nothing offline, and only Google's APIs before the cluster exists.
enum class Readable { nothing, google, all };

struct TeamAndStorage : queues::ObservedTeam {
  Readable readable = Readable::nothing;
  // Empty unless all can be read.
  storage::Inventory inventory;
  // The steps of a dry run that come before the team's. The inventory is as they would leave it.
  plan::Plan pending;
};

// What a command has yet to do to the cluster's storage.
struct PendingStorage {
  // Only in a dry run, in which they count as done.
  plan::Plan steps;
  // The buckets that do not exist yet, as plan::GrantRoles names them.
  std::set<std::string> new_buckets;
};

// Each team gets only its own namespace's part of the inventory and of the IAM policies.
std::vector<TeamAndStorage> observe_teams(Session& session, const std::vector<queues::Queue>& teams,
                                          Readable readable, const PendingStorage& pending);
TeamAndStorage observe_team(Session& session, const queues::Queue& queue, Readable readable,
                            const plan::Plan& pending = {});

// The same for queues that are about to go, whose buckets may have gone before them.
std::vector<TeamAndStorage> observe_departing(Session& session,
                                              const std::vector<queues::Queue>& teams);

// The team's objects and grants, and the claims of its storage.
void plan_team(plan::Plan& steps, Session& session, const queues::Queue& queue,
               const TeamAndStorage& seen, const plan::Ids& after);

struct Declared {
  std::vector<queues::Queue> queues;
  // A queue's access to storage that is not there yet is left for a later plan.
  PendingStorage storing;
};

// Does `plan_team` for each queue that a cluster's file declares, and plans every team's limits.
// `steps` has their quota already. `gke` is the cluster as it is before the plan.
void plan_declared(plan::Plan& steps, Session& session, const Declared& declared,
                   const std::vector<k8s::ClusterQueue>& cluster_queues, const gke::Cluster& gke,
                   Readable readable);

// The queue with these buckets, and no other grant.
queues::Queue with_only(queues::Queue queue, queues::Names buckets);

// Takes back the roles and claims that `before` gave, and that none of `kept` does. Only its
// settings record some of them, so these steps go before the settings change. Returns their ids.
plan::Ids plan_withdrawals(plan::Plan& steps, Session& session, const queues::Queue& before,
                           const std::vector<queues::Queue>& kept, const TeamAndStorage& seen);

// Takes back every role that any team's queue gave.
plan::Plan plan_revoking_all(Session& session);

// `storing` is the plan that stores `documents` among a namespace's connections. In a team's
// namespace, this puts steps before it that revoke the access which the old ones gave.
plan::Plan plan_connections(Session& session, const std::string& name_space,
                            const k8s::ConfigMap& connections, const queues::Documents& documents,
                            plan::Plan storing);
// The same, for a caller that has read the queues. `own` are those of the namespace.
plan::Plan plan_connections(Session& session, const std::vector<queues::Queue>& own,
                            const k8s::ConfigMap& connections, const queues::Documents& documents,
                            plan::Plan storing);

}  // namespace slipway::app
