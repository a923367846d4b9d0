#pragma once

#include "live/session.hpp"
#include "workload/fit.hpp"
#include "workload/run.hpp"

namespace slipway::live {

struct Destination {
  workload::Capacity capacity;
  std::optional<workload::Run> namesake;
  // Who the API server takes the caller for.
  std::string submitter;
};

// Reads, all at once, what a submission is checked against. Throws if there is no queue.
Destination observe_destination(Session& session, const workload::Spec& spec);

// Throws if a ready image on Google's registries is known not to exist.
void check_image_exists(Session& session, const image::Reference& image);

}  // namespace slipway::live
