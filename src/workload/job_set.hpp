#pragma once

#include "support/json.hpp"
#include "workload/spec.hpp"

namespace slipway::workload {

// The JobSet that runs the workload, in xpk's shape.
Json build_job_set(const Spec& spec);

// What each of its pods asks for, in units of the device's resource.
int request_per_pod(const Device& device);

}  // namespace slipway::workload
