#pragma once

#include "decide/queues/planner.hpp"
#include "decide/queues/queue.hpp"

// Putting the limits of teams' queues in force, and telling beforehand whether a run keeps to them.
namespace slipway::queues {

// The default queue is left out.
std::map<std::string, std::vector<Queue>> teams_by_namespace(const std::vector<Queue>& queues);

// What to read for the plans below.
std::vector<k8s::Ref> limits_refs(const std::vector<Queue>& queues);

// For every team at once, since the priority classes are the whole cluster's.
void plan_limits(plan::Plan& steps, const std::vector<Queue>& queues, const Present& present,
                 const plan::Ids& after);
// The step after which the limits hold in that namespace. A plan has it only if they change.
std::string limits_step(const std::string& name_space);
// Removes the limits from the namespace, unless a queue of `rest` is there.
void plan_limits_removal(plan::Plan& steps, const std::string& name_space,
                         const std::vector<Queue>& rest, const Present& present,
                         const plan::Ids& after);

// These throw what the API server would tell a member, with the remedy. They hold for
// administrators too. `job_set` is about to be created.
void check_priority(const Queue& queue, const std::string& level);
void check_limits(const Queue& queue, const Json& job_set);

}  // namespace slipway::queues
