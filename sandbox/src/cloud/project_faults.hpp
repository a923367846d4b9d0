#pragma once

#include "cloud/faults.hpp"

// What `sandbox inject` and `sandbox reserve` do to the project as a whole. Each throws an Error.
namespace slipway::sandbox {

bool is_project_fault(const FaultRequest& request);
// Returns the result that the command prints.
Json inject_project_fault(Cloud& cloud, const FaultRequest& request);
Json active_project_faults(const Cloud& cloud);

// Replaces a reservation of the same name.
void add_reservation(Cloud& cloud, const Reservation& reservation);
void remove_reservation(Cloud& cloud, const std::string& name);

}  // namespace slipway::sandbox
