#pragma once

#include "decide/queues/planner.hpp"
#include "decide/queues/queue.hpp"

// Who a queue's people are, and their right to keep Secrets of their own in its namespace.
namespace slipway::queues {

// Whether the queue has that user, or one of those groups, as a member or an approver.
bool is_bound_to(const Queue& queue, const std::string& user, const Names& groups);

// The members through which the user may be in the queue: those that name them, or else all its
// groups, since only the user's own requests show who is in a group.
Names ways_into(const Queue& queue, const std::string& user);

// On a Secret that a member made: the one user who may replace or delete it without being able to
// read the namespace's Secrets.
inline const std::string secret_owner_annotation = "slipway/owner";

// What the two plans below need to have read.
std::vector<k8s::Ref> own_secrets_refs(const Queue& queue);

// Members get the right only once the policy that confines it is in force. A queue with approvers
// does not give it, since a Secret could change what an approved run does.
void plan_own_secrets(Planner& planner, const Queue& queue, bool is_new, const plan::Ids& after);
plan::Ids plan_own_secrets_removal(Planner& planner, const Queue& queue, const std::string& reason);

}  // namespace slipway::queues
