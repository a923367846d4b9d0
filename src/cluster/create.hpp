#pragma once

#include "cluster/observed.hpp"
#include "plan/step.hpp"

namespace slipway::cluster {

// The objects that `Observed::objects` must be read from; one with no name stands for all its kind.
std::vector<objects::Ref> objects_to_observe(const Request& request);

// A JobSet that is only ever dry-run, to learn whether the cluster takes work.
Json trial_job_set(const Request& request);

// Empty when the cluster is as requested. Throws, before anything changes, if it cannot be.
plan::Plan plan_create(const Request& request, const Observed& observed);

}  // namespace slipway::cluster
