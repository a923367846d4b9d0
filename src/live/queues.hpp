#pragma once

#include "live/session.hpp"
#include "queues/team.hpp"

// Reading what the queue commands decide on.
namespace slipway::live {

struct QueueLists {
  Json cluster_queues;
  Json flavors;
  std::vector<queues::Queue> queues;
  // The default ClusterQueue, undivided.
  Json whole;
};

// Throws unless the cluster has slipway's or xpk's queue.
QueueLists read_queues(kube::Client& kube);

// How much can be read.
enum class Sight { nothing, google, all };

// `before` is the queue as it is stored, whose grants may have to go.
queues::Surroundings observe_team(Session& session, const queues::Queue& queue,
                                  const queues::Queue& before, Sight sight);

// The team's objects and grants, and the claims of its storage.
void plan_team(plan::Plan& steps, Session& session, const queues::Queue& queue,
               const queues::Surroundings& surroundings, Sight sight, const plan::Ids& after);

// Adds the same for the queues of a cluster's file to a plan that has their quota already.
void plan_declared(plan::Plan& steps, Session& session, const std::vector<queues::Queue>& declared,
                   const Json& cluster_queues, Sight sight);

// Throws if the queue's account is to have roles, and could not use them.
void check_workload_identity(const queues::Queue& queue, const Json& gke);

}  // namespace slipway::live
