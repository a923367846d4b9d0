#pragma once

#include "cluster/draft.hpp"
#include "cluster/queue.hpp"
#include "cluster/resize.hpp"

// Quota never promises slices that are not there: it rises after pools come, and falls before
// they go.
namespace slipway::cluster {

// Writes the holdings into the queue, xpk's ConfigMaps and slipway's record, once `after` is done.
// The teams' queues, `declared` ones included, get their shares. Returns the steps that announce
// how many slices there are.
plan::Ids plan_quota(Draft& draft, const std::string& cluster_name, const Holdings& holdings,
                     const HostQuota& hosts, const Observed& observed, const plan::Ids& after,
                     const std::vector<queues::Queue>& declared = {});

// The same, ahead of a later `plan_quota`: lowers what is promised to what `remaining` can give, in
// case the new slices never come. `observed` is changed to match.
plan::Ids plan_lower_quota(Draft& draft, const std::string& cluster_name, const Holdings& recorded,
                           const std::vector<Pool>& remaining, Observed& observed);

// Drains and deletes the pools of the cluster at `path`. Returns the deletions.
plan::Ids plan_removals(plan::Plan& steps, const std::string& path,
                        const std::vector<Removal>& removals, const Occupants& occupants,
                        const plan::Ids& after);

// Lets pods back onto the nodes that an interrupted run cordoned, where the pool is to stay.
void plan_uncordon(plan::Plan& steps, const std::vector<Pool>& staying, const Json& nodes);
Json cordon_patch(bool cordoned);

}  // namespace slipway::cluster
