#pragma once

#include <optional>

#include "decide/workload/runs/run.hpp"
#include "decide/workload/spec.hpp"
#include "model/plan/step.hpp"

namespace slipway::workload {

struct Situation {
  // The run that holds the name now.
  std::optional<Run> namesake;
  bool image_needs_push = false;
  bool lacks_supervisor = false;
  // Nothing was read, so the three above are not known.
  bool offline = false;
  // What the pods need first: their queue, their account, access to their volumes.
  plan::Plan preparations;
};

// Nothing is made, pushed or removed until the cluster has said that it would accept the new
// JobSet, and the old one goes last.
plan::Plan plan_submit(const Spec& spec, const Situation& situation);

// The same for a JobSet that is built already, and whose image is there.
plan::Plan plan_repeat(const Json& job_set, const Situation& situation);

// The step that stores the supervisor in this ConfigMap.
plan::Step delivery_of(const k8s::Ref& map, bool is_offline = false);

// Objects that are created after the workload, because they name its uid as their owner.
plan::Plan plan_companions(const Spec& spec, const k8s::Kind& owner_kind, const std::string& uid);

// Runs that the user named need no further consent; those that a filter found do.
plan::Plan plan_delete(const std::vector<Run>& runs, bool named);

// Adds the image's push and the situation's preparations, all after `checks`, and then the deletion
// of a namesake that is in the way. Returns their ids together with `checks`.
plan::Ids plan_preparations(plan::Plan& steps, const Spec& spec, const Situation& situation,
                            const plan::Ids& checks, bool is_service);

}  // namespace slipway::workload
